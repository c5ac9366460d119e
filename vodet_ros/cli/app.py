"""The subcommands. Each imports its heavy parts when it runs, so that none needs what only another uses."""

from typing import Annotated

import typer

from vodet_ros.cli.anchors import anchors
from vodet_ros.cli.bench import bench
from vodet_ros.cli.convert import convert
from vodet_ros.cli.demo import demo
from vodet_ros.cli.detect import detect
from vodet_ros.cli.download import download
from vodet_ros.cli.evaluate import evaluate
from vodet_ros.cli.export import export
from vodet_ros.cli.ros import node, play
from vodet_ros.cli.train import train

_PASS_ON = {"allow_extra_args": True, "ignore_unknown_options": True}

app = typer.Typer(
    help="A video object detector whose state runs in continuous time.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # its tables cut long options short in 80 columns
)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print("vodet_ros", version("vodet_ros"))
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")] = False,
) -> None:
    """What comes before the subcommand."""


for command in (detect, convert, demo, node, play, download, bench, export, anchors, train, evaluate):
    app.command(
        "eval" if command is evaluate else None,
        short_help=command.__doc__,  # which would otherwise be cut to one line
        context_settings=_PASS_ON if command in (node, play) else None,
    )(command)
