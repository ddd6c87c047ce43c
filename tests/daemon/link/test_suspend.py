"""Every lifetime on a link counts the time for which the machine was asleep."""

import pytest

from link_model import Closed, Link, known_to
from support.daemons import frozen, introduce, settings
from support.links import EXPIRED, LOOPBACK, NEW, Watch, listening, new_key
from support.waiting import until

PATIENT = settings(link_timeout="10m", link_renew="1h")


def sleeper(hosts, name, config=PATIENT):
    return hosts.make(name, "--listen", f"{LOOPBACK}:0", config=config).allow_suspend().start()


@pytest.fixture
def pair(hosts):
    daemons = sleeper(hosts, "alice"), listening(hosts, "bob", config=PATIENT)
    introduce(*daemons)
    return daemons


def test_a_key_by_id_ages_and_expires(pair):
    alice, bob = pair
    keys = new_key(alice, bob, ttl_ms=300_000), new_key(bob, alice, ttl_ms=300_000, fresh=True)
    alice.suspend(200)
    assert all(alice.call("key_get", id=key.id).expires_in_ms <= 100_000 for key in keys)
    alice.suspend(100)
    assert all(alice.wire.refusal("key_get", id=key.id).code == "NOT_FOUND" for key in keys)
    until(lambda: alice.counter("keys") == 0)


def test_a_rotating_key_expires_and_is_given_to_no_new_watcher(pair):
    alice, bob = pair
    watches = Watch(alice, "bob", every_ms=300_000), Watch(bob, "alice", every_ms=300_000)
    old = until(watches[0].keys)
    with frozen(bob):
        alice.suspend(450)
        late = Watch(alice, "bob", every_ms=300_000)
        until(lambda: watches[0].kinds() == [NEW, EXPIRED])
    assert not until(late.keys).keys() & old.keys()


def test_a_link_renews_on_waking(hosts):
    alice = sleeper(hosts, "alice", settings(link_timeout="10m", link_renew="5m"))
    bob = listening(hosts, "bob", config=PATIENT)
    introduce(alice, bob)
    new_key(alice, bob)
    alice.suspend(300)
    until(lambda: alice.counter("renewals") == 1)


def test_an_outdated_link_secret_makes_no_key_for_a_local_user(pair):
    alice, bob = pair
    new_key(alice, bob)
    alice.suspend(2 * 3600)
    new_key(alice, bob)
    assert alice.counter("links_made") == 2


def test_an_outdated_link_secret_takes_no_key_from_the_peer(hosts):
    bob = sleeper(hosts, "bob")
    link = Link(known_to(bob, "zoe"), bob)
    bob.suspend(2 * 3600)
    with pytest.raises((Closed, ConnectionError)):
        link.send(offer={"number": 1, "service": "orders", "length": 32, "ttl_ms": 60_000})
        link.receive()
    assert bob.counter("keys_taken") == 0
