"""Each of the server's limits, with a load that just reaches it and with one ten times as large."""

import os
import re
import resource

import pytest
from support.daemons import needs_root, settings
from support.handshakes import agree
from support.requests import ALSO_NOBODY, NOBODY, OPEN_SERVICE, await_counter, burst, outcome, outcomes
from support.wire import frame, pb, relay


def turned_away(wire):
    response = wire.receive()
    assert (response.id, outcome(response), wire.receive()) == (0, "BUSY", None)
    wire.close()
    return response.error.message


def test_frames(hosts):
    alice = hosts.start("alice")
    assert alice.call("hello").max_frame == 65536
    padded = pb.Request(id=1, noop={}).SerializeToString() + b"\xfa\x07\xf7\xff\x03" + bytes(65527)
    assert len(padded) == 65536
    alice.wire.socket.sendall(frame(padded))
    assert outcomes(alice.wire, 1) == ["OK"]
    for size in (65537, 655360):
        wire = alice.connect()
        wire.socket.sendall(size.to_bytes(4, "big"))
        assert outcomes(wire, 1) == ["LIMIT"] and wire.receive() is None


def test_contexts(hosts):
    alice, bob = hosts.pair()
    agree(alice, bob, context=bytes(4096))
    for kind in ("initiate", "respond", "nike"):
        for size in (4097, 40960):
            assert alice.wire.refusal(kind, peer="bob", terms={"context": bytes(size)}).code == "LIMIT"


@pytest.mark.parametrize("limit", [20, 4096])
def test_connections(hosts, limit):
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    if hard < 2 * limit:
        limit = hard // 2 - 100
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    alice = hosts.start("alice", config=settings(max_connections=limit))
    alice.call("noop")
    wires = []
    for _ in range(limit - 1):
        wires.append(alice.connect())
        wires[-1].call("noop")
    for _ in range(180):
        assert "max-connections" in turned_away(alice.connect())
    assert alice.counter("connections_refused") == 180
    wires.pop().close()
    await_counter(alice, "connections", lambda count: count < limit)
    alice.connect().call("noop")


@needs_root
def test_other_users_cannot_take_the_owners_last_connections(hosts):
    alice = hosts.start("alice", config=settings(max_connections=32))
    for uid in range(NOBODY, NOBODY + 30):
        alice.connect_as(uid).call("noop")
    turned_away(alice.connect_as(NOBODY + 30))
    alice.call("noop")


def test_connections_stay_within_a_low_limit_on_descriptors(hosts):
    alice = hosts.start("alice", prefix=["prlimit", "--nofile=64"])
    for _ in range(32):
        alice.connect().call("noop")
    assert "open files" in turned_away(alice.connect())


def test_running_out_of_descriptors_is_explained_and_passes(hosts):
    alice = hosts.start("alice", "--debuggable")
    alice.call("noop")
    pid = alice.process.pid
    used = {int(name) for name in os.listdir(f"/proc/{pid}/fd")}
    soft, hard = resource.prlimit(pid, resource.RLIMIT_NOFILE)
    resource.prlimit(pid, resource.RLIMIT_NOFILE, (min(set(range(1000)) - used), hard))
    for _ in range(20):
        assert "descriptors" in turned_away(alice.connect())
    alice.call("noop")

    # Now even closing the daemon's spare descriptor makes no room.
    resource.prlimit(pid, resource.RLIMIT_NOFILE, (3, hard))
    waiting = alice.connect()
    alice.log.wait_for("cannot accept")
    resource.prlimit(pid, resource.RLIMIT_NOFILE, (soft, hard))
    waiting.call("noop")


def test_requests_in_flight(hosts):
    alice = hosts.start("alice", "--workers", 1, config=settings(max_queue="1h"))
    assert alice.call("hello").max_in_flight == 256
    wire = alice.connect()
    ids = burst(wire, 2560, "csidh", set="csidh2048", generate=True)
    refused = [wire.receive() for _ in range(2000)]
    refused = [response for response in refused if outcome(response) != "OK"]
    assert refused[0].id == ids[256] and {outcome(response) for response in refused} == {"BUSY"}
    assert "256 requests" in refused[0].error.message
    assert wire.call("status").workers == 1


def test_open_handshakes(hosts):
    alice, bob = hosts.pair(config=settings(max_handshakes=20))
    handles = [alice.call("initiate", peer="bob").handle for _ in range(20)]
    burst(alice.wire, 180, "initiate", peer="bob")
    assert set(outcomes(alice.wire, 180)) == {"BUSY"}
    alice.call("cancel", handle=handles[0])
    relay(alice.wire, bob.wire, "bob")
    assert alice.counter("handshakes_open") == 19


def test_long_the_default_ten_thousand_open_handshakes(hosts):
    alice, _ = hosts.pair("--allow-insecure", suite="x25519", config=settings(handshake_timeout="10m"))
    seen = []
    for _ in range(55):
        burst(alice.wire, 200, "initiate", peer="bob")
        seen += outcomes(alice.wire, 200)
    assert seen == ["OK"] * 10000 + ["BUSY"] * 1000


@needs_root
def test_users_share_the_open_handshakes_fairly(hosts):
    alice, _ = hosts.pair(config=settings(max_handshakes=20) + OPEN_SERVICE)
    greedy, late = alice.connect_as(NOBODY), alice.connect_as(ALSO_NOBODY)
    handles = [greedy.call("initiate", peer="bob").handle for _ in range(20)]
    for _ in range(10):
        late.call("initiate", peer="bob")
    assert late.refusal("initiate", peer="bob").code == greedy.refusal("initiate", peer="bob").code == "BUSY"
    assert greedy.refusal("advance", handle=handles[9]).code == "BUSY"
    assert greedy.refusal("advance", handle=handles[10]).code == "HANDSHAKE_FAILED"


def test_silent_peers_time_out_while_others_go_on(hosts):
    alice, bob = hosts.pair(config=settings(max_handshakes=301))
    handles = [alice.call("initiate", peer="bob", terms={"timeout_ms": 2000}).handle for _ in range(300)]
    relay(alice.wire, bob.wire, "bob")
    await_counter(alice, "handshakes_timed_out", lambda count: count == 300)
    codes = [alice.wire.refusal("advance", handle=handle).code for handle in handles]
    # The daemon remembers only the last 256 handles that timed out.
    assert sorted(codes) == ["NOT_FOUND"] * 44 + ["TIMEOUT"] * 256
    assert alice.counter("handshakes_open") == 0


def test_a_client_cannot_lengthen_a_handshakes_life(hosts):
    alice, _ = hosts.pair(config=settings(handshake_timeout="1s"))
    handle = alice.call("initiate", peer="bob", terms={"timeout_ms": 10**9}).handle
    await_counter(alice, "handshakes_timed_out", bool)
    assert alice.wire.refusal("advance", handle=handle).code == "TIMEOUT"


def test_long_a_slow_suites_handshake_lives_longer(hosts):
    alice, _ = hosts.pair(suite="csidh2048", config=settings(handshake_timeout="100ms", stock=0))
    alice.wire.send("initiate", peer="bob")
    response = alice.wire.receive()
    if outcome(response) == "OK":
        await_counter(alice, "handshakes_timed_out", bool)
        alice.wire.send("advance", handle=response.step.handle)
        response = alice.wire.receive()
    assert int(re.search(r"timed out after (\d+) ms", response.error.message)[1]) >= 300


def fill_the_queue(wire):
    """Sends 250 slow actions, and returns how many were admitted. Refusals come at once, so it awaits no action."""
    burst(wire, 250, "csidh", set="csidh1024", generate=True)
    last = wire.send("noop")
    seen = []
    while (response := wire.receive()).id != last:
        seen.append(outcome(response))
    assert set(seen) <= {"OK", "BUSY"}
    return 250 - seen.count("BUSY")


@needs_root
def test_a_full_queue_says_busy_and_still_serves_a_light_user(hosts):
    alice = hosts.start("alice", "--workers", 1, config=settings(max_queue="3s") + OPEN_SERVICE)
    heavy, light = alice.connect_as(NOBODY), alice.connect_as(ALSO_NOBODY)
    admitted = fill_the_queue(heavy)
    assert 10 <= admitted <= 100
    assert light.call("kem_keygen", suite="mlkem768").public_key
    assert alice.counter("queued_jobs") > 0


def test_a_first_message_refused_as_busy_can_be_offered_again(hosts):
    alice, bob = hosts.pair("--workers", 1, config=settings(max_queue="3s"))
    for _ in range(20):  # Try again if a job happened to end just then, and made room in the queue.
        message = alice.call("initiate", peer="bob").message
        with bob.connect() as heavy:
            fill_the_queue(heavy)
            request_id = heavy.send("respond", message=message)
            response = next(r for r in iter(heavy.receive, None) if r.id == request_id)
        if outcome(response) != "OK":
            break
    assert outcome(response) == "BUSY"
    await_counter(bob, "queued_jobs", lambda count: count == 0)
    assert bob.call("respond", message=message).handle
