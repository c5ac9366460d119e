"""The checks of metres that `vodet eval --metres` does not make.

python benchmarks/metres.py crop            # the same scenes, cropped off centre and enlarged
python benchmarks/metres.py lidar DRIVE     # a raw drive's velodyne_points, on its labelled frames
python benchmarks/metres.py time DRIVE      # what metres add to a step
python benchmarks/metres.py flight STILL    # a simulated flight over a still of VisDrone's
"""

import argparse
import time
from pathlib import Path

import cv2
import numpy as np

from vodet_ros import Detections, Detector
from vodet_ros.cli.entry import plain_exit
from vodet_ros.core import boxes
from vodet_ros.core.arrays import Array
from vodet_ros.core.camera import CameraModel
from vodet_ros.core.errors import DataError
from vodet_ros.core.text import read_rows
from vodet_ros.datasets.kitti import FRAME_NS, read_kitti
from vodet_ros.datasets.labelled import LabelledFrame
from vodet_ros.evaluation.metres import truths
from vodet_ros.media.image_file import read_image

CAR_LENGTH_M = 4.4


def pairs(xyxy: Array, found: Detections, min_iou: float = 0.5) -> tuple[Array, Array]:
    iou = boxes.iou(xyxy, found.xyxy)
    rows, columns = np.nonzero((iou >= min_iou) & (iou == iou.max(axis=1, keepdims=True, initial=0)))
    return rows, columns


def summary(values: list[float]) -> str:
    return f"median {np.median(values):.2f}, 90th percentile {np.percentile(values, 90):.2f}, of {len(values)}"


def scans(data: Path, drive: Path) -> list[tuple[LabelledFrame, Array]]:
    """The labelled frames that have a scan, and its points in the left colour camera's frame."""
    found = []
    for frame in (read_kitti(data, "train") | read_kitti(data, "val")).get(drive.name, []):
        if (path := drive / "velodyne_points" / "data" / f"{frame.stamp_ns // FRAME_NS:010d}.bin").exists():
            rows = read_rows(data / "training" / "calib" / f"{frame.path.stem}.txt")
            calibration = {words[0]: np.array(words[1:], float).reshape(3, -1) for _, words in rows}
            pose, projection = calibration["R0_rect:"] @ calibration["Tr_velo_to_cam:"], calibration["P2:"]
            shift = pose[:, 3] + np.linalg.solve(projection[:, :3], projection[:, 3])
            points = np.fromfile(path, np.float32).reshape(-1, 4)[:, :3] @ pose[:, :3].T + shift
            found.append((frame, points.astype(np.float32)))
    if not found:
        raise DataError(f"{drive}: no frame has both a scan in velodyne_points and labels in {data}.")
    return found


def lidar(detector: Detector, data: Path, drive: Path) -> None:
    frames = scans(data, drive)
    for name in ("one camera", "lidar"):
        stream, errors = detector.stream(), []
        for (frame, points), truth in zip(frames, truths([frame for frame, _ in frames]), strict=True):
            stream.camera = truth.camera
            found = stream.step(read_image(frame.path), frame.stamp_ns, points=points if name == "lidar" else None)
            rows, ours = pairs(truth.xyxy, found)
            errors += list(np.abs(vars(found)["xyz"][ours, 2] - truth.xyz[rows, 2]))
        print(f"Error of the depth with {name}, m: {summary(errors)}")


def timing(detector: Detector, data: Path, drive: Path) -> None:
    """Interleaved, and in the process's CPU time if there is one thread."""
    frames = scans(data, drive)[:6]
    camera, images = next(truths([frames[0][0]])).camera, [read_image(frame.path) for frame, _ in frames]
    streams = {"none": detector.stream(), "one camera": detector.stream(camera=camera)}
    streams["lidar"] = detector.stream(camera=camera)
    clock = time.process_time if ARGUMENTS.threads == "1" else time.perf_counter
    times: dict[str, list[float]] = {name: [] for name in streams}
    for (frame, points), rgb in 10 * list(zip(frames, images, strict=True)):
        for name, stream in streams.items():
            start = clock()
            stream.step(rgb, frame.stamp_ns, points=points if name == "lidar" else None)
            times[name].append(clock() - start)
    for name, values in times.items():
        print(f"{name}: {1e3 * np.median(values):.1f} ms, {np.median(np.divide(values, times['none'])) - 1:+.1%}")


def crop(detector: Detector, data: Path, _: Path) -> None:
    moves = []
    for frames in read_kitti(data, "val").values():
        for frame in frames[20::60]:
            rgb, (truth,) = read_image(frame.path), truths([frame])
            zoom = np.array([[1.3, 0, -1.3 * 220], [0, 1.3, -1.3 * 70], [0, 0, 1]])
            camera = CameraModel.from_matrix(zoom @ np.reshape(truth.camera.matrix, (3, 3)))
            whole = detector.stream(camera=truth.camera).step(rgb, 0)
            part = detector.stream(camera=camera).step(cv2.warpAffine(rgb, zoom[:2], rgb.shape[1::-1]), 0)
            whole = whole.take(pairs(truth.xyxy, whole)[1])
            rows, ours = pairs(1.3 * whole.xyxy + np.tile(zoom[:2, 2], 2), part, 0.7)
            before, after = vars(whole)["xyz"][rows], vars(part)["xyz"][ours]
            moves += list(100 * np.linalg.norm(after - before, axis=1) / np.linalg.norm(before, axis=1))
    print(f"Objects move by, % of their range: {summary(moves)}")


def flight(detector: Detector, _: Path, still: Path) -> None:
    """The still lies on the ground, at the scale at which its cars are of the usual length."""
    rgb, errors = read_image(still), []
    text = (still.parents[1] / "annotations" / f"{still.stem}.txt").read_text()
    labels = np.array([line.split(",")[:6] for line in text.split()], float)
    cars = labels[np.isin(labels[:, 5], (4, 5))]
    metres = CAR_LENGTH_M / np.median(cars[:, 2:4].max(axis=1))
    to_ground = np.array([[metres, 0, -metres * rgb.shape[1] / 2], [0, -metres, metres * rgb.shape[0] / 2], [0, 0, 1]])
    places = (cars[:, :2] + cars[:, 2:4] / 2) @ to_ground[:2, :2] + to_ground[:2, 2]
    matrix, height = np.array([[1000.0, 0, 640], [0, 1000, 360], [0, 0, 1]]), 1000 * metres
    stream = detector.stream(camera_matrix=matrix)
    for number in range(15):
        tilt, heading = np.radians(2 * number), np.radians(number)
        turn = cv2.Rodrigues(np.array([0, 0, heading]))[0] @ cv2.Rodrigues(np.array([np.pi + tilt, 0, 0]))[0]
        position = np.array([0.3 * number, -height * np.tan(tilt), height])
        to_camera = turn.T @ np.column_stack([(1, 0, 0), (0, 1, 0), -position])
        frame = cv2.warpPerspective(rgb, matrix @ to_camera @ to_ground, (1280, 720))
        found = stream.step(frame, number * 10**8, ground=np.array([*turn[2], height])).only(["car"])
        seen = np.column_stack([places, np.ones(len(places))]) @ (matrix @ to_camera).T
        pixels = seen[:, :2] / seen[:, 2:]
        for box, xyz in zip(found.xyxy, vars(found)["xyz"] @ turn.T + position, strict=True):
            if (inside := ((pixels > box[:2]) & (pixels < box[2:])).all(axis=1)).any():
                errors.append(100 * np.linalg.norm(places[inside] - xyz[:2], axis=1).min() / height)
    print(f"From {height:.0f} m, cars are off by, % of the height: {summary(errors)}")


if __name__ == "__main__":
    CHECKS = {"crop": crop, "lidar": lidar, "time": timing, "flight": flight}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("check", choices=CHECKS)
    parser.add_argument("source", type=Path, nargs="?")
    parser.add_argument("--model", help="By default aerial for the flight, and otherwise kitti.")
    parser.add_argument("--data", type=Path, default=Path("data/kitti"))
    parser.add_argument("--threads", default="auto")
    ARGUMENTS = parser.parse_args()
    if ARGUMENTS.check != "crop" and not ARGUMENTS.source:
        parser.error(f"{ARGUMENTS.check} needs a source.")
    model = ARGUMENTS.model or ("aerial" if ARGUMENTS.check == "flight" else "kitti")
    with plain_exit():
        CHECKS[ARGUMENTS.check](Detector.load(model, threads=ARGUMENTS.threads), ARGUMENTS.data, ARGUMENTS.source)
