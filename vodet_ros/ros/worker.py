"""The one thread that decodes, detects and publishes."""

import threading
from collections.abc import Callable

from sensor_msgs.msg import Image
from vision_msgs.msg import Detection2DArray

from vodet_ros.core.errors import FrameError
from vodet_ros.media.encodings import decode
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
        self._streams: dict[str, Stream] = {}
        self._answered = self._bad = 0
        self.fault: Exception | None = None
        """What ended the thread, if anything has."""
        self._thread = threading.Thread(target=self._run, name="vodet worker", daemon=True)
        self._thread.start()

    def submit(self, image: Image) -> None:
        self._mailbox.put(image.header.frame_id, image)

    def streams(self) -> dict[str, Stream]:
        """By frame_id. The dict is replaced, never changed, so any thread may read it."""
        return self._streams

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
        try:
            rgb = decode(image)
        except FrameError as error:
            self._bad += 1
            self._refuse(error)
            return
        found = self._stream(image.header.frame_id).step(rgb, to_ns(image.header.stamp))
        self._publish(detections_message(found, image.header))
        self._answered += 1

    def _stream(self, frame_id: str) -> Stream:
        stream = self._streams.get(frame_id) or self._detector.stream()
        others = [(name, other) for name, other in self._streams.items() if name != frame_id]
        self._streams = dict([*others, (frame_id, stream)][-MAX_STREAMS:])
        return stream
