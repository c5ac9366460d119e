"""A hub backbone is fetched by `vodet download` alone, and is never used unchecked."""

import hashlib
import http.server
import os
import threading

import pytest
from helpers import assert_one_line_error, vodet
from huggingface_hub import constants

from vodet_ros.core.errors import WeightsError
from vodet_ros.core.hub import DETR, HubFile

CONTENT = b"some tensors"
FILE = HubFile("maker/model", 40 * "a", hashlib.sha256(CONTENT).hexdigest())


class Hub(http.server.BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests += 1
        self.send_response(200 if self.server.content else 404)
        for name, value in (
            ("X-Repo-Commit", FILE.revision),
            ("ETag", "e"),
            ("Content-Length", len(self.server.content)),
        ):
            self.send_header(name, value)
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(self.server.content)


@pytest.fixture
def hub(monkeypatch, tmp_path):
    with http.server.HTTPServer(("127.0.0.1", 0), Hub) as server:
        server.content, server.requests, address = CONTENT, 0, f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        for name, value in (("HF_ENDPOINT", address), ("HF_HUB_CACHE", str(tmp_path)), ("no_proxy", "127.0.0.1")):
            monkeypatch.setenv(name, value)
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, address)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
        monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", 10)  # whatever the environment says
        yield server
        server.shutdown()


def test_a_sound_copy_needs_no_network_and_a_damaged_one_is_fetched_again(hub):
    path = FILE.download()
    hub.requests = 0
    assert (FILE.download(), FILE.read(), hub.requests) == (path, CONTENT, 0)
    path.write_bytes(CONTENT[:-1])
    with pytest.raises(WeightsError, match=r"checksum.*vodet download voc"):
        FILE.read()
    FILE.download()
    assert FILE.read() == CONTENT


def test_other_bytes_from_the_hub_are_never_used(hub):
    hub.content = b"other tensors"
    for use in (FILE.download, FILE.read):
        with pytest.raises(WeightsError, match="checksum"):
            use()


def test_a_failed_download_is_one_line(hub):
    hub.content = b""
    assert_one_line_error(vodet("download", "voc"), DETR.repository, "could not be downloaded")


def test_without_its_backbone_voc_names_the_ways_out_and_fetches_nothing(hub, footage, tmp_path):
    no_graphs = os.environ | {"XDG_CACHE_HOME": str(tmp_path)}
    run = vodet("detect", footage, "--model", "voc", "-o", tmp_path / "found.jsonl", env=no_graphs)
    assert run.returncode == 1
    assert "`vodet download voc`" in run.stderr.splitlines()[-1]
    assert "voc-fast" in run.stderr.splitlines()[-1]
    assert "Traceback" not in run.stderr
    assert "no download" in vodet("download", "voc-fast").stdout
    assert hub.requests == 0
