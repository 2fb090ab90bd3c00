import hashlib
import socket
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from huggingface_hub import constants

from mien.assets.cache import fetch_asset, get_asset_directory, is_asset_cached, observe_downloads
from mien.assets.registry import ASSETS, Asset, HubFile, WheelFile
from mien.errors import AssetError
from mien.runtime.parallel import ordered_map

REMOTE_FILE = bytes(range(256)) * 64
EXPECTED_CONTENTS = REMOTE_FILE[:100] + REMOTE_FILE[5000:9000]


class HubRequestHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.request_count += 1
        self.server.authorizations.append(self.headers["Authorization"])
        fault = self.server.faults.pop(0) if self.server.faults else None
        if fault in ("redirect", "forbidden"):
            self.send_response(302 if fault == "redirect" else 403)
            self.send_header("Location", f"http://localhost:{self.server.server_port}/weights")
            self.end_headers()
            return
        start, end = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
        body = REMOTE_FILE if fault == "no ranges" else REMOTE_FILE[start : end + 1]
        self.send_response(200 if fault == "no ranges" else 206)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write({"truncated": body[:10], "corrupt": body[::-1]}.get(fault, body))

    def log_message(self, *_):
        pass


def register_asset(monkeypatch, tmp_path, source):
    asset = Asset(
        "test.bin",
        "test",
        source,
        len(EXPECTED_CONTENTS),
        hashlib.sha256(EXPECTED_CONTENTS).hexdigest(),
        "MIT",
    )
    monkeypatch.setitem(ASSETS, "test", asset)
    monkeypatch.setenv("MIEN_HOME", str(tmp_path / "home"))


@pytest.fixture
def hub(monkeypatch, tmp_path):
    register_asset(monkeypatch, tmp_path, HubFile("some/model", "weights", ((0, 100), (5000, 9000))))
    with ThreadingHTTPServer(("127.0.0.1", 0), HubRequestHandler) as server:
        server.request_count, server.faults, server.authorizations = 0, [], []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1,localhost")
        yield server
        server.shutdown()


def test_asset_is_downloaded_once_with_progress_from_worker_thread(hub):
    byte_counts = []
    assert not is_asset_cached("test")
    with observe_downloads(lambda asset, byte_count: byte_counts.append(byte_count)):
        assert list(ordered_map(fetch_asset, ["test"], jobs=2)) == [EXPECTED_CONTENTS]
    assert fetch_asset("test") == EXPECTED_CONTENTS
    assert hub.request_count == 2  # one for each range
    assert (byte_counts[0], byte_counts[-1]) == (0, len(EXPECTED_CONTENTS))


@pytest.mark.parametrize("fault", ["truncated", "corrupt", "no ranges"])
def test_fetch_recovers_from_faulty_response(hub, fault):
    hub.faults = [fault] if fault == "truncated" else [fault, fault]
    assert fetch_asset("test") == EXPECTED_CONTENTS


def test_persistently_corrupt_download_is_not_cached(hub):
    hub.faults = ["corrupt"] * 4
    with pytest.raises(AssetError, match="checksum mismatch"):
        fetch_asset("test")
    assert not (get_asset_directory() / "test.bin").exists()


def test_token_is_sent_to_endpoint_but_not_to_redirect_host(hub, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_example")
    hub.faults = ["redirect"]
    assert fetch_asset("test") == EXPECTED_CONTENTS
    assert hub.authorizations == ["Bearer hf_example", None, "Bearer hf_example"]


def test_offline_mode_makes_no_request_and_uses_cached_file(hub, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(AssetError, match="HF_HUB_OFFLINE is set"):
        fetch_asset("test")
    assert hub.request_count == 0
    (get_asset_directory() / "test.bin").write_bytes(EXPECTED_CONTENTS)
    assert fetch_asset("test") == EXPECTED_CONTENTS


def test_http_failure_shows_status(hub):
    hub.faults = ["forbidden"] * 2
    with pytest.raises(AssetError, match="HTTP 403 Forbidden"):
        fetch_asset("test")


def test_pip_failure_shows_its_message(monkeypatch, tmp_path):
    register_asset(monkeypatch, tmp_path, WheelFile("example==1.0", "example/weights.bin"))
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    with pytest.raises(AssetError, match="No matching distribution found for example"):
        fetch_asset("test")


def test_corrupt_cached_file_is_downloaded_again(hub):
    fetch_asset("test")
    (get_asset_directory() / "test.bin").write_bytes(EXPECTED_CONTENTS[:50])
    assert fetch_asset("test") == EXPECTED_CONTENTS


def test_concurrent_fetches_share_one_download(hub):
    with ThreadPoolExecutor(4) as executor:
        assert list(executor.map(fetch_asset, ["test"] * 4)) == [EXPECTED_CONTENTS] * 4
    assert hub.request_count == 2


def test_asset_is_read_from_wheel_in_configured_index(monkeypatch, tmp_path):
    register_asset(monkeypatch, tmp_path, WheelFile("example==1.0", "example/weights.bin"))
    with zipfile.ZipFile(tmp_path / "example-1.0-py3-none-any.whl", "w") as wheel:
        wheel.writestr("example/weights.bin", EXPECTED_CONTENTS)
        wheel.writestr(
            "example-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: example\nVersion: 1.0\n"
        )
        wheel.writestr("example-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nTag: py3-none-any\n")
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    assert fetch_asset("test") == EXPECTED_CONTENTS


def test_first_run_without_network_suggests_models_fetch(cli, talk_file, tmp_path):
    with socket.socket() as closed_port:
        closed_port.bind(("127.0.0.1", 0))
        offline_environment = {
            "HF_ENDPOINT": f"http://127.0.0.1:{closed_port.getsockname()[1]}",
            "PIP_NO_INDEX": "1",
        }
        process = cli(
            "analyze", talk_file, env=offline_environment | {"MIEN_HOME": str(tmp_path), "PIP_FIND_LINKS": ""}
        )
    assert process.returncode == 1
    assert "mien models fetch" in process.stderr.splitlines()[-1]
