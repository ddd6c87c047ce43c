"""`peer block`, and what `peer list` says of each peer."""

import os
import pathlib
import resource
import shutil

import pytest

from support.daemons import needs_root
from support.handshakes import EVERY_FLOW, agree, first_three
from support.links import REVOKED, Watch, address_of, linked, listening, new_key
from support.pki import Pki
from support.requests import NOBODY
from support.trust import (held, peers, problems, renamed, state_body, state_file, use_holds, with_roster,
                           write_roster)
from support.tunnels import assert_reset, echo, echoes, needs_http, needs_tls
from support.waiting import until
from support.wire import Refused, pb

FIXTURE = pathlib.Path(__file__).parent / "blocks-v1"
MAX_BLOCKS = 65536


def blocked(daemon):
    return [peer.name for peer in peers(daemon) if peer.blocked]


def store(daemon, contents):
    (daemon.state / "blocks").touch(0o600)
    (daemon.state / "blocks").write_bytes(contents)


def check_shut_out(alice, bob, key_id, envelope):
    """alice has blocked bob. The key and the envelope are from before that."""
    for kind in "initiate", "nike", "seal", "key_new", "watch", "watch_grant":
        assert "blocked" in alice.wire.refusal(kind, peer=bob.name).message, kind
    assert "blocked" in alice.call("ping", peer=bob.name).detail
    for flow in "FSXY", "BCNP", "SIGMA_I":
        with pytest.raises(Refused):
            agree(bob, alice, flow=flow)
    assert alice.wire.refusal("key_get", id=key_id).code == "NOT_FOUND"
    assert "blocked" in alice.wire.refusal("open", envelope=envelope).message
    bob.wire.refusal("key_new", peer=alice.name, timeout_ms=100)
    assert not any(peer.link_up for peer in peers(alice))


@needs_tls
@needs_http
def test_a_blocked_peer_stays_out_across_a_restart_a_bad_roster_and_a_new_card(hosts, tunnels):
    alice, bob = listening(hosts, "alice"), listening(hosts, "Bob")
    carol = hosts.start("carol")
    cards = [bob.card(address=address_of(bob)), carol.card()]
    write_roster(alice, *cards)
    alice.reconfigure("[daemon]\nroster = roster\n")
    for other in bob, carol:
        other.call("peer_add", card=alice.card(), address=address_of(alice))
    target = tunnels.listener().serve(echo)
    inward = tunnels.connect(bob, tunnels.serve(alice, target.address).address, peer="alice")
    outward = tunnels.connect(alice, tunnels.serve(bob, target.address).address, peer="Bob")
    connections = inward.dial(), outward.dial()
    assert all(map(echoes, connections))
    watch, _ = Watch(alice, "Bob"), Watch(bob, "alice")
    until(watch.keys)
    before = new_key(bob, alice).id, bob.call("seal", peer="alice").envelope
    _, second, third = first_three(bob, alice)

    alice.call("peer_block", name="bOB")
    alice.log.wait_for('change action=peer-block uid=\\d+ name="bob"')
    alice.wire.refusal("advance", handle=second.handle, message=third.message)
    until(lambda: watch.kinds()[-1] == REVOKED)
    for connection in connections:
        with connection:
            assert_reset(connection)

    def bad_roster():
        write_roster(alice, *cards, "isokex1 cut short")
        assert "roster:3" in alice.wire.refusal("reload").message

    def new_card():
        write_roster(alice, *cards, bob.call("identity_rotate").card)
        alice.call("reload")
        bob.call("identity_retire")

    def crash():
        alice.kill()
        alice.start()

    for event in lambda: None, crash, bad_roster, new_card:
        event()
        check_shut_out(alice, bob, *before)
        assert inward.refuses() and outward.refuses() and set(blocked(alice)) == {"Bob"}
        agree(carol, alice)

    alice.call("peer_unblock", name="BOB")
    alice.log.wait_for('change action=peer-unblock uid=\\d+ name="bob"')
    for flow in EVERY_FLOW:
        agree(bob, alice, flow=flow)
    assert new_key(alice, bob) and inward.echoes() and outward.echoes()
    assert not blocked(alice.restart()) and not (alice.state / "blocks").exists()


def test_a_name_can_be_blocked_before_it_has_a_card_and_both_requests_can_be_repeated(hosts):
    alice, card = hosts.start("alice"), hosts.start("Bob").card()
    for kind in "peer_unblock", "peer_block", "peer_block":
        alice.call(kind, name="BOB")
    assert peers(alice) == [pb.Peer(name="bob", blocked=True)]
    refusal = alice.wire.refusal("peer_add", card=card)
    assert refusal.code == "DENIED" and "isokex peer unblock Bob" in refusal.message
    for name in "", "bob ", "b" * 64, "bob\nalice", "web-*", "bøb":
        for kind in "peer_block", "peer_unblock":
            assert alice.wire.refusal(kind, name=name).code == "INVALID"
    assert state_body(alice.state / "blocks") == b"bob\n"


@needs_root
def test_only_the_owner_may_block_unblock_or_change_a_suite(hosts):
    wire = hosts.start("alice").connect_as(NOBODY)
    for kind in "peer_block", "peer_unblock", "identity_default", "identity_remove":
        assert wire.refusal(kind).code == "DENIED"


def test_a_block_is_in_force_while_another_change_is_stuck(hosts):
    alice, bob = hosts.pair()
    use_holds(alice).restart()
    with held(alice, "sync", lambda _: alice.wire.send("identity_rotate")):
        request = alice.wire.send("peer_block", name="bob")
        assert "blocked" in alice.wire.refusal("nike", peer="bob").message
    alice.wire.answer(request)
    assert blocked(alice.restart()) == ["bob"]


@pytest.mark.parametrize("last", ["peer_block", "peer_unblock"])
def test_the_last_of_several_requests_decides_even_if_they_overlap(hosts, last):
    alice = use_holds(hosts.make("alice")).start()
    alice.call("peer_block", name="bob")
    with held(alice, "sync", lambda _: alice.wire.send("peer_unblock", name="bob")):
        requests = [alice.wire.send(kind, name="bob") for kind in ("peer_block", "peer_unblock", "peer_block", last)]
        assert blocked(alice) == ["bob"]
    for request in requests:
        alice.wire.answer(request)
    assert blocked(alice) == blocked(alice.restart()) == (["bob"] if last == "peer_block" else [])


def test_a_block_that_cannot_be_stored_is_in_force_says_so_and_is_stored_later(hosts):
    alice, bob = hosts.pair()
    alice.call("peer_block", name="carol")
    resource.prlimit(alice.process.pid, resource.RLIMIT_FSIZE, (10, resource.RLIM_INFINITY))
    message = alice.wire.refusal("peer_block", name="bob").message
    assert '"bob" is blocked, but a restart would undo that' in message and message.endswith("File too large")
    assert "nothing was changed" in alice.wire.refusal("peer_unblock", name="carol").message
    assert blocked(alice) == ["bob", "carol"] and "cannot be written" in problems(alice)
    with pytest.raises(Refused):
        agree(bob, alice)
    resource.prlimit(alice.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    until(lambda: state_body(alice.state / "blocks") == b"carol\nbob\n")
    assert not problems(alice)


@pytest.mark.parametrize("loss", ["folder", "files"])
def test_a_backup_from_before_a_block_is_brought_up_to_date(hosts, loss):
    alice, _ = hosts.pair()
    backup = shutil.copytree(alice.state, alice.folder / "backup")
    alice.call("peer_block", name="bob")
    if loss == "folder":
        shutil.rmtree(alice.state)
        os.rename(backup, alice.state)
    else:
        for path in alice.state.iterdir():
            path.unlink()
        alice.log.wait_for("has lost its file")
        shutil.copytree(backup, alice.state, dirs_exist_ok=True)
    until((alice.state / "blocks").exists)
    assert blocked(alice.restart()) == ["bob"]


def test_the_file_of_version_1_opens_and_is_what_the_daemon_writes(hosts):
    alice = hosts.start("alice")
    for name in "Web-7", "db_1.example":
        alice.call("peer_block", name=name)
    assert (alice.state / "blocks").read_bytes() == FIXTURE.read_bytes()
    bob = hosts.start("bob")
    store(bob, FIXTURE.read_bytes())
    assert blocked(bob.restart()) == ["db_1.example", "web-7"]


def test_a_damaged_file_stops_the_start(hosts):
    alice = hosts.start("alice")
    alice.stop()
    good = state_file(b"B", b"bob\n")
    for contents, cause in [
        (good[:-1], "cut short"), (good.replace(b"bob", b"rob"), "checksum"), (state_file(b"P", b"bob\n"), "kind"),
        (state_file(b"B", b"bob"), "cut short"), (state_file(b"B", b"Bob\n"), "lower case"),
        (state_file(b"B", b"b" * 64 + b"\n"), "not a name"), (state_file(b"B", b"bob\nbob\n"), "twice"),
        (state_file(b"B", b"bob\n", version=2), "newer isokex"),
    ]:
        store(alice, contents)
        assert cause in alice.fails_to_start()


def test_the_limit_holds_in_the_file_and_for_a_request(hosts):
    alice = hosts.start("alice")
    names = b"".join(b"n%d\n" % i for i in range(MAX_BLOCKS))
    store(alice, state_file(b"B", names))
    assert alice.restart().wire.refusal("peer_block", name="bob").code == "LIMIT"
    alice.call("peer_block", name="n7")
    alice.stop()
    store(alice, state_file(b"B", names + b"bob\n"))
    assert "too many names" in alice.fails_to_start()


def test_pages_hold_each_card_and_each_blocked_name_once(hosts):
    bob = hosts.start("bob")
    both = bob.card(), bob.call("identity_rotate").card
    alice = with_roster(hosts, "alice", [renamed(card, f"P{i:03}") for i in range(150) for card in both]).start()
    store(alice, state_file(b"B", b"".join(b"p%03d\n" % i for i in range(100, 500))))
    rows = [(peer.name, peer.blocked, bool(peer.suite)) for peer in peers(alice.restart())]
    assert rows == ([(f"P{i:03}", i >= 100, True) for i in range(150) for _ in both] +
                    [(f"p{i:03}", True, False) for i in range(150, 500)])


def test_the_list_gives_each_peers_source_and_the_state_of_its_link(hosts):
    alice, bob = linked(hosts)
    write_roster(alice, renamed(bob.card(), "carol"))
    alice.reconfigure("[daemon]\nroster = roster\n")

    def states():
        return [(peer.source, peer.link_up, bool(peer.last_error)) for peer in peers(alice)]

    assert states() == [(pb.Peer.ADDED, False, False), (pb.Peer.ROSTER, False, False)]
    new_key(alice, bob)
    assert states()[0] == (pb.Peer.ADDED, True, False)
    bob.stop()
    alice.wire.refusal("key_new", peer="bob", timeout_ms=100)
    until(lambda: states() == [(pb.Peer.ADDED, False, True), (pb.Peer.ROSTER, False, False)])


def test_an_endorsed_peer_is_listed_and_is_blocked_rather_than_removed(hosts):
    root = Pki(hosts.folder).root()
    alice, bob = hosts.start("alice", config=root.section()), hosts.start("bob")
    certificate = root.endorse(bob)
    endorsement = bob.call("endorsement").data
    assert bob.call("card").endorsed_until == certificate.expires
    listed = alice.call("peer_introduce", data=endorsement)
    assert peers(alice) == [listed]
    assert (listed.source, listed.endorsed_until, listed.ready) == (pb.Peer.AUTHORITY, certificate.expires, True)
    assert "isokex peer block bob" in alice.wire.refusal("peer_remove", name="bob").message
    alice.call("peer_block", name="Bob")
    assert peers(alice) == [pb.Peer(name="bob", blocked=True)]
    assert "blocked" in alice.restart().wire.refusal("peer_introduce", data=endorsement).message


def test_a_backup_from_before_an_endorsement_gets_it(hosts):
    alice = hosts.start("alice")
    backup = shutil.copytree(alice.state, alice.folder / "backup")
    certificate = Pki(hosts.folder).root().endorse(alice)
    shutil.rmtree(alice.state)
    os.rename(backup, alice.state)
    until((alice.state / "endorsements").exists)
    assert alice.restart().call("card").endorsed_until == certificate.expires
