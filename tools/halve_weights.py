"""Store a weights file's kernels in float16, which halves its size: python tools/halve_weights.py OUT WEIGHTS

They are widened again on loading, so the network still computes in float32.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from vodet_ros.core.weights import Weights

if __name__ == "__main__":
    if len(sys.argv) != 3 or Path(sys.argv[1]).exists():
        sys.exit(f"{__doc__}OUT must not exist yet.")
    weights = Weights.load(sys.argv[2])
    halved = {name: tensor.astype(np.float16) for name, tensor in weights.tensors.items() if tensor.ndim == 4}
    replace(weights, tensors=weights.tensors | halved, scores={}).save(Path(sys.argv[1]))
