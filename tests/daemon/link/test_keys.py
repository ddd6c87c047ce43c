"""Keys by id and rotating keys between real daemons."""

import itertools
import json
import socket
import time

import pytest

from support.daemons import DEFAULT_SUITE, frozen, introduce, needs_plain_build, needs_root, settings
from support.handshakes import agree
from support.links import (EXPIRED, FOREVER, LOOPBACK, NEW, REVOKED, Watch, address_of, await_common_epoch,
                           check_agreement, endpoint, linked, listening, new_key)
from support.waiting import until
from support.wire import pb

BILLING, STRANGER, DBA_GROUP = 61001, 61002, 61003
ORDERS = f"[service orders]\nusers = {BILLING}\ngroups = {DBA_GROUP}\npeers = alice b*\n"


def handshakes(daemon):
    lines = daemon.call("metrics").text.splitlines()
    return sum(int(line.split()[-1]) for line in lines if "fsxy" in line and "established" in line)


def test_the_command_line_makes_gets_and_releases_a_key_in_the_default_suite(hosts):
    alice, bob = linked(hosts, suite=None, config=settings(link_timeout="2m"))
    made = alice.json("new", "bob", "--service", "orders")
    got = bob.json("get", made["id"], "--service", "orders")
    assert (got["key"], got["peer"], got["suite"], got["insecure"]) == (made["key"], "alice", DEFAULT_SUITE, False)
    actions = alice.counter("csidh_actions")
    assert alice.json("new", "bob")["key"] != made["key"] and alice.counter("csidh_actions") == actions
    bob.cli("release", made["id"], "--service", "orders")
    assert "no key with this id" in bob.cli("get", made["id"], "--service", "orders", status=1).stderr


def test_mlkem1024_serves_links_and_every_flow_after_a_restart(hosts):
    suite = "x25519+csidh512+mlkem1024"
    alice, bob = linked(hosts, suite=suite, config=settings(link_timeout="2m", stock=2))
    card = alice.card()
    assert alice.restart().card() == card
    for fresh in False, True:
        key = new_key(alice, bob, fresh=fresh)
        assert (key.suite, key.secrecy, key.insecure) == (suite, pb.POST_QUANTUM, False)
    for flow in pb.FSXY, pb.BCNP, pb.OPTLS, pb.SIGMA_I:
        assert agree(alice, bob, flow=flow).suite == suite


def test_one_link_serves_both_directions_and_every_length(hosts):
    alice, bob = linked(hosts)
    keys = [new_key(*pair, length=length) for length in range(16, 65) for pair in ((alice, bob), (bob, alice))]
    assert len({key.id for key in keys}) == len({key.key[:16] for key in keys}) == len(keys)
    assert alice.counter("links_made") == handshakes(alice) == 1
    key = keys[0]
    assert (key.flow, key.proven, key.forward_secrecy, key.secrecy) == (pb.FSXY, pb.BOTH, True, pb.POST_QUANTUM)
    assert key.peer_fingerprint == bob.call("card").fingerprint and 0 < key.expires_in_ms <= 300_000


def test_each_fresh_key_costs_one_handshake(hosts):
    alice, bob = linked(hosts)
    new_key(alice, bob)
    requests = [(a, b, a.wire.send("key_new", peer=b.name, fresh=True)) for a, b in [(alice, bob), (bob, alice)] * 3]
    for maker, taker, request in requests:
        key = maker.wire.answer(request)
        assert taker.call("key_get", id=key.id).key == key.key
    assert handshakes(alice) == handshakes(bob) == 7


def test_a_key_says_whether_this_host_made_it(hosts):
    alice, bob = linked(hosts)
    for (maker, taker), fresh in itertools.product([(alice, bob), (bob, alice)], (False, True)):
        key = maker.call("key_new", peer=taker.name, fresh=fresh)
        here, there = (daemon.call("key_get", id=key.id) for daemon in (maker, taker))
        assert (key.made_here, here.made_here, there.made_here) == (True, True, False)
    watches = Watch(alice, "bob"), Watch(bob, "alice")
    assert not any(until(lambda: watch.events)[0].key.made_here for watch in watches)


def test_a_key_is_served_until_it_is_released_at_either_end_or_expires(hosts):
    alice, bob = linked(hosts)
    for releaser in alice, bob:
        key = new_key(alice, bob)
        assert [daemon.call("key_get", id=key.id).key for daemon in (alice, bob, bob)] == [key.key] * 3
        releaser.call("key_release", id=key.id)
        assert releaser.wire.refusal("key_release", id=key.id).code == "NOT_FOUND"
        until(lambda: alice.counter("keys") == bob.counter("keys") == 0)
    key = alice.call("key_new", peer="bob", ttl_ms=1000)
    until(lambda: alice.counter("keys") == bob.counter("keys") == 0)
    assert bob.wire.refusal("key_get", id=key.id).code == "NOT_FOUND"


def test_bad_requests_name_their_cause(hosts):
    alice, bob = linked(hosts)
    for kind, fields, code, words in [
        ("key_new", {"peer": "carol"}, "NOT_FOUND", "peer add"),
        ("key_new", {"peer": "b" * 5000}, "NOT_FOUND", "peer add"),
        ("key_new", {"peer": "bob", "length": 15}, "INVALID", "16 to 64"),
        ("key_new", {"peer": "bob", "length": 65}, "INVALID", "16 to 64"),
        ("key_new", {"peer": "bob", "ttl_ms": 2**64 - 1}, "LIMIT", "max-key-ttl"),
        ("key_new", {"peer": "bob", "service": "s" * 64}, "INVALID", "1 to 63"),
        ("key_get", {}, "INVALID", "16 bytes"),
        ("key_release", {"id": bytes(17)}, "INVALID", "16 bytes"),
        ("watch", {"peer": "bob", "every_ms": 99}, "INVALID", "period"),
        ("watch", {"peer": "bob", "every_ms": 2**64 - 1}, "INVALID", "period"),
        ("watch", {"peer": ""}, "NOT_FOUND", "peer add"),
        ("ping", {"peer": "bob", "service": "a b"}, "INVALID", "1 to 63"),
        ("unwatch", {"watch": 1}, "NOT_FOUND", "no watch"),
        ("watch_report", {"watch": 1}, "NOT_FOUND", "no watch"),
    ]:
        refusal = alice.wire.refusal(kind, **fields)
        assert refusal.code == code and words in refusal.message, (kind, fields)
    new_key(alice, bob, service="s" * 63)


@needs_root
def test_a_user_outside_a_service_gets_nothing_even_with_the_id(hosts):
    alice, bob = linked(hosts, config=ORDERS + f"[service other]\nusers = {STRANGER}\npeers = *\n")
    key = alice.connect_as(BILLING).call("key_new", peer="bob", service="orders")
    assert bob.connect_as(61009, groups=[DBA_GROUP]).call("key_get", id=key.id, service="orders").key == key.key
    for daemon, peer in (alice, "bob"), (bob, "alice"):
        outsider = daemon.connect_as(STRANGER)
        for kind, (service, code) in itertools.product(
            ("key_get", "key_release"), (("orders", "DENIED"), ("", "DENIED"), ("other", "NOT_FOUND"))
        ):
            real, unknown = (outsider.refusal(kind, id=key_id, service=service) for key_id in (key.id, bytes(16)))
            assert (real.code, real.message) == (code, unknown.message)
        for kind, name in itertools.product(("key_new", "watch"), (peer, "nobody")):
            assert outsider.refusal(kind, peer=name, service="orders").code == "DENIED"
        assert outsider.call("ping", peer=peer, service="orders").failed == pb.PingReply.POLICY
        daemon.log.wait_for(f'deny action=get uid={STRANGER} service="orders"')
        assert daemon.call("key_get", id=key.id, service="orders").key == key.key
        assert key.key.hex() not in str(daemon.log)


def test_both_ends_apply_their_policy_and_a_reload_changes_it(hosts):
    alice, bob = linked(hosts, config=ORDERS)
    key, watch = new_key(alice, bob, service="orders"), Watch(bob, "alice", service="orders")
    bob.reconfigure("[service orders]\npeers = carol\n")
    for maker, peer in (alice, "bob"), (bob, "alice"):
        assert maker.wire.refusal("key_new", peer=peer, service="orders").code == "DENIED"
        assert maker.wire.refusal("key_new", peer=peer, service="orders", fresh=True).code == "DENIED"
    assert bob.wire.refusal("key_get", id=key.id, service="orders").code == "DENIED"
    assert until(watch.kinds) == [REVOKED]
    assert alice.counter("keys") == bob.counter("keys") == 1


def test_an_insecure_suite_needs_the_service_s_consent_at_both_ends(hosts):
    lax = "[service lax]\npeers = *\ninsecure = yes\n"
    alice, bob = linked(hosts, "--allow-insecure", suite="x25519", config=lax + ORDERS)
    assert new_key(alice, bob, service="lax").insecure
    assert alice.wire.refusal("key_new", peer="bob", service="orders").code == "INSECURE"
    assert alice.wire.refusal("watch", peer="bob", service="orders").code == "INSECURE"
    alice.reconfigure("")
    for fresh in False, True:
        assert alice.wire.refusal("key_new", peer="bob", service="orders", fresh=fresh).code == "DENIED"
    assert handshakes(bob) == 1


def test_ten_times_too_many_keys_are_refused_and_cost_none_of_the_others(hosts):
    limit = 200
    alice, bob = listening(hosts, "alice", config=settings(max_keys=limit)), listening(hosts, "bob")
    introduce(alice, bob)
    keys = [alice.call("key_new", peer="bob", timeout_ms=FOREVER) for _ in range(limit)]
    assert {alice.wire.refusal("key_new", peer="bob").code for _ in range(9 * limit)} == {"BUSY"}
    assert alice.counter("keys") == bob.counter("keys") == limit
    assert all(bob.call("key_get", id=key.id).key == key.key for key in keys)


def test_peers_cannot_fill_the_store_through_a_service_without_a_section(hosts):
    alice, bob, carol = linked(hosts, names=("alice", "bob", "carol"))
    bob.reconfigure(settings(max_keys=40, max_keys_per_peer=20) + "[service orders]\npeers = *\n")

    def fill(maker, taker, service):
        requests = [maker.wire.send("key_new", peer=taker, service=service, timeout_ms=FOREVER) for _ in range(40)]
        return sum(maker.wire.receive().HasField("key") for _ in requests)

    assert [fill(alice, "bob", "junk"), fill(carol, "bob", "junk")] == [20, 10]
    assert "[service junk]" in carol.wire.refusal("key_new", peer="bob", service="junk").message
    assert [fill(carol, "bob", "orders"), fill(bob, "alice", "junk")] == [5, 5]


def test_a_refused_fresh_key_costs_neither_end_a_group_action(hosts):
    daemons = alice, bob = linked(hosts, suite=None, config=settings(link_timeout="2m", stock=0))
    new_key(alice, bob)
    actions = [daemon.counter("csidh_actions") for daemon in daemons]
    for daemon, config, code in [
        (bob, "[service default]\npeers = nobody\n", "DENIED"),
        (bob, settings(max_key_ttl="1s", key_ttl="1s"), "LIMIT"),
        (bob, settings(max_keys_per_peer=1), "BUSY"),
        (bob, settings(max_keys=1), "BUSY"),
        (bob, "", None),
        (alice, settings(max_keys=1), "BUSY"),
    ]:
        assert "reloaded" in daemon.reconfigure(config)
        assert not code or alice.wire.refusal("key_new", peer="bob", fresh=True).code == code
    assert [daemon.counter("csidh_actions") for daemon in daemons] == actions and bob.counter("links_made") == 1
    assert 'deny action=offer service="default" peer="alice"' in str(bob.log)


@needs_root
def test_quotas_refuse_at_their_edge_and_recover(hosts):
    limits = settings(max_keys=5, max_keys_per_user=2, max_keys_per_peer=3, max_watches_per_user=1)
    alice, bob = linked(hosts, config=limits + ORDERS)
    user = alice.connect_as(BILLING)

    def assert_busy(wire, setting, kind="key_new", **fields):
        refusal = wire.refusal(kind, service="orders", **{"peer": "bob", **fields})
        assert refusal.code == "BUSY" and setting in refusal.message

    keys = [user.call("key_new", peer="bob", service="orders") for _ in range(2)]
    assert_busy(user, "max-keys-per-user")
    assert_busy(user, "max-keys-per-user", fresh=True)
    assert bob.counter("keys_taken") == 2
    new_key(alice, bob)
    assert_busy(alice.wire, "max-keys-per-peer")
    new_key(bob, alice), new_key(bob, alice)
    assert_busy(alice.wire, "raise max-keys")
    user.call("key_release", id=keys[0].id, service="orders")
    user.call("key_new", peer="bob", service="orders")
    user.call("watch", peer="bob", service="orders")
    assert_busy(user, "max-watches-per-user", kind="watch")


@needs_plain_build
def test_a_key_by_id_adds_at_most_256_resident_bytes(hosts):
    daemons = alice, _ = linked(hosts, config=settings(audit_grants="no"))

    def make(batches):
        batch = b"".join(alice.wire.encode("key_new", peer="bob", length=64)[1] for _ in range(250))
        for _ in range(batches):
            alice.wire.socket.sendall(batch)
            assert all(alice.wire.receive().HasField("key") for _ in range(250))
        return [daemon.resident_kib() for daemon in daemons]

    for before, after in zip(make(4), make(200)):
        assert (after - before) * 1024 / 50_000 <= 256
    assert [daemon.counter("keys") for daemon in daemons] == [51_000] * 2


def test_a_client_that_leaves_mid_call_leaves_no_key(hosts):
    alice, bob = linked(hosts)
    new_key(alice, bob)
    with frozen(bob):
        with alice.connect() as wire:
            for fresh in False, True, True:
                wire.send("key_new", peer="bob", fresh=fresh)
            until(lambda: alice.counter("keys") == 2)
        until(lambda: alice.counter("keys") == 1)
    until(lambda: bob.counter("keys_taken") == 2 and bob.counter("keys") == 1)


def test_ping_names_the_step_that_fails(hosts):
    alice, bob = linked(hosts, config="[service closed]\npeers = bob\n")
    assert alice.json("ping", "bob")["round_trip_ms"] > 0

    def diagnosis(name, address, **fields):
        alice.call("peer_add", card=hosts.start(name).card(), address=address)
        reply = alice.call("ping", peer=name, **fields)
        return pb.PingReply.Stage.Name(reply.failed), reply.detail

    with socket.socket() as closed, socket.create_server((LOOPBACK, 0)) as mute:
        closed.bind((LOOPBACK, 0))
        for (stage, detail), wanted, words in [
            (diagnosis("no-address", ""), "DNS", "--address"),
            (diagnosis("refusing", "%s:%d" % closed.getsockname()), "CONNECT", "connection refused"),
            (diagnosis("mute", "%s:%d" % mute.getsockname(), timeout_ms=500), "HANDSHAKE", "handshake"),
            (diagnosis("misplaced", address_of(bob)), "HANDSHAKE", "this host's card"),
        ]:
            assert stage == wanted and words in detail
    assert alice.wire.refusal("key_new", peer="no-address").code == "UNREACHABLE"
    assert alice.json("ping", "bob", "--service", "closed", status=1)["failed"] == "policy"


@pytest.mark.parametrize("first", [0, 1])
def test_watchers_agree_from_the_first_key_whichever_starts_first(hosts, first):
    daemons = linked(hosts)
    early = Watch(daemons[first], daemons[1 - first].name)
    until(lambda: daemons[1 - first].counter("links"))
    late = Watch(daemons[1 - first], daemons[first].name)
    assert until(early.keys) == until(late.keys)
    assert until(Watch(daemons[first], daemons[1 - first].name).keys) == early.keys()


def test_both_dialling_at_once_leaves_one_link_and_one_first_key(hosts):
    alice, bob = linked(hosts)
    wires = alice.connect(), bob.connect()
    with frozen(alice), frozen(bob):
        watches = wires[0].send("watch", peer="bob"), wires[1].send("watch", peer="alice")
        requests = wires[0].send("key_new", peer="bob"), wires[1].send("key_new", peer="alice")
    for wire, request, other in zip(wires, requests, (bob, alice)):
        key = wire.answer(request)
        assert other.call("key_get", id=key.id).key == key.key
    first, second = (wire.answer(watch) and wire.answer(watch) for wire, watch in zip(wires, watches))
    assert (first.kind, first.epoch, first.key.key) == (NEW, second.epoch, second.key.key)
    until(lambda: all(daemon.counter("links") == 1 and daemon.counter("strangers") == 0 for daemon in (alice, bob)))


def test_a_key_rotates_across_renewals_then_expires_as_a_distinct_event(hosts):
    alice, bob = linked(hosts, config=settings(link_renew="100ms"))
    new_key(alice, bob)
    watches = Watch(alice, "bob", length=64), Watch(bob, "alice", every_ms=100, length=64)
    until(lambda: alice.counter("renewals") >= 3 and len(watches[1].keys()) >= 5)
    watches[1].leave()
    last = until(lambda: bob.counter("watchers") == 0 and watches[0].kinds()[-1] == EXPIRED and watches[0].events[-2:])
    assert last[0].kind == NEW and last[1].epoch == last[0].epoch and not last[1].HasField("key")
    check_agreement(*watches)
    assert alice.counter("links_made") == 1 and len(last[0].key.key) == 64
    assert "isokex_watchers_expired 1" in alice.call("metrics").text


@pytest.mark.parametrize("hasty_one_dials", [True, False])
def test_a_peer_s_short_link_renew_does_not_override_ours(hosts, hasty_one_dials):
    hasty, bob = listening(hosts, "alice", config=settings(link_renew="100ms")), listening(hosts, "bob")
    dialler, listener = (hasty, bob) if hasty_one_dials else (bob, hasty)
    dialler.call("peer_add", card=listener.card(), address=address_of(listener))
    listener.call("peer_add", card=dialler.card())
    start, watches = time.monotonic(), (Watch(hasty, "bob", every_ms=100), Watch(bob, "alice"))
    until(lambda: len(watches[1].keys()) >= 6)
    assert bob.counter("renewals") <= (time.monotonic() - start) / 5 and bob.counter("links_made") == 1


def test_unwatch_ends_only_the_asker_s_own_watch(hosts):
    alice, bob = linked(hosts)
    wire, theirs = alice.connect(), Watch(bob, "alice", every_ms=100)
    watch = wire.send("watch", peer="bob")
    until(theirs.keys)
    assert alice.connect().refusal("unwatch", watch=watch).code == "NOT_FOUND"
    unwatch = wire.send("unwatch", watch=watch)
    while wire.receive().id != unwatch:
        pass
    until(lambda: theirs.kinds()[-1] == EXPIRED)
    assert wire.send("noop") == wire.receive().id


def test_a_failing_sink_is_retried_and_shows_as_unhealthy(hosts, background):
    alice, bob = linked(hosts)
    theirs, folder = Watch(bob, "alice"), hosts.folder / "missing"
    watcher = background("--socket", alice.socket, "--json", "watch", "bob", "--exec", f"cat > {folder}/key")
    event = json.loads(watcher.out.wait_for("new"))
    assert "cannot use its key" in until(lambda: alice.call("health").problems)[0]
    folder.mkdir()
    until(lambda: alice.call("health").healthy)
    watcher.kill()
    assert (folder / "key").read_text().strip() == event["key"]
    assert until(theirs.keys) == {bytes.fromhex(event["epoch"]): bytes.fromhex(event["key"])}


@needs_root
def test_health_names_a_failing_watch_only_to_users_of_its_service(hosts):
    alice, _ = linked(hosts, config=ORDERS)
    watch = alice.wire.send("watch", peer="bob", service="orders")
    alice.call("watch_report", watch=watch, problem="no such device")
    for wire, may_know in (alice.wire, True), (alice.connect_as(BILLING), True), (alice.connect_as(STRANGER), False):
        [problem] = wire.call("health").problems
        assert [word in problem for word in ("orders", "bob", "no such device")] == [may_know] * 3


def test_removing_a_peer_revokes_it_at_once(hosts):
    alice, bob, carol = linked(hosts, names=("alice", "bob", "carol"))
    gone, kept = [new_key(alice, bob), new_key(bob, alice)], new_key(alice, carol)
    watches = Watch(alice, "bob"), Watch(bob, "alice")
    until(watches[0].keys)
    with frozen(bob):
        wire = alice.connect()
        for fresh in False, True:
            wire.send("key_new", peer="bob", fresh=fresh)
        until(lambda: alice.counter("keys") == 4)
        alice.call("peer_remove", name="bob")
    assert (alice.counter("links"), alice.counter("keys"), alice.counter("watchers")) == (1, 1, 0)
    assert [wire.receive().error.code for _ in range(2)] == [pb.Error.REVOKED] * 2
    assert all(alice.wire.refusal("key_get", id=key.id).code == "NOT_FOUND" for key in gone)
    assert alice.call("key_get", id=kept.id).key == kept.key
    until(lambda: watches[0].kinds() == [NEW, REVOKED] and bob.counter("links") == 0)
    assert bob.call("ping", peer="alice").failed == pb.PingReply.HANDSHAKE


@pytest.mark.parametrize("rotator_dials", [True, False])
def test_an_identity_rotates_without_an_outage(hosts, rotator_dials):
    alice, bob = linked(hosts)
    first = new_key(*((alice, bob) if rotator_dials else (bob, alice)))
    watches, old = (Watch(alice, "bob", every_ms=100), Watch(bob, "alice")), alice.call("card").fingerprint
    for step in [
        lambda: alice.call("identity_rotate"),
        lambda: bob.call("peer_add", card=alice.card(), address=address_of(alice), second_card=True),
        lambda: alice.call("identity_retire"),
        lambda: bob.call("peer_remove", name="alice", fingerprint=old),
    ]:
        step()
        new_key(alice, bob), new_key(bob, alice), new_key(bob, alice, fresh=True)
        await_common_epoch(*watches)
    assert new_key(bob, alice).peer_fingerprint == alice.call("card").fingerprint != old
    assert bob.call("key_get", id=first.id).key == first.key
    assert bob.counter("links_made") == 1 and REVOKED not in watches[0].kinds() + watches[1].kinds()


def test_removing_the_card_that_a_link_proved_closes_it(hosts):
    alice, bob = linked(hosts)
    old = new_key(alice, bob).own_fingerprint
    alice.call("identity_rotate")
    bob.call("peer_add", card=alice.card(), address=address_of(alice), second_card=True)
    bob.call("peer_remove", name="alice", fingerprint=old)
    assert bob.counter("links") == 0
    assert new_key(bob, alice).peer_fingerprint == alice.call("card").fingerprint


def test_a_reload_under_load_leaves_other_links_alone(hosts):
    roster = hosts.folder / "roster"
    roster.write_text("")
    alice, bob, carol = (listening(hosts, name, config=settings(roster=roster)) for name in ("alice", "bob", "carol"))
    cards = [daemon.card(address=address_of(daemon)) for daemon in (alice, bob, carol)]
    roster.write_text("\n".join(cards))
    for daemon in alice, bob, carol:
        daemon.reload()
    new_key(alice, bob), new_key(alice, carol)
    revoked = Watch(alice, "carol")
    for count in 2, 3, 2, 3:
        roster.write_text("\n".join(cards[:count]))
        requests = [alice.wire.send("key_new", peer="bob") for _ in range(200)]
        assert "reloaded" in alice.reload()
        for key in map(alice.wire.answer, requests):
            assert bob.call("key_get", id=key.id).key == key.key
    assert bob.counter("links_made") == handshakes(bob) == 1 and revoked.kinds() == [REVOKED]


def test_a_mesh_of_twenty_agrees_on_every_key(hosts):
    names = [f"host-{i}" for i in range(20)]
    daemons = linked(hosts, "--workers", "1", names=names, config=settings(link_timeout="2m"))
    pairs = list(itertools.permutations(daemons, 2))
    requests = [maker.wire.send("key_new", peer=taker.name, timeout_ms=FOREVER) for maker, taker in pairs]
    keys = [maker.wire.answer(request) for (maker, _), request in zip(pairs, requests)]
    for (maker, taker), key in zip(pairs, keys):
        theirs = taker.call("key_get", id=key.id)
        assert (theirs.key, theirs.peer) == (key.key, maker.name)
    assert len({key.key for key in keys}) == 380
    until(lambda: all(daemon.counter("links") == 19 for daemon in daemons))


def test_a_port_that_is_taken_stops_the_start_with_the_cause(hosts):
    taken = address_of(listening(hosts, "alice"))
    assert f"cannot listen on {taken}: address already in use" in hosts.make("bob", "--listen", taken).fails_to_start()


def test_a_daemon_listens_only_when_told_to_and_may_still_dial(hosts):
    alice, bob = hosts.start("alice"), listening(hosts, "bob")
    introduce(alice, bob)
    assert address_of(alice) == "" and endpoint(address_of(bob))[1] > 0
    new_key(alice, bob), new_key(bob, alice)
