"""What `health`, `--check` and the log say of a host in trouble."""

import resource
import shutil

import pytest

from support.daemons import needs_root, run_isokexd
from support.handshakes import agree
from support.trust import (metric, peer_names, peers, problems, renamed, snapshot, state_file, warnings, with_key_bytes,
                           with_roster, write_roster)
from support.waiting import until

BAD_ADDRESSES = "[abc]:1", "[1.2.3.4]:1", "[:::]:1"


def check(daemon):
    run = run_isokexd("--check", "--config", daemon.config, "--state", daemon.state)
    assert run.returncode == 0, run.stderr
    return run.stderr


def test_a_deleted_folder_fails_health_until_it_is_restored(hosts):
    alice, bob = hosts.pair()
    carol = renamed(bob.card(), "carol")
    assert not warnings(alice) and metric(alice, "state_writable") == 1
    shutil.copytree(alice.state, alice.folder / "backup")
    shutil.rmtree(alice.state)
    assert "was deleted" in problems(alice) and metric(alice, "state_writable") == 0
    assert "was deleted" in alice.wire.refusal("peer_add", card=carol).message
    assert "was deleted" in alice.wire.refusal("identity_rotate").message
    assert not alice.state.exists()
    agree(alice, bob)

    (alice.folder / "backup").rename(alice.state)
    until(lambda: not problems(alice))
    alice.call("peer_add", card=carol)
    second = hosts.make("alice")
    second.state = alice.state
    assert "already running" in second.fails_to_start()
    assert peer_names(alice.restart()) == ["bob", "carol"]


@pytest.mark.parametrize("content", ["nothing", "a removed peer", "another identity"])
def test_a_folder_with_other_content_is_never_written_to(hosts, content):
    alice, bob = hosts.pair()
    other = alice.folder / "other"
    if content == "nothing":
        other.mkdir()
    else:
        alice.call("peer_add", card=renamed(bob.card(), "eve"))
        shutil.copytree((bob if content == "another identity" else alice).state, other)
        alice.call("peer_remove", name="eve")
    before = snapshot(other)
    alice.state.rename(alice.folder / "old")
    other.rename(alice.state)
    assert "was replaced" in problems(alice)
    assert "was replaced" in alice.wire.refusal("peer_add", card=renamed(bob.card(), "carol")).message
    assert "was replaced" in alice.wire.refusal("peer_remove", name="bob").message
    assert snapshot(alice.state) == before

    alice.state.rename(other)
    (alice.folder / "old").rename(alice.state)
    alice.call("peer_add", card=renamed(bob.card(), "carol"))
    assert not problems(alice)


def test_a_folder_without_its_identity_takes_no_new_peer_but_still_revokes(hosts):
    alice, bob = hosts.pair()
    (alice.state / "identities").unlink()
    assert "identities" in problems(alice)
    assert "identities" in alice.wire.refusal("peer_add", card=renamed(bob.card(), "carol")).message
    alice.call("peer_remove", name="bob")
    assert problems(alice) and not snapshot(alice.state)


@pytest.mark.parametrize("kind", ["peer_add", "identity_rotate"])
def test_a_failed_change_fails_health_until_a_write_works(hosts, kind):
    alice, bob = hosts.pair()
    limit = resource.prlimit(alice.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(alice.process.pid, resource.RLIMIT_FSIZE, (1000, limit[1]))
    fields = {"card": renamed(bob.card(), "carol")} if kind == "peer_add" else {}
    alice.wire.refusal(kind, **fields)
    alice.call("peer_remove", name="bob")
    assert "File too large" in problems(alice)
    resource.prlimit(alice.process.pid, resource.RLIMIT_FSIZE, limit)
    alice.call(kind, **fields)
    assert not problems(alice)


def test_a_pair_cache_that_cannot_be_written_is_only_a_warning(hosts):
    alice, bob = (hosts.start(name, "--stock", "0", suite="csidh512") for name in ("alice", "bob"))
    (alice.state / "pairs").mkdir()
    assert alice.call("peer_add", card=bob.card()).ready
    assert "cache" in warnings(alice)
    (alice.state / "pairs").rmdir()
    alice.call("peer_add", card=bob.card())
    assert not warnings(alice)


def troubled(hosts):
    bob, stranger = hosts.start("bob").card(), hosts.start("stranger", suite="mlkem768").card()
    cards = [bob, stranger, with_key_bytes(renamed(bob, "eve"), 0, bytes(32)), hosts.start("alice").card()]
    alice = with_roster(hosts, "alice", cards).start()
    write_roster(alice, "nonsense")
    alice.reload()
    return alice, bob


def test_trouble_with_the_roster_is_a_warning_until_it_is_mended(hosts):
    alice, bob = troubled(hosts)
    for text in "reload failed", "roster:1: ", '"stranger"', "create --suite mlkem768", '"eve"', "1 lines":
        assert text in warnings(alice)
    write_roster(alice, bob)
    alice.reload()
    assert not warnings(alice) and metric(alice, "peers_invalid") == 0


@needs_root
def test_other_users_are_told_of_trouble_without_names_or_paths(hosts):
    alice, _ = troubled(hosts)
    shutil.rmtree(alice.state)
    own, other = alice.call("health"), alice.connect_as(4242).call("health")
    assert (len(other.problems), len(other.warnings)) == (len(own.problems), len(own.warnings))
    for secret in str(alice.folder), "stranger", '"eve"':
        assert secret in " ".join([*own.problems, *own.warnings])
        assert secret not in " ".join([*other.problems, *other.warnings])


@pytest.mark.parametrize("content", ["nothing", "comments", "its own card", "another suite"])
def test_a_roster_without_a_usable_card_is_warned_of_everywhere(hosts, content):
    alice = with_roster(hosts, "alice", [hosts.start("bob").card()]).start()
    assert "warning" not in check(alice)
    write_roster(alice, *{"nothing": [], "comments": ["# bob", ""], "its own card": [alice.card()],
                          "another suite": [hosts.start("bob", suite="mlkem768").card()]}[content])
    expected = f"the roster {alice.folder}/roster " + ("has no card" if content == "another suite" else "is empty")
    assert "warning: " + expected in check(alice)
    alice.reload()
    assert expected in str(alice.log) and expected in warnings(alice)
    assert expected in str(alice.restart().log)


def test_a_config_that_opens_or_closes_everything_is_warned_of(hosts):
    alice = with_roster(hosts, "alice", [hosts.start("bob").card()])
    alice.config.write_text(alice.config.read_text() + "[service orders]\npeers = carol\n")
    alice.start().config.write_text("")
    alice.reload()
    assert "[service orders] is gone" in str(alice.log) and "no longer names a roster" in str(alice.log)
    alice.config.write_text("[daemon]\nallow-unlisted-services = no\n")
    assert "nobody gets a key" in check(alice)


@pytest.mark.parametrize("address", BAD_ADDRESSES)
def test_an_address_that_cannot_be_dialled_is_refused_at_every_way_in(hosts, address):
    alice, card = hosts.start("alice"), hosts.start("bob").card()
    before = snapshot(alice.state)
    for kind, fields in [("peer_add", {"card": card, "address": address}), ("peer_add", {"card": f"{card} {address}"}),
                         ("card", {"address": address}), ("identity_rotate", {"address": address}),
                         ("identity_retire", {"address": address})]:
        refusal = alice.wire.refusal(kind, **fields)
        assert refusal.code == "INVALID" and "is not an address" in refusal.message
    assert snapshot(alice.state) == before
    assert "is not an address" in run_isokexd("--listen", address).stderr
    assert alice.call("peer_add", card=f"{card} {address}", address="bob:1").address == "bob:1"


@pytest.mark.parametrize("address", BAD_ADDRESSES)
def test_such_an_address_in_a_stored_card_or_a_roster_costs_no_peer(hosts, address):
    bob = hosts.start("bob")
    alice = with_roster(hosts, "alice", [f"{renamed(bob.card(), 'carol')} {address}"]).start()
    alice.stop()
    (alice.state / "bob.peer").touch(0o600)
    (alice.state / "bob.peer").write_bytes(state_file(b"P", f"{bob.card()} {address}\n".encode()))
    for said in check(alice), str(alice.start().log):
        assert f'roster:1: "{address}" is not an address' in said and 'such as that of "bob"' in said
    assert "reloaded" in alice.reload()
    assert [(peer.name, peer.address) for peer in peers(alice)] == [("bob", address), ("carol", "")]
    assert "cannot be dialled" in warnings(alice) and "1 lines" in warnings(alice)
    bob.call("peer_add", card=alice.card())
    agree(alice, bob)
    alice.call("peer_add", card=bob.card(), address="bob:1")
    assert "cannot be dialled" not in warnings(alice)
