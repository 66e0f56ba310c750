import socket
from pathlib import Path

import pytest

from nodes.dashboard.tokens import load_tokens
from stream import InputError
from tests.dashboard.web import fetch, lone_dashboard
from tests.pipeline import sigstream


def test_on_loopback_only_local_names_and_the_page_itself_get_in(pipeline):
    alone = pipeline(start=False)
    address = alone.config.endpoints.http
    with lone_dashboard(alone):
        for host in (address, "localhost:9000", "LOCALHOST", "[::1]", "[::1]:80"):  # as through a tunnel
            assert fetch(alone, "/api/events", host=host)[0] == 200
        for host in ("site.example", "localhost.site.example:80", "127.0.0.1.site.example", ""):
            assert {fetch(alone, path, host=host)[0] for path in ("/", "/api/events", "/metrics")} == {403}
        assert "security.token" in fetch(alone, "/api/events", x_forwarded_for="192.0.2.1")[1]["error"]
        for origin in ("http://site.example", "http://127.0.0.1:1", "null"):
            assert fetch(alone, "/api/labels", {}, origin=origin)[0] == 403
        assert fetch(alone, "/api/labels", {}, content_type="text/plain")[0] == 415
        assert "missing" in fetch(alone, "/api/labels", {}, origin=f"http://{address}")[1]["error"]
        assert fetch(alone, "/static/../app.py")[0] == 404
        assert "sigstream_up 0.0" in fetch(alone, "/metrics")[1]


def test_beyond_loopback_it_needs_a_token(pipeline):
    alone = pipeline(start=False)
    alone.edit('http = "127.0.0.1', 'http = "0.0.0.0')
    with lone_dashboard(alone):
        files = [Path(alone.config.state_dir, f"{name}.token") for name in ("dashboard", "dashboard-read")]
        full, read = (file.read_text().strip() for file in files)
        assert {file.stat().st_mode & 0o777 for file in files} == {0o600}
        for offered in ("", "Bearer ", "Bearer wrong", "Bearer é", f"Basic {full}"):
            paths = ("/", "/api/model", "/metrics", "/static", f"/api/model?token={full}")
            assert {fetch(alone, path, authorization=offered)[0] for path in paths} == {401}
        for token in (full, read):
            assert fetch(alone, "/api/model", authorization=f"Bearer {token}", host="plant.example")[0] == 200
        assert fetch(alone, "/api/labels", {}, authorization=f"Bearer {read}")[0] == 403
        assert fetch(alone, "/api/labels", {}, authorization=f"Bearer {full}")[0] == 400
        assert (
            fetch(alone, "/api/model", authorization=f"Bearer {full}", origin="http://site.example")[0] == 403
        )
        assert fetch(alone, "/healthz") == (503, {"ok": False})
    assert "dashboard.token" in alone.log and full not in alone.log and read not in alone.log


def test_keys_call_for_a_token_even_on_loopback_and_it_may_be_ones_own(pipeline):
    config = pipeline(start=False, extra='[security]\nkeys = "keys"').config
    file = Path(config.state_dir, "dashboard.token")
    file.parent.mkdir()
    assert load_tokens(config) == load_tokens(config)
    file.write_text("\ufeffa-token-of-my-own-choosing\r\n")
    assert load_tokens(config).access(b"a-token-of-my-own-choosing") == "full"
    for text in ("", "short", "a token with spaces between its words"):
        file.write_text(text)
        with pytest.raises(InputError, match="one token of 20"):
            load_tokens(config)
    file.chmod(0o644)
    with pytest.raises(InputError, match="chmod 600"):
        load_tokens(config)


def test_a_taken_port_is_named(pipeline):
    alone = pipeline(start=False)
    address = alone.config.endpoints.http
    with socket.create_server(("127.0.0.1", int(address.rpartition(":")[2]))):
        refusal = sigstream("node", "dashboard", alone.path, expect=2).stderr
    assert f"{address}: Address already in use. Choose another endpoints.http." in refusal
