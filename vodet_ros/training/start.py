"""The network that a run starts from."""

from dataclasses import replace

import numpy as np

from vodet_ros.core.config import ModelConfig
from vodet_ros.core.errors import ConfigError
from vodet_ros.core.weights import Weights
from vodet_ros.model.heads.fine import HEAD_STRIDE, UNTRAINED_LOGIT
from vodet_ros.model.network import Network
from vodet_ros.model.papers.anchor_heads import CLASSES
from vodet_ros.training.config import TrainConfig
from vodet_ros.training.data.corpus import Corpus
from vodet_ros.training.history import load_weights
from vodet_ros.training.papers.growth import before_growth, grow
from vodet_ros.training.pruning import pruned

_EXTRAS, _LAST_EXTRA = "head.extras.", "head.extras.3."


def starting_network(config: TrainConfig, corpus: Corpus | None) -> Network:
    """What `start_from` names, with the run's classes, and pruned where its backbone is narrower."""
    if config.start_from == "scratch":
        return Network(config.model)
    weights = None if config.start_from == "backbone" else load_weights(config.start_from)
    given = weights.config.backbone.narrow if weights else {}
    wide = replace(config.model, backbone=replace(config.model.backbone, narrow=given))
    network = _warm(weights, wide) if weights else Network(wide, True)
    if given != config.model.backbone.narrow:
        if not corpus:
            raise ConfigError("sources: pruning to backbone.narrow needs some.")
        network = pruned(network, config.model.backbone.narrow, corpus, config.seed)
    return Network.from_weights(replace(network.to_weights(), config=config.model, origin=config.start_from))


def _warm(weights: Weights, config: ModelConfig) -> Network:
    trained = before_growth(config, weights.config)
    weights = _with_extras(_with_stride(_with_classes(weights, config), config), trained)
    network = Network.from_weights(replace(weights, config=trained))
    return network if trained == config else grow(network, config)


def _with_stride(weights: Weights, config: ModelConfig) -> Weights:
    """Each quarter of a cell starts with that cell's rows of the last layer, or a cell with its quarters' mean."""
    if config.head_stride == weights.config.head_stride:
        return weights
    last = {name: weights.tensors[name] for name in ("head.predict.weight", "head.predict.bias")}
    finer = config.head_stride < weights.config.head_stride
    for name, rows in last.items():
        last[name] = rows.repeat(4, axis=0) if finer else rows.reshape(-1, 4, *rows.shape[1:]).mean(axis=1)
    return replace(weights, tensors=weights.tensors | last)


def _with_extras(weights: Weights, config: ModelConfig) -> Weights:
    """Where the fine head is to give other things beside boxes than it did, those layers are cut or start afresh."""
    if (config.box3d, config.saliency) == (weights.config.box3d, weights.config.saliency):
        return weights
    if config.saliency and weights.config.saliency and not config.box3d:
        last = (name for name in weights.tensors if name.startswith(_LAST_EXTRA))  # saliency is its last row
        return replace(weights, tensors=weights.tensors | {name: weights.tensors[name][-1:] for name in last})
    fresh = {name: value for name, value in Network(config).to_weights().tensors.items() if name.startswith(_EXTRAS)}
    kept = {name: value for name, value in weights.tensors.items() if not name.startswith(_EXTRAS)}
    return replace(weights, tensors=kept | fresh)


def _with_classes(weights: Weights, config: ModelConfig) -> Weights:
    """A class that the weights know, in any letter case, keeps its rows of the last layer. A new one starts blank."""
    classes = config.classes
    if classes == weights.config.classes:
        return weights
    if "head.predict.bias" not in weights.tensors:
        raise ConfigError(f"classes: the head {weights.config.head} has no layer `predict` to give other ones.")
    parts = (HEAD_STRIDE // weights.config.head_stride) ** 2
    before = len(weights.tensors["head.predict.bias"]) // parts - len(weights.config.classes)
    first, untrained = (CLASSES.start, 0) if weights.config.anchors.sizes else (before, UNTRAINED_LOGIT)
    known = {name.casefold(): first + index for index, name in enumerate(weights.config.classes)}
    rows = [*range(first), *(known.get(name.casefold(), -1) for name in classes)]
    tensors = dict(weights.tensors)
    for name, blank in (("head.predict.weight", 0), ("head.predict.bias", untrained)):
        outputs = np.split(
            tensors[name], first + len(weights.config.classes)
        )  # each has a row for every anchor or part
        outputs.append(np.full_like(outputs[0], blank))
        tensors[name] = np.concatenate([outputs[row] for row in rows])
    if "head.presence.bias" in tensors and known.keys() - {name.casefold() for name in classes}:
        # Presence is shared, so the objects of a dropped class would go on being found, under another name.
        tensors["head.presence.weight"] = np.zeros_like(tensors["head.presence.weight"])
        tensors["head.presence.bias"] = np.full_like(tensors["head.presence.bias"], UNTRAINED_LOGIT)
    return replace(weights, tensors=tensors)
