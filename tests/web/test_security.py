"""Tests of authorization and of client-supplied paths and URLs. The tests own every address used."""

import socket

import pytest
from serving import encode_wav
from websockets.exceptions import InvalidStatus

from mien.models.serialization import get_built_in_model_path


def get_handshake_status(server, **options):
    try:
        with server.open_websocket(**options):
            return 101
    except InvalidStatus as error:
        return error.response.status_code


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("localhost:8000", 200),
        ("LOCALHOST.", 200),
        ("[::1]:8000", 200),
        ("other.example", 403),
        ("localhost.other.example", 403),
        ("127.0.0.1.other.example", 403),
        ("other.example@localhost", 403),
    ],
)
def test_only_allowed_host_names_are_accepted(server, host, status):
    for path in ("/", "/health", "/static/main.js", "/v1/models"):
        assert server.get(path, headers={"Host": host}).status_code == status


@pytest.mark.parametrize(
    "origin", ["https://other.example", "null", "http://127.0.0.1:1", "http://127.0.0.1"]
)
def test_cross_origin_request_is_rejected(server, origin):
    response = server.post_analyze(headers={"Origin": origin})
    assert response.status_code == 403 and "access-control-allow-origin" not in response.headers
    assert get_handshake_status(server, headers={"Origin": origin}) == 403


def test_same_origin_request_is_accepted(server):
    assert server.post_analyze(headers={"Origin": server.url}).status_code == 200
    assert get_handshake_status(server, headers={"Origin": server.url}) == 101


def test_token_is_required_only_under_v1(start_server):
    server = start_server(token="s3cret", hosts=["lab.example"])
    for authorization, status in (
        ("", 401),
        ("Bearer s3cre", 401),
        ("Basic s3cret", 401),
        ("bearer s3cret", 200),
    ):
        headers = {"Authorization": authorization, "Host": "lab.example"}
        assert server.get("/v1/models", headers=headers).status_code == status
    assert server.post_analyze().status_code == 401
    assert [get_handshake_status(server, token=token) for token in ("", "sécret", "s3cret")] == [
        401,
        401,
        101,
    ]
    assert [server.get(path).status_code for path in ("/", "/health", "/docs")] == [200] * 3


@pytest.mark.parametrize("field", ["file", "segments", "baseline", "model"])
def test_path_in_text_field_is_not_opened(server, talk_file, tmp_path, field):
    turns = tmp_path / "turns.csv"
    turns.write_text("start,end\n0,3\n")
    existing_path = {"segments": turns, "model": get_built_in_model_path("default")}.get(field, talk_file)
    existing_response, missing_response = (
        server.post_analyze(**{field: str(path)}) for path in (existing_path, tmp_path / "absent")
    )
    assert (existing_response.status_code, existing_response.json()) == (400, missing_response.json())


def test_playlist_entries_are_not_opened(server, talk_file):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/talk.wav"
        assert server.post_analyze(url).status_code == 400
        for target in (url, talk_file, talk_file.as_uri()):
            for name, text in (
                ("a.m3u8", f"#EXTM3U\n#EXT-X-TARGETDURATION:9\n#EXTINF:9,\n{target}\n#EXT-X-ENDLIST\n"),
                ("a.ffconcat", f"ffconcat version 1.0\nfile '{target}'\n"),
            ):
                assert server.post_analyze((name, text.encode())).status_code == 422
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


@pytest.mark.parametrize("format", ["mp4", "eaf"])
def test_export_does_not_access_file_named_in_timeline(server, talk_file, format):
    timeline = server.post_analyze(encode_wav()).json() | {"file": str(talk_file)}
    response = server.post_export(timeline, format)
    assert response.status_code == {"mp4": 400, "eaf": 200}[format]
    assert str(talk_file.parent) not in response.text


def test_static_route_rejects_parent_directory_and_page_has_csp(server):
    assert server.get("/static/%2e%2e/app.py").status_code == 404
    assert "default-src 'self'" in server.get("/").headers["content-security-policy"]
