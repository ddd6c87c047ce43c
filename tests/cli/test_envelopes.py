"""seal and open: their files, their streams, and what they say of a damaged envelope."""

import base64
import json
import random

import pytest

from support.daemons import Hosts, run_isokex


@pytest.fixture(scope="module")
def pair():
    with Hosts() as made:
        yield made.pair()


def test_both_ends_print_one_key_and_what_it_is_worth(pair, folder):
    alice, bob = pair
    terms = "--envelope", folder / "e", "--service", "queue", "--context", "orders"
    sent = alice.json("seal", "bob", *terms, "--length", 48, "--ttl", "1h")
    got = bob.json("open", *terms, "--from", "al*")
    assert (got["key"], got["session"], len(got["key"])) == (sent["key"], sent["session"], 96)
    assert (sent["peer"], got["peer"], got["peer_fingerprint"]) == ("bob", "alice", sent["own_fingerprint"])
    for key in sent, got:
        assert (key["flow"], key["forward_secrecy"], key["replayable"]) == ("seal", False, True)
        assert (key["secrecy"], key["authentication"]) == ("post-quantum", "classical")
        assert 3_000_000 < key["expires_in_ms"] <= 3_601_000
    plain = dict(line.split() for line in bob.cli("open", *terms).stdout.splitlines())
    assert plain.items() >= {"key": got["key"], "own_fingerprint": got["own_fingerprint"], "replayable": "yes"}.items()
    assert bob.json("open", *terms, "--from", "carol", status=1)["error"] == "denied"
    assert "key" not in bob.json("open", *terms, "--length", 32, status=1)
    assert "seal" not in run_isokex("nike", "bob", "--flow", "seal", status=2).stderr.split(", not")[0]


def test_an_envelope_crosses_a_pipe_and_the_key_stays_out_of_it(pair, folder):
    alice, bob = pair
    sealed = alice.cli("seal", "bob", "--envelope", "-", "--out", folder / "k", "--format", "raw", "--json", text=False)
    key = (folder / "k").read_bytes()
    assert key not in sealed.stdout and "key" not in json.loads(sealed.stderr)
    assert bob.cli("open", "--envelope", "-", "--format", "raw", input=sealed.stdout, text=False).stdout == key


@pytest.mark.parametrize("flags", ["-", "/dev/stdout", "- --out -", "- --format raw", "- --json"])
def test_stdout_never_carries_both_the_envelope_and_the_key(pair, flags):
    done = pair[0].cli("seal", "bob", "--envelope", *flags.split(), status=2)
    assert "needs --out FILE" in done.stderr and done.stdout == ""


@pytest.mark.parametrize("path", ["absent/e", "/dev/full"])
def test_no_key_is_given_if_the_envelope_cannot_be_written(pair, folder, path):
    result = pair[0].json("seal", "bob", "--envelope", path, "--out", "k", cwd=folder, status=1)
    assert f"cannot write {path}" in result["message"] and "key" not in result and not (folder / "k").exists()


def test_the_key_never_replaces_the_envelope(pair, folder):
    alice, bob = pair
    for out in "e", "./e":
        assert "the same file" in alice.cli("seal", "bob", "--envelope", "e", "--out", out, cwd=folder, status=2).stderr
    (folder / "link").symlink_to("e")
    assert "the same file" in bob.cli("open", "--envelope", "e", "--out", "link", cwd=folder, status=2).stderr
    assert bob.json("open", "--envelope", folder / "e")["peer"] == "alice"


def test_a_refused_seal_leaves_the_old_envelope(pair, folder):
    (folder / "e").write_bytes(b"old")
    assert pair[0].json("seal", "carol", "--envelope", folder / "e", status=1)["error"] == "not_found"
    assert (folder / "e").read_bytes() == b"old"


@pytest.fixture(scope="module")
def envelope(pair):
    """A true header and size, and then bytes that are the same in every run."""
    true = pair[0].call("seal", peer="bob").envelope
    return true[:36] + random.Random(1).randbytes(len(true) - 36)


@pytest.mark.parametrize("mangle, cause", [
    (lambda data: data.replace(b"\n", b"\r\n"), "CR LF"),
    (lambda data: data + b"\n", "a line break"),
    (lambda data: data.decode("latin-1").encode(), "converted to UTF-8"),
    (lambda data: data.decode(errors="replace").encode(), "converted to UTF-8"),
    (lambda data: data.decode("cp437").encode("utf-16"), "byte-order mark"),
    (lambda data: b"\xef\xbb\xbf" + data, "byte-order mark"),
    (lambda data: data.replace(b"\0", b""), "shell variable"),
    (base64.encodebytes, "hex or base64"),
    (lambda data: data * 100, "the limit is 32 KiB"),
    (lambda data: b"", "is empty"),
])
def test_an_envelope_that_was_handled_as_text_is_refused_with_the_cause(pair, envelope, mangle, cause):
    done = pair[1].cli("open", "--envelope", "-", input=mangle(envelope), text=False, status=1)
    assert cause in done.stderr.decode() and done.stdout == b""


@pytest.mark.parametrize("size", [4, 600, None])
def test_other_damage_is_not_blamed_on_text(pair, envelope, size):
    done = pair[1].cli("open", "--envelope", "-", input=envelope[:size], text=False, status=1)
    assert b"envelope" in done.stderr and b"raw bytes" not in done.stderr
