"""Adding, listing and removing peers; several identities; rotation."""

import pytest

from support.daemons import CHEAP_SUITE
from support.handshakes import EVERY_FLOW, agree, first_three, first_two
from support.trust import fingerprint, metric, peer_names, peers, renamed, snapshot, with_key_bytes, with_roster
from support.waiting import until
from support.wire import Refused


def test_adding_a_card_again_updates_only_its_address(hosts):
    alice, bob = hosts.start("alice"), hosts.start("bob")
    added = alice.call("peer_add", card=bob.card(address="[::1]:1"))
    assert (added.name, added.suite, added.address, added.ready) == ("bob", CHEAP_SUITE, "[::1]:1", True)
    assert added.fingerprint == fingerprint(bob.card())
    assert alice.call("peer_add", card=bob.card()).address == "[::1]:1"
    assert alice.call("peer_add", card=bob.card(address="a:1"), address="b:2").address == "b:2"
    assert [peer.address for peer in peers(alice.restart())] == ["b:2"]


def test_a_bad_card_is_refused_and_changes_nothing(hosts):
    alice, bob = hosts.pair()
    card, before = renamed(bob.card(), "carol"), snapshot(alice.state)
    for fields, code, cause in [
        ({"card": ""}, "INVALID", "card"),
        ({"card": card[:-40]}, "INVALID", "carol"),
        ({"card": card, "address": "no-port"}, "INVALID", "port"),
        ({"card": alice.card()}, "INVALID", "own key"),
        ({"card": renamed(alice.card(), "carol")}, "INVALID", "own key"),
        ({"card": with_key_bytes(card, 0, bytes(32))}, "INVALID", "x25519"),
        ({"card": with_key_bytes(card, 32, b"\xff\xff")}, "INVALID", "mlkem768"),
        ({"card": hosts.start("bob").card()}, "EXISTS", "--second-card"),
        ({"card": hosts.start("carol", suite="mlkem768").card()}, "NOT_FOUND", "identity create --suite mlkem768"),
        ({"card": hosts.start("carol", "--allow-insecure", suite="x25519").card()}, "INSECURE", "--allow-insecure"),
    ]:
        refusal = alice.wire.refusal("peer_add", **fields)
        assert refusal.code == code and cause in refusal.message.lower(), refusal
    assert snapshot(alice.state) == before and peer_names(alice) == ["bob"]
    agree(alice, bob)


@pytest.mark.parametrize("name", [".", "..", "-rf", "identities", "unfinished", "x" * 63])
def test_any_valid_name_can_be_stored(hosts, name):
    alice, bob = hosts.start("alice"), hosts.start("bob")
    alice.call("peer_add", card=renamed(bob.card(), name))
    assert peer_names(alice.restart()) == [name]
    alice.call("peer_remove", name=name)
    assert list(snapshot(alice.state)) == ["identities"]


def test_racing_additions_of_one_name_admit_one_card(hosts):
    alice, cards = hosts.start("alice"), [hosts.start("bob").card() for _ in range(2)]
    alice.wire.socket.sendall(b"".join(alice.wire.encode("peer_add", card=card)[1] for card in cards * 2))
    assert sorted(alice.wire.receive().WhichOneof("body") for _ in range(4)) == ["error", "error", "peer", "peer"]
    assert peer_names(alice.restart()) == ["bob"]


def test_a_client_may_leave_in_the_middle_of_a_change(hosts):
    alice, bob = hosts.start("alice", "--stock", "0", suite=None), hosts.start("bob", "--stock", "0", suite=None)
    with alice.connect() as wire:
        wire.send("peer_add", card=bob.card())
        wire.send("identity_create", suite="csidh512")
        wire.call("noop")
    assert alice.call("peer_add", card=bob.card()).ready


def test_the_limit_counts_names_and_leaves_room_to_rotate(hosts):
    alice, bob = hosts.pair("--max-peers", "2")
    alice.call("peer_add", card=renamed(bob.card(), "carol"))
    refusal = alice.wire.refusal("peer_add", card=renamed(bob.card(), "dave"))
    assert refusal.code == "LIMIT" and "max-peers" in refusal.message
    alice.call("peer_add", card=bob.call("identity_rotate").card, second_card=True)
    alice.call("peer_remove", name="bob")
    alice.call("peer_add", card=renamed(bob.card(), "dave"))
    assert peer_names(alice) == ["carol", "dave"]


def test_ten_times_too_many_peers_are_refused_and_cost_none_of_the_others(hosts):
    card = hosts.start("bob").card()
    cards = [renamed(card, f"peer-{i:03}") for i in range(200)]
    alice = hosts.start("alice", "--max-peers", "20")
    for extra in cards[:20]:
        alice.call("peer_add", card=extra)
    assert {alice.wire.refusal("peer_add", card=extra).code for extra in cards[20:]} == {"LIMIT"}
    assert peer_names(alice.restart()) == [f"peer-{i:03}" for i in range(20)]

    crowded = with_roster(hosts, "carol", cards)
    crowded.flags += ["--max-peers", "20"]
    assert "max-peers" in crowded.fails_to_start()


def test_pages_hold_every_peer_once_whatever_changes_between_them(hosts):
    card = hosts.start("bob").card(address="h" * 60 + ("." + "h" * 60) * 3 + ":65535")
    names = sorted(f"{i:063}" for i in range(400))
    alice = with_roster(hosts, "alice", [renamed(card, name) for name in reversed(names)]).start()
    alice.call("peer_add", card=renamed(card, "-first"))
    first = alice.call("peer_list")
    assert first.cursor and first.ByteSize() < 65500
    alice.call("peer_remove", name="-first")
    assert alice.call("peer_list", cursor=first.cursor).peers[0].name == names[len(first.peers) - 1]
    assert peer_names(alice) == names
    assert alice.wire.refusal("peer_list", cursor=b"\0" * 99).code == "INVALID"


def test_removing_a_peer_ends_its_open_handshakes(hosts):
    alice, bob = hosts.pair()
    _, second, third = first_three(alice, bob)
    bob.call("peer_remove", name="alice")
    assert bob.wire.refusal("advance", handle=second.handle, message=third.message).code == "REVOKED"
    assert bob.wire.refusal("peer_remove", name="alice").code == "NOT_FOUND"


def test_each_suite_has_an_identity_of_its_own(hosts):
    alice, bob = hosts.start("alice"), hosts.start("bob", suite="mlkem768")
    assert alice.wire.refusal("card", suite="mlkem768").code == "NOT_FOUND"
    created = alice.call("identity_create", suite="MLKEM768")
    assert alice.wire.refusal("identity_create", suite="mlkem768").code == "EXISTS"
    assert alice.wire.refusal("identity_create", suite="sikep434").code == "INSECURE"
    assert alice.wire.refusal("identity_create", suite="csidh512", key_space="huge").code == "INVALID"
    assert alice.wire.refusal("identity_create", suite="csidh512", sign="rsa").code == "INVALID"
    alice.restart()
    assert [identity.suite for identity in alice.call("identity_list").identities] == [CHEAP_SUITE, "mlkem768"]
    assert alice.card(suite="mlkem768") == created.card != alice.card()
    alice.call("peer_add", card=bob.card())
    bob.call("peer_add", card=created.card)
    assert agree(alice, bob).suite == "mlkem768"

    alice.call("identity_rotate")
    alice.call("identity_retire")
    assert alice.restart().call("card").suite == CHEAP_SUITE


def test_a_rotation_takes_the_configured_key_space(hosts):
    alice = hosts.start("alice", "--stock", "0", "--key-space", "CTIDH220", suite="csidh512")
    alice.flags = ["--stock", "0"]
    assert alice.restart().call("identity_rotate").key_space == "ctidh220"
    alice.call("identity_retire")
    alice.flags += ["--key-space", "ctidh"]
    assert "identity rotate" in str(alice.restart().log)
    assert alice.call("identity_rotate").key_space == "ctidh"


def crowded_roster(hosts, card):
    """A daemon with so many peers that its one worker needs a while for their pair secrets."""
    cards = [renamed(card, f"peer-{i}") for i in range(12)]
    return with_roster(hosts, "alice", cards, "--stock", "0", "--workers", "1", suite=None)


def watch_until_shown(daemon, old, **pick):
    """Checks at each moment that a new card is given out only if every peer is ready."""
    def is_shown():
        listed = daemon.call("identity_list").identities
        try:
            card = daemon.card(**pick)
        except Refused as refused:
            assert refused.code == "BUSY"
            card = old
        assert card != old or len(listed) == 1
        assert card == old or all(peer.ready for peer in peers(daemon))
        return card != old

    until(is_shown)
    assert len(daemon.call("identity_list").identities) == 2


@pytest.mark.parametrize("restart", [False, True])
def test_a_rotated_card_is_shown_only_once_it_works(hosts, restart):
    alice = crowded_roster(hosts, hosts.start("bob", "--stock", "0", suite=None).card()).start()
    old, wire = alice.card(), alice.connect()
    rotation = wire.send("identity_rotate", address="alice:1")
    alice.log.wait_for("identity-rotate")
    if restart:
        alice.restart()
    watch_until_shown(alice, old)
    assert restart or wire.answer(rotation).card == alice.card(address="alice:1")


def test_so_is_the_card_of_a_new_suite(hosts):
    alice = crowded_roster(hosts, hosts.start("bob", "--stock", "0", suite="csidh512").card()).start()
    wire = alice.connect()
    creation = wire.send("identity_create", suite="csidh512")
    alice.log.wait_for("identity-create")
    watch_until_shown(alice, None, suite="csidh512")
    assert wire.answer(creation).card == alice.card(suite="csidh512")


def test_a_rotation_has_no_outage_at_any_step(hosts):
    alice, bob = hosts.pair()
    bob.call("peer_add", card=alice.card(), address="alice.example:7440")
    old = fingerprint(alice.card())

    def in_use():
        """alice's fingerprints when she initiates and when she answers, the same after a restart."""
        seen = set()
        for _ in range(2):
            for flow in EVERY_FLOW:
                agree(alice, bob, flow=flow)
                agree(bob, alice, flow=flow)
            seen.add((agree(alice, bob).own_fingerprint, agree(bob, alice).peer_fingerprint))
            alice.restart()
            bob.restart()
        return seen

    assert alice.wire.refusal("identity_retire").code == "NOT_FOUND"
    rotated = alice.call("identity_rotate")
    new = rotated.fingerprint
    assert rotated.pending and rotated.card == alice.card()
    assert alice.wire.refusal("identity_rotate").code == "EXISTS"
    assert in_use() == {(old, old)}

    assert bob.call("peer_add", card=rotated.card, second_card=True).address == "alice.example:7440"
    assert bob.wire.refusal("peer_add", card=hosts.start("alice").card(), second_card=True).code == "EXISTS"
    assert in_use() == {(old, new)}

    assert alice.call("identity_retire").fingerprint == new
    assert in_use() == {(new, new)}

    assert bob.wire.refusal("peer_remove", name="alice", fingerprint=bytes(32)).code == "NOT_FOUND"
    bob.call("peer_remove", name="alice", fingerprint=old)
    assert in_use() == {(new, new)}
    assert [peer.fingerprint for peer in peers(bob)] == [new]


@pytest.mark.parametrize("flow", EVERY_FLOW)
def test_a_handshake_that_is_open_outlives_the_retirement_of_its_identity(hosts, flow):
    alice, bob = hosts.pair()
    old_card = alice.card()
    bob.call("peer_add", card=alice.call("identity_rotate").card, second_card=True)
    first, second = first_two(alice, bob, flow=flow)
    alice.call("identity_retire")
    third = alice.call("advance", handle=first.handle, message=second.message)
    assert bob.call("advance", handle=second.handle, message=third.message).key.key == third.key.key

    stale = hosts.start("stale")
    stale.call("peer_add", card=old_card)
    alice.call("peer_add", card=stale.card())
    with pytest.raises(Refused, match="HANDSHAKE_FAILED"):
        agree(stale, alice, flow=flow)


def test_a_retired_identity_leaves_memory_once_no_handshake_can_need_it(hosts):
    alice = hosts.start("alice", "--handshake-timeout", "10ms")
    before = metric(alice, "secret_memory_bytes")
    alice.call("identity_rotate")
    assert metric(alice, "secret_memory_bytes") > before
    alice.call("identity_retire")
    until(lambda: metric(alice, "secret_memory_bytes") == before)
