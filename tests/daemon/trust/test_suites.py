"""Names with cards in several suites, `identity default` and `identity remove`."""

import pytest

from support.daemons import CHEAP_SUITE
from support.handshakes import agree
from support.trust import (fingerprint, held, peer_names, peers, renamed, use_holds, warnings, with_key_bytes,
                           with_roster, write_roster)
from support.waiting import until
from support.wire import Refused

OLD, NEW = CHEAP_SUITE, "mlkem768"
FIVE_SUITES = OLD, NEW, "x25519", "mlkem768+sikep434", "x25519+mlkem768+sikep434"


def suites(daemon):
    return [identity.suite for identity in daemon.call("identity_list").identities]


def create(daemon, suite=NEW):
    return daemon.call("identity_create", suite=suite).card


def publish(cards, *daemons):
    for daemon in daemons:
        write_roster(daemon, *cards)
        daemon.call("reload")


@pytest.fixture
def two(hosts):
    """alice and bob, and the cards in their roster."""
    daemons = [with_roster(hosts, name, []).start() for name in ("alice", "bob")]
    cards = [daemon.card() for daemon in daemons]
    publish(cards, *daemons)
    return *daemons, cards


def suites_used(alice, bob):
    return agree(alice, bob).suite, agree(bob, alice).suite


# ---- Identities ----


def test_the_default_suite_is_the_one_meant_where_none_is_named_and_it_lasts(hosts):
    alice = hosts.start("alice")
    old, new = alice.card(), create(alice)
    assert alice.card() == old
    assert alice.call("identity_default", suite=NEW, address="a:1").card == new + " a:1"
    alice.log.wait_for(f"change action=identity-default uid=.* suite={NEW} ")
    assert alice.card() == alice.restart().card() == new
    assert alice.call("identity_rotate").suite == NEW and suites(alice) == [NEW, NEW, OLD]
    alice.call("identity_default", suite=OLD)
    assert suites(alice.restart()) == [OLD, NEW, NEW] and alice.call("identity_retire", suite=NEW).card != new
    assert alice.wire.refusal("identity_default", suite="csidh512").code == "NOT_FOUND"


def test_removing_a_suite_drops_both_keys_of_its_rotation_and_never_the_last_suite(hosts):
    alice, bob = hosts.pair()
    new = create(alice)
    alice.call("identity_rotate")
    for suite, code in ("", "INVALID"), ("rot13", "INVALID"), ("csidh512", "NOT_FOUND"):
        assert alice.wire.refusal("identity_remove", suite=suite).code == code
    alice.call("identity_remove", suite=OLD)
    for _ in range(2):
        alice.log.wait_for("change action=identity-remove")
    assert suites(alice) == [NEW] and alice.card() == new
    assert "no identity" in alice.wire.refusal("initiate", peer="bob").message
    assert "no identity" in alice.wire.refusal("respond", message=bob.call("initiate", peer="alice").message).message
    assert "only suite" in alice.wire.refusal("identity_remove", suite=NEW).message

    assert suites(alice.restart()) == [NEW] and f"the suite {OLD} was removed" in str(alice.log)
    alice.stop()
    alice.flags = ["--suite", "csidh512"]
    assert "not csidh512" in alice.fails_to_start()


def test_a_suite_that_the_daemon_may_not_use_can_be_removed_and_never_becomes_the_default(hosts):
    alice, bob = hosts.pair("--allow-insecure")
    create(alice, "x25519")
    alice.call("peer_add", card=create(bob, "x25519"), second_card=True)
    alice.flags.remove("--allow-insecure")
    assert agree(alice.restart(), bob).suite == OLD
    assert "only suite" in alice.wire.refusal("identity_remove", suite=OLD).message
    create(alice)
    alice.call("identity_remove", suite=OLD)
    assert suites(alice.restart()) == [NEW, "x25519"]
    alice.call("identity_remove", suite="x25519")
    assert suites(alice) == [NEW]


def test_a_handshake_that_is_open_ends_with_the_removal_of_its_suite(hosts):
    alice, bob = hosts.pair()
    create(alice)
    first = alice.call("initiate", peer="bob")
    second = bob.call("respond", message=first.message)
    alice.call("identity_remove", suite=OLD)
    assert alice.wire.refusal("advance", handle=first.handle, message=second.message).code == "REVOKED"


@pytest.mark.parametrize("kind", ["identity_rotate", "identity_retire", "identity_default", "identity_remove"])
def test_a_change_that_waits_behind_the_removal_of_its_suite_is_refused(hosts, kind):
    alice = use_holds(hosts.make("alice")).start()
    create(alice)
    with held(alice, "sync", lambda _: alice.wire.send("identity_remove", suite=NEW)):
        late = alice.wire.send(kind, suite=NEW)
        alice.call("noop")
    with pytest.raises(Refused, match="NOT_FOUND"):
        alice.wire.answer(late)
    assert suites(alice) == [OLD]


# ---- Cards ----


def test_a_card_in_another_suite_needs_second_card_and_is_then_the_one_used(hosts):
    alice, bob = hosts.pair()
    cards = create(alice), create(bob)
    refusal = alice.wire.refusal("peer_add", card=cards[1])
    assert refusal.code == "EXISTS" and "change of suite with --second-card" in refusal.message
    assert suites_used(alice, bob) == (OLD, OLD)
    alice.call("peer_add", card=cards[1], second_card=True)
    bob.call("peer_add", card=cards[0], second_card=True)
    assert suites_used(alice, bob) == suites_used(alice.restart(), bob) == (NEW, NEW)
    alice.call("peer_remove", name="bob", fingerprint=fingerprint(cards[1]))
    assert agree(alice, bob).suite == OLD


def test_a_name_has_two_cards_in_a_suite_and_eight_in_all(hosts):
    alice, bob = (with_roster(hosts, name, [], "--allow-insecure").start() for name in ("alice", "bob"))
    cards = [bob.card(), bob.call("identity_rotate").card]
    for suite in FIVE_SUITES[1:]:
        create(alice, suite)
        cards += create(bob, suite), bob.call("identity_rotate", suite=suite).card
    third = hosts.start("bob").card()

    for card in cards[:8]:
        alice.call("peer_add", card=card, second_card=True)
    assert [peer.fingerprint for peer in peers(alice.restart())] == [fingerprint(card) for card in cards[:8]]
    for card, cause in (third, f"two cards in the suite {OLD}"), (cards[8], "8 cards"):
        refusal = alice.wire.refusal("peer_add", card=card, second_card=True)
        assert refusal.code == "EXISTS" and cause in refusal.message

    alice.call("peer_remove", name="bob")
    publish(cards[:8], alice)
    for lines, cause in ([*cards[:4], third], "5: .* two cards, on lines 1 and 2"), (cards, "9: .* 8 cards"):
        with pytest.raises(Refused, match=cause):
            publish(lines, alice)
    assert len(peers(alice)) == 8


def test_a_card_in_an_unknown_suite_is_skipped_and_the_rest_of_the_roster_holds(hosts, two):
    alice, bob, cards = two
    alice.call("peer_add", card=renamed(cards[1], "added"))
    publish([*cards, renamed(cards[1], "carol")], alice)
    unknown = [f"isokex1 {name} x25519+mlkem4096 {'A' * 9000} host:1" for name in ("alice", "bob", "added", "dave")]
    publish([*unknown[:2], *cards, *unknown[2:]], alice)
    alice.log.wait_for('roster:2: skipping a card for "bob" .* upgrade isokex.*mlkem4096')
    assert peer_names(alice) == peer_names(alice.restart()) == ["added", "bob"]
    assert "4 lines of the roster are ignored" in warnings(alice) and agree(alice, bob)


@pytest.mark.parametrize("damage", [lambda card: card[:20], lambda card: card.replace(OLD + " ", ""),
                                    lambda card: card[:-100], lambda card: card.replace("+", "+\x1b", 1)])
def test_a_damaged_card_is_not_taken_for_one_in_an_unknown_suite(two, damage):
    alice, _, cards = two
    with pytest.raises(Refused, match="roster:1: "):
        publish([damage(cards[1])], alice)
    assert peer_names(alice) == ["bob"]


def test_a_suite_is_used_once_the_roster_has_both_hosts_in_it_and_not_before(two):
    alice, bob, cards = two
    cards.append(create(bob))
    publish(cards, alice, bob)
    assert suites_used(alice, bob) == (OLD, OLD)
    cards.append(create(alice))
    alice.call("identity_default", suite=NEW)
    assert suites_used(alice, bob) == suites_used(alice.restart(), bob) == (OLD, OLD)
    publish(cards, bob)
    assert suites_used(alice, bob) == (OLD, NEW)
    publish(cards, alice)
    assert suites_used(alice, bob) == suites_used(alice.restart(), bob) == (NEW, NEW)


def test_a_roster_that_does_not_list_its_reader_holds_back_no_suite(two):
    alice, bob, cards = two
    publish([cards[1], create(bob)], alice)
    publish([cards[0], create(alice)], bob)
    assert suites_used(alice, bob) == (NEW, NEW)


def test_failed_handshakes_never_lead_back_to_an_older_suite(two):
    alice, bob, cards = two
    publish([*cards, create(bob), create(alice)], alice)
    for _ in range(5):
        with pytest.raises(Refused):
            agree(alice, bob)
    publish([*cards, bob.card(suite=NEW), alice.card(suite=NEW)], bob)
    assert agree(alice, bob).suite == NEW


def test_an_invalid_card_is_an_error_and_no_reason_to_use_an_older_one(two):
    alice, bob, cards = two
    publish([*cards, create(alice), with_key_bytes(create(bob), 0, b"\xff" * 32)], alice)
    assert "invalid key" in alice.wire.refusal("initiate", peer="bob").message


def test_the_older_suite_serves_while_a_new_cards_pair_secret_is_computed(hosts):
    alice, bob = (with_roster(hosts, name, [], "--stock", "0", "--workers", "1").start() for name in ("alice", "bob"))
    cards = [alice.card(), bob.card(), create(alice, "csidh512"), create(bob, "csidh512")]
    publish(cards, bob)
    publish(cards[:2], alice)
    write_roster(alice, *(renamed(cards[3], f"ahead-{i}") for i in range(500)), *cards)
    alice.connect().send("reload")  # Its answer would wait for the pair secrets.
    until(lambda: alice.counter("peers") > 500)
    assert agree(alice, bob).suite == OLD and not peers(alice)[-1].ready


def test_prefer_suite_holds_a_host_to_that_suite_where_the_peer_has_it(two):
    alice, bob, cards = two
    cards += create(alice), create(bob)
    alice.config.write_text(f"[daemon]\nroster = roster\nprefer-suite = {OLD}\n")
    publish(cards, alice, bob)
    assert suites_used(alice, bob) == (OLD, NEW)
    publish(cards[2:], alice)
    assert agree(alice, bob).suite == NEW
