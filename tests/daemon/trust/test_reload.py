"""The daemon keeps serving while it reads a config or a roster, or writes to its disk."""

import re
import signal

import pytest

from support.daemons import introduce, needs_plain_build
from support.handshakes import agree
from support.trust import held, peer_names, peers, renamed, use_holds, with_roster, write_roster
from support.waiting import until
from support.wire import Refused

SLOW_SERVICE = "[service default]\nusers = 0\npeers = carol\n"


@pytest.fixture
def pair(hosts):
    alice, bob = use_holds(with_roster(hosts, "alice", [])).start(), hosts.start("bob")
    introduce(alice, bob)
    return alice, bob


def hang_up(daemon):
    daemon.process.send_signal(signal.SIGHUP)


def outcomes(daemon):
    return [line for line in daemon.log.lines if re.search("reloaded|reload failed", line)]


def test_a_slow_lookup_holds_up_neither_clients_nor_a_removal(pair):
    alice, bob = pair
    alice.call("peer_add", card=renamed(bob.card(), "dave"))
    alice.config.write_text(SLOW_SERVICE)
    with held(alice, "lookup", hang_up):
        agree(alice, bob)
        alice.call("peer_remove", name="dave")
        assert not outcomes(alice)
    alice.log.wait_for("reloaded")
    assert alice.wire.refusal("initiate", peer="bob").code == "DENIED"


def test_nothing_changes_until_the_whole_roster_is_read(pair):
    alice, bob = pair
    write_roster(alice, renamed(bob.card(), "carol"))
    alice.config.write_text(alice.config.read_text() + SLOW_SERVICE)
    with held(alice, "card", hang_up):
        agree(alice, bob)
        assert peer_names(alice) == ["bob"] and not outcomes(alice)
    alice.log.wait_for("reloaded")
    assert peer_names(alice) == ["bob", "carol"] and alice.wire.refusal("initiate", peer="bob").code == "DENIED"


@pytest.mark.parametrize("in_place", [True, False])
def test_a_signal_during_a_reload_is_not_lost_and_only_the_end_is_announced(pair, in_place):
    alice, bob = pair
    write_roster(alice, renamed(bob.card(), "carol"))
    with held(alice, "card", hang_up):
        if not in_place:
            (alice.folder / "roster").unlink()
        write_roster(alice, renamed(bob.card(), "dave"), renamed(bob.card(), "erin"))
        hang_up(alice)
        alice.call("noop")
        alice.call("noop")  # After two answers, the event loop has certainly handled the signal.
    assert "3 peers" in alice.log.wait_for("reloaded|reload failed")
    assert peer_names(alice) == ["bob", "dave", "erin"]
    alice.stop()
    assert len(outcomes(alice)) == 1


def test_a_roster_that_is_rewritten_while_it_is_read_is_not_applied(pair):
    alice, bob = pair
    write_roster(alice, renamed(bob.card(), "carol"))
    with held(alice, "card", hang_up):
        write_roster(alice)
    assert "was written to" in alice.log.wait_for("reloaded|reload failed")
    assert peer_names(alice) == ["bob"]


def test_a_card_added_during_a_reload_is_held_against_the_new_roster(hosts, pair):
    alice, bob = pair
    carols = [hosts.start("carol").card() for _ in range(2)]
    write_roster(alice, carols[0])
    with held(alice, "card", hang_up):
        clash = alice.wire.send("peer_add", card=carols[1])
        other = alice.wire.send("peer_add", card=renamed(bob.card(), "dave"))
        alice.call("noop")
    with pytest.raises(Refused, match="comes from the roster"):
        alice.wire.answer(clash)
    assert alice.wire.answer(other).ready
    assert [(peer.name, peer.from_roster) for peer in peers(alice.restart())] == [
        ("bob", False), ("carol", True), ("dave", False)]


@pytest.mark.parametrize("step", ["lookup", "card"])
def test_a_stop_does_not_wait_for_the_rest_of_a_reload(pair, step):
    alice, bob = pair
    write_roster(alice, *(renamed(bob.card(), f"peer-{i}") for i in range(500)))
    alice.config.write_text(alice.config.read_text() + SLOW_SERVICE.replace("0", " ".join(["0"] * 500)))
    with held(alice, step, hang_up):
        alice.process.terminate()
        assert alice.wire.receive() is None
        (alice.folder / "slow").touch()
    assert alice.wait() == 0
    assert alice.log.lines.count(f"slow: {step}") < 400 and not outcomes(alice)


@pytest.mark.parametrize("kind", ["peer_add", "peer_remove", "identity_rotate", "identity_retire"])
def test_a_slow_disk_holds_up_only_the_change_that_needs_it(pair, kind):
    alice, bob = pair
    fields = {"peer_add": {"card": renamed(bob.card(), "carol")}, "peer_remove": {"name": "bob"}}.get(kind, {})
    if kind == "identity_retire":
        alice.call("identity_rotate")
    before = alice.call("identity_list"), peers(alice)
    wire = alice.connect()
    with held(alice, "sync", lambda _: wire.send(kind, **fields)):
        agree(alice, bob)
        assert (alice.call("identity_list"), peers(alice)) == before
    assert not wire.receive().HasField("error")
    assert (alice.call("identity_list"), peers(alice)) != before


def test_a_slow_save_of_the_pair_cache_holds_up_no_client(hosts):
    bob = hosts.start("bob", "--stock", "0", suite="csidh512")
    alice = use_holds(with_roster(hosts, "alice", [], "--stock", "0", suite="csidh512")).start()
    write_roster(alice, bob.card())
    with held(alice, "sync", hang_up):
        assert alice.call("nike", peer="bob").key


def test_changes_sent_together_happen_in_their_order_even_if_the_client_leaves(hosts, pair):
    alice, _ = pair
    other = hosts.start("bob").card()
    alice.call("identity_rotate")
    wire = alice.connect()
    with held(alice, "sync", lambda _: wire.send("peer_remove", name="bob")):
        later = [wire.send("peer_add", card=other), wire.send("identity_retire"), wire.send("identity_rotate")]
        wire.call("noop")
    assert all(wire.answer(request).fingerprint for request in later)
    until(lambda: peers(alice)[0].ready)  # If bob was added after the rotation, one pair secret is still to come.
    with held(alice, "sync", lambda _: wire.send("identity_retire")):
        wire.send("peer_remove", name="bob")
        wire.call("noop")
        alice.process.terminate()
        alice.log.wait_for("stopping on")
    assert alice.wait() == 0
    assert peer_names(alice.start()) == [] and len(alice.call("identity_list").identities) == 1


@needs_plain_build
def test_too_many_names_are_refused_in_little_memory_before_any_card_is_decoded(pair):
    alice, bob = pair
    card = bob.card()
    write_roster(alice, *(renamed(card, f"peer-{i}") for i in range(30000)))
    (alice.folder / "slow").touch()
    assert "roster:10001: this line makes 10001 peers, and max-peers is 10000" in alice.reload()
    assert "slow: card" not in alice.log.lines
    assert alice.resident_kib("VmHWM") < 25_000
    alice.call("peer_remove", name="bob")
    alice.stop()
    assert "max-peers" in alice.fails_to_start() and "slow: card" not in alice.log.lines


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_a_long_roster_keeps_its_lines_wherever_it_is_cut_into_blocks(hosts, encoding, ending):
    alice = with_roster(hosts, "alice", []).start()
    card = hosts.start("bob").card()
    lines = ["\ufeff", *[""] * 70000, "# " + "\u0a0d\u0d0a" * 40000, *(renamed(card, f"p{i}") for i in range(100))]
    (alice.folder / "roster").write_bytes(ending.join(lines).encode(encoding))
    assert "100 peers" in alice.reload()
    for flaw, cause in ("nonsense", "not a card"), ("\0", "NUL"):
        (alice.folder / "roster").write_bytes(ending.join([*lines, flaw]).encode(encoding))
        assert re.search(f"roster:{len(lines) + 1}: .*{cause}", alice.reload())
