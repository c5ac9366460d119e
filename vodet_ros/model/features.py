"""What a backbone hands to the rest of the network."""

from typing import NamedTuple

from torch import Tensor


class Proposals(NamedTuple):
    """Objects that a backbone has found by itself: N x proposals x values."""

    centre_size: Tensor
    """As shares of the input's width and height."""
    chances: Tensor
    """Of each of the backbone's own classes."""
    embeddings: Tensor


class Features(NamedTuple):
    """Maps at strides 8, 16 and 32; from the papers' own backbones, at 4, 8 and 16."""

    low: Tensor
    middle: Tensor
    high: Tensor
    proposals: Proposals | None = None
