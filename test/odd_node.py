"""The real node on an engine with a vice: python odd_node.py VICE --ros-args ...

A number is the seconds that a frame takes. `faulty` runs out of memory on a white frame, and gives NaN for a grey one.
`broken_gpu` is a GPU stack that loads and cannot compute.
"""

import sys
import time

from vodet_ros.cli import entry
from vodet_ros.runtime import detector

vice, real_open = sys.argv.pop(1), detector.open_engine


def open_engine(weights, device, engine, threads):
    opened = real_open(weights, "cpu", engine, threads)
    real_run = opened.run

    def run(image, *rest):
        start = time.monotonic()
        if opened.device == "cuda":
            raise RuntimeError("CUDA error: no kernel image is available for execution on the device")
        if vice == "faulty" and image.min() == 255:
            raise MemoryError("CUDA out of memory")
        outputs = real_run(image, *rest)
        if vice == "faulty" and image.min() == image.max() == 128:
            return [output * float("nan") for output in outputs]
        if vice[0].isdigit() and image.shape[2] < 2 * image.shape[1]:  # not the warm-up's wide frames
            time.sleep(max(0, start + float(vice) - time.monotonic()))
        return outputs

    opened.run = run
    if vice == "broken_gpu" and device != "cpu":
        opened.device = "cuda"
    return opened


detector.open_engine = open_engine
entry.detector()
