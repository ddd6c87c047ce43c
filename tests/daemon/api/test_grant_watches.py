"""watch_grant, and a responder's pattern of peers."""

import pytest
from support.daemons import introduce, needs_root, settings
from support.handshakes import EVERY_FLOW
from support.requests import NOBODY
from support.trust import fingerprint, renamed, with_roster, write_roster
from support.wire import Refused


def watch(wire, **fields):
    """Returns the watch's id and its first cards."""
    number = wire.send("watch_grant", **fields)
    return number, list(wire.answer(number).fingerprints)


def assert_revoked(wire, number, cause):
    with pytest.raises(Refused, match=f"REVOKED.*{cause}"):
        wire.answer(number)


def assert_silent(wire):
    number = wire.send("noop")
    assert wire.receive().id == number


def test_a_rotation_changes_the_cards_and_only_the_last_removal_revokes(hosts):
    alice, bob = hosts.pair()
    wire, old = alice.connect(), fingerprint(bob.card())
    number, cards = watch(wire, peer="bob")
    assert cards == [old]

    alice.call("peer_add", card=renamed(bob.card(), "carol"))
    assert "reloaded" in alice.reload()
    assert_silent(wire)

    new = bob.call("identity_rotate")
    alice.call("peer_add", card=new.card, second_card=True)
    assert list(wire.answer(number).fingerprints) == [new.fingerprint, old]
    alice.call("peer_remove", name="bob", fingerprint=old)
    assert list(wire.answer(number).fingerprints) == [new.fingerprint]
    alice.call("peer_remove", name="bob")
    assert_revoked(wire, number, "was removed")
    assert wire.refusal("watch_grant", peer="bob").code == "NOT_FOUND"


def test_a_roster_that_gives_the_name_to_another_key_revokes_every_watch_of_it(hosts):
    first, second = hosts.start("bob"), hosts.start("bob")
    alice = with_roster(hosts, "alice", [first.card(), renamed(first.card(), "carol")]).start()
    wire = alice.connect()
    numbers = [watch(wire, peer="bob")[0] for _ in range(100)]
    watch(wire, peer="carol")
    write_roster(alice, second.card(), renamed(first.card(), "carol"))
    alice.reload()
    for number in numbers:
        assert_revoked(wire, number, "was removed")
    assert_silent(wire)


def test_a_reload_revokes_only_what_the_policy_no_longer_allows(hosts):
    alice, _ = hosts.pair(config="[service a]\npeers = *\n[service b]\npeers = *\n")
    wire = alice.connect()
    number, _ = watch(wire, peer="bob", service="a")
    watch(wire, peer="bob", service="b")
    assert watch(wire, service="a")[1] == []
    alice.reconfigure("[service a]\npeers = carol\n[service b]\npeers = *\n")
    assert_revoked(wire, number, "does not allow the peer")
    assert_silent(wire)
    assert wire.refusal("watch_grant", peer="bob", service="a").code == "DENIED"


def test_unwatch_ends_the_stream(hosts):
    alice, _ = hosts.pair()
    wire = alice.connect()
    number, _ = watch(wire, peer="bob")
    wire.call("unwatch", watch=number)
    alice.call("peer_remove", name="bob")
    assert_silent(wire)
    assert wire.refusal("unwatch", watch=number).code == "NOT_FOUND"


@needs_root
def test_a_user_needs_the_service_and_has_a_quota(hosts):
    limit = settings(max_grant_watches_per_user=2)
    alice, _ = hosts.pair(config=limit + f"[service a]\nusers = {NOBODY}\npeers = *\n")
    wire = alice.connect_as(NOBODY)
    assert {wire.refusal("watch_grant", peer=peer).code for peer in ("", "bob", "nobody")} == {"DENIED"}
    numbers = [watch(wire, peer=peer, service="a")[0] for peer in ("bob", "")]
    assert "max-grant-watches-per-user" in wire.refusal("watch_grant", service="a").message
    alice.reconfigure(limit)
    for number in numbers:
        assert_revoked(wire, number, "does not grant the service")


@pytest.mark.parametrize("flow", sorted(set(EVERY_FLOW) - {"OPTLS"}))
def test_a_responder_takes_only_the_peers_that_match_its_pattern(hosts, flow):
    alice, bob = hosts.pair()

    def respond(pattern):
        first = alice.call("initiate", peer="bob", terms={"flow": flow})
        second = bob.call("respond", message=first.message, peer=pattern, terms={"flow": flow})
        third = alice.call("advance", handle=first.handle, message=second.message)
        return bob.call("advance", handle=second.handle, message=third.message).key.peer

    assert respond("al*") == respond("[a-c]lic?") == "alice"
    with pytest.raises(Refused, match='DENIED.*"alice", which does not match "web-'):
        respond("web-*")
    with pytest.raises(Refused, match="LIMIT"):
        respond("*" * 128)


def test_a_peer_that_does_not_match_costs_no_action(hosts):
    alice, bob = (hosts.start(name, suite=None, config=settings(stock=0)) for name in ("alice", "bob"))
    introduce(alice, bob)
    before = bob.counter("csidh_actions")
    assert bob.wire.refusal("respond", message=alice.call("initiate", peer="bob").message, peer="w*").code == "DENIED"
    assert bob.wire.refusal("respond", message=b"m", peer="*", terms={"flow": "OPTLS"}).code == "INVALID"
    assert bob.counter("csidh_actions") == before
