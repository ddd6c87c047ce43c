"""The state folder: what survives, and what is refused."""

import json
import os
import pathlib
import shutil
import stat

import pytest

from support.daemons import CHEAP_SUITE, needs_root, run_isokexd
from support.handshakes import agree
from support.trust import peer_names, peers, snapshot, state_body, state_file
from support.waiting import until

KINDS = {"identities": b"I", "bob.peer": b"P", "pairs": b"S"}


@pytest.fixture
def stopped(hosts):
    """A stopped daemon whose state folder has one file of each kind."""
    alice, _ = hosts.pair()
    alice.stop()
    (alice.state / "pairs").touch(0o600)
    (alice.state / "pairs").write_bytes(state_file(b"S", bytes(128)))
    return alice


def test_identity_and_peers_survive_a_kill(hosts):
    alice, bob = hosts.pair("--stock", "0", suite=None)
    alice.call("peer_add", card=bob.card(), address="db.example:7440")
    card, key = alice.card(), bob.call("nike", peer="alice").key
    alice.kill()
    alice.start()
    assert "created" not in str(alice.log)
    assert alice.card() == card
    assert [(peer.name, peer.address, peer.ready) for peer in peers(alice)] == [("bob", "db.example:7440", True)]
    assert alice.call("nike", peer="bob").key == key
    modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in [alice.state, *alice.state.iterdir()]}
    assert modes == {"state": 0o700} | dict.fromkeys(KINDS, 0o600)

    secret = state_body(alice.state / "pairs")[64:]
    assert len(secret) == 64
    alice.call("peer_remove", name="bob")
    assert not any(secret in content for content in snapshot(alice.state).values())
    assert peer_names(alice.restart()) == []


def test_a_copy_of_the_folder_is_a_backup(hosts):
    alice, bob = hosts.pair()
    twin = hosts.make("alice")
    shutil.copytree(alice.state, twin.state)
    agree(bob, twin.start())


def test_a_contradictory_name_or_suite_is_refused_with_the_cure(stopped):
    before = snapshot(stopped.state)
    stopped.name = "carol"
    assert 'is named "alice", not "carol"' in stopped.fails_to_start()
    stopped.name, stopped.flags = "alice", ["--suite", "mlkem768"]
    assert "isokex identity create --suite mlkem768" in stopped.fails_to_start()
    assert snapshot(stopped.state) == before
    stopped.flags = ["--suite", "MLKEM768 + x25519"]
    assert stopped.start().call("card").suite == CHEAP_SUITE


def test_an_insecure_identity_needs_the_flag_at_every_start(hosts):
    alice = hosts.start("alice", "--allow-insecure", suite="x25519")
    assert "insecure" in str(alice.log)
    alice.stop()
    alice.flags = []
    assert "--allow-insecure" in alice.fails_to_start()


def damages(good, kind):
    def flipped(at):
        return good[:at] + bytes([good[at] ^ 1]) + good[at:][1:]

    yield b"", "it is empty"
    yield bytes(len(good)), "not a state file"
    yield good + b"\n", "too long"
    for size in 1, 16, 47, 48, len(good) - 1:
        yield good[:size], "cut short"
    for at in 7, 8, 16, len(good) // 2, -1:
        yield flipped(at), "checksum"
    yield flipped(12), "damaged"
    yield state_file(b"P" if kind == b"I" else b"I", good[16:-32]), "another kind"
    yield state_file(kind, good[16:-32], version=2), "newer isokex"
    yield state_file(kind, good[16:-33]), "cut short"
    if kind != b"S":
        yield state_file(kind, b""), "damaged"
        yield state_file(kind, good[16:-32] * 2), "too many"
        yield state_file(kind, good[16:40] + b"\xff" * 8 + good[48:-32]), "damaged"


@pytest.mark.parametrize("name", KINDS)
def test_a_damaged_or_newer_file_stops_the_daemon_and_is_kept(stopped, name):
    path = stopped.state / name
    good = path.read_bytes()
    for content, cause in damages(good, KINDS[name]):
        path.write_bytes(content)
        before = snapshot(stopped.state)
        said = stopped.fails_to_start()
        assert str(path) in said and cause in said
        assert snapshot(stopped.state) == before
    path.write_bytes(good[:-1])
    assert "cut short" in run_isokexd("--check", "--config", stopped.config, "--state", stopped.state).stderr
    path.write_bytes(good)
    assert peer_names(stopped.start()) == ["bob"]


@pytest.mark.parametrize("make", [os.mkdir, os.mkfifo, lambda path: os.symlink("nowhere", path)])
def test_an_identity_that_is_no_file_is_not_replaced(stopped, make):
    for name in KINDS:
        (stopped.state / name).unlink()
    make(stopped.state / "identities")
    assert "identities is damaged" in stopped.fails_to_start()
    assert not (stopped.state / "identities").is_file()


def test_a_lost_identity_is_not_silently_replaced(stopped):
    (stopped.state / "identities").unlink()
    assert "identities is missing" in stopped.fails_to_start()
    (stopped.state / "pairs").unlink()
    assert "identities is missing" in stopped.fails_to_start()


def test_a_peer_file_under_another_name_is_refused_and_other_files_are_ignored(stopped):
    for name in "bob.peer.bak", "unfinished", "notes.txt":
        (stopped.state / name).write_text("half a fi")
    assert peer_names(stopped.start()) == ["bob"]
    stopped.stop()
    assert not (stopped.state / "unfinished").exists()
    (stopped.state / "bob.peer").rename(stopped.state / "eve.peer")
    assert "another name" in stopped.fails_to_start()


@pytest.mark.parametrize("name, mode, cause", [
    ("identities", 0o640, "others may read"), ("identities", 0o604, "others may read"),
    ("pairs", 0o644, "others may read"), ("bob.peer", 0o666, "others may change"), (".", 0o777, "others may change"),
])
def test_state_that_is_open_to_others_is_refused(stopped, name, mode, cause):
    (stopped.state / name).chmod(mode)
    said = stopped.fails_to_start()
    assert cause in said and "chmod" in said


@needs_root
@pytest.mark.parametrize("name", ["identities", "."])
def test_another_users_state_is_refused(stopped, name):
    os.chown(stopped.state / name, 4242, 4242)
    assert "uid 4242" in stopped.fails_to_start()


def test_an_empty_folder_is_made_private(hosts):
    alice = hosts.make("alice")
    alice.state.mkdir()
    alice.state.chmod(0o775)
    assert stat.S_IMODE(alice.start().state.stat().st_mode) == 0o700


def test_a_second_daemon_is_refused_but_a_check_is_not(hosts):
    alice, second = hosts.start("alice"), hosts.make("alice")
    second.state = alice.state
    assert "already running" in second.fails_to_start()
    run = run_isokexd("--check", "--config", alice.config, "--state", alice.state)
    assert run.returncode == 0 and "1 identities" in run.stderr
    assert alice.call("health").healthy


@pytest.mark.parametrize("cached", [True, False])
def test_a_folder_of_format_version_1_always_opens(hosts, cached):
    fixture = pathlib.Path(__file__).parent / "state-v1"
    expected = json.loads((fixture / "expected.json").read_text())
    alice, bob = (hosts.make(name, "--stock", "0", suite=None) for name in ("alice", "bob"))
    for daemon in alice, bob:
        daemon.state.mkdir(0o700)
        for path in (fixture / daemon.name).iterdir():
            if cached or path.name != "pairs":
                pathlib.Path(shutil.copy(path, daemon.state)).chmod(0o600)
        daemon.start()
        until(lambda: cached or daemon.call("health").healthy)
    identities = alice.call("identity_list").identities
    assert [[i.suite, i.key_space, i.fingerprint.hex()] for i in identities] == expected["identities"]
    assert [[p.name, p.address, p.fingerprint.hex()] for p in peers(alice) if p.ready] == expected["peers"]
    assert alice.call("nike", peer="bob").key.hex() == bob.call("nike", peer="alice").key.hex() == expected["nike"]
    if cached:
        agree(bob, alice, flow="SIGMA_I")
        suite = identities[-1].suite
        bob.call("peer_add", card=alice.card(suite=suite), second_card=True)
        alice.call("peer_add", card=bob.card(suite=suite), second_card=True)
        assert agree(bob, alice, flow="BCNP").suite == suite
    else:
        agree(bob, alice, flow="BCNP")
