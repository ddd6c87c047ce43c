"""SIGKILL and a full disk at every step of every change to the state folder."""

import itertools
import os
import resource
import shutil

import pytest

from support.handshakes import agree
from support.trust import peer_names, peers, renamed, snapshot, use_faulty_build
from support.wire import Refused

WRITE_STEPS = ["open", "write", "sync", "close", "rename", "sync folder"]


def summary(daemon):
    """The identities and peers, which must never be lost. A new identity's keys are random, so they are left out."""
    identities = [(identity.suite, identity.pending) for identity in daemon.call("identity_list").identities]
    return identities, [(peer.name, peer.fingerprint, peer.address) for peer in peers(daemon)]


def faults_seen(daemon):
    return [line.removeprefix("fault: ") for line in daemon.log.lines if line.startswith("fault: ")]


@pytest.fixture
def world(hosts):
    alice, bob = hosts.pair()
    carol = hosts.start("carol")
    cards = [carol.card(), carol.call("identity_rotate").card, bob.call("identity_rotate").card]
    for card in cards[:2]:
        alice.call("peer_add", card=card, second_card=True)
    alice.call("identity_create", suite="mlkem768")
    alice.call("identity_rotate", suite="mlkem768")
    changes = {
        "add": ("peer_add", {"card": renamed(cards[0], "dave")}),
        "add second": ("peer_add", {"card": cards[2], "second_card": True}),
        "move": ("peer_add", {"card": cards[0], "address": "elsewhere:1"}),
        "remove": ("peer_remove", {"name": "carol"}),
        "remove one": ("peer_remove", {"name": "carol", "fingerprint": carol.call("card").fingerprint}),
        "create": ("identity_create", {"suite": "mlkem768+sikep434"}),
        "rotate": ("identity_rotate", {}),
        "retire": ("identity_retire", {"suite": "mlkem768"}),
    }
    return alice, bob, changes


def try_each_step(daemon, fault, kind, fields, still_works):
    """Makes the request with the fault at each disk operation in turn. Returns the names of those operations."""
    before, saved, steps = summary(daemon), daemon.folder / "saved", []
    shutil.copytree(daemon.state, saved)
    daemon.call(kind, **fields)
    after = summary(daemon)
    assert after != before
    use_faulty_build(daemon)
    for step in itertools.count(1):
        daemon.stop()
        shutil.rmtree(daemon.state)
        shutil.copytree(saved, daemon.state)
        daemon.popen["env"] = os.environ | {"FAULT_DISK": f"{fault}:{step}"}
        try:
            daemon.start().call(kind, **fields)
            allowed = [after]
        except Refused as refused:
            assert fault == "full" and "No space left" in refused.message
            assert snapshot(daemon.state) == snapshot(saved)
            allowed = [before]
        except EOFError:
            assert fault == "kill"
            allowed = [before, after]
        if len(allowed) == 1:
            assert [summary(daemon)] == allowed
        if allowed == [before]:
            still_works()
            steps.append(daemon.log.wait_for("^fault: ").removeprefix("fault: "))
            continue
        daemon.kill()
        hit = faults_seen(daemon)
        del daemon.popen["env"]
        assert summary(daemon.start()) in allowed
        still_works()
        if not hit:
            return steps
        steps += hit


@pytest.mark.parametrize("fault", ["kill", "full"])
@pytest.mark.parametrize("change", ["add", "add second", "move", "remove", "remove one", "create", "rotate", "retire"])
def test_a_change_happens_wholly_or_not_at_all(world, change, fault):
    alice, bob, changes = world
    steps = try_each_step(alice, fault, *changes[change], still_works=lambda: agree(alice, bob))
    assert steps == (["unlink", "sync folder"] if change == "remove" else WRITE_STEPS)


@pytest.mark.parametrize("fault", ["kill", "full"])
def test_a_fault_while_caching_a_pair_secret_costs_no_peer(hosts, fault):
    alice, bob = (hosts.start(name, "--stock", "0", suite="csidh512") for name in ("alice", "bob"))
    bob.call("peer_add", card=alice.card())

    def nike_agrees():
        if peer_names(alice):
            alice.call("peer_add", card=bob.card())  # This returns once the pair secret is computed.
            assert alice.call("nike", peer="bob").key == bob.call("nike", peer="alice").key

    assert try_each_step(alice, fault, "peer_add", {"card": bob.card()}, nike_agrees) == 2 * WRITE_STEPS


@pytest.mark.parametrize("fault", ["kill", "full"])
def test_a_first_start_that_fails_leaves_a_folder_that_the_next_can_use(hosts, fault):
    steps = []
    for step in range(1, 8):
        alice = use_faulty_build(hosts.make("alice", env=os.environ | {"FAULT_DISK": f"{fault}:{step}"}))
        alice.spawn()
        steps.append(alice.log.wait_for("fault: ").removeprefix("fault: "))
        if fault == "full":
            alice.log.wait_for("ready on " if steps[-1] == "sync folder" else "cannot write .*No space left")
        alice.kill()
        del alice.popen["env"]
        assert alice.start().card() == alice.restart().card()
    assert steps == ["sync folder", *WRITE_STEPS]


def test_the_kernel_refusing_a_write_is_survived(hosts):
    alice, bob = hosts.pair()
    alice.popen["preexec_fn"] = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
    before = snapshot(alice.restart().state)
    assert "File too large" in alice.wire.refusal("identity_rotate").message
    assert "File too large" in alice.wire.refusal("peer_add", card=renamed(bob.card(), "carol")).message
    assert snapshot(alice.state) == before
    agree(alice, bob)
