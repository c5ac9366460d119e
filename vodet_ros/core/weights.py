"""The weights file: safetensors, with everything needed to run it in the metadata."""

import hashlib
import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from vodet_ros.core.arrays import Array
from vodet_ros.core.config import ModelConfig, parse, upgraded
from vodet_ros.core.errors import ConfigError, WeightsError
from vodet_ros.core.files import atomic

FORMAT_VERSION = "3"
_READABLE = ("1", "2", FORMAT_VERSION)
"""Each format adds settings, whose defaults give the network of the one before."""
SHIPPED = Path(__file__).parents[1] / "weights"


@dataclass(frozen=True)
class Weights:
    config: ModelConfig
    tensors: dict[str, Array] = field(repr=False)
    training_command: str = ""
    scores: dict[str, float] = field(default_factory=dict)
    origin: str = "weights"
    """The file that they came from, for error messages."""

    @classmethod
    def load(cls, model: str | Path) -> "Weights":
        """Read a shipped preset by its name, or a weights file by its path."""
        presets = {path.stem: path for path in sorted(SHIPPED.glob("*.safetensors"))}
        path = presets.get(str(model), Path(model).expanduser())
        if not path.is_file():
            raise WeightsError(f"{path}: no such weights file. Give a file's path or a preset: {', '.join(presets)}.")
        try:
            with safe_open(path, "numpy") as file:
                metadata = file.metadata() or {}
                _check_version(path, metadata.get("vodet_format"))
                weights = cls(
                    config=parse(ModelConfig, upgraded(json.loads(metadata["config"])), "config"),
                    tensors={name: file.get_tensor(name) for name in file.keys()},  # noqa: SIM118 (not a dict)
                    training_command=metadata["training_command"],
                    scores=json.loads(metadata["scores"]),
                    origin=str(path),
                )
                if weights._tensors_sha256() != metadata["tensors_sha256"]:
                    raise ValueError("the tensors do not match their checksum")
        except (SafetensorError, ConfigError, OSError, KeyError, ValueError, TypeError) as error:
            raise WeightsError(f"{path}: damaged, or not a safetensors file ({error}). Copy it again.") from None
        return weights

    def save(self, path: Path) -> None:
        metadata = {
            "vodet_format": FORMAT_VERSION,
            "config": json.dumps(asdict(self.config)),
            "training_command": self.training_command,
            "scores": json.dumps(self.scores),
            "tensors_sha256": self._tensors_sha256(),
        }
        with atomic(path) as partial:
            partial.write_bytes(save(self.tensors, metadata))

    def digest(self) -> str:
        """Identifies the tensors and the settings."""
        return hashlib.sha256(f"{self.config}{self._tensors_sha256()}".encode()).hexdigest()

    def _tensors_sha256(self) -> str:
        checksum = hashlib.sha256()
        for name, tensor in sorted(self.tensors.items()):
            checksum.update(name.encode() + tensor.tobytes())
        return checksum.hexdigest()


def _check_version(path: Path, version: str | None) -> None:
    if version is None:
        raise WeightsError(f"{path}: not a vodet_ros model. Use a preset, or a file written by `vodet train`.")
    if version not in _READABLE:
        raise WeightsError(
            f"{path}: weights format {version}; the newest known is {FORMAT_VERSION}. Upgrade vodet_ros."
        )
