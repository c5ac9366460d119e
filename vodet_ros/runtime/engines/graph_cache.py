"""Exported graphs, kept on disk so that only a model's first start needs torch."""

import contextlib
import hashlib
import logging
import os
import sys
from pathlib import Path
from pkgutil import resolve_name

from vodet_ros.core.files import atomic
from vodet_ros.core.provenance import source_digest
from vodet_ros.core.weights import Weights
from vodet_ros.runtime.engines.base import GraphModel, Model
from vodet_ros.runtime.engines.child_process import in_child

GRAPH_SOURCES = ("core/**/*.py", "model/**/*.py", "runtime/engines/base.py", "runtime/engines/export.py")
"""All the code that shapes a graph."""
_EXPORT = "vodet_ros.runtime.engines.export:export_onnx"

_log = logging.getLogger(__name__)


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser() / "vodet_ros"


def onnx_graph(model: Model) -> bytes:
    return model.graph if isinstance(model, GraphModel) else _cached(model)


def _cached(weights: Weights) -> bytes:
    """The file's name holds a hash of what it was made from, then one of its own bytes, so damage is noticed."""
    folder = cache_folder()
    key = graph_hash((weights.digest() + source_digest(*GRAPH_SOURCES)).encode())
    with contextlib.suppress(OSError):
        for path in folder.glob(f"{key}-*.onnx"):
            if path.stem == f"{key}-{graph_hash(graph := path.read_bytes())}":
                return graph

    _log.info("Preparing an ONNX graph of %s. This takes up to half a minute, once.", weights.origin)
    graph = _export(weights)
    try:
        with atomic(folder / f"{key}-{graph_hash(graph)}.onnx") as partial:
            partial.write_bytes(graph)
    except OSError as error:
        _log.warning(
            "%s: %s, so every start is slow. Point XDG_CACHE_HOME at a writable folder.", folder, error.strerror
        )
    return graph


def _export(weights: Weights) -> bytes:
    """In another process, as the 700 MB that torch takes are never given back."""
    if "torch" in sys.modules:
        return resolve_name(_EXPORT)(weights)
    return in_child(f"{weights.origin}: its export to ONNX", _EXPORT, weights)


def graph_hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
