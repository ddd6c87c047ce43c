"""What the daemon's memory holds, and how much of it there is."""

import contextlib
import os
import re
import resource

import handshake
import pytest
import sodium
import suite
from support.daemons import CHEAP_SUITE, DEFAULT_SUITE, needs_plain_build, settings
from support.handshakes import FLOWS, DaemonEnd, Model, kem_round_trip
from support.memory import traces, writable_memory
from support.requests import await_counter, burst
from support.wire import Refused, pb, relay

pytestmark = needs_plain_build


def memory_of(daemon):
    await_counter(daemon, "workers_busy", lambda count: count == 0)
    return writable_memory(daemon)


@pytest.fixture
def secrets(monkeypatch):
    """Collects the secrets of the model's side, which are also the daemon's."""
    seen = {}

    def spy(key, label, *fields, hashed=suite.F):
        value = hashed(key, label, *fields)
        if label in ("secret", "master", "export", "combine", "kem-x25519", "kem-csidh"):
            seen[f"{label} {len(seen)}"] = value[:32]
        if label in ("combine", "kem-x25519", "kem-csidh"):
            seen[f"input of {label} {len(seen)}"] = fields[2]  # A component's secret, or its Z.
        return value

    monkeypatch.setattr(suite, "F", spy)
    monkeypatch.setattr(handshake, "F", spy)
    return seen


def x25519_secret_near(memory, public_key):
    for found in re.finditer(re.escape(public_key), memory):
        for start in range(found.start() - 64, found.start() + 64):
            if sodium.x25519(secret := memory[start:start + 32]) == public_key:
                return secret
    raise AssertionError("the search does not find even a live secret")


@pytest.mark.parametrize("flow", FLOWS)
def test_an_initiator_keeps_no_secret_of_a_finished_handshake(hosts, secrets, flow):
    alice = hosts.start("alice", "--debuggable")
    model = Model(alice, CHEAP_SUITE)
    end = DaemonEnd(alice.wire, "model", flow=FLOWS[flow])
    midway = memory_of(alice)
    if flow != "bcnp":
        secrets["one-time key"] = x25519_secret_near(midway, end.step.message[40:72])
    key = handshake.respond(end, flow, model.me, [model.peer], handshake.context_for()).key()
    assert end.step.key.key == key and traces(midway, secrets)
    assert traces(memory_of(alice), secrets) == []


@pytest.mark.parametrize("flow", FLOWS)
def test_a_responder_keeps_no_secret_of_a_finished_handshake(hosts, secrets, flow):
    alice = hosts.start("alice", "--debuggable")
    model, snapshots = Model(alice, CHEAP_SUITE), []

    class Watched(DaemonEnd):
        def receive(self):
            snapshots.append(memory_of(alice))
            return super().receive()

    end = Watched(alice.wire, flow=FLOWS[flow])
    key = handshake.initiate(end, flow, model.me, model.peer, handshake.context_for()).key()
    assert end.step.key.key == key and traces(snapshots[0], secrets)
    assert traces(memory_of(alice), secrets) == []


@pytest.mark.parametrize("daemon_initiates", [True, False])
def test_long_a_default_handshake_leaves_no_shared_curve(hosts, secrets, daemon_initiates):
    alice = hosts.start("alice", "--debuggable", suite=None)
    key, result = Model(alice, DEFAULT_SUITE).meet("fsxy", daemon_initiates)
    assert key.key == result.key() and sum("input of kem-csidh" in name for name in secrets) == 3
    assert traces(memory_of(alice), secrets) == []


def test_one_time_isogeny_keys_are_gone_once_the_key_is_delivered(hosts):
    alice, bob = hosts.pair("--debuggable", "--stock", 0, suite="csidh512+sikep434")
    first = alice.call("initiate", peer="bob", terms={"flow": pb.SIGMA_I})
    curve, points = first.message[40:104], first.message[104:434]
    midway, sike = memory_of(alice), suite.SIKES["sikep434"]

    def secret_before(public_key, size, fits):
        starts = [found.start() for found in re.finditer(re.escape(public_key), midway)]
        return next(midway[start - size:start] for start in starts if fits(midway[start - size:start]))

    def leads_to_the_curve(exponents):
        with contextlib.suppress(Refused):
            return bob.call("csidh", secret_key=exponents).curve == curve

    secrets = {
        "csidh": secret_before(curve, 74, leads_to_the_curve),
        "sidh": secret_before(points, sike.secret_bytes(3), lambda k: sike.public_key(3, sike.scalar(3, k)) == points),
    }
    assert len(traces(midway, secrets)) == 2
    second = bob.call("respond", message=first.message, terms={"flow": pb.SIGMA_I})
    assert alice.call("advance", handle=first.handle, message=second.message).key.key
    assert traces(memory_of(alice), secrets) == []


def test_an_abandoned_handshake_leaves_no_secret(hosts):
    alice, _ = hosts.pair("--debuggable")
    with alice.connect() as wire:
        message = wire.call("initiate", peer="bob").message
        secret = x25519_secret_near(memory_of(alice), message[40:72])
    await_counter(alice, "handshakes_open", lambda count: count == 0)
    assert traces(memory_of(alice), {"one-time key": secret}) == []


def test_primitives_and_nike_leave_no_secret(hosts):
    alice, _ = hosts.pair("--debuggable", "--allow-insecure")
    keys, sent, _ = kem_round_trip(alice, alice, suite="mlkem768")
    exponents = alice.call("csidh", generate=True)
    shared = alice.call("csidh", secret_key=exponents.secret_key, public_key=exponents.curve).curve
    secrets = {
        "key": keys.secret_key[:32],
        "secret": sent.secret,
        "exponents": exponents.secret_key[:32],
        "curve": shared[:32],
        "nike": alice.call("nike", peer="bob").key,
    }
    assert traces(memory_of(alice), secrets) == []


@pytest.mark.parametrize("workers, locked", [(1, True), (2, False)])
def test_stacks_are_locked_if_they_take_at_most_half_of_the_limit(hosts, workers, locked):
    if 0 <= resource.getrlimit(resource.RLIMIT_MEMLOCK)[1] < 4 << 20 and os.geteuid() != 0:
        pytest.skip("needs a memlock limit of 4 MiB")
    alice = hosts.start("alice", "--workers", workers, prefix=["prlimit", f"--memlock={4 << 20}"])
    assert (alice.resident_kib("VmLck") > 1024) == locked


def test_an_idle_daemon_has_under_four_megabytes_of_its_own(hosts):
    alice, bob = hosts.pair(suite=None, config=settings(stock=4))
    relay(alice.wire, bob.wire, "bob")
    await_counter(alice, "stock", lambda count: count == 4)
    assert alice.resident_kib("RssAnon") * 1024 < 4e6
    if "ISOKEX_OPENSSL" not in os.environ:  # A build with libcrypto would also count that library's shared pages.
        assert alice.resident_kib() * 1024 < 10e6


def test_long_a_thousand_default_handshakes_grow_it_by_under_five_percent(hosts):
    alice, bob = hosts.pair("--workers", 1, suite=None)

    def steps(wire, ids):
        return [wire.answer(request_id) for request_id in ids]

    def advance(wire, mine, theirs):
        return steps(wire, [wire.send("advance", handle=a.handle, message=b.message) for a, b in zip(mine, theirs)])

    def rounds(count):
        """Runs eight handshakes at a time, half begun by each daemon, so that both daemons always have work."""
        for _ in range(count):
            ends = [(alice.wire, bob.wire, "bob"), (bob.wire, alice.wire, "alice")]
            sent = [burst(wire, 4, "initiate", peer=peer, terms={"flow": pb.FSXY}) for wire, _, peer in ends]
            firsts = [steps(wire, ids) for (wire, _, _), ids in zip(ends, sent)]
            sent = [[far.send("respond", message=s.message) for s in first] for (_, far, _), first in zip(ends, firsts)]
            seconds = [steps(far, ids) for (_, far, _), ids in zip(ends, sent)]
            sent = [
                [wire.send("advance", handle=a.handle, message=b.message) for a, b in zip(first, second)]
                for (wire, _, _), first, second in zip(ends, firsts, seconds)
            ]
            for (wire, far, _), ids, second in zip(ends, sent, seconds):
                thirds = steps(wire, ids)
                assert [s.key.key for s in advance(far, second, thirds)] == [s.key.key for s in thirds]

    rounds(2)
    before = alice.resident_kib(), bob.resident_kib()
    rounds(125)
    after = alice.resident_kib(), bob.resident_kib()
    print("resident KiB", before, after)
    assert all(new < 1.05 * old and new * 1024 < 10e6 for old, new in zip(before, after))
