"""Backbones that are too large to ship, and come from the Hugging Face hub."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from vodet_ros.core.errors import WeightsError, explain


@dataclass(frozen=True)
class HubFile:
    """One published file, in the hub's standard cache. Only `download` uses the network."""

    repository: str
    revision: str
    sha256: str
    filename: str = "model.safetensors"

    def read(self) -> bytes:
        from huggingface_hub import constants, try_to_load_from_cache

        path = try_to_load_from_cache(self.repository, self.filename, revision=self.revision)
        remedy = "Run `vodet download voc` while online, or use the model voc-fast or kitti, which need no download."
        if not isinstance(path, str):
            raise WeightsError(f"The backbone {self.repository} is not in {constants.HF_HUB_CACHE}. {remedy}")
        if not self._fits(content := Path(path).read_bytes()):
            raise WeightsError(f"{path}: the backbone does not match its checksum. {remedy}")
        return content

    def download(self) -> Path:
        """Fetch the file, unless a sound copy is here."""
        from huggingface_hub import hf_hub_download

        for again in (False, True):
            try:
                path = hf_hub_download(self.repository, self.filename, revision=self.revision, force_download=again)
            except Exception as error:  # of the hub, of its HTTP client or of the disk
                cause = " ".join(explain(error).split())
                raise WeightsError(f"{self.repository} could not be downloaded: {cause}") from None
            if self._fits(Path(path).read_bytes()):
                return Path(path)
        raise WeightsError(f"{path}: what the hub sent does not match its checksum. Check HF_ENDPOINT and any proxy.")

    def _fits(self, content: bytes) -> bool:
        return hashlib.sha256(content).hexdigest() == self.sha256


DETR = HubFile(
    "facebook/detr-resnet-50",
    "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b",
    "830f5e2eeaada8c8c8281779dcc8ab12833972eb8514ed0a35be6c1d4420ad81",
)
