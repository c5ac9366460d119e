"""`vodet node` and `vodet play`."""

from typing import Annotated

import typer

from vodet_ros.cli.options import CameraInfo, Fps, Source
from vodet_ros.core.plural import counted


def node(context: typer.Context) -> None:
    """Run the detector node, as in: vodet node --ros-args -p image_topic:=/camera/image_raw"""
    from vodet_ros.ros.node.detector_node import run_node

    run_node(context.args)


def play(
    context: typer.Context,
    source: Source,
    topic: Annotated[
        list[str] | None,
        typer.Option(help="A camera of the source, or a name for its only one. May be repeated."),
    ] = None,
    rate: Annotated[float, typer.Option(help="A multiple of the recorded pace.")] = 1.0,
    loop: Annotated[bool, typer.Option("--loop", help="Start again at the end, until interrupted.")] = False,
    clock: Annotated[bool, typer.Option("--clock", help="Also publish the recording's time.")] = False,
    into: Annotated[str | None, typer.Option(metavar="NODE", help="Wait for this node, and use its topics.")] = None,
    fps: Fps = None,
    camera_info: CameraInfo = None,
) -> None:
    """Publish a recording's images and CameraInfo, with their own stamps."""
    from vodet_ros.media.source import open_recording
    from vodet_ros.ros.replay import player

    count = player.play(open_recording(source, fps, camera_info), topic or [], rate, loop, clock, into, context.args)
    print(f"Published {counted(count, 'frame')}.", flush=True)
