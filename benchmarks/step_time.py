"""Time `Stream.step` beside YOLO26n's network at 640x224, both on ONNX Runtime, in alternating rounds.

    python benchmarks/step_time.py SOURCE --peer yolo26n.onnx

docs/results.md says how to make the peer's file.
"""

import argparse
import itertools
import time
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

from vodet_ros import Detector
from vodet_ros.media.source import open_source

FRAMES, ROUNDS, FRAME_NS = 30, 40, 100_000_000
REST_S = 0.2
"""Lets one side's idle threads stop spinning before the other side is timed."""


def times_ms(step: Callable[[], object]) -> list[float]:
    time.sleep(REST_S)
    marks = [time.perf_counter()]
    for _ in range(FRAMES):
        step()
        marks.append(time.perf_counter())
    return list(1000 * np.diff(marks))


def main() -> None:
    import onnxruntime  # after vodet_ros, which turns its telemetry off

    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("source", type=Path, help="a KITTI raw drive or a video")
    parser.add_argument("--peer", required=True, help="YOLO26n as ONNX")
    parser.add_argument("--model", default="kitti")
    parser.add_argument("--threads", type=int, default=2)
    args = parser.parse_args()

    cv2.setNumThreads(args.threads)
    images = itertools.cycle([frame.rgb for frame in itertools.islice(open_source(args.source), FRAMES)])
    stamps = itertools.count(0, FRAME_NS)  # even gaps: every frame pays for the flow and the state
    stream = Detector.load(args.model, engine="onnxruntime", threads=args.threads).stream()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = args.threads
    peer = onnxruntime.InferenceSession(args.peer, options, providers=["CPUExecutionProvider"])
    feed = {port.name: np.random.default_rng(0).random(port.shape, np.float32) for port in peer.get_inputs()}

    sides = (lambda: stream.step(next(images), next(stamps)), lambda: peer.run(None, feed))
    rounds = np.array([[times_ms(side) for side in sides] for _ in range(ROUNDS + 1)])[1:]  # the first warms up
    ours, theirs = np.median(rounds, axis=(0, 2))
    ratios = np.divide(*np.median(rounds, axis=2).T)
    print(f"{args.model}, whole step: {ours:.2f} ms\npeer, network alone: {theirs:.2f} ms")
    print(f"ratio: {ours / theirs:.2f} (rounds from {ratios.min():.2f} to {ratios.max():.2f})")


if __name__ == "__main__":
    main()
