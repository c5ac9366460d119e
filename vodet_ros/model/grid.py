"""Coordinates of a feature map's cells."""

import torch
from torch import Tensor


def cell_centres(like: Tensor) -> Tensor:
    """The (x, y) centre of every cell of `like`, in cells: 2 x rows x columns."""
    rows, columns = (torch.arange(size, dtype=torch.float32, device=like.device) + 0.5 for size in like.shape[-2:])
    return torch.stack(torch.broadcast_tensors(columns[None, :], rows[:, None]))
