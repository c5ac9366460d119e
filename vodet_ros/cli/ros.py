"""`vodet node` and `vodet play`."""

from pathlib import Path
from typing import Annotated

import typer

from vodet_ros.ros.parameters import KITTI_TOPIC


def node(context: typer.Context) -> None:
    """Run the detector node, as in: vodet node --ros-args -p image_topic:=/camera/image_raw"""
    from vodet_ros.ros.node import run_node

    run_node(context.args)


def play(
    context: typer.Context,
    source: Annotated[Path, typer.Argument(help="A KITTI raw drive or a video.")],
    topic: str = KITTI_TOPIC,
    rate: Annotated[float, typer.Option(help="A multiple of the recorded pace.")] = 1.0,
    clock: Annotated[bool, typer.Option("--clock", help="Also publish the recording's time.")] = False,
    into: Annotated[str | None, typer.Option(metavar="NODE", help="Wait for this node, and use its topic.")] = None,
) -> None:
    """Publish a recording as sensor_msgs/Image, with its own stamps."""
    from vodet_ros.ros import player

    print(f"Published {player.play(source, topic, rate, clock, into, context.args)} frames.")
