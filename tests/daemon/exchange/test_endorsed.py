"""Relayed handshakes between hosts that know each other by endorsements, and the cache of such peers."""

import os
import random
import time

import pytest

import handshake
from suite import H
from support.daemons import CHEAP_SUITE, DEFAULT_SUITE, settings
from support.handshakes import EVERY_FLOW, FLOWS, agreed_keys
from support.pki import Pki
from support.waiting import until
from support.wire import Refused, pb

ADDRESSING = b"\1\7\1\0"


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return Pki(tmp_path_factory.mktemp("pki")).root()


def endorsed(hosts, root, name, config="", **options):
    daemon = hosts.start(name, config=config + root.section(), **options)
    daemon.leaf = root.endorse(daemon)
    return daemon


def endorsement_of(daemon):
    return daemon.call("endorsement").data


def meet_in_band(initiator, responder, **terms):
    """A handshake that carries both endorsements, as a tunnel's does. Returns both Keys."""
    first = initiator.call("initiate", peer=responder.name, endorsed=True, endorsement=endorsement_of(responder),
                           terms=terms)
    second = responder.call("respond", message=first.message, endorsement=first.endorsement, terms=terms)
    third = initiator.call("advance", handle=first.handle, message=second.message)
    theirs = responder.call("advance", handle=second.handle, message=third.message).key
    assert third.key.key == theirs.key
    return third.key, theirs


def present(daemon, *others):
    for other in others:
        daemon.call("peer_introduce", data=endorsement_of(other))


def stranger(root, name, suite=CHEAP_SUITE, **times):
    """The endorsement of a host that is not running."""
    return root.issue(name).sign(str(handshake.Identity(name, suite).card), **times)


def cached(daemon):
    return {peer.name for peer in daemon.call("peer_list").peers if peer.source == pb.Peer.AUTHORITY}


def actions(daemon):
    return daemon.counter("csidh_actions") + daemon.counter("csidh_actions_ahead")


def test_every_flow_works_in_band_and_after_introductions(hosts, root):
    web, db = endorsed(hosts, root, "web"), endorsed(hosts, root, "db")
    for flow in EVERY_FLOW:
        web.restart(), db.restart()
        ours, theirs = meet_in_band(web, db, flow=flow)
        assert (ours.secrecy, ours.authentication) == (pb.POST_QUANTUM, pb.CLASSICAL)
        assert (cached(web), cached(db)) == ({"db"}, set() if flow == "OPTLS" else {"web"})
        assert theirs.authentication == (pb.UNKNOWN_STANDING if flow == "OPTLS" else pb.CLASSICAL)

    web.restart(), db.restart()
    assert "peer introduce" in web.wire.refusal("initiate", peer="db").message
    present(web, db)
    assert "peer introduce" in db.wire.refusal("respond", message=web.call("initiate", peer="db").message).message
    present(db, web)
    for flow in EVERY_FLOW:
        agreed_keys(web, db, flow=flow)


def test_one_end_may_be_pinned(hosts, root):
    web, db = hosts.start("web"), hosts.start("db", config=root.section())
    root.endorse(web)
    web.call("peer_add", card=db.card())
    present(db, web)

    ours, theirs = agreed_keys(db, web)
    assert (ours.authentication, theirs.authentication) == (pb.CLASSICAL, pb.POST_QUANTUM)
    assert "--endorsed" in db.wire.refusal("respond", message=web.call("initiate", peer="db").message).message
    assert db.call("respond", message=web.call("initiate", peer="db", endorsed=True).message).message


def test_a_host_with_pinned_peers_alone_keeps_the_full_gate(hosts, root):
    alice, bob = hosts.pair()
    root.endorse(alice)
    agreed_keys(alice, bob)
    first = alice.call("initiate", peer="bob", endorsed=True)
    assert "neither an [authority]" in bob.wire.refusal("respond", message=first.message).message

    # A host that is both pinned and endorsed stays pinned, even where no authority would vouch for it.
    root.endorse(bob)
    assert [key.authentication for key in meet_in_band(alice, bob)] == [pb.POST_QUANTUM] * 2


class ClassicalIdentity(handshake.Identity):
    """The model behind the classical gate."""

    def pair(self, peer):
        classical, _ = self.suite.agree(self.kem_secret, peer.kem_key)
        return H("pair-classical", classical, b"", *sorted((self.card.fingerprint, peer.fingerprint)))


class AddressedChannel:
    """Carries the model's messages to a responding daemon, with the addressing before the first."""

    def __init__(self, daemon, sender, endorsement, flow):
        self.daemon, self.step = daemon, None
        self.first = {"endorsement": endorsement, "terms": {"flow": FLOWS[flow]}}
        self.addressing = ADDRESSING + sender.fingerprint[:16] + daemon.call("card").fingerprint[:16]

    def send(self, message):
        if self.step:
            self.step = self.daemon.call("advance", handle=self.step.handle, message=message)
        else:
            self.step = self.daemon.call("respond", message=self.addressing + message, **self.first)

    def receive(self):
        return self.step.message


def model_initiates(daemon, me, endorsement, flow="fsxy"):
    channel = AddressedChannel(daemon, me.card, endorsement, flow)
    result = handshake.initiate(channel, flow, me, handshake.Card.parse(daemon.card()), handshake.context_for())
    assert result.key() == channel.step.key.key


@pytest.mark.parametrize("flow", ["fsxy", "bcnp"])
def test_the_classical_gate_is_the_documented_one(hosts, root, flow):
    me = ClassicalIdentity("model", CHEAP_SUITE)
    model_initiates(hosts.start("db", config=root.section()), me, root.issue("model").sign(str(me.card)), flow)


def test_every_altered_byte_of_the_addressing_is_refused(hosts, root):
    web, db = endorsed(hosts, root, "web"), endorsed(hosts, root, "db")
    meet_in_band(web, db)
    message = web.call("initiate", peer="db").message
    assert message.startswith(ADDRESSING)
    for place in range(36 + 8):
        altered = message[:place] + bytes([message[place] ^ 1]) + message[place + 1:]
        assert db.wire.refusal("respond", message=altered).code == "HANDSHAKE_FAILED"
        assert db.wire.refusal("respond", message=message[:place + 1]).code == "HANDSHAKE_FAILED"
    assert db.wire.refusal("respond", message=message, peer="other").code == "HANDSHAKE_FAILED"
    assert db.wire.refusal("respond", message=message, peer="db-*").code == "DENIED"
    assert db.call("respond", message=message, peer="web").message
    assert "replay" in db.wire.refusal("respond", message=message).message


def test_an_endorsement_proves_only_its_own_card(hosts, root):
    web, db, other = (endorsed(hosts, root, name) for name in ("web", "db", "other"))
    assert 'claims to be "other"' in web.wire.refusal("initiate", peer="db", endorsement=endorsement_of(other)).message
    first = web.call("initiate", peer="db", endorsed=True, endorsement=endorsement_of(db))
    assert "not from the card" in db.wire.refusal("respond", message=first.message,
                                                  endorsement=endorsement_of(other)).message
    db.call("respond", message=first.message, endorsement=first.endorsement)
    assert cached(web) == cached(db) == set()  # Neither has completed.


def test_replays_cost_no_group_action_and_evict_no_one(hosts, root):
    config = settings(max_endorsed_peers=1, stock=0)
    db, web, other = (endorsed(hosts, root, name, config, suite=DEFAULT_SUITE) for name in ("db", "web", "other"))
    meet_in_band(web, db)
    recorded = other.call("initiate", peer="db", endorsed=True, endorsement=endorsement_of(db),
                          terms={"context": b"another connection"})
    before, generator = actions(db), random.Random(14)

    forged = [recorded.message[:-16] + generator.randbytes(16) for _ in range(39)] + [recorded.message]
    for request in [db.wire.send("respond", message=m, endorsement=recorded.endorsement) for m in forged]:
        with pytest.raises(Refused, match="lacks its key"):
            db.wire.answer(request)
    assert (actions(db), db.counter("endorsed_evictions"), cached(db)) == (before, 0, {"web"})

    # The whole pair secret is computed only when it is needed, and once.
    before = actions(web)
    assert web.call("nike", peer="db").key == db.call("nike", peer="web").key == web.call("nike", peer="db").key
    assert actions(web) == before + 1


def test_an_ordinary_curve_is_refused_behind_the_gate(hosts, root):
    db = hosts.start("db", config=settings(stock=0) + root.section(), suite=DEFAULT_SUITE)
    sizes = handshake.Card.parse(db.card()).suite
    me = ClassicalIdentity("model", CHEAP_SUITE)
    card = handshake.Card("model", sizes, me.card.kem_key[:32] + bytes([7]) + bytes(63) + me.card.kem_key[32:],
                          me.card.signing_key)
    endorsement, theirs = root.issue("model").sign(str(card)), handshake.Card.parse(db.card())

    # Only the gate is made with care: the refusal must come before the rest of the message is used.
    classical, _ = me.suite.agree(me.kem_secret, theirs.kem_key[:32] + me.card.kem_key[32:])
    pair = H("pair-classical", classical, b"", *sorted((card.fingerprint, theirs.fingerprint)))
    sender = type("Sender", (), {"card": card, "suite": sizes, "pair": lambda self, _: pair})()
    envelope = handshake.Envelope("fsxy", sender, theirs, handshake.context_for(), initiating=True)
    message = envelope.wrap(envelope.header(1) + os.urandom(32 + sizes.pk_size + sizes.ct_size), b"")
    addressing, before = ADDRESSING + card.fingerprint[:16] + theirs.fingerprint[:16], actions(db)

    for refusal in (db.wire.refusal("respond", message=addressing + message, endorsement=endorsement),
                    db.wire.refusal("initiate", peer="model", endorsement=endorsement),
                    db.wire.refusal("peer_introduce", data=endorsement)):
        assert "csidh512" in refusal.message and "supersingular" in refusal.message
    assert (actions(db), cached(db)) == (before, set())


def test_the_cache_forgets_the_idle_peers_that_it_met_first(hosts, root):
    db = hosts.start("db", config=settings(max_endorsed_peers=3) + root.section())
    endorsements = {name: stranger(root, name) for name in "abcde"}
    for name in "abc":
        db.call("peer_introduce", data=endorsements[name])
    watcher = db.connect()
    assert watcher.call("watch_grant", peer="a").fingerprints
    db.call("peer_introduce", data=endorsements["d"])
    assert (cached(db), db.counter("endorsed_evictions")) == (set("acd"), 1)

    watcher.call("watch_grant", peer="c"), watcher.call("watch_grant", peer="d")
    refusal = db.wire.refusal("peer_introduce", data=endorsements["e"])
    assert refusal.code == "BUSY" and "max-endorsed-peers" in refusal.message


def test_a_grant_watch_follows_a_peer_from_before_it_is_met_to_its_expiry(hosts, root):
    db = hosts.start("db", config=root.section(names="web"))
    assert db.wire.refusal("watch_grant", peer="other").code == "NOT_FOUND"
    watch = db.wire.send("watch_grant", peer="web")
    grant = db.wire.answer(watch)
    assert grant.uses_endorsements and not grant.fingerprints

    card, leaf = str(handshake.Identity("web", CHEAP_SUITE).card), root.issue("web")
    expires = int(time.time()) + 4
    db.call("peer_introduce", data=leaf.sign(card, expires=expires))
    assert db.wire.answer(watch).endorsed_until == expires
    with pytest.raises(Refused, match="REVOKED.*expired"):
        db.wire.answer(watch)
    assert time.time() >= expires and cached(db) == set()


def test_an_older_endorsement_does_not_replace_a_newer_one(hosts, root):
    db, now = hosts.start("db", config=root.section()), int(time.time())
    card, leaf = str(handshake.Identity("web", CHEAP_SUITE).card), root.issue("web")
    older, newer = (leaf.sign(card, issued=now - age, expires=now + 600 - age) for age in (60, 0))
    assert [db.call("peer_introduce", data=data).endorsed_until - now for data in (older, newer, older)] == [
        540, 600, 600]


def revoke_by_crl(db, web, root, crl):
    crl.write_text(root.crl(web.leaf))
    db.call("reload")


def revoke_by_dropping_the_authority(db, web, root, crl):
    db.config.write_text("")
    db.call("reload")


def revoke_by_block(db, web, root, crl):
    db.call("peer_block", name="WEB")


def revoke_by_pinning_another_card(db, web, root, crl):
    db.call("peer_add", card=str(handshake.Identity("Web", CHEAP_SUITE).card))


@pytest.mark.parametrize("revoke", [revoke_by_crl, revoke_by_dropping_the_authority, revoke_by_block,
                                    revoke_by_pinning_another_card])
def test_a_revocation_ends_grants_and_open_handshakes(hosts, root, revoke):
    crl = root.pki.file(root.crl())
    db, web = hosts.start("db", config=root.section(crl=crl)), endorsed(hosts, root, "web")
    root.endorse(db)
    meet_in_band(web, db)
    watch = db.wire.send("watch_grant", peer="web")
    db.wire.answer(watch)
    first = web.call("initiate", peer="db", endorsed=True)
    second = db.call("respond", message=first.message, endorsement=first.endorsement)
    third = web.call("advance", handle=first.handle, message=second.message)

    revoke(db, web, root, crl)
    assert cached(db) == set()
    with pytest.raises(Refused, match="REVOKED"):
        db.wire.answer(watch)
    assert db.wire.refusal("advance", handle=second.handle, message=third.message).code == "DENIED"
    with pytest.raises(Refused, match="DENIED"):
        meet_in_band(web, db)


def test_pinning_the_card_of_an_endorsed_peer_revokes_nothing(hosts, root):
    web, db = endorsed(hosts, root, "web"), endorsed(hosts, root, "db")
    meet_in_band(web, db)
    watch = db.wire.send("watch_grant", peer="web")
    db.wire.answer(watch)
    db.call("peer_add", card=web.card())
    assert cached(db) == set() and agreed_keys(web, db)[1].authentication == pb.POST_QUANTUM
    db.call("unwatch", watch=watch)  # It would be refused if the watch had ended.


def test_a_missing_crl_refuses_new_keys_and_revokes_no_one(hosts, root):
    crl = root.pki.file(root.crl())
    db, web = hosts.start("db", config=root.section(crl=crl)), endorsed(hosts, root, "web")
    root.endorse(db)
    meet_in_band(web, db)

    text = crl.read_text()
    crl.unlink()
    db.call("reload")
    assert cached(db) == {"web"} and not db.call("health").healthy
    for attempt in (lambda: meet_in_band(web, db), lambda: agreed_keys(web, db), lambda: agreed_keys(db, web),
                    lambda: agreed_keys(web, db, flow="SIGMA_I"), lambda: db.call("nike", peer="web")):
        with pytest.raises(Refused, match="DENIED.*CRL"):
            attempt()

    crl.write_text(text)
    db.call("reload")
    assert db.call("health").healthy and agreed_keys(db, web)


def test_a_rotation_keeps_nike_and_handshakes_working(hosts, root):
    web, db = (endorsed(hosts, root, name, settings(allow_insecure="yes")) for name in ("web", "db"))
    meet_in_band(web, db)
    old = db.call("nike", peer="web").key
    db.call("identity_rotate")
    root.endorse(db)
    meet_in_band(web, db)
    db.call("identity_retire")
    meet_in_band(web, db)
    until(lambda: db.call("nike", peer="web").key == web.call("nike", peer="db").key != old)


def test_reload_answers_with_its_result(hosts):
    alice, bob = hosts.start("alice", suite=DEFAULT_SUITE), hosts.start("bob", suite=DEFAULT_SUITE)
    roster = alice.folder / "roster"
    roster.write_text(bob.card() + "\n")
    alice.config.write_text(settings(roster=roster))
    requests = [alice.wire.send("reload") for _ in range(3)]
    alice.wire.answer(requests[0])
    assert alice.call("nike", peer="bob").key  # No waiting for the pair secret.
    for request in requests[1:]:
        alice.wire.answer(request)

    roster.write_text("nonsense\n")
    result = alice.cli("reload", status=1)
    assert f"{roster}:1" in result.stderr and "old config still holds" in result.stderr
    assert alice.call("nike", peer="bob").key


def test_a_crl_that_lists_one_of_two_cards_ends_the_names_grants(hosts, root):
    crl = root.pki.file(root.crl())
    db, stolen = hosts.start("db", config=root.section(crl=crl)), root.issue("web")
    db.call("peer_introduce", data=stolen.sign(str(handshake.Identity("web", CHEAP_SUITE).card)))
    rightful = db.call("peer_introduce", data=stranger(root, "web"))
    watch = db.wire.send("watch_grant", peer="web")
    assert len(db.wire.answer(watch).fingerprints) == 2

    crl.write_text(root.crl(stolen))
    db.call("reload")
    with pytest.raises(Refused, match="REVOKED"):
        db.wire.answer(watch)
    assert db.call("watch_grant", peer="web").fingerprints == [rightful.fingerprint]


def test_a_fingerprint_picks_the_older_card_of_a_rotation(hosts):
    alice = hosts.start("alice")
    older = alice.call("card")
    assert alice.call("identity_rotate").card == alice.card() != older.card == alice.card(fingerprint=older.fingerprint)
    assert {alice.wire.refusal("card", fingerprint=wrong).code for wrong in (bytes(32), b"x")} == {"NOT_FOUND"}
