"""The roster, and reloads."""

import pytest

from support.daemons import run_isokexd
from support.handshakes import agree, first_two
from support.trust import (fingerprint, metric, peer_names, peers, renamed, state_body, with_key_bytes, with_roster,
                           write_roster)
from support.waiting import until


@pytest.fixture
def fleet(hosts):
    """Three running hosts with the same roster."""
    daemons = [with_roster(hosts, name, []).start() for name in ("alice", "bob", "carol")]
    for daemon in daemons:
        write_roster(daemon, *(other.card(address=f"{other.name}.example:7440") for other in daemons))
        assert "reloaded" in daemon.reload()
    return daemons


def test_one_roster_serves_every_host(fleet):
    alice, bob, carol = fleet
    assert [(p.name, p.address, p.from_roster) for p in peers(bob)] == [
        ("alice", "alice.example:7440", True), ("carol", "carol.example:7440", True)]
    agree(alice, bob)
    agree(carol, alice.restart())


def test_a_roster_means_the_same_however_it_was_saved(fleet):
    alice = fleet[0]
    path, expected = alice.folder / "roster", peers(alice)
    clean = path.read_text()
    for content in [
        clean.replace("\n", "\r\n").encode(),
        clean.replace("\n", "\r").encode(),
        clean.replace("isokex1", "\ufeffisokex1").encode(),
        clean.encode("utf-16"),
        clean.rstrip().encode(),
        (clean + "\x1a").encode(),
        ("# the fleet\n\n; all of it\n" + clean.replace("\n", "  # a host\n\n \t\n")).encode(),
        clean.replace(" ", " \t\xa0").replace("\n", " \n  ").encode(),
        clean.replace("x25519+mlkem768", "MLKEM768+X25519").encode(),
        (clean * 3).encode(),
    ]:
        path.write_bytes(content)
        assert "reloaded" in alice.reload()
        assert peers(alice) == expected


def test_a_reload_moves_a_peer_and_leaves_the_others_where_they_are(fleet):
    alice, bob, carol = fleet
    for address in "bob.example:1", "", "[::1]:2":
        write_roster(alice, bob.card(address=address), carol.card(address="carol.example:7440"))
        alice.reload()
        assert [peer.address for peer in peers(alice)] == [address, "carol.example:7440"]


def test_a_bad_roster_names_its_line_and_changes_nothing(hosts, fleet):
    alice, bob, _ = fleet
    expected, dave = peers(alice), renamed(bob.card(), "dave")
    daves = [hosts.start("dave").card() for _ in range(2)]
    for lines, cause in [
        ([dave[:-100]], "dave"),
        ([dave[:900], dave[900:]], "dave"),
        (["ssh-ed25519 AAAA"], "card"),
        ([dave + " no-port"], "port"),
        ([renamed(alice.card(), "dave")], "a key of this host"),
        ([bob.card(address="elsewhere:1")], "already stands on line 1"),
    ]:
        write_roster(alice, bob.card(), "", *lines)
        said = alice.reload()
        assert "reload failed" in said and f"{alice.folder}/roster:3: " in said and cause in said
    write_roster(alice, dave, *daves)
    assert 'roster:3: "dave" already has two cards' in alice.reload()
    assert "roster:3: " in run_isokexd("--check", "--config", alice.config, "--state", alice.state).stderr
    (alice.folder / "roster").unlink()
    assert "No such file" in alice.reload()
    assert peers(alice) == expected and metric(alice, "reload_failed") == 1
    agree(alice, bob)


def test_a_reload_changes_the_config_and_the_roster_together_or_not_at_all(fleet):
    alice, bob, _ = fleet
    good, narrower = alice.config.read_text(), "[service default]\npeers = carol\n"
    assert "max-peers is 1" in alice.reconfigure(good + "max-peers = 1\n" + narrower)
    agree(alice, bob)
    write_roster(alice)
    assert "isokex.conf:3: unknown key" in alice.reconfigure(good + "max-pears = 1\n")
    agree(alice, bob)

    write_roster(alice, bob.card())
    alice.config.write_text(good + "max-context = 1\n" + narrower)
    assert "reloaded" in alice.reload() and metric(alice, "reload_failed") == 0
    assert alice.wire.refusal("initiate", peer="bob").code == "DENIED"
    assert "max-context has changed" in str(alice.log) and alice.call("hello", version=1).max_context == 4096


def test_deleting_a_line_revokes_that_peer_alone(fleet):
    alice, bob, carol = fleet
    assert "roster:2" in alice.wire.refusal("peer_remove", name="bob").message
    opened = {}
    for peer in bob, carol:
        first, second = first_two(alice, peer)
        opened[peer.name] = {"handle": first.handle, "message": second.message}
    write_roster(alice, carol.card())
    alice.reload()
    assert alice.wire.refusal("advance", **opened["bob"]).code == "REVOKED"
    assert alice.call("advance", **opened["carol"]).key.peer == "carol"
    assert 'audit: change action=roster-remove name="bob"' in str(alice.log)


def test_a_rotation_goes_through_the_roster(fleet):
    alice, bob, _ = fleet
    old, new = alice.card(address="alice.example:1"), alice.call("identity_rotate").card
    for daemon in alice, bob:
        write_roster(daemon, old, bob.card(), new)
        daemon.reload()
    assert [peer.address for peer in peers(bob)] == ["alice.example:1"] * 2
    assert agree(bob, alice).peer_fingerprint == fingerprint(new)
    assert agree(alice, bob).own_fingerprint == fingerprint(old)
    alice.call("identity_retire")
    assert peer_names(alice.restart()) == ["bob"]
    write_roster(bob, new)
    bob.reload()
    assert [peer.address for peer in peers(bob)] == [""]
    assert agree(alice, bob).own_fingerprint == fingerprint(new)


def test_the_roster_takes_over_an_added_card_but_never_replaces_one(hosts):
    alice, bob, other_bob = with_roster(hosts, "alice", []).start(), hosts.start("bob"), hosts.start("bob")
    alice.call("peer_add", card=bob.card())
    write_roster(alice, other_bob.card())
    assert "isokex peer remove bob" in alice.reload()
    write_roster(alice, bob.card())
    alice.reload()
    assert alice.call("peer_add", card=bob.card()).from_roster
    assert alice.wire.refusal("peer_add", card=other_bob.card(), second_card=True).code == "EXISTS"
    assert alice.wire.refusal("peer_add", card=bob.card(), address="a:1").code == "EXISTS"
    write_roster(alice)
    alice.reload()
    assert "lists no peer at all" in str(alice.log)
    assert peer_names(alice) == peer_names(alice.restart()) == []


def test_a_card_in_another_suite_waits_for_an_identity(hosts):
    bob = hosts.start("bob", suite="mlkem768")
    alice = with_roster(hosts, "alice", [bob.card()]).start()
    assert "identity create --suite mlkem768" in alice.wire.refusal("initiate", peer="bob").message
    bob.call("peer_add", card=alice.call("identity_create", suite="mlkem768").card)
    agree(alice, bob)


def test_pair_secrets_come_in_the_background_and_are_cached(hosts):
    bob = hosts.start("bob", "--stock", "0", suite=None)
    ordinary_curve = with_key_bytes(renamed(bob.card(), "eve"), 32, b"\x05" + bytes(63))
    alice = with_roster(hosts, "alice", [bob.card(), ordinary_curve], "--stock", "0", suite=None).start()
    assert "supersingular" in alice.log.wait_for("roster:2: ")
    until(lambda: alice.call("health").healthy)
    assert [peer.ready for peer in peers(alice)] == [True, False] and metric(alice, "peers_invalid") == 1
    assert alice.wire.refusal("initiate", peer="eve").code == "INVALID"

    bob.call("peer_add", card=alice.call("identity_rotate").card)
    assert len(state_body(alice.state / "pairs")) == 2 * 128
    alice.call("identity_retire")
    assert len(state_body(alice.state / "pairs")) == 128
    alice.kill()
    assert alice.start().call("nike", peer="bob").key == bob.call("nike", peer="alice").key


def test_a_reload_may_drop_peers_whose_secrets_are_being_computed(hosts):
    card = hosts.start("bob", "--stock", "0", suite=None).card()
    cards = [renamed(card, f"peer-{i:04}") for i in range(2000)]
    alice = with_roster(hosts, "alice", cards, "--stock", "0", "--workers", "1", suite=None).start()
    assert alice.wire.refusal("nike", peer="peer-1999").code == "BUSY"
    assert "still being computed" in alice.call("health").problems[0]
    write_roster(alice, cards[-1])
    alice.reload()
    until(lambda: alice.call("health").healthy)
    assert alice.call("nike", peer="peer-1999").peer == "peer-1999"


def test_a_link_moves_to_a_newer_card_once_its_pair_secret_is_made(hosts):
    bob = hosts.start("bob", "--stock", "0", "--listen", "127.0.0.1:0", suite="csidh512")
    old = bob.card(address=bob.call("status").listen)
    alice = with_roster(hosts, "alice", [old], "--stock", "0", suite="csidh512").start()
    bob.call("peer_add", card=alice.card())
    until(lambda: alice.call("health").healthy)
    assert alice.call("key_new", peer="bob").peer_fingerprint == fingerprint(old)
    new = bob.call("identity_rotate").card
    write_roster(alice, old, new)
    alice.reload()
    until(lambda: alice.counter("renewals"))
    assert alice.call("status").uptime_ms < 100_000  # So it was not the renewal that comes every two minutes.
    until(lambda: alice.call("key_new", peer="bob").peer_fingerprint == fingerprint(new))
