"""Links that are up, or seem to be, and still need a person's attention."""

import shutil

import pytest

from link_model import HELLO, Link, known_to
from support.daemons import needs_root, settings
from support.links import Watch, address_of, linked, listening
from support.waiting import until

IMPATIENT = settings(link_timeout="1s")
CLONES = "two hosts seem to share the identity"


def starving(wire):
    return [warning for warning in wire.call("health").warnings if "no key" in warning]


@pytest.mark.parametrize("theirs, hint", [({"service": "wg"}, '"wg"'), ({"service": "vpn", "length": 48}, "48 bytes")])
def test_a_watch_that_never_gets_a_key_is_counted_and_explained(hosts, theirs, hint):
    alice, bob = linked(hosts, config=IMPATIENT)
    watches = [Watch(alice, "bob", service="vpn") for _ in range(2)]
    Watch(bob, "alice", **theirs)
    until(lambda: "isokex_watchers_expired 2" in alice.call("metrics").text)
    [warning] = until(lambda: [warning for warning in starving(alice.wire) if hint in warning])
    assert '"vpn"' in warning and '"bob"' in warning and alice.call("health").healthy
    assert not watches[0].events

    watches[1].leave()
    until(lambda: alice.counter("watchers_expired") == 1)
    Watch(bob, "alice", service="vpn")
    until(watches[0].keys)
    assert alice.counter("watchers_expired") == 0 and not starving(alice.wire)


def test_a_watch_has_until_the_link_timeout_for_its_first_key(hosts):
    alice = hosts.make("alice", config=settings(link_timeout="10m")).allow_suspend().start()
    alice.call("peer_add", card=hosts.start("bob").card())
    Watch(alice, "bob", service="vpn")
    assert alice.counter("watchers_expired") == 0 and not starving(alice.wire)
    alice.suspend(600)
    assert "isokex ping bob --service vpn" in until(lambda: starving(alice.wire))[0]


@needs_root
def test_the_warning_names_a_service_only_to_its_users(hosts):
    alice, bob = linked(hosts, config=IMPATIENT + "[service vpn]\nusers = 61001\npeers = *\n")
    Watch(alice, "bob", service="vpn"), Watch(bob, "alice", service="secret")
    until(lambda: any("secret" in warning for warning in starving(alice.wire)))
    for uid, known in (61001, [True, True, False]), (61002, [False] * 3):
        [warning] = starving(alice.connect_as(uid))
        assert [word in warning for word in ("vpn", "bob", "secret")] == known


# By their name's order, the clones are the link's leader or its follower.
@pytest.mark.parametrize("name", ["alice", "zoe"])
def test_clones_that_displace_each_other_are_logged_with_both_addresses(hosts, name):
    bob, first, second = listening(hosts, "bob"), hosts.start(name), hosts.make(name)
    first.call("peer_add", card=bob.card(), address=address_of(bob))
    bob.call("peer_add", card=first.card())
    shutil.copytree(first.state, second.state)
    Watch(first, "bob"), Watch(second.start(), "bob")
    line = bob.log.wait_for(rf'warning: {CLONES} of "{name}": the links from [\d.]+:\d+ and [\d.]+:\d+ ')
    assert len({word for word in line.split() if word.startswith("127.")}) == 2


@pytest.mark.parametrize("instances, warned", [([7] * 4, False), ([7, 8], False), ([7, 8, 7], True), ([0] * 3, True)])
def test_a_reconnection_or_one_restart_is_not_taken_for_a_clone(hosts, instances, warned):
    bob = listening(hosts, "bob")
    amy, links = known_to(bob, "amy"), []
    for serial, instance in enumerate(instances):
        amy.link = None
        links.append(Link(amy, bob, hello=HELLO | {"instance": instance, "serial": serial}))
        until(lambda: bob.counter("links_made") == len(links))
    bob.stop()
    assert (CLONES in str(bob.log)) == warned
