"""Our whole step, against the peer's network alone on its faster engine at the same precision."""

import os
from pathlib import Path

import peers
from cases import Case
from report import Ratio, median, table
from timing import alternate, steps

from vodet_ros import Detector

_RIVALS = {"kitti": ("yolo11n", "YOLO11n at 1248x384"), "kitti-fast": ("yolo26n", "YOLO26n at 640x224")}
_ENGINES = {"float32": "onnxruntime", "bfloat16": "openvino"}
_ROUNDS, _FRAMES, _TURN_S = 5, 3, 0.2


def compare(case: Case, folder: Path, repeats: int) -> list[Ratio]:
    threads, rows, ratios = min(len(os.sched_getaffinity(0)), 4), [], []
    for model, (graph, title) in _RIVALS.items():
        theirs = peers.network(folder / f"{graph}.onnx", threads)
        ours = {
            precision: steps(Detector.load(model, engine=engine, threads=threads), case)
            for precision, engine in _ENGINES.items()
            if f"openvino {precision}" in theirs
        }
        samples = alternate(ours | theirs, _ROUNDS * repeats, _FRAMES, _TURN_S)
        for precision in ours:
            peer_ms, side = min((median(samples[side]), side) for side in theirs if side.endswith(f" {precision}"))
            ratio = Ratio(f"{model} step against {title}, {precision}", median(samples[precision]), peer_ms)
            ratios.append(ratio)
            rows.append([f"`{model}`", precision, ratio.ours, f"{title}, `{side.split()[0]}`", peer_ms, ratio.text])
    table(["Model", "Precision", "Whole step, ms", "Peer", "Its network, ms", "Ours / peer"], rows)
    return ratios


def others(models: list[str], cases: list[Case], repeats: int) -> None:
    """Beside `kitti`, on the default engine."""
    detectors = {model: Detector.load(model, device="cpu") for model in ("kitti", *models)}
    sides = {f"{model} {case.name}": steps(each, case) for model, each in detectors.items() for case in cases}
    samples = alternate(sides, repeats, _FRAMES, _TURN_S)
    rows = [[f"`{model}`", *(median(samples[f"{model} {case.name}"]) for case in cases)] for model in detectors]
    table(["Whole step, ms", *(case.name for case in cases)], rows)
