"""A failed download of a model or a data set is reported with its real cause."""

import errno
import socket
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import httpx2
import pytest
from huggingface_hub import constants

from anchorscope.engine.checkpoints import find_checkpoint
from anchorscope.errors import AnchorscopeError, DiskFullError
from anchorscope.formats.hub import fetch_data_set


def download_model():
    find_checkpoint("lab/model")


def download_data_set():
    fetch_data_set("lab/quiz", signed_in=False)


for_each_download = pytest.mark.parametrize("download", [download_model, download_data_set])


@pytest.fixture
def set_hub_port(monkeypatch, tmp_path):
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr("time.sleep", lambda _: None)  # The client's backoff between retries takes 23 s.
    return lambda port: monkeypatch.setattr(constants, "ENDPOINT", f"http://127.0.0.1:{port}")


@pytest.fixture
def closed_hub(set_hub_port):
    with socket.socket() as closed_socket:
        closed_socket.bind(("127.0.0.1", 0))
        set_hub_port(closed_socket.getsockname()[1])
        yield


@contextmanager
def serve_status(status, error_code):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(status)
            self.send_header("X-Error-Code", error_code)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server.server_port
        server.shutdown()


def raise_from_transport(monkeypatch, error):
    def handle_request(*_):
        raise error

    monkeypatch.setattr(httpx2.HTTPTransport, "handle_request", handle_request)


@pytest.mark.parametrize(
    ("download", "status", "error_code", "message"),
    [
        (download_model, 403, "GatedRepo", "is gated. Accept its terms"),
        (download_model, 404, "RepoNotFound", "Check the spelling"),
        (download_model, 501, "", "returned status 501"),
        (download_data_set, 404, "RepoNotFound", "Check the spelling"),
        (download_data_set, 501, "", "returned status 501"),
    ],
)
def test_http_error_is_named(download, status, error_code, message, set_hub_port):
    with serve_status(status, error_code) as port:
        set_hub_port(port)
        with pytest.raises(AnchorscopeError, match=message):
            download()


@for_each_download
def test_refused_connection_is_a_network_failure(download, closed_hub, caplog):
    with pytest.raises(AnchorscopeError, match=r"cannot be reached \(ConnectError\). Check the network"):
        download()
    assert "Traceback" not in caplog.text


@for_each_download
def test_unexpected_exception_is_no_network_failure_and_is_logged(download, closed_hub, monkeypatch, caplog):
    raise_from_transport(monkeypatch, OverflowError("timeout is too large"))
    with pytest.raises(AnchorscopeError, match="unexpected OverflowError") as raised:
        download()
    assert "network" not in str(raised.value)
    assert "Traceback" in caplog.text
    assert "OverflowError: timeout is too large" in caplog.text


@for_each_download
def test_offline_mode_is_named(download, closed_hub, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(AnchorscopeError, match="HF_HUB_OFFLINE is set"):
        download()


@for_each_download
def test_full_disk_is_named(download, closed_hub, monkeypatch):
    raise_from_transport(monkeypatch, OSError(errno.ENOSPC, "No space left on device"))
    with pytest.raises(DiskFullError):
        download()
