"""The two executables. Whatever the user can put right leaves here as one line, not a traceback."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from vodet_ros.core.errors import VodetError

_ROS_MODULES = ("rclpy", "rcl_interfaces", "builtin_interfaces", "rosgraph_msgs", "sensor_msgs", "vision_msgs")


def vodet() -> None:
    with _plain_exit(interrupted_status=0 if sys.argv[1:2] == ["node"] else 130):
        from vodet_ros.cli.app import app

        app(prog_name="vodet")


def detector() -> None:
    with _plain_exit(interrupted_status=0):
        from vodet_ros.ros.node import run_node

        run_node(sys.argv[1:])


@contextmanager
def _plain_exit(interrupted_status: int) -> Iterator[None]:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _interrupt)
    try:
        yield
    except KeyboardInterrupt:
        sys.exit(interrupted_status)
    except (VodetError, OSError) as error:
        sys.exit(f"vodet: {error}")
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] in _ROS_MODULES:
            remedy = "Source a ROS 2 that has it, or run `make setup` and activate .venv."
        else:
            remedy = (
                "Run `pip install '.[train]'` in the checkout with that Python. If the libraries are in a "
                "virtual environment, activate it and rebuild with `python -m colcon build`."
            )
        sys.exit(f"vodet: {sys.executable} cannot import {error.name}. {remedy}")


def _interrupt(*_: object) -> None:
    """Only the first signal interrupts: a terminal and a launcher may each send one, and cleaning up must finish."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    raise KeyboardInterrupt
