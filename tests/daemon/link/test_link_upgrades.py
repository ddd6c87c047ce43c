"""A link between pinned hosts that change suite one at a time."""

import pytest

import handshake
from endorsed_hosts import keys_each_way, watch_each_other
from link_model import HELLO, Closed, Link, known_to
from support.daemons import CHEAP_SUITE, settings
from support.links import EXPIRED, listening, proxied
from support.waiting import until

OLD, NEW = "x25519+mlkem1024", CHEAP_SUITE
QUIET = settings(log_rate=0, stock=0)
either_leads = pytest.mark.parametrize("names", [("alice", "bob"), ("bob", "alice")], ids="-dials-".join)


def suites(*ends):
    return {key.suite for key in keys_each_way(*ends)}


def create_new_identities(*ends):
    for host in ends:
        host.call("identity_create", suite=NEW)


def learn(near, far):
    near.call("peer_add", card=far.card(suite=NEW), second_card=True)


@pytest.mark.parametrize("order", [1, -1], ids=["dialler-first", "listener-first"])
def test_no_key_fails_and_no_link_drops_at_any_step(hosts, order):
    with proxied(hosts, suite=OLD, config=QUIET + "link-renew = 200ms\n") as (*ends, _):
        first, second = ends[::order]
        watches, old_cards = watch_each_other(*ends), [host.call("card").fingerprint for host in (first, second)]
        create_new_identities(*ends)
        learn(first, second)
        goal = first.counter("renewals") + 3
        until(lambda: suites(*ends) == {OLD} and first.counter("renewals") >= goal)
        learn(second, first)
        until(lambda: suites(*ends) == {NEW})

        first.call("identity_remove", suite=OLD)
        assert suites(*ends) == {NEW}
        for near, far, fingerprint in (second, first, old_cards[0]), (first, second, old_cards[1]):
            near.call("peer_remove", name=far.name, fingerprint=fingerprint)
            assert suites(*ends) == {NEW}
        assert [end.counter("links_made") for end in ends] == [1, 1]
        assert EXPIRED not in watches[0].kinds() + watches[1].kinds()


@either_leads
def test_a_link_opens_in_the_old_suite_until_the_listener_has_the_new_card(hosts, names):
    with proxied(hosts, *names, suite=OLD, config=QUIET) as (dialler, listener, _):
        create_new_identities(dialler, listener)
        learn(dialler, listener)
        assert suites(dialler, listener) == {OLD}
        dialler.log.wait_for("keeps its present cards for now: the peer cannot answer")
        learn(listener, dialler)
        until(lambda: suites(dialler, listener) == {NEW})
        assert (dialler.counter("links_made"), dialler.counter("links_failed")) == (1, 0)


@either_leads
def test_cutting_the_connection_gains_no_key_in_the_old_suite(hosts, names):
    with proxied(hosts, *names, suite=OLD, config=QUIET) as (dialler, listener, proxy):
        create_new_identities(dialler, listener)
        learn(dialler, listener), learn(listener, dialler)
        new_id = handshake.Card.parse(dialler.card(suite=NEW)).suite.id.to_bytes(4, "little")
        proxy.meddle = lambda number, body: None if number == 1 and body[4:8] == new_id else [body]
        assert suites(dialler, listener) == {NEW}
        assert dialler.counter("renewals") == 1


@pytest.fixture
def bob(hosts):
    return listening(hosts, "bob", config=QUIET)


def test_an_upgrade_is_declined_invited_and_then_answered_as_specified(bob):
    zoe = known_to(bob, "zoe")
    link, rotated = Link(zoe, bob), handshake.Identity("zoe", NEW)
    link.send(upgrade=b"no first message")
    link.expect("decline")
    bob.call("peer_add", card=str(rotated.card), second_card=True)
    link.expect("invite")
    link.renew(rotated, record="upgrade")
    link.send(probe={"number": 1, "service": "orders"})
    assert link.expect("answer").number == 1


def test_records_of_an_upgrade_that_come_out_of_turn_close_the_link(bob):
    zoe, upgrade = known_to(bob, "zoe"), {"upgrade": b"no first message"}
    for hello, record in [(HELLO, {"decline": True}), (HELLO, {"invite": True}), (HELLO | {"version": 1}, upgrade),
                          (None, {"renewal": b"m"}), (None, upgrade)]:
        link = Link(zoe, bob, hello=hello)
        if (hello, record) == (None, upgrade):  # One may come before the hellos, but not two.
            link.send(record)
            link.expect("decline")
        link.send(record)
        with pytest.raises(Closed):
            link.receive()
