"""Average weights files from one training run: python tools/average_weights.py OUT FIRST SECOND...

Batch norm's statistics do not always average well, so score the result, and if need be train briefly from it.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from vodet_ros.core.weights import Weights

if __name__ == "__main__":
    if len(sys.argv) < 4 or Path(sys.argv[1]).exists():
        sys.exit(f"{__doc__}OUT must not exist yet.")
    parts = [Weights.load(name) for name in sys.argv[2:]]
    mean = {
        name: np.array(np.mean([part.tensors[name] for part in parts], axis=0), tensor.dtype)
        for name, tensor in parts[0].tensors.items()
    }
    replace(parts[0], tensors=mean, scores={}).save(Path(sys.argv[1]))
