"""The one thread that decodes, detects and publishes."""

import threading
from collections.abc import Callable

from sensor_msgs.msg import Image
from vision_msgs.msg import Detection2DArray

from vodet_ros.core.errors import FrameError
from vodet_ros.media.encodings import Decoder
from vodet_ros.ros.mailbox import Mailbox
from vodet_ros.ros.messages import detections_message, to_ns
from vodet_ros.runtime.detector import Detector
from vodet_ros.runtime.stream import Stream

MAX_STREAMS = 16


class Worker:
    """Keeps one stream and one waiting frame per frame_id. Past `MAX_STREAMS`, the least recently seen is forgotten."""

    def __init__(
        self, detector: Detector, publish: Callable[[Detection2DArray], None], refuse: Callable[[FrameError], None]
    ) -> None:
        self._detector, self._publish, self._refuse = detector, publish, refuse
        self._mailbox: Mailbox[Image] = Mailbox(MAX_STREAMS)
        self._cameras: dict[str, tuple[Decoder, Stream]] = {}
        self._answered = self._bad = 0
        self.fault: Exception | None = None
        """What ended the thread, if anything has."""
        self._thread = threading.Thread(target=self._run, name="vodet worker", daemon=True)
        self._thread.start()

    def submit(self, image: Image) -> None:
        self._mailbox.put(image.header.frame_id, image)

    def streams(self) -> dict[str, Stream]:
        """By frame_id. Any thread may ask, because the worker replaces its dict and never changes it."""
        return {frame_id: stream for frame_id, (_, stream) in self._cameras.items()}

    def stop(self) -> None:
        self._mailbox.close()
        self._thread.join()

    def summary(self) -> str:
        return f"{self._answered} frames answered, {self._mailbox.dropped} dropped for newer ones, {self._bad} bad."

    def _run(self) -> None:
        try:
            for image in self._mailbox:
                self._answer(image)
        except Exception as error:
            self.fault = error

    def _answer(self, image: Image) -> None:
        frame_id = image.header.frame_id
        decode, stream = camera = self._cameras.get(frame_id) or (Decoder(), self._detector.stream())
        try:
            rgb = decode(image)
        except FrameError as error:
            self._bad += 1
            self._refuse(error)
            return
        others = [(name, other) for name, other in self._cameras.items() if name != frame_id]
        self._cameras = dict([*others, (frame_id, camera)][-MAX_STREAMS:])
        self._publish(detections_message(stream.step(rgb, to_ns(image.header.stamp)), image.header))
        self._answered += 1
