"""Sealed keys as time passes, and as identities, peers, the policy and the load change."""

import signal

import pytest
from support.daemons import introduce, needs_root, settings
from support.requests import ALSO_NOBODY, NOBODY, await_counter, burst, outcomes
from support.sealing import ONE_WORKER, actions, flipped, opened, queued, refusal, sealed, worker_occupied
from support.trust import metric, peer_names, with_key_bytes, write_roster
from support.waiting import until
from support.wire import Refused

CSIDH = "csidh512"  # The cheapest suite in which the counters show that a key was computed.


def counts(daemon):
    names = "established", "failed", "busy", "abandoned"
    found = {name: metric(daemon, f'handshakes_total{{flow="seal",outcome="{name}"}}') for name in names}
    return {name: count for name, count in found.items() if count}


def test_an_envelope_expires_by_the_recipients_clock_at_no_cost(hosts):
    alice, bob = hosts.start("alice", suite=CSIDH), hosts.make("bob", suite=CSIDH).allow_suspend().start()
    introduce(alice, bob)
    lasting, brief = sealed(alice, bob), sealed(alice, bob, ttl_ms=3_600_000)
    bob.suspend(3000)
    assert 0 < opened(bob, brief.envelope).expires_in_ms <= brief.key.expires_in_ms - 3_000_000
    bob.suspend(601)
    before = actions(bob)
    assert refusal(bob, brief.envelope).startswith("REVOKED: the envelope expired")
    assert actions(bob) == before
    bob.suspend(50 * 365 * 86400)
    assert opened(bob, lasting.envelope).key == lasting.key.key


def test_time_in_the_queue_counts_against_an_old_envelope_but_not_a_new_one(hosts):
    alice, bob = hosts.start("alice"), hosts.make("bob", config=ONE_WORKER).allow_suspend().start()
    introduce(alice, bob)
    envelope = sealed(alice, bob, ttl_ms=600_000).envelope
    with worker_occupied(bob):
        opening = queued(bob.wire, "open", envelope=envelope)
        sealing = queued(bob.wire, "seal", peer="alice", ttl_ms=600_000)
        bob.suspend(700)
    with pytest.raises(Refused, match="expired"):
        bob.wire.answer(opening)
    assert opened(alice, bob.wire.answer(sealing).envelope).expires_in_ms > 1_000_000


def test_a_rotating_host_seals_with_its_older_identity_and_opens_under_both(hosts):
    alice, bob = hosts.pair()
    old, to_old = bob.call("card").fingerprint, sealed(alice, bob)
    new = bob.call("identity_rotate")
    from_old = sealed(bob, alice)
    assert opened(alice, from_old.envelope).peer_fingerprint == old

    alice.call("peer_add", card=new.card, second_card=True)
    to_new = sealed(alice, bob)
    for made, own in (to_old, old), (to_new, new.fingerprint):
        key = opened(bob, made.envelope)
        assert (key.key, key.own_fingerprint) == (made.key.key, own)

    bob.call("identity_retire")
    assert "identity that this host has retired" in refusal(bob, to_old.envelope)
    assert opened(bob, to_new.envelope).key == to_new.key.key
    assert opened(alice, from_old.envelope).key == from_old.key.key
    alice.call("peer_remove", name="bob", fingerprint=old)
    assert refusal(alice, from_old.envelope).startswith("NOT_FOUND")
    assert opened(alice, sealed(bob, alice).envelope).peer_fingerprint == new.fingerprint


@pytest.mark.parametrize("change, cause", [("peer_remove", "known peer"), ("peer_block", "blocked")])
def test_a_removed_or_blocked_peer_stays_out_until_it_is_let_in_again(hosts, change, cause):
    alice, bob = hosts.pair(suite=CSIDH)
    made, before = sealed(alice, bob), actions(bob)
    bob.call(change, name="alice")
    assert cause in refusal(bob, made.envelope)
    assert "alice" in bob.wire.refusal("seal", peer="alice").message
    assert actions(bob) == before
    assert cause in refusal(bob.restart(), made.envelope)
    bob.call("peer_unblock", name="alice")
    bob.call("peer_add", card=alice.card())
    assert opened(bob, made.envelope).key == made.key.key


def test_an_envelope_in_a_suite_that_was_removed_names_the_suite(hosts):
    alice, bob = hosts.pair()
    envelope = sealed(alice, bob).envelope
    bob.call("identity_create", suite="x25519+mlkem1024")
    bob.call("identity_remove", suite="x25519+mlkem768")
    assert "x25519+mlkem768, in which this host has no identity" in refusal(bob, envelope)


CHANGES = {
    "retired": (lambda bob: bob.call("identity_retire"), "REVOKED: .* retired"),
    "removed": (lambda bob: bob.call("peer_remove", name="alice"), "REVOKED: .* removed"),
    "blocked": (lambda bob: bob.call("peer_block", name="alice"), "REVOKED: .* blocked"),
    "denied": (lambda bob: bob.reconfigure(ONE_WORKER + "[service default]\npeers = carol\n"), "DENIED: the policy"),
}


@pytest.mark.parametrize("change, refused", CHANGES.values(), ids=CHANGES)
def test_a_change_while_the_jobs_wait_gives_no_key(hosts, change, refused):
    alice, bob = hosts.pair(config=ONE_WORKER)
    envelope = sealed(alice, bob).envelope
    bob.call("identity_rotate")
    with worker_occupied(bob):
        waiting = queued(bob.wire, "open", envelope=envelope), queued(bob.wire, "seal", peer="alice")
        change(bob)
        assert counts(bob) == {}
    for request_id in waiting:
        with pytest.raises(Refused, match=refused):
            bob.wire.answer(request_id)
    assert counts(bob) == {"failed": 2}


def test_a_client_that_leaves_and_a_daemon_that_stops_cancel_the_work(hosts):
    alice, bob = hosts.pair(config=ONE_WORKER)
    envelope = sealed(alice, bob).envelope
    with worker_occupied(bob):
        with bob.connect() as leaver:
            queued(leaver, "open", envelope=envelope)
            queued(leaver, "seal", peer="alice")
        until(lambda: counts(bob) == {"abandoned": 2})
        waiting = queued(bob.wire, "open", envelope=envelope)
        bob.process.terminate()
        with pytest.raises(Refused, match="CANCELLED"):
            bob.wire.answer(waiting)
        assert bob.wait() == 0


def test_a_full_queue_gives_busy(hosts):
    alice, bob = hosts.pair(config=settings(workers=1, max_queue="100ms"))
    envelope = sealed(alice, bob).envelope
    for kind, fields in ("open", {"envelope": envelope}), ("seal", {"peer": "alice"}):
        with bob.connect() as heavy:
            burst(heavy, 20, "csidh", set="csidh1024", generate=True)
            with pytest.raises(Refused, match="BUSY: .* queue of work is full"):
                for _ in range(5):  # A job that ends just then makes room for one request.
                    burst(heavy, 20, "csidh", set="csidh1024", generate=True)
                    heavy.call(kind, **fields)
    await_counter(bob, "workers_busy", lambda count: count == 0)
    assert counts(bob)["busy"] == 2 and opened(bob, envelope).key


def test_a_pinned_card_is_busy_until_it_is_paired_and_invalid_if_it_cannot_be(hosts):
    alice = hosts.start("alice", suite=CSIDH)
    bob = hosts.make("bob", suite=CSIDH, config=ONE_WORKER + "roster = roster\n")
    write_roster(bob)
    alice.call("peer_add", card=bob.start().card())
    made = sealed(alice, bob)
    write_roster(bob, alice.card(), with_key_bytes(alice.card(), 0, b"\1" * 8).replace("alice", "carol", 1))
    with worker_occupied(bob):
        bob.process.send_signal(signal.SIGHUP)
        until(lambda: "alice" in peer_names(bob))
        for refused in refusal(bob, made.envelope), str(bob.wire.refusal("seal", peer="alice")):
            assert refused.startswith("BUSY") and "still being computed" in refused
    bob.log.wait_for('"carol" is unusable')
    ready, invalid = until(lambda: (found := bob.call("peer_list").peers)[0].ready and found)
    assert (ready.name, opened(bob, made.envelope).key) == ("alice", made.key.key)
    assert "invalid key" in refusal(bob, made.envelope[:8] + invalid.fingerprint[:16] + made.envelope[24:])


def test_the_policy_is_applied_after_the_gate_and_before_the_work(hosts):
    alice, bob = hosts.pair(suite=CSIDH, config="[service db]\npeers = *\n")
    envelope = sealed(alice, bob, service="db").envelope
    opened(bob, envelope, service="db")
    assert 'service="db" peer="bob"' in alice.log.wait_for("grant action=seal uid=")
    assert 'service="db" peer="alice"' in bob.log.wait_for("grant action=open uid=")

    bob.reconfigure("[service db]\npeers = carol\n")
    before = actions(bob)
    assert "altered" in refusal(bob, flipped(envelope, 8 * 40), "carol", service="db")
    assert refusal(bob, envelope, service="db").startswith("DENIED: the policy does not allow the peer")
    assert 'peer="alice" cause=peer' in bob.log.wait_for("deny action=open")
    assert bob.wire.refusal("seal", peer="alice", terms={"service": "db"}).code == "DENIED"
    assert 'peer="alice" cause=peer' in bob.log.wait_for("deny action=seal")
    assert actions(bob) == before
    assert (counts(alice), counts(bob)) == ({"established": 1}, {"established": 1, "failed": 3})


def test_a_request_counts_once_against_the_rate(hosts):
    alice, bob = hosts.pair(config="[service default]\npeers = *\nrate = 1\n")
    envelope = sealed(alice, bob).envelope
    burst(bob.wire, 20, "open", envelope=envelope)
    assert set(outcomes(bob.wire, 20)) == {"OK", "BUSY"}


@needs_root
def test_a_user_outside_the_service_learns_nothing_of_peers_or_envelopes(hosts):
    alice, bob = hosts.pair(config=f"[service default]\nusers = {NOBODY}\npeers = *\n")
    made, outsider = sealed(alice, bob), bob.connect_as(ALSO_NOBODY)
    refusals = [outsider.refusal("open", envelope=envelope) for envelope in (made.envelope, b"")]
    refusals += [outsider.refusal("seal", peer=name) for name in ("alice", "carol")]
    assert len({str(refused) for refused in refusals}) == 1 and refusals[0].code == "DENIED"
    assert bob.connect_as(NOBODY).call("open", envelope=made.envelope).key == made.key.key
