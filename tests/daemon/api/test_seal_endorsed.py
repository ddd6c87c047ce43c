"""Sealed keys between hosts that know each other only through an authority."""

import pytest
from support.daemons import CHEAP_SUITE, DEFAULT_SUITE, Hosts
from support.pki import DAY, HOUR, Pki
from support.programs import run
from support.requests import burst, outcomes
from support.sealing import ONE_WORKER, actions, flipped, opened, queued, refusal, sealed, worker_occupied
from support.trust import metric
from support.waiting import until
from support.wire import Refused, pb


class Fleet:
    """An authority, and hosts that trust it."""

    def __init__(self, hosts):
        self.root = Pki(hosts.folder).root()
        self.leaves = {name: self.root.issue(name) for name in ("web-1", "db-1")}

    def start(self, hosts, suite=CHEAP_SUITE, config="", **keys):
        """web-1, which has been introduced to db-1, and db-1, which knows nobody and whose clock can be moved."""
        web = hosts.start("web-1", suite=suite, config=self.root.section())
        db = hosts.make("db-1", suite=suite, config=config + self.root.section(**keys)).allow_suspend().start()
        self.introduce(db, to=web)
        return web, db

    def introduce(self, peer, to):
        to.call("peer_introduce", data=self.leaves[peer.name].sign(peer.card()))


@pytest.fixture(scope="module")
def fleet():
    with Hosts() as made:
        fleet = Fleet(made)
        checked = made.make("probe", "--check", config=fleet.root.section())
        if "without libcrypto" in run(*checked.command(), status=None).stderr:
            pytest.skip("built without libcrypto")
        yield fleet


def test_an_endorsed_sender_must_be_introduced_and_costs_one_action_once(hosts, fleet):
    web, db = fleet.start(hosts, DEFAULT_SUITE)
    before = actions(web)
    made = sealed(web, db)
    sealed(web, db)
    assert actions(web) == before + 1 + 2 * 2
    assert "peer introduce" in db.wire.refusal("seal", peer="web-1").message

    before = actions(db)
    assert refusal(db, made.envelope).startswith("NOT_FOUND") and "peer introduce" in refusal(db, made.envelope)
    fleet.introduce(web, to=db)
    assert actions(db) == before
    burst(db.wire, 20, "open", envelope=flipped(made.envelope, 8 * 40))
    assert set(outcomes(db.wire, 20)) == {"HANDSHAKE_FAILED"}
    assert "another service" in refusal(db, made.envelope, service="billing")
    assert actions(db) == before + 1

    key = opened(db, made.envelope, "web-*")
    assert (key.key, key.peer, actions(db)) == (made.key.key, "web-1", before + 2)
    for result in key, made.key:  # The certificates are Ed25519's.
        assert (result.secrecy, result.authentication) == (pb.POST_QUANTUM, pb.CLASSICAL)

    assert refusal(db.restart(), made.envelope).startswith("NOT_FOUND")
    fleet.introduce(web, to=db)
    assert opened(db, made.envelope).key == made.key.key


def test_no_pairing_is_made_for_a_request_that_would_be_refused_anyway(hosts, fleet):
    web, db = fleet.start(hosts, DEFAULT_SUITE, config="[service billing]\npeers = api-*\n")
    envelope = sealed(web, db, ttl_ms=60_000).envelope
    fleet.introduce(web, to=db)
    before = actions(db)
    assert "cut short" in refusal(db, envelope[:-1])
    assert "not an isokex envelope" in refusal(db, flipped(envelope, 0))
    assert "does not match" in refusal(db, envelope, "api-*")
    assert "the policy does not allow" in refusal(db, envelope, service="billing")
    assert "a key of 32 bytes" in refusal(db, envelope, length=16)
    assert db.wire.refusal("seal", peer="web-1", terms={"service": "billing"}).code == "DENIED"
    db.suspend(61)
    assert "expired" in refusal(db, envelope)
    assert actions(db) == before


def test_an_endorsed_senders_envelopes_open_under_both_identities(hosts, fleet):
    web, db = fleet.start(hosts)
    to_old = sealed(web, db)
    fleet.introduce(web, to=db)
    opened(db, to_old.envelope)
    new = db.call("identity_rotate").fingerprint
    fleet.introduce(db, to=web.restart())
    to_new = sealed(web, db)
    assert to_new.key.peer_fingerprint == new
    assert [opened(db, made.envelope).key for made in (to_new, to_old)] == [to_new.key.key, to_old.key.key]
    db.call("identity_retire")
    assert "retired" in refusal(db, to_old.envelope) and opened(db, to_new.envelope).key == to_new.key.key


def test_a_wait_for_the_pairing_ends_with_its_client_or_its_peer(hosts, fleet):
    web, db = fleet.start(hosts, config=ONE_WORKER)
    envelope = sealed(web, db).envelope
    fleet.introduce(web, to=db)
    with worker_occupied(db):
        with db.connect() as leaver:
            queued(leaver, "open", envelope=envelope)
        waiting = queued(db.wire, "open", envelope=envelope), queued(db.wire, "seal", peer="web-1")
        until(lambda: metric(db, 'handshakes_total{flow="seal",outcome="abandoned"}') == 1)
        db.call("peer_block", name="web-1")
        for request_id in waiting:
            with pytest.raises(Refused, match="REVOKED"):
                db.wire.answer(request_id)
    db.call("peer_unblock", name="web-1")

    fleet.introduce(web, to=db)
    with worker_occupied(db):
        waiting = queued(db.wire, "open", envelope=envelope)
        db.process.terminate()
        with pytest.raises(Refused, match="CANCELLED"):
            db.wire.answer(waiting)
        assert db.wait() == 0


def test_an_envelope_stops_opening_with_a_stale_crl_or_an_expired_endorsement(hosts, fleet):
    crl = fleet.root.pki.file(fleet.root.crl(lasts=HOUR))
    web, db = fleet.start(hosts, config=ONE_WORKER, crl=crl)
    envelope = sealed(web, db).envelope
    fleet.introduce(web, to=db)
    opened(db, envelope)
    with worker_occupied(db):
        waiting = queued(db.wire, "open", envelope=envelope)
        db.suspend(HOUR)
    with pytest.raises(Refused, match="CRL"):
        db.wire.answer(waiting)
    assert "CRL" in refusal(db, envelope)

    crl.write_text(fleet.root.crl(lasts=10 * DAY))
    db.call("reload")
    opened(db, envelope)
    db.suspend(DAY)
    assert refusal(db, envelope).startswith("NOT_FOUND")
