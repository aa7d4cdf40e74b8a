"""Who is let in. The guard is called directly, so nothing listens beyond loopback."""

import asyncio
import socket

import pytest
from zenrig import ConfigError
from zenrig.tools.console.door import TOKEN_VARIABLE, Door

TOKEN = "a-token-of-some-length"


def knock(door, kind="http", query="", **headers):
    """The response's start if the request got through, else None."""
    sent, reached = [], []

    async def app(scope, receive, send):
        reached.append(True)
        await send({"type": "http.response.start", "status": 200, "headers": []})

    async def send(event):
        sent.append(event)

    fields = [(name.encode(), value.encode()) for name, value in headers.items()]
    asyncio.run(
        door.guard(app)({"type": kind, "headers": fields, "query_string": query.encode()}, None, send)
    )
    assert reached or sent[0].get("status") == 403 or sent[0]["type"] == "websocket.close"
    return dict(sent[0]["headers"]) if reached else None


@pytest.mark.parametrize("kind", ["http", "websocket"])
@pytest.mark.parametrize(
    ("headers", "admitted"),
    [
        ({"host": "127.0.0.1:8765"}, True),
        ({"host": "localhost:9000", "origin": "http://localhost:9000"}, True),
        ({"host": "[::1]:8765"}, True),
        ({"host": "elsewhere.example:8765", "origin": "http://elsewhere.example:8765"}, False),
        ({"host": "127.0.0.1.elsewhere.example"}, False),
        ({"host": "127.0.0.1:8765", "origin": "http://elsewhere.example"}, False),
        ({"host": "127.0.0.1:8765", "origin": "http://127.0.0.1:3000"}, False),
        ({"host": "127.0.0.1:8765", "origin": "null"}, False),
        ({}, False),
    ],
)
def test_only_a_loopback_host_and_its_own_origin_get_in(kind, headers, admitted):
    with Door.open("127.0.0.1", 0) as door:
        assert (knock(door, kind, **headers) is not None) == admitted


def test_with_a_token_nothing_gets_in_without_it(monkeypatch):
    monkeypatch.setenv(TOKEN_VARIABLE, TOKEN)
    with Door.open("127.0.0.1", 0) as door:
        assert door.link.endswith(f"?token={TOKEN}")
        for query in ("", "token=", "token=wrong", "token=%C3%A9"):
            assert knock(door, query=query, host="127.0.0.1") is None
        headers = knock(door, query=f"token={TOKEN}", host="robot.local")
        cookie = headers[b"set-cookie"].decode()
        assert "HttpOnly" in cookie and b"frame-ancestors 'none'" in headers[b"content-security-policy"]
        assert knock(door, "websocket", host="robot.local", cookie=cookie.split(";")[0])
        assert not knock(
            door, "websocket", host="robot.local", cookie=cookie, origin="http://elsewhere.example"
        )


def test_any_other_address_gets_a_token(monkeypatch):
    listen = socket.create_server
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: listen(("127.0.0.1", 0)))
    with Door.open("0.0.0.0", None) as door:
        assert len(door.token) >= 16 and knock(door, host="127.0.0.1") is None


def test_a_taken_port_is_skipped_unless_it_was_asked_for():
    with Door.open("127.0.0.1", None) as first, Door.open("localhost", None) as second:
        assert first.port != second.port
        with pytest.raises(ConfigError, match="already in use"):
            Door.open("127.0.0.1", first.port)
