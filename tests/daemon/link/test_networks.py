"""Links across real network stacks: partitions, address families and names. The MTU is 1280 throughout."""

import pytest

from support.contained import contained
from support.daemons import settings
from support.links import EXPIRED, FOREVER, Watch, await_common_epoch, new_key
from support.machines import Network
from support.waiting import until
from support.wire import pb

pytestmark = contained
QUICK = settings(link_timeout="1s", link_renew="500ms")


@pytest.fixture
def network(hosts):
    with Network(hosts.folder / "network", "alice", "bob") as made:
        yield made


def start(hosts, network, name, listen="[::]:7440", **options):
    return hosts.start(name, "--listen", listen, prefix=network[name].enter, **options)


def pair(hosts, network, **options):
    alice, bob = (start(hosts, network, name, **options) for name in network)
    alice.call("peer_add", card=bob.card(address="bob:7440"))
    bob.call("peer_add", card=alice.card(address="alice:7440"))
    return alice, bob


@pytest.mark.parametrize("cut, killed", [("alice", None), ("alice", "bob"), ("bob", "alice")])
def test_a_partition_past_expiry_heals_unaided(hosts, network, cut, killed):
    alice, bob = pair(hosts, network, config=QUICK)
    watches = {alice: Watch(alice, "bob", every_ms=200), bob: Watch(bob, "alice", every_ms=200)}
    await_common_epoch(*watches.values())
    survivor, other = (bob, alice) if killed == "alice" else (alice, bob)
    with network.partition(cut):
        wire = survivor.connect()
        request = wire.send("key_new", peer=other.name, timeout_ms=FOREVER)
        until(lambda: all(watch.kinds()[-1] == EXPIRED and not end.counter("links") for end, watch in watches.items()))
        assert survivor.call("ping", peer=other.name).failed == pb.PingReply.CONNECT
        if killed:
            other.kill()
            watches[other] = Watch(other.start(), survivor.name)
    key = wire.answer(request)
    assert other.call("key_get", id=key.id).key == key.key
    await_common_epoch(*watches.values())


@pytest.mark.parametrize("caller", ["the survivor", "the restarted"])
def test_a_restart_that_sent_no_reset_is_noticed_without_waiting_for_a_timeout(hosts, network, caller):
    alice, bob = pair(hosts, network, config=settings(link_timeout="10m"))
    new_key(alice, bob)
    with network.partition("alice"):
        bob.kill()
        bob.start()
    new_key(*((alice, bob) if caller == "the survivor" else (bob, alice)))
    assert alice.counter("links") == bob.counter("links") == 1 and alice.counter("links_made") == 2


@pytest.mark.parametrize(
    "listen, reachable",
    [
        ("0.0.0.0:7440", {"127.0.0.1", "192.0.2.2"}),
        ("[::]:7440", {"127.0.0.1", "192.0.2.2", "[::1]", "[2001:db8::2]"}),
        ("[::1]:7440", {"[::1]"}),
        ("[2001:db8::2]:7440", {"[2001:db8::2]"}),
        ("both:7440", {"192.0.2.2", "[2001:db8::2]"}),
    ],
)
def test_a_listener_binds_what_it_was_told_and_nothing_else(hosts, network, listen, reachable):
    network["bob"].write("/etc/hosts", "192.0.2.2 both\n2001:db8::2 both\n192.0.2.2 both\n192.0.2.99 both\n")
    network["bob"].write("/etc/host.conf", "multi on\n")
    bob, neighbour = start(hosts, network, "bob", listen), hosts.start("carol", prefix=network["bob"].enter)
    bob.call("peer_add", card=neighbour.card())
    for host in "127.0.0.1", "192.0.2.2", "[::1]", "[2001:db8::2]":
        neighbour.call("peer_add", card=bob.card(), address=f"{host}:7440")
        assert (neighbour.call("ping", peer="bob").failed == pb.PingReply.NONE) == (host in reachable), host
        neighbour.call("peer_remove", name="bob")


@pytest.mark.parametrize("lost, kept", [("-6", "192.0.2.2"), ("-4", "[2001:db8::2]")])
def test_a_host_with_one_address_family_links(hosts, network, lost, kept):
    for machine in network.values():
        machine.run(f"ip {lost} address flush dev eth0 && ip {lost} address flush dev lo")
        machine.write("/etc/hosts", "2001:db8::2 bob\n192.0.2.2 bob\n")
        machine.write("/etc/host.conf", "multi on\n")
    alice, bob = pair(hosts, network)
    new_key(alice, bob)
    assert kept in network["alice"].run("ss -Htn").stdout


def test_a_name_is_resolved_again_at_each_reconnect(hosts, network):
    network["alice"].write("/etc/hosts", "")
    alice, bob = pair(hosts, network, listen="0.0.0.0:7440")
    reply = alice.call("ping", peer="bob")
    assert reply.failed == pb.PingReply.DNS and "cannot resolve bob" in reply.detail
    network["alice"].write("/etc/hosts", "192.0.2.2 bob\n")
    new_key(alice, bob)

    bob.stop()
    bob.flags[-1] = "[2001:db8::2]:7440"
    bob.start()
    network["alice"].write("/etc/hosts", "2001:db8::2 bob\n")
    new_key(alice, bob)


def test_an_address_that_swallows_packets_does_not_hide_the_next(hosts, network):
    network["alice"].write("/etc/hosts", "2001:db8::2 bob\n192.0.2.2 bob\n")
    network["alice"].write("/etc/host.conf", "multi on\n")
    network["bob"].run(
        "nft -f -",
        stdin="table ip6 hole { chain in { type filter hook input priority 0; tcp dport 7440 counter drop; }; }\n",
    )
    alice, bob = pair(hosts, network)
    new_key(alice, bob)
    assert alice.counter("links_failed") == 0
    assert "packets 0 " not in network["bob"].run("nft list ruleset").stdout
