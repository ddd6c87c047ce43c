"""Sealed keys, labels, single use and endorsements, in both Python clients."""

from support.clients import linked_pair
from support.pki import Pki
from support.programs import PATIENCE


def test_a_sealed_key_opens_with_the_length_that_its_sender_chose(isokex, hosts, client_of, failure_of):
    alice, bob = (client_of(daemon.socket) for daemon in hosts.pair())
    key, envelope = alice.seal("bob", service="queue", context="café", length=48, ttl=600)
    opened = bob.open(envelope, "al*", service="queue", context="café")
    assert (opened.secret, len(key.secret), opened.peer) == (key.secret, 48, "alice")
    assert (opened.flow, opened.forward_secrecy) == ("seal", False) and 600 - PATIENCE < opened.expires_in <= 601
    terms = isokex.Terms(service="queue", context="café", length=48)
    assert bob.open(envelope, terms=terms) == opened
    assert failure_of(bob.open, envelope, "carol", terms).code == "denied"
    assert failure_of(bob.open, envelope, terms=terms, length=32).code == "handshake_failed"
    assert bob.open(alice.seal("bob").envelope).expires_in is None


def test_a_labelled_key_is_taken_once(hosts, client_of, failure_of):
    alice, bob = (client_of(daemon.socket) for daemon in linked_pair(hosts))
    made = [alice.new_key("bob", label="café\n"), *alice.new_keys("bob", 2, label="café\n")]
    taken = [bob.get_key(made[0].id, once=True), *bob.get_keys([key.id for key in made[1:]], once=True)]
    assert [(key.secret, key.label) for key in taken] == [(key.secret, "café\n") for key in made]
    assert {failure_of(bob.get_key, key.id).code for key in made} == {"not_found"}
    assert alice.get_key(made[0].id) == made[0]


def test_a_take_is_not_sent_again_when_the_daemon_goes_away(mock, client_of, failure_of, threads):
    failure = threads.submit(failure_of, client_of(mock.path).get_key, bytes(16), once=True)
    mock.accept("key_take")
    mock.hang_up()
    assert failure.result(PATIENCE).code == "disconnected"


def endorsed_pair(hosts, client_of):
    root = Pki(hosts.folder).root()
    daemons = [hosts.start(name, config=root.section()) for name in ("web", "db")]
    leaves = [root.endorse(daemon) for daemon in daemons]
    return *(client_of(daemon.socket) for daemon in daemons), leaves[1].expires


def test_a_handshake_takes_the_endorsements_that_came_with_it(hosts, client_of, threads, socket_pair):
    web, db, _ = endorsed_pair(hosts, client_of)
    answered = threads.submit(db.respond, socket_pair[1], endorsement=web.endorsement(), timeout=PATIENCE)
    key = web.initiate(socket_pair[0], "db", endorsed=True, endorsement=db.endorsement(), timeout=PATIENCE)
    assert (answered.result().secret, answered.result().peer) == (key.secret, "web")


def test_a_grant_gains_its_card_when_the_peer_is_introduced(hosts, client_of):
    web, db, expires = endorsed_pair(hosts, client_of)
    grants = web.watch_grant("db")
    first = next(grants)
    assert (first.kind, first.fingerprints, first.uses_endorsements) == ("granted", (), True)
    assert web.introduce_peer(db.endorsement()) == "db"
    second = next(grants)
    assert (second.fingerprints, second.endorsed_until) == ((db.call("card").fingerprint,), expires)
    grants.close()
