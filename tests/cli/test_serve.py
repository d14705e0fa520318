"""What keeps `serve` from starting. tests/api has the running service."""

import socket

import pytest


@pytest.mark.parametrize(
    ("flags", "token", "words"),
    [
        ("--host 0.0.0.0", None, "--host: at 0.0.0.0, other machines could call it"),
        ("--no-auth", "secret", "--no-auth: there is also a token"),
        ("", "", "CLOSEKNIT_TOKEN: a token is one word"),
        ("--token-file missing", None, "missing: "),
        ("--tls-cert jobs.yaml", None, "go together"),
        ("--tls-cert jobs.yaml --tls-key jobs.yaml", None, "not a PEM certificate"),
        ("--max-body lots", None, "--max-body: "),
        ("", None, "address already in use"),
    ],
)
def test_a_bad_setting_is_one_line(closeknit, monkeypatch, flags, token, words):
    monkeypatch.delenv("CLOSEKNIT_TOKEN", raising=False)
    if token is not None:
        monkeypatch.setenv("CLOSEKNIT_TOKEN", token)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = closeknit("serve", "--port", taken.getsockname()[1], *flags.split())
    assert done.returncode == 2 and words in done.stderr and done.stderr.count("\n") == 1
