"""Our node, yolo_ros's and one that does nothing, over DDS. Each is launched several times, as launches differ."""

import array
import itertools
import os
import sys
import time
from collections import defaultdict
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import peers
from cases import KITTI, Case, to_and_fro
from report import Ratio, median, table
from rig import Link, Rig, resident_mb
from sensor_msgs.msg import CompressedImage, Image
from timing import FRAME_NS, Samples, Side, alternate, paced, steps
from vision_msgs.msg import Detection2DArray

from vodet_ros import Detector
from vodet_ros.ros.context import ros_context

OURS, IDLE, STEP = "ours", "idle", "step"
_OTHER_MODELS = ("kitti-fast", *peers.IN_OUR_NODE)
_DETECTOR = [sys.executable, "-c", "from vodet_ros.cli.entry import detector; detector()", "--ros-args"]
_IDLE_NODE = ["env", "MALLOC_MMAP_THRESHOLD_=33554432", "MALLOC_TRIM_THRESHOLD_=268435456", sys.executable]
"""glibc would have a node that keeps nothing fault its pages in again at each frame, which would flatter ours."""
_KITTI_ROUNDS, _KITTI_FRAMES, _OTHER_FRAMES = 6, 15, 5
_IN_FLIGHT, _BURST_FRAMES, _BURSTS = 4, 20, 8


class Trials:
    def __init__(self, rig: Rig, cases: dict[str, Case], folder: Path, start_peers: bool) -> None:
        self._rig, self._cases = rig, cases
        self._peer_commands = peers.yolo_ros_commands(folder) if start_peers else {}
        self._models = {name: folder / f"{name}.onnx" if name in peers.IN_OUR_NODE else name for name in _OTHER_MODELS}
        self._detector = Detector.load(device="cpu")  # which also leaves the graph in the cache
        self._images = {name: [_message(case, each) for each in case.payloads()] for name, case in cases.items()}
        self.running: dict[str, Link] = {}
        """Nodes that somebody else has started."""
        self.delays_ms: dict[str, Samples] = {name: defaultdict(list) for name in cases}
        self.start_s: Samples = defaultdict(list)
        self.memory_mb: Samples = defaultdict(list)
        self.rates_hz: Samples = defaultdict(list)

    def delays(self, jpeg: bool) -> None:
        """One launch of each node. yolo_ros reads no CompressedImage."""
        kind = CompressedImage if jpeg else Image
        names = sorted(
            (name for name, case in self._cases.items() if case.jpeg == jpeg), key=lambda name: name != KITTI
        )
        commands = {
            OURS: [*_DETECTOR, "-p", "image_topic:=image_raw", "-p", "device:=cpu", "-r", "~/detections:=detections"],
            IDLE: [*_IDLE_NODE, str(Path(__file__).with_name("idle_node.py")), kind.__name__, "--ros-args"],
        }
        if not jpeg:
            commands |= {name: [*commands[OURS], "-p", f"model:={model}"] for name, model in self._models.items()}
        links, pids = {} if jpeg else dict(self.running), {}
        with ExitStack() as nodes:
            for side, command in (commands if jpeg else commands | self._peer_commands).items():
                space, answer = self._rig.namespace(), Detection2DArray if side in commands else _yolo_answer()
                link = links[side] = Link(self._rig, f"{space}/image_raw", kind, f"{space}/detections", answer)
                launch_s = time.perf_counter()
                pids[side] = nodes.enter_context(self._rig.launch(command, space))
                start_s = link.first_answer_s(self._images[names[0]][0]) - launch_s
                self.start_s[side] += [] if jpeg else [start_s]
            for name in names:
                sides = {side: _delays(link, self._images[name]) for side, link in links.items()}
                if name == KITTI:
                    sides[STEP] = paced(steps(self._detector, self._cases[name]))
                size = (_KITTI_ROUNDS, _KITTI_FRAMES) if name == KITTI else (1, _OTHER_FRAMES)
                for side, samples in alternate(sides, *size).items():
                    self.delays_ms[name][side] += samples
                for side, pid in pids.items() if name == KITTI else ():
                    self.memory_mb[side].append(resident_mb(pid))

    def rates(self) -> None:
        """One launch each with one camera and with four, kept busy with the same number of frames in flight."""
        with ExitStack() as nodes:
            sides = {}
            for count in (1, 4):
                space, names = self._rig.namespace(), [f"camera{number}/" * (count > 1) for number in range(count)]
                topics = ",".join(f"{name}image_raw" for name in names)
                settings = ["-p", f"image_topic:={topics}", "-p", "device:=cpu", "-p", "queue:=all"]
                nodes.enter_context(self._rig.launch(_DETECTOR + settings, space))
                links = [
                    Link(
                        self._rig,
                        f"{space}/{name}image_raw",
                        Image,
                        f"{space}/vodet/{name}detections",
                        Detection2DArray,
                    )
                    for name in names
                ]
                for link in links:
                    link.first_answer_s(self._images[KITTI][0])
                sides[str(count)] = partial(self._rate_hz, links)
            for _, (side, rate_hz) in itertools.product(range(_BURSTS), sides.items()):
                self.rates_hz[side].append(rate_hz())

    def objects(self, name: str) -> int:
        stream, frames = self._detector.stream(), self._cases[name].frames
        return round(median([len(stream.step(rgb, number * FRAME_NS)) for number, rgb in enumerate(frames)]))

    def _rate_hz(self, links: list[Link]) -> float:
        start_s, films = time.perf_counter(), [(link, to_and_fro(self._images[KITTI])) for link in links]
        for link, images in itertools.islice(itertools.cycle(films), _BURST_FRAMES):
            self._rig.wait(lambda: sum(each.waiting for each in links) < _IN_FLIGHT)
            link.send(next(images))
        self._rig.wait(lambda: not any(each.waiting for each in links))
        return _BURST_FRAMES / (time.perf_counter() - start_s)


def compare(cases: dict[str, Case], folder: Path, repeats: int, yolo_topics: list[str] | None) -> list[Ratio]:
    environment = dict(os.environ)  # only the camera gets the profile for large images
    with ros_context(sends_images=True):
        trials = Trials(rig := Rig(environment), cases, folder, start_peers=not yolo_topics)
        if yolo_topics:
            link = trials.running["yolo_ros"] = Link(rig, yolo_topics[0], Image, yolo_topics[1], _yolo_answer())
            link.first_answer_s(_message(cases[KITTI], cases[KITTI].payloads()[0]))
        for _ in range(repeats):
            trials.delays(jpeg=False)
            if len(cases) > 1:
                trials.delays(jpeg=True)
                trials.rates()
    return _report(trials)


def _report(trials: Trials) -> list[Ratio]:
    kitti = trials.delays_ms[KITTI]
    rivals = [side for side in kitti if side not in (OURS, IDLE, STEP, *_OTHER_MODELS)]
    figures: dict[str, dict[str, float]] = {
        "Camera to subscriber, median, ms": {side: median(samples) for side, samples in kitti.items()},
        "Camera to subscriber, p99, ms": {side: float(np.percentile(samples, 99)) for side, samples in kitti.items()},
        "Launch to first detection, s": {side: median(samples) for side, samples in trials.start_s.items()},
        "Resident memory, MB": {side: median(samples) for side, samples in trials.memory_mb.items()},
    }
    rows, ratios = [], []
    for title, figure in figures.items():
        name = title.rpartition(",")[0]
        each = [Ratio(f"{name} against {side}", figure[OURS], figure[side]) for side in rivals if side in figure]
        rows.append([title, figure[OURS], *(f"{ratio.peer:.1f} ({ratio.text})" for ratio in each)])
        ratios += each
    table([f"{len(kitti[OURS])} raw KITTI frames", "`kitti`", *(f"{side} (ours / it)" for side in rivals)], rows)

    ms = {side: median(samples) for side, samples in kitti.items()}
    rows = [[name, ms[name], *(f"{ms[name] / ms[side]:.2f}" for side in rivals)] for name in _OTHER_MODELS]
    table(["In our node", "Camera to subscriber, median, ms", *(f"Ours / {side}" for side in rivals)], rows)

    for side, launches_s in trials.start_s.items():
        print(f"Launches of {side}, s: {', '.join(f'{seconds:.2f}' for seconds in launches_s)}\n")

    own_ms, step_ms = median(kitti[OURS]) - median(kitti[IDLE]), median(kitti[STEP])
    shares: list[Any] = [("Camera to subscriber less an idle node's, against a step, ms", own_ms, step_ms)]
    if trials.rates_hz:
        one_hz, four_hz = map(median, trials.rates_hz.values())
        shares.append(("Frames a second from four cameras, against one", four_hz, one_hz))
    table(["", "This", "Against", "Ratio"], [[*row, Ratio(*row).text] for row in shares])

    sides = (IDLE, OURS, *rivals)
    rows = [
        [name, trials.objects(name), *(median(samples[side]) if side in samples else "" for side in sides)]
        for name, samples in trials.delays_ms.items()
    ]
    table(["Camera to subscriber, median, ms", "Objects", "Idle node", "`kitti`", *rivals], rows)
    return ratios


def _delays(link: Link, images: list[Any]) -> Side:
    film = to_and_fro(images)
    return paced(lambda: link.delay_ms(next(film)))


def _message(case: Case, payload: Any) -> Any:
    return (CompressedImage if case.jpeg else Image)(
        **vars(payload) | {"data": array.array("B", payload.data.tobytes())}
    )


def _yolo_answer() -> type:
    from yolo_msgs.msg import DetectionArray

    return DetectionArray
