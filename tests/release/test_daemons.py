"""A released daemon and today's work together, whichever of them plays which part."""

import itertools

import pytest

from support.daemons import CHEAP_SUITE, DEFAULT_SUITE, frozen, introduce, settings
from support.handshakes import EVERY_FLOW
from support.links import EXPIRED, FOREVER, LOOPBACK, Watch, address_of, await_common_epoch, batch_keys
from support.waiting import until
from support.wire import pb, relay
from versions import TODAY, new_key

LENGTHS = 16, 32, 33, 64
NO_STOCK = "--stock", "0"  # Keys made ahead would cost more than these short tests do.

# For slow tests in which it makes no difference which end leads the link.
with_one_leader = pytest.mark.parametrize("link", ["dialler-leads"], indirect=True)


@pytest.fixture(params=["dialler-leads", "listener-leads"])
def link(request, hosts, both):
    """link() gives (dialler, listener), one of each version. The end whose name sorts first leads."""
    names = sorted(["alice", "bob"], reverse=request.param == "listener-leads")

    def start(dialler_config="", listener_config="", suite=CHEAP_SUITE):
        dialler = both[0].start(hosts, names[0], *NO_STOCK, config=dialler_config, suite=suite)
        listener = both[1].start(hosts, names[1], *NO_STOCK, "--listen", f"{LOOPBACK}:0",
                                 config=listener_config, suite=suite)
        listener.flags[-1] = address_of(listener)  # It keeps its port when it restarts.
        introduce(dialler, listener)
        assert ping(dialler, listener) == "NONE"
        return dialler, listener

    return start


def ping(near, far, **fields):
    """Returns the name of the step that failed, or "NONE"."""
    return pb.PingReply.Stage.Name(near.call("ping", peer=far.name, timeout_ms=FOREVER, **fields).failed)


def each_way(ends):
    return itertools.permutations(ends)


def watch_each_other(ends, every_ms=200, **fields):
    watches = [Watch(near, far.name, every_ms=every_ms, **fields) for near, far in each_way(ends)]
    await_common_epoch(*watches)
    return watches


def check_keys_and_one_link(ends):
    """Both ends still make keys, and the first link never broke."""
    for (maker, taker), fresh in itertools.product(each_way(ends), (False, True)):
        new_key(maker, taker, fresh=fresh)
    assert [(end.counter("links_made"), end.counter("links")) for end in ends] == [(1, 1)] * 2


def await_renewal(ends):
    goals = [end.counter("renewals") + 1 for end in ends]
    for end, goal in zip(ends, goals):
        until(lambda: end.counter("renewals") >= goal or end.counter("links_made") > 1)


def test_either_end_makes_fetches_and_releases_keys_by_id(link):
    ends = link()
    for maker, taker in each_way(ends):
        assert ping(maker, taker) == "NONE"
        for length, fresh, releaser in itertools.product(LENGTHS, (False, True), ends):
            key = new_key(maker, taker, length=length, fresh=fresh, service="orders", ttl_ms=600_000)
            assert 300_000 < taker.call("key_get", id=key.id, service="orders").expires_in_ms <= 600_000
            releaser.call("key_release", id=key.id, service="orders")
            until(lambda: maker.counter("keys") == taker.counter("keys") == 0)
            assert taker.wire.refusal("key_get", id=key.id, service="orders").code == "NOT_FOUND"
    check_keys_and_one_link(ends)


def test_a_released_daemon_takes_the_keys_of_a_batch_and_refuses_to_make_one(link):
    ends = today, released = sorted(link(), key=lambda end: end.program != TODAY.isokexd)
    keys = batch_keys(today.call("keys_new", each={"peer": released.name}, count=128))
    assert [released.call("key_get", id=key.id).key for key in keys] == [key.key for key in keys]
    keys = keys[:100] + [new_key(released, today) for _ in range(28)]
    ids = [key.id for key in keys]
    assert [key.key for key in batch_keys(today.call("keys_get", ids=ids))] == [key.key for key in keys]
    if not released.call("hello").max_batch:
        for line in ("new", today.name, "--count", 2), ("release", ids[0].hex(), ids[1].hex()):
            assert TODAY.json(released, *line, status=1)["error"] == "unsupported"
    today.call("keys_release", ids=ids)
    until(lambda: [end.counter("keys") for end in ends] == [28, 28])
    check_keys_and_one_link(ends)


def test_a_burst_of_keys_from_both_ends_agrees(link):
    """Offers and answers then travel in runs, and fresh handshakes wait for each other."""
    ends = link()
    asked = [(maker, taker, maker.wire.send("key_new", peer=taker.name, fresh=number % 25 == 0, timeout_ms=FOREVER))
             for number in range(200) for maker, taker in each_way(ends)]
    keys = [(taker, maker.wire.answer(request)) for maker, taker, request in asked]
    assert all(taker.call("key_get", id=key.id).key == key.key for taker, key in keys)
    assert len({key.key for _, key in keys}) == 400
    check_keys_and_one_link(ends)


def test_watchers_of_each_service_and_length_get_the_same_keys(link):
    ends = link()
    for length in 16, 32, 64:
        watches = watch_each_other(ends, every_ms=100, service=f"vpn-{length}", length=length)
        await_common_epoch(*watches)
        assert {len(key) for watch in watches for key in watch.keys().values()} == {length}
    check_keys_and_one_link(ends)


def check_renewals(ends, count):
    watches = watch_each_other(ends)
    for _ in range(count):
        await_renewal(ends)
        check_keys_and_one_link(ends)
    await_common_epoch(*watches)


def test_fresh_keys_are_made_across_renewals(link):
    ends = link(*[settings(link_renew="100ms")] * 2)
    watch_each_other(ends)  # Without a watch, the link would close at a renewal that finds it unused.
    until(lambda: check_keys_and_one_link(ends) or min(end.counter("renewals") for end in ends) >= 3)


def test_the_link_renews_again_and_again(link):
    check_renewals(link(*[settings(link_renew="200ms")] * 2), 4)


@with_one_leader
@pytest.mark.parametrize("hurried", ["dialler", "listener"])
def test_the_link_lasts_when_only_one_end_wants_quick_renewals(link, hurried):
    """Today's daemon delays a peer's early renewal. A released peer hangs up if the delay passes its deadline."""
    configs = (settings(link_renew="100ms" if end == hurried else "1h", link_timeout="2s")
               for end in ("dialler", "listener"))
    check_renewals(link(*configs), 2)


def test_the_default_suite_links_renews_and_watches(link):
    check_renewals(link(*[settings(link_renew="1s")] * 2, suite=DEFAULT_SUITE), 1)


def only_one_refuses(ends):
    """Gives (asker, refuser) each way. A daemon applies its own policy first, so the asker must have none."""
    for asker, refuser in each_way(ends):
        asker.config.write_text("")
        refuser.config.write_text(settings(max_key_ttl="10m") + "[service closed]\npeers = nobody\n")
        assert "reloaded" in asker.reload() and "reloaded" in refuser.reload()
        yield asker, refuser


def test_a_refusal_by_the_peer_leaves_the_link_working(link):
    ends = link()
    for asker, refuser in only_one_refuses(ends):
        assert ping(asker, refuser, service="closed") == "POLICY"
        for fresh in False, True, True:
            ask = {"peer": refuser.name, "fresh": fresh, "timeout_ms": FOREVER}
            assert asker.wire.refusal("key_new", service="closed", **ask).code == "DENIED"
            assert asker.wire.refusal("key_new", ttl_ms=1_800_000, **ask).code == "LIMIT"
        check_keys_and_one_link(ends)


def test_granted_and_denied_requests_in_one_burst_each_get_their_own_answer(link):
    ends = link()
    for asker, refuser in only_one_refuses(ends):
        wire, kinds = asker.connect(), list(itertools.product((True, False), ("closed", "open"))) * 3
        asked = {wire.send("key_new", peer=refuser.name, fresh=fresh, service=service, timeout_ms=FOREVER): service
                 for fresh, service in kinds}
        for response in [wire.receive() for _ in asked]:
            if asked[response.id] == "closed":
                assert response.error.code == pb.Error.DENIED
            else:
                assert refuser.call("key_get", id=response.key.id, service="open").key == response.key.key
    check_keys_and_one_link(ends)


def test_a_client_that_leaves_while_its_keys_are_made_leaves_none(link):
    ends = link()
    for maker, taker in each_way(ends):
        with frozen(taker):
            with maker.connect() as wire:
                for fresh in True, True, False:
                    wire.send("key_new", peer=taker.name, fresh=fresh, timeout_ms=FOREVER)
                until(lambda: maker.counter("keys") > 0)
            until(lambda: maker.counter("keys") == 0)
        key = new_key(maker, taker, fresh=True)  # This is answered only after the abandoned requests have ended.
        maker.call("key_release", id=key.id)
        until(lambda: taker.counter("keys") == 0)
    check_keys_and_one_link(ends)


def test_a_peer_with_no_room_says_so_and_the_link_goes_on(link):
    ends = link(*[settings(max_keys_per_peer=2)] * 2)
    for maker, taker in each_way(ends):
        keys = [new_key(maker, taker) for _ in range(2)]
        for fresh in False, True:
            assert maker.wire.refusal("key_new", peer=taker.name, fresh=fresh, timeout_ms=FOREVER).code == "BUSY"
        for key in keys:
            taker.call("key_release", id=key.id)
        until(lambda: maker.counter("keys") == 0)
    check_keys_and_one_link(ends)


@with_one_leader
def test_an_idle_link_stays_up_on_keepalives(link):
    ends = link(*[settings(link_timeout="1500ms")] * 2)
    watches = watch_each_other(ends, every_ms=2000)
    await_common_epoch(*watches)
    assert EXPIRED not in watches[0].kinds() + watches[1].kinds()
    check_keys_and_one_link(ends)


def test_either_end_rotates_its_identity_under_a_live_link(link):
    ends = link()
    watches = watch_each_other(ends)
    for host, peer in each_way(ends):
        old, new = host.call("card").fingerprint, host.call("identity_rotate")
        address = address_of(host)
        steps = [lambda: None,
                 lambda: peer.call("peer_add", card=new.card, address=address, second_card=True),
                 lambda: host.call("identity_retire"),
                 lambda: peer.call("peer_remove", name=host.name, fingerprint=old)]
        for step in steps:
            step()
            await_common_epoch(*watches)
            for near, far in each_way(ends):
                new_key(near, far, fresh=True)
                check_handshake(near, far, flow="FSXY")
        assert new_key(peer, host).peer_fingerprint == new.fingerprint


def test_a_link_returns_after_either_end_restarts(link):
    ends = link()
    for restarted, other in each_way(ends):
        theirs = Watch(other, restarted.name, every_ms=200)
        await_common_epoch(Watch(restarted, other.name, every_ms=200), theirs)
        restarted.restart()
        await_common_epoch(Watch(restarted, other.name, every_ms=200), theirs)
        new_key(restarted, other)
        new_key(other, restarted)


def test_two_ends_that_dial_at_once_settle_on_one_link(hosts, both):
    ends = [version.start(hosts, name, "--listen", f"{LOOPBACK}:0") for version, name in zip(both, ("alice", "bob"))]
    introduce(*ends)
    asked = [(near, far, near.wire.send("key_new", peer=far.name, timeout_ms=FOREVER)) for near, far in each_way(ends)]
    for far, key in [(far, near.wire.answer(request)) for near, far, request in asked]:
        assert far.call("key_get", id=key.id).key == key.key
    watch_each_other(ends)
    until(lambda: [end.counter("links") for end in ends] == [1, 1])


def check_handshake(initiator, responder, **terms):
    ours, theirs = relay(initiator.wire, responder.wire, responder.name, **terms)
    assert len(ours.key) == terms.get("length", 32) and (ours.key, ours.session) == (theirs.key, theirs.session)
    assert (ours.peer, theirs.peer) == (responder.name, "" if terms["flow"] == "OPTLS" else initiator.name)
    assert ours.peer_fingerprint == theirs.own_fingerprint


def check_static_key(alice, bob, **terms):
    ours, theirs = (near.call("nike", peer=far.name, terms=terms) for near, far in each_way((alice, bob)))
    assert len(ours.key) == terms["length"] and (ours.key, ours.session) == (theirs.key, theirs.session)


@pytest.mark.parametrize("suite, lengths", [
    (CHEAP_SUITE, range(16, 65)), (DEFAULT_SUITE, [48]), ("csidh512", [32]), ("mlkem768", [32]), ("sikep434", [32]),
], ids=lambda value: value if isinstance(value, str) else "")
def test_every_flow_gives_both_ends_one_key(hosts, both, suite, lengths):
    initiator, responder = (version.start(hosts, name, *NO_STOCK, "--allow-insecure", suite=suite)
                            for version, name in zip(both, ("alice", "bob")))
    introduce(initiator, responder)
    for length in lengths:
        terms = {"length": length} | ({"service": "orders", "context": b"\0\xff" * length} if length % 3 == 0 else {})
        for flow in EVERY_FLOW:
            check_handshake(initiator, responder, flow=flow, **terms)
        if "x25519" in suite or "csidh" in suite:
            check_static_key(initiator, responder, **terms)
