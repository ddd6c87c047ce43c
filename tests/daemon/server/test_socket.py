"""The Unix socket: its file, its frames, rude clients, and stopping."""

import os
import random
import select
import shutil
import signal
import socket
import stat

import pytest
from support.daemons import frozen, needs_plain_build, needs_root, settings
from support.requests import NOBODY, await_counter, burst, outcome, outcomes
from support.waiting import until
from support.wire import Wire, frame, pb


def last_words(daemon, data):
    """The error with which the daemon closes a connection that sends this."""
    with daemon.connect() as wire:
        wire.socket.sendall(data)
        response = wire.receive()
        assert response.id == 0 and wire.receive() is None
    daemon.call("noop")
    return outcome(response)


def test_it_starts_from_an_empty_runtime_folder_and_cleans_up(hosts):
    alice = hosts.make("alice", umask=0o077)
    alice.socket = alice.folder / "run" / "isokex" / "socket"
    alice.start()
    assert f"ready on {alice.socket}" in str(alice.log)
    assert stat.S_IMODE(alice.socket.stat().st_mode) == 0o666
    assert stat.S_IMODE(alice.socket.parent.stat().st_mode) == 0o755
    alice.stop()
    assert list(alice.socket.parent.iterdir()) == []


def test_a_stale_socket_is_replaced_and_a_live_one_is_not(hosts):
    alice, second = hosts.start("alice"), hosts.make("second")
    second.socket = alice.socket
    assert "already listening" in second.fails_to_start()
    assert alice.connect().call("status").name == "alice"
    alice.kill()
    assert alice.socket.is_socket()
    assert second.start().call("status").name == "second"


def test_of_daemons_that_start_together_one_gets_the_socket(hosts):
    daemons = [hosts.make(f"d{i}") for i in range(4)]
    with socket.socket(socket.AF_UNIX) as stale:
        stale.bind(str(daemons[0].socket))
    for daemon in daemons:
        daemon.socket = daemons[0].socket
        daemon.spawn()
    losers = [daemon for daemon in daemons if "listening" in daemon.log.wait_for("ready on|already listening")]
    assert [loser.wait() for loser in losers] == [1, 1, 1]
    (winner,) = set(daemons) - set(losers)
    assert winner.call("status").name == winner.name


def test_an_old_daemon_leaves_its_successors_socket_alone(hosts):
    old, new = hosts.start("old"), hosts.make("new")
    new.socket = old.socket
    with frozen(old):
        old.socket.unlink()
        new.start()
    old.log.wait_for("another daemon is already listening")
    old.stop()
    assert new.call("status").name == "new"


def bind_in_place_of(path):
    """Replaces the socket by a rename, so that the daemon never finds the path empty."""
    other = socket.socket(socket.AF_UNIX)
    other.bind(f"{path}.new")
    os.rename(f"{path}.new", path)
    return other


@pytest.mark.parametrize("harm", [
    os.unlink,
    lambda path: shutil.rmtree(path.parent.parent),
    lambda path: bind_in_place_of(path).close(),
], ids=["deleted", "folders deleted", "stale"])
def test_a_lost_socket_is_restored(hosts, harm):
    alice = hosts.make("alice", umask=0o077)
    alice.socket = alice.folder / "run" / "isokex" / "socket"
    alice.start().call("noop")
    with frozen(alice):
        harm(alice.socket)
    alice.log.wait_for("restored")
    assert alice.connect().call("health").healthy and alice.call("health").healthy
    assert [stat.S_IMODE(path.stat().st_mode) for path in (alice.socket, alice.socket.parent)] == [0o666, 0o755]
    alice.stop()
    assert not alice.socket.exists()


def test_restoring_spares_a_file_and_keeps_the_modes_that_an_operator_chose(hosts):
    alice = hosts.make("alice")
    alice.socket = alice.folder / "run" / "socket"
    alice.start().call("noop")
    with frozen(alice):
        alice.socket.parent.chmod(0o750)
        alice.socket.chmod(0o660)
        alice.socket.rename(alice.folder / "aside")
        alice.socket.write_text("precious")
    alice.log.wait_for("not a socket")
    with frozen(alice):
        assert alice.socket.read_text() == "precious"
        alice.socket.unlink()
        (alice.folder / "aside").rename(alice.socket)
    until(lambda: alice.call("health").healthy)
    with frozen(alice):
        shutil.rmtree(alice.socket.parent)
    alice.log.wait_for("restored")
    assert [stat.S_IMODE(path.stat().st_mode) for path in (alice.socket, alice.socket.parent)] == [0o660, 0o750]


def test_a_live_socket_at_the_path_is_left_alone_until_it_closes(hosts):
    alice = hosts.start("alice")
    alice.call("noop")
    with bind_in_place_of(alice.socket) as other:
        other.listen()
        alice.log.wait_for("already listening")
        assert "socket" in alice.call("health").problems[0]
        # The daemon must not connect: if the socket were systemd's, that would start a service.
        assert not select.select([other], [], [], 0)[0]
    alice.log.wait_for("restored")
    assert alice.connect().call("health").healthy


def test_a_service_managers_path_is_never_taken(hosts):
    alice = hosts.make("alice")
    with socket.socket(socket.AF_UNIX) as inherited:
        inherited.bind(str(alice.socket))
        inherited.listen()
        alice.popen["stdout"] = inherited
        alice.prefix = ["sh", "-c", 'LISTEN_FDS=1 LISTEN_PID=$$ exec "$@" 3>&1 >/dev/null', "sh"]
        alice.spawn()
    if "ready on" not in alice.log.wait_for("ready on|no socket activation"):
        alice.wait()
        pytest.skip("built without libsystemd")
    alice.socket.unlink()
    alice.log.wait_for("systemctl restart isokex.socket")
    assert not alice.socket.exists()


def test_a_bad_socket_path_is_explained_and_nothing_is_lost(hosts):
    alice = hosts.make("alice")
    alice.socket.write_text("precious")
    assert "not a socket" in alice.fails_to_start()
    assert alice.socket.read_text() == "precious"
    alice.socket = alice.socket / "below" / "socket"
    assert "Not a directory" in alice.fails_to_start()
    alice.socket = alice.folder / ("s" * (107 - len(str(alice.folder))))
    assert "107" in alice.fails_to_start()
    alice.socket = alice.socket.with_name(alice.socket.name[1:])
    alice.start().call("noop")


def test_bad_frames_close_only_their_connection(hosts):
    alice = hosts.start("alice")
    assert last_words(alice, frame(b"")) == "INVALID"
    assert last_words(alice, b"GET / HTTP/1.1\r\n\r\n") == "LIMIT"
    assert last_words(alice, b"\xff\xff\xff\xff") == "LIMIT"
    assert last_words(alice, frame(b"\xff" * 100)) == "INVALID"
    assert last_words(alice, frame(pb.Request(noop={}).SerializeToString())) == "INVALID"
    assert last_words(alice, frame(pb.Request(id=1, initiate={"peer": "bob\0x"}).SerializeToString())) == "INVALID"
    assert last_words(alice, 2 * frame(pb.Request(id=1, initiate={"peer": "bob"}).SerializeToString())) == "INVALID"


def test_an_unknown_request_is_unsupported(hosts):
    wire = hosts.start("alice").wire
    wire.socket.sendall(frame(b"\x08\x07") + frame(b"\x08\x08\xfa\x07\x00"))
    assert outcomes(wire, 2) == ["UNSUPPORTED"] * 2
    assert wire.call("hello", version=99).version == 1


def test_every_request_survives_being_empty_cut_or_damaged(hosts):
    alice, bob = hosts.pair()
    kinds = [field.name for field in pb.Request.DESCRIPTOR.oneofs_by_name["body"].fields]
    for kind in kinds:
        request_id = alice.wire.send(kind)
        assert alice.wire.receive().id == request_id

    message = bob.call("initiate", peer="alice").message
    whole = pb.Request(id=1, respond={"message": message, "terms": {"length": 32}}).SerializeToString()
    generator = random.Random(1)
    bodies = [whole[:size] for size in (*range(1, 20), *range(len(whole) - 20, len(whole)))]
    bodies += [b"\x08\x01" + generator.randbytes(generator.randrange(1, 40)) for _ in range(150)]
    for body in bodies:
        with alice.connect() as wire:
            wire.socket.sendall(frame(body))
            assert wire.receive().id in (0, 1)
    await_counter(alice, "connections", lambda count: count == 1)


def test_a_request_may_arrive_one_byte_at_a_time(hosts):
    alice = hosts.start("alice")
    slow = alice.connect()
    request_id, data = slow.encode("kem_keygen", suite="mlkem768")
    for byte in data:
        slow.socket.sendall(bytes([byte]))
        alice.call("noop")  # The daemon has seen that byte, and is not held up by it.
    assert len(slow.answer(request_id).public_key) == 1184


def test_a_client_that_has_stopped_writing_still_gets_its_answers(hosts):
    wire = hosts.start("alice").connect()
    burst(wire, 20, "kem_keygen", suite="mlkem768")
    wire.socket.shutdown(socket.SHUT_WR)
    assert outcomes(wire, 20) == ["OK"] * 20
    assert wire.receive() is None


@pytest.mark.parametrize("half_closes_first", [False, True])
def test_a_client_that_leaves_takes_its_queued_work_along(hosts, half_closes_first):
    alice = hosts.start("alice", "--workers", 1, config=settings(max_queue="10m"))
    with alice.connect() as wire:
        burst(wire, 200, "csidh", generate=True)
        if half_closes_first:
            wire.socket.shutdown(socket.SHUT_WR)
        await_counter(alice, "requests", lambda count: count > 200)
        await_counter(alice, "csidh_actions", bool)
    await_counter(alice, "connections", lambda count: count == 1)
    assert alice.counter("queued_jobs") == 0
    await_counter(alice, "workers_busy", lambda count: count == 0)
    assert alice.counter("csidh_actions") < 100


def flood_without_reading(daemon, wire):
    """Writes until the daemon has stopped reading. Returns the bytes that it took."""
    data, sent = frame(pb.Request(id=1, status={}).SerializeToString()) * 1000, 0
    while sent < 20_000_000:
        if not select.select([], [wire.socket], [], 0)[1]:
            before = daemon.counter("requests")
            if daemon.counter("requests") == before + 1 and not select.select([], [wire.socket], [], 0)[1]:
                return sent
        else:
            sent += wire.socket.send(data[sent % 8:])
    raise AssertionError("the daemon never stopped reading")


def test_a_client_that_never_reads_is_paused_and_loses_nothing(hosts):
    alice = hosts.start("alice")
    wire = alice.connect()
    wire.socket.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 8192)
    sent = flood_without_reading(alice, wire)
    assert all(wire.receive().HasField("status") for _ in range(sent // 8))

    flood_without_reading(alice, wire)
    wire.close()
    await_counter(alice, "connections", lambda count: count == 1)


@needs_plain_build
def test_clients_that_never_read_hold_little_memory(hosts):
    alice = hosts.start("alice")
    before = alice.resident_kib()
    for _ in range(10):
        flood_without_reading(alice, alice.connect())
    assert alice.resident_kib() - before < 10 * 300


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_stop_under_load_answers_every_request(hosts, number):
    alice, _ = hosts.pair("--workers", 1, config=settings(max_queue="10m"))
    alice.call("initiate", peer="bob")
    with Wire(alice.socket) as wire:
        burst(wire, 200, "csidh", generate=True)
        wire.call("noop")
        alice.process.send_signal(number)
        seen = outcomes(wire, 200)
        assert set(seen) <= {"OK", "CANCELLED"} and seen.count("CANCELLED") > 100
        assert wire.receive() is None
    assert alice.wait() == 0 and not alice.socket.exists()


def test_a_signal_during_the_start_waits_for_its_handler(hosts):
    alice = hosts.make("alice", suite=None)
    alice.spawn()
    alice.log.wait_for("")
    alice.process.send_signal(signal.SIGHUP)
    alice.log.wait_for("reloaded")
    alice.call("noop")


@needs_root
def test_another_user_may_look_and_do_nothing_else(hosts):
    alice, _ = hosts.pair()
    stranger = alice.connect_as(NOBODY)
    for kind in ("hello", "noop", "status", "health", "metrics", "card"):
        stranger.call(kind)
    for kind, fields in {
        "initiate": {"peer": "bob"},
        "respond": {"message": b"x"},
        "nike": {"peer": "bob"},
        "kem_keygen": {},
        "kem_encaps": {},
        "kem_decaps": {},
        "csidh": {"generate": True},
        "peer_list": {},
        "peer_remove": {"name": "bob"},
        "identity_rotate": {},
    }.items():
        assert stranger.refusal(kind, **fields).code == "DENIED", kind
    assert alice.counter("denied") == 10


@needs_root
def test_groups_come_from_the_kernel(hosts):
    alice, _ = hosts.pair(config="[service default]\ngroups = 61000\npeers = *\n")
    many = list(range(62000, 62100))
    assert alice.connect_as(NOBODY, gid=61000).call("initiate", peer="bob").handle
    assert alice.connect_as(NOBODY, groups=[*many, 61000]).call("initiate", peer="bob").handle
    assert alice.connect_as(NOBODY, groups=many).refusal("initiate", peer="bob").code == "DENIED"


@needs_root
def test_the_daemons_own_user_is_an_owner(hosts):
    alice = hosts.make("alice", prefix=["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"])
    os.chown(alice.folder, NOBODY, NOBODY)
    alice.start()
    alice.connect_as(NOBODY).call("peer_list")
    alice.call("peer_list")
    assert alice.connect_as(NOBODY + 1).refusal("peer_list").code == "DENIED"
