"""A camera and a subscriber around nodes that run in processes of their own."""

import itertools
import os
import re
import signal
import struct
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from timing import FRAME_NS

from vodet_ros.ros.messages import to_stamp

_PATIENCE_S, _KNOCK_S = 60, 0.05
_numbers = itertools.count()


class Link:
    """One reliable camera, and the topic on which it is answered.

    Answers are left serialised, so the time that this subscriber would take to read them counts for nobody.
    """

    def __init__(self, rig: "Rig", image_topic: str, image_type: type, answer_topic: str, answer_type: type) -> None:
        self._rig, self._sent = rig, 0
        self._camera = rig.node.create_publisher(image_type, image_topic, 10)
        rig.node.create_subscription(answer_type, answer_topic, self._receive, 10, raw=True)
        self.answered, self.waiting, self._answer_s = 0, 0, 0.0

    def send(self, image: Any) -> None:
        self._sent += 1
        self.waiting += 1
        image.header.stamp = to_stamp(self._sent * FRAME_NS)
        self._camera.publish(image)

    def delay_ms(self, image: Any) -> float:
        start_s = time.perf_counter()
        self.send(image)
        self._rig.wait(lambda: not self.waiting)
        return 1000 * (self._answer_s - start_s)

    def first_answer_s(self, image: Any) -> float:
        """Film until the node answers, and give the time at which it did."""

        def knock() -> bool:
            if not self.answered and self._camera.get_subscription_count():
                self.send(image)
            return bool(self.answered)

        self._rig.wait(knock)
        first_s = self._answer_s
        self.delay_ms(image)  # lets the node catch up
        return first_s

    def _receive(self, cdr: bytes) -> None:
        self._answer_s = time.perf_counter()
        seconds, nanoseconds = struct.unpack_from("<iI", cdr, 4)  # a message begins with its header's stamp
        self.answered += 1
        self.waiting = self._sent - (seconds * 10**9 + nanoseconds) // FRAME_NS


class Rig:
    def __init__(self, environment: dict[str, str]) -> None:
        self._environment = environment
        self.node, self._executor = Node("benchmark"), SingleThreadedExecutor()
        self._executor.add_node(self.node)
        self._logs: dict[subprocess.Popen[bytes], Any] = {}

    def namespace(self) -> str:
        return f"/benchmark_{os.getpid()}_{next(_numbers)}"

    @contextmanager
    def launch(self, command: Sequence[str], namespace: str) -> Iterator[int]:
        """`command` ends among ROS's arguments. Yields the process's id."""
        arguments = [*command, "-r", f"__ns:={namespace}"]
        with (
            TemporaryFile("w+") as log,
            subprocess.Popen(arguments, stdout=log, stderr=log, env=self._environment) as process,
        ):
            self._logs[process] = log
            try:
                yield process.pid
            finally:
                del self._logs[process]
                process.send_signal(signal.SIGINT)  # a node that is killed delays the next one's discovery

    def wait(self, until: Callable[[], bool]) -> None:
        deadline_s = time.monotonic() + _PATIENCE_S
        while not until():
            for process, log in self._logs.items():
                if process.poll() is not None:
                    log.seek(0)
                    sys.exit(f"A node stopped:\n{log.read()}")
            if time.monotonic() > deadline_s:
                sys.exit(f"No answer within {_PATIENCE_S} s. Is the node's subscription reliable?")
            self._executor.spin_once(_KNOCK_S)


def resident_mb(pid: int) -> float:
    return int(re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) * 1024 / 1e6
