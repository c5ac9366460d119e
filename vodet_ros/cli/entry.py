"""The two executables. Whatever the user can put right leaves here as one line, not a traceback."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from vodet_ros.core.errors import VodetError, explain

_NODE_GRACE_S = 1.2


def vodet() -> None:
    with plain_exit(), _prompt_stop() if sys.argv[1:2] in (["node"], ["play"]) else _interruptible():
        from vodet_ros.cli.app import app

        app(prog_name="vodet")


def detector() -> None:
    with plain_exit(), _prompt_stop():
        from vodet_ros.ros.node.detector_node import run_node

        run_node(sys.argv[1:])


@contextmanager
def plain_exit() -> Iterator[None]:
    try:
        yield
    except (VodetError, OSError, ModuleNotFoundError) as error:
        sys.exit(f"vodet: {explain(error)}")


@contextmanager
def _interruptible() -> Iterator[None]:
    _on_signals(_interrupt)
    try:
        yield
    except KeyboardInterrupt:
        sys.exit(130)


@contextmanager
def _prompt_stop() -> Iterator[None]:
    """A signal is how a node or the player is meant to end, so it ends at once and with status 0.

    That holds if a library swallows the interrupt or turns it into another error, and if the frame in hand takes long.
    """
    deadline = threading.Timer(_NODE_GRACE_S, os._exit, [0])

    def stop(*_: object) -> None:
        sys.unraisablehook = lambda _: None  # an interrupt that lands in a finaliser would print a traceback
        _interrupt(then=deadline.start)

    _on_signals(stop)
    try:
        yield
    finally:
        _on_signals(signal.SIG_IGN)  # on its way out, Python would put back the action that kills
        if deadline.is_alive():
            os._exit(0)  # it has cleaned up, and unloading torch would take another second


def _interrupt(*_: object, then: Callable[[], None] = lambda: None) -> None:
    """Only the first signal interrupts: a terminal and a launcher may each send one, and cleaning up must finish."""
    _on_signals(signal.SIG_IGN)
    then()
    raise KeyboardInterrupt


def _on_signals(handler: Callable[..., None] | signal.Handlers) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, handler)
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # nohup ignores it
        signal.signal(signal.SIGHUP, handler)
