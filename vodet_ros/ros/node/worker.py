"""The one thread that decodes, detects and publishes, for every camera."""

import logging
import math
import threading
import time
from typing import Any, NamedTuple

from vodet_ros.core.errors import FrameError, explain
from vodet_ros.media.recording import MAX_FRAME_IDS
from vodet_ros.ros.messages import to_ns
from vodet_ros.ros.node.camera import Camera
from vodet_ros.ros.node.clock import NodeClock
from vodet_ros.ros.node.courier import Courier
from vodet_ros.ros.node.inputs.senses import Senses
from vodet_ros.ros.node.mailbox import Mailbox
from vodet_ros.ros.node.outputs import When
from vodet_ros.ros.node.outputs.base import Answer
from vodet_ros.ros.node.tally import Sample

MAX_QUEUE_BYTES = 2_000_000_000
MAX_FAULTS_IN_A_ROW = 10
_LAST_FRAME_S = 0.8
"""How long stopping waits for the frame in hand. Services and diagnostics wait meanwhile."""
_MESSAGE_BYTES = 2000
"""What a waiting message takes besides its pixels."""


class _Job(NamedTuple):
    camera: Camera
    image: Any
    arrival: Sample
    senses: Senses


class Worker:
    def __init__(self, clock: NodeClock, keep_all: bool) -> None:
        self._clock, self._keep_all = clock, keep_all
        self._mailbox: Mailbox[_Job] = Mailbox(math.inf if keep_all else MAX_FRAME_IDS, MAX_QUEUE_BYTES)
        self._couriers = [Courier(When.LATER, backlog=100), Courier(When.VIEW, backlog=1)]
        self._in_hand: tuple[Camera, float] | None = None
        """Whose frame is being worked on, and since when."""
        self._abandoned = False
        self._faults_in_a_row = 0
        self.fatal = ""
        """Why the thread has ended, if it has."""
        self._thread = threading.Thread(target=self._run, name="vodet worker", daemon=True)
        self._thread.start()

    def submit(self, camera: Camera, senses: Senses, image: Any) -> None:
        tally = camera.tally
        arrival = Sample(time.monotonic(), self._clock.now_ns(), to_ns(image.header.stamp))
        tally.count_arrival(arrival)
        key = tally.received if self._keep_all else image.header.frame_id
        size = len(image.data) + _MESSAGE_BYTES
        for job in self._mailbox.put(camera, key, _Job(camera, image, arrival, senses), size):
            job.camera.tally.dropped += 1
            if self._keep_all:
                job.camera.tally.complain(
                    f"the queue is at its limit of {MAX_QUEUE_BYTES:,} bytes, so the oldest frames are dropped. "
                    "Replay more slowly, or use `vodet detect`."
                )

    def busy_s(self) -> float:
        """How long the frame in hand has taken so far."""
        in_hand = self._in_hand
        return time.monotonic() - in_hand[1] if in_hand else 0.0

    def stop(self) -> None:
        """Drops the frames that wait, and finishes the one in hand. If that takes long, it is dropped too."""
        for job in self._mailbox.close():
            job.camera.tally.dropped += 1
        self._thread.join(_LAST_FRAME_S)
        self._abandoned = True
        if in_hand := self._in_hand:
            camera = in_hand[0]
            camera.tally.dropped += 1
            camera.feeds = {}  # the thread keeps the stream that it is stepping
        for courier in self._couriers:
            courier.stop()

    def _run(self) -> None:
        for job in self._mailbox:
            self._in_hand = job.camera, time.monotonic()
            try:
                answer = job.camera.answer(job.image, job.arrival, job.senses)
            except Exception as error:
                if not self._abandoned:
                    self._fail(job.camera, error)
            else:
                if not self._abandoned:
                    self._deliver(job, answer)
            self._in_hand = None
            if self.fatal:
                return

    def _deliver(self, job: _Job, answer: Answer | None) -> None:
        publishers, tally = job.camera.publishers, job.camera.tally
        if answer is None:
            tally.bad += 1
            tally.blind += 1
            return
        publishers.publish(When.FRAME, answer)
        self._faults_in_a_row = 0
        tally.count_answer(job.arrival)
        for courier in self._couriers:
            courier.send(publishers, answer)

    def _fail(self, camera: Camera, error: Exception) -> None:
        camera.tally.count_bad()
        if isinstance(error, FrameError):
            camera.tally.complain(f"{error} Frame skipped.")
            return
        camera.tally.engine_faults += 1
        camera.tally.complain(f"detection failed, so the frame is skipped: {explain(error)}", logging.ERROR)
        camera.reset()  # in case the state is the cause
        self._faults_in_a_row += 1
        if self._faults_in_a_row == MAX_FAULTS_IN_A_ROW:
            self.fatal = f"Detection failed {MAX_FAULTS_IN_A_ROW} times in a row: {explain(error)}"
