"""The subcommands. Each imports its heavy parts when it runs, so that none needs what only another uses."""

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
)
app.command()(detect)
app.command()(convert)
app.command()(demo)
app.command(context_settings=_PASS_ON)(node)
app.command(context_settings=_PASS_ON)(play)
app.command()(download)
app.command()(bench)
app.command()(export)
app.command()(anchors)
app.command()(train)
app.command("eval")(evaluate)
