"""Watches of keys and of grants, in both Python clients."""

import contextlib

import pytest

from support.clients import linked_pair, new_key_event
from support.daemons import frozen
from support.waiting import until


@pytest.fixture
def watched(hosts):
    """alice, whose peer bob watches her already."""
    alice, bob = linked_pair(hosts)
    bob.call("watch", peer="alice")
    return alice


def accept_watch(mock, *events):
    request = mock.accept("watch")
    mock.answer(request, done={})
    for event in events:
        mock.answer(request, event=event)


def test_both_ends_get_the_same_keys_of_the_length_asked(hosts, client_of, threads):
    alice, bob = (client_of(daemon.socket) for daemon in linked_pair(hosts))
    ours, theirs = alice.watch("bob", length=64, every=600), bob.watch("alice", length=64, every=600)
    awaited = threads.submit(next, theirs)
    key = next(ours).key
    assert key.secret == awaited.result().key.secret and len(key.secret) == 64 and key.expires_in > 0


def test_a_watch_and_its_report_outlive_a_restart(isokex, watched, client_of):
    client = client_of(watched.socket)
    events = client.watch("bob")
    first = next(events)
    events.report("the tunnel is down")
    until(lambda: "the tunnel is down" in str(client.health().problems))
    watched.restart()
    assert next(events) == isokex.Event("expired", first.epoch)
    assert next(events).epoch != first.epoch
    until(lambda: "the tunnel is down" in str(client.health().problems))
    events.report(None)
    until(lambda: client.health().healthy)
    client.call("peer_remove", name="bob")
    assert [event.kind for event in events] == ["revoked"]


def test_an_epoch_never_comes_twice(mock, client_of, threads):
    received = threads.submit(list, client_of(mock.path).watch("bob"))
    accept_watch(mock, new_key_event(1))
    accept_watch(mock, new_key_event(1), {"kind": "EXPIRED"}, {"kind": 99}, new_key_event(2), {"kind": "REVOKED"})
    assert [(event.kind, event.epoch[:1]) for event in received.result()] == [
        ("new", b"\1"), ("expired", b"\1"), ("new", b"\2"), ("revoked", b"")]


def test_a_key_expires_though_the_daemon_is_silent(isokex, mock, client_of, threads, monkeypatch):
    monkeypatch.setattr(isokex.watchers, "EXPIRY_GRACE_SECONDS", 0)
    events = client_of(mock.path).watch("bob")
    first = threads.submit(next, events)
    accept_watch(mock, new_key_event(1, life_ms=20))
    assert first.result().kind == "new" and next(events).kind == "expired"


def test_a_lasting_error_is_raised_after_the_key_has_expired(mock, client_of, threads, failure_of):
    events = client_of(mock.path).watch("bob")
    first, request = threads.submit(next, events), mock.accept("watch")
    for body in {"done": {}}, {"event": new_key_event(1)}, {"error": {"code": "DENIED"}}:
        mock.answer(request, **body)
    assert [first.result().kind, next(events).kind, failure_of(next, events).code] == ["new", "expired", "denied"]
    assert list(events) == []


def test_a_timeout_says_why_and_ends_the_watch(hosts, folder, client_of, failure_of):
    error = failure_of(next, client_of(folder / "absent").watch("bob", timeout=0.05))
    assert error.code == "timeout" and "no daemon" in str(error)

    alice, _ = linked_pair(hosts)
    events = client_of(alice.socket).watch("bob", timeout=0.05)
    assert failure_of(next, events).code == "timeout"
    until(lambda: alice.counter("watchers") == 0)


def test_close_wakes_whoever_waits_for_an_event(hosts, client_of, threads):
    alice, _ = linked_pair(hosts)
    events = client_of(alice.socket).watch("bob")
    waiting = threads.submit(list, events)
    until(lambda: alice.counter("watchers") == 1)
    with pytest.raises(RuntimeError, match="already waiting"):
        next(events)
    events.close()
    assert waiting.result() == []
    until(lambda: alice.counter("watchers") == 0)


def test_leaving_the_loop_ends_the_watch(watched, client_of):
    for _ in client_of(watched.socket).watch("bob"):
        assert watched.counter("watchers") == 1
        break
    until(lambda: watched.counter("watchers") == 0)


def test_a_blocking_watch_is_a_generator_that_outlives_its_client(isokex, watched):
    with isokex.Client(watched.socket) as client:
        events = client.watch("bob")
        assert events.send(None).kind == "new"
    with contextlib.closing(events):
        watched.call("peer_remove", name="bob")
        assert next(events).kind == "revoked"
        with pytest.raises(KeyError):
            events.throw(KeyError())


def test_a_grant_follows_the_peers_cards_until_it_is_revoked(isokex, hosts, client_of):
    alice, bob = hosts.pair()
    grants = client_of(alice.socket).watch_grant("bob", service="orders")
    old = bob.call("card").fingerprint
    assert next(grants) == isokex.Grant("granted", (old,))
    new = bob.call("identity_rotate")
    alice.call("peer_add", card=new.card, second_card=True)
    assert set(next(grants).fingerprints) == {old, new.fingerprint}
    alice.call("peer_remove", name="bob")
    assert list(grants) == [isokex.Grant("revoked")]


@pytest.mark.parametrize("peer", ["bob", ""])
def test_a_grant_is_lost_with_the_daemon_and_returns_with_it(isokex, hosts, client_of, peer):
    alice, _ = hosts.pair()
    grants = client_of(alice.socket).watch_grant(peer)
    granted = next(grants)
    alice.kill()
    assert next(grants) == isokex.Grant("lost")
    alice.start()
    assert next(grants) == granted and len(granted.fingerprints) == bool(peer)


@pytest.mark.parametrize("change", ["another card", "no card", "no right"])
def test_a_change_that_went_unheard_revokes_a_grant(hosts, client_of, change):
    alice, _ = hosts.pair()
    grants = client_of(alice.socket).watch_grant("bob")
    assert next(grants).kind == "granted"
    alice.restart()
    if change == "no right":
        alice.reconfigure("[service default]\npeers = carol\n")
    else:
        alice.call("peer_remove", name="bob")
    if change == "another card":
        alice.call("peer_add", card=hosts.start("bob").card())
    assert [grant.kind for grant in grants] == ["lost", "revoked"]


def test_a_grant_that_never_was_is_an_error(alice, client_of, failure_of):
    client = client_of(alice.socket)
    assert failure_of(next, client.watch_grant("nobody")).code == "not_found"
    with frozen(alice):
        assert failure_of(next, client.watch_grant(timeout=0.05)).code == "timeout"
