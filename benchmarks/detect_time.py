"""Time `vodet detect` from a bag beside `Stream.step` alone, and on a bag ten times as long.

python benchmarks/detect_time.py DRIVE
"""

import argparse
import itertools
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from vodet_ros import Detector
from vodet_ros.jobs.detect import Options, detect
from vodet_ros.media.bags.writer import write_bag
from vodet_ros.media.records import image_record
from vodet_ros.media.source import open_source

FRAMES, FRAME_NS, ROUNDS = 100, 100_000_000, 5


def command(*arguments: object) -> tuple[float, float]:
    """Its seconds, start-up included, and its peak memory in MB."""
    # A child's peak starts from that of its parent, so the parent is a small process of its own.
    launcher = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL); "
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    start = time.perf_counter()
    vodet = [sys.executable, "-m", "vodet_ros", *map(str, arguments)]
    peak_kb = subprocess.check_output([sys.executable, "-c", launcher, *vodet])
    return time.perf_counter() - start, int(peak_kb) / 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("source", type=Path)
    parser.add_argument("--storage", default="sqlite3", choices=["sqlite3", "mcap"])
    args = parser.parse_args()
    images = [frame.rgb for frame in itertools.islice(open_source(args.source), FRAMES)]
    detector = Detector.load(device="cpu")

    with TemporaryDirectory() as folder:
        short, long, out = (Path(folder, name) for name in ("short", "long", "out.jsonl"))
        for path, count in ((short, FRAMES), (long, 10 * FRAMES)):
            with write_bag(path, args.storage) as add:  # even gaps: every frame pays for the flow and the state
                for number, rgb in zip(range(count), itertools.cycle(images)):
                    add(image_record("/camera", rgb[..., ::-1], number * FRAME_NS, encoding="bgr8"))
        os.sync()

        def steps() -> None:
            stream = detector.stream()
            for number, rgb in zip(range(FRAMES), itertools.cycle(images)):
                stream.step(rgb, number * FRAME_NS)

        rates = np.zeros((ROUNDS + 1, 2))
        for row in rates:
            for side, work in enumerate((steps, lambda: detect(detector, short, out, Options()))):
                start = time.perf_counter()
                work()
                row[side] = FRAMES / (time.perf_counter() - start)
        (alone, whole), shares = np.median(rates[1:], axis=0), rates[1:, 1] / rates[1:, 0]  # the first warms up
        print(f"Stream.step alone: {alone:.1f} frames/s\nfrom the bag to JSON Lines: {whole:.1f} frames/s")
        print(f"share: {np.median(shares):.0%} (rounds from {shares.min():.0%} to {shares.max():.0%})")

        for path, count in ((short, FRAMES), (long, 10 * FRAMES)):
            for name, rest in (("detect", ["-o", out, "--device", "cpu"]), ("convert", [Path(folder, "copy")])):
                seconds, peak_mb = command(name, path, *rest, "--overwrite")
                print(f"vodet {name}, {count} frames: {seconds:.2f} s, {peak_mb:.0f} MB")


if __name__ == "__main__":
    main()
