"""A tunnel while keys, cards, policies, daemons and replicas change under it."""

import shutil
import time

import pytest
from support.daemons import MovableClock, frozen, introduce
from support.trust import fingerprint, with_roster, write_roster
from support.tunnels import Load, assert_reset, connected, echo, echoes, needs_tunnels
from support.waiting import until

pytestmark = needs_tunnels
each_host = pytest.mark.parametrize("host, other", [("web", "db"), ("db", "web")])


def handshakes(end):
    return end.metric("handshakes_total")


def test_a_busy_client_renews_its_key_and_no_connection_fails(tunnels):
    ends = tunnels.both(serve=["--key-life", "1s"], handle=echo, suite=None)
    with ends.client.dial() as lasting, Load(ends.client.echoes) as load:
        until(lambda: handshakes(ends.client) >= 4)
        assert echoes(lasting)
    assert not load.failures and ends.server.endings() == {"clean": len(load.done) + 1}


@each_host
def test_no_connection_fails_across_a_rotation_and_a_reload(tunnels, host, other):
    ends = tunnels.both(handle=echo)
    rotating, peer = getattr(ends, host), getattr(ends, other)
    with ends.client.dial() as lasting, Load(ends.client.echoes) as load:
        for count in 1, 2, 3:
            old = fingerprint(rotating.card())
            for step in (lambda: rotating.call("identity_rotate"),
                         lambda: peer.call("peer_add", card=rotating.card(), second_card=True),
                         lambda: rotating.call("identity_retire"), rotating.reload, peer.reload):
                load.await_more()
                step()
            assert handshakes(ends.client) == count
            peer.call("peer_remove", name=rotating.name, fingerprint=old)
            ends.client.await_metric("handshakes_total", count + 1)
        for daemon in rotating, peer:
            daemon.restart()
        assert echoes(lasting)
    assert not load.failures


@each_host
def test_a_restart_keeps_connections_erases_keys_and_is_waited_for(tunnels, host, other):
    ends = tunnels.both(handle=echo)
    daemon, lasting = getattr(ends, host), ends.client.dial()
    assert echoes(lasting)
    for count, end in enumerate([daemon.stop, daemon.kill], 2):
        end()
        assert echoes(lasting)
        waiting = ends.client.dial()
        ends.server.await_metric("connections_opening", 1)
        daemon.start()
        assert echoes(waiting) and echoes(lasting) and handshakes(ends.client) == handshakes(ends.server) == count
    daemon.call("peer_remove", name=getattr(ends, other).name)
    assert_reset(lasting)


@pytest.mark.parametrize("host", ["web", "db"])
def test_keys_are_still_renewed_after_a_quick_restart(tunnels, host):
    ends = tunnels.both(serve=["--key-life", "1s"], handle=echo)
    with ends.client.dial() as lasting:
        assert echoes(lasting)
        getattr(ends, host).restart()
        with Load(ends.client.echoes) as load:
            until(lambda: load.failures or handshakes(ends.client) >= 3)
    assert not load.failures


@each_host
def test_without_its_daemon_a_tunnel_opens_nothing(tunnels, host, other):
    ends = tunnels.both(**{"connect" if host == "web" else "serve": ["--timeout", "1s"]})
    pair = connected(ends)
    getattr(ends, host).stop()
    assert ends.client.refuses() and ends.target.is_untouched() and pair
    (ends.client if host == "web" else ends.server).err.wait_for("no daemon at")


@each_host
@pytest.mark.parametrize("how", ["peer remove", "policy"])
def test_revocation_closes_connections_within_a_second_and_erases_the_key(tunnels, host, other, how):
    ends = tunnels.both()
    daemon, name = getattr(ends, host), getattr(ends, other).name
    pairs = [connected(ends) for _ in range(20)]
    began = time.monotonic()
    if how == "policy":
        daemon.reconfigure("[service default]\npeers = carol\n")
    else:
        daemon.call("peer_remove", name=name)
    for near, far in pairs:
        assert assert_reset(near) == assert_reset(far) == b""
    assert time.monotonic() - began < 1
    assert (ends.client if host == "web" else ends.server).endings() == {"revoked": 20}
    assert ends.client.refuses() and ends.target.is_untouched()

    daemon.reconfigure("")
    introduce(ends.web, ends.db)
    ends.target.serve(echo)
    assert ends.client.echoes() and handshakes(ends.client) == 2


def test_revoking_one_peer_leaves_the_others(tunnels):
    ends, carol = tunnels.both(handle=echo), tunnels.hosts.start("carol")
    introduce(carol, ends.db)
    staying, leaving = ends.client.dial(), tunnels.connect(carol, ends.server.address).dial()
    assert echoes(staying) and echoes(leaving)
    ends.db.call("peer_remove", name="carol")
    assert_reset(leaving)
    assert echoes(staying) and ends.client.echoes() and handshakes(ends.client) == 1


@pytest.mark.parametrize("while_down", [False, True])
@pytest.mark.parametrize("replaced", [False, True], ids=["removed", "replaced"])
def test_a_card_that_leaves_the_roster_takes_its_connections_with_it(tunnels, while_down, replaced):
    web, namesake = tunnels.hosts.start("alice"), tunnels.hosts.start("alice")
    db = with_roster(tunnels.hosts, "bob", [web.card()]).start()
    web.call("peer_add", card=db.card())
    client = tunnels.connect(web, tunnels.serve(db, tunnels.listener().serve(echo).address).address)
    connection = client.dial()
    assert echoes(connection)
    write_roster(db, *[namesake.card()] * replaced)
    db.restart() if while_down else db.reload()
    assert_reset(connection)
    assert client.refuses()


def test_the_server_ends_a_key_after_two_minutes_whatever_the_client_does(tunnels, folder):
    (web, db), clock = tunnels.hosts.pair(), MovableClock(folder)
    server = tunnels.serve(db, tunnels.listener().serve(echo).address, **clock.for_command())
    client = tunnels.connect(web, server.address)
    for seconds, expected in (0, 1), (100, 1), (20, 2):
        clock.advance(seconds)
        assert client.echoes() and handshakes(server) == expected
    assert server.endings() == {"clean": 3}


def test_a_client_renews_early_and_a_slow_renewal_holds_up_no_other_connection(tunnels, folder):
    ends, clock = tunnels.both(handle=echo), MovableClock(folder)
    client = tunnels.connect(ends.web, ends.server.address, **clock.for_command())
    assert client.echoes()
    clock.advance(91)
    with frozen(ends.db):
        renewing = client.dial()
        until(lambda: "isokex_handshakes_open 1" in ends.web.call("metrics").text)
        assert all(client.echoes() for _ in range(10)) and handshakes(client) == 1
    assert echoes(renewing) and client.echoes() and handshakes(client) == 2


def test_each_replica_costs_one_handshake(tunnels):
    web, db = tunnels.hosts.pair()
    twin = tunnels.hosts.make("bob")
    db.stop()
    shutil.copytree(db.state, twin.state)
    target = tunnels.listener().serve(echo)
    servers = [tunnels.serve(daemon, target.address) for daemon in (db.start(), db, twin.start())]
    balancer = tunnels.tap(None)
    client = tunnels.connect(web, balancer.address)
    for server in servers * 3:
        balancer.onward = server.address
        assert client.echoes()
    assert [handshakes(server) for server in servers] == [1, 1, 1]
