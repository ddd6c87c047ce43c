"""What docs/fleet.md says of a released daemon among several suites, blocks and a changed default."""

from support.daemons import CHEAP_SUITE
from support.handshakes import agree
from support.trust import peer_names, write_roster
from versions import TODAY

NEW = "mlkem768"
ROSTER = "[daemon]\nroster = roster\n"


def test_a_release_starts_on_a_folder_with_blocks_ignores_them_and_leaves_them(release, hosts):
    alice, bob = hosts.pair()
    alice.call("peer_block", name="bob")
    agree(release.take_over(alice), bob)
    assert "blocked" in TODAY.take_over(alice).wire.refusal("initiate", peer="bob").message


def test_a_release_keeps_the_default_suite_and_starts_after_a_removal(release, hosts):
    alice = hosts.start("alice")
    alice.call("identity_create", suite=NEW)
    card = alice.call("identity_default", suite=NEW).card
    assert release.take_over(alice).card() == card
    TODAY.take_over(alice).call("identity_remove", suite=CHEAP_SUITE)
    alice.flags = []
    assert [identity.suite for identity in release.take_over(alice).call("identity_list").identities] == [NEW]


def test_a_release_opens_two_added_cards_in_two_suites_and_not_three(release, hosts):
    alice, bob = hosts.pair()
    cards = [daemon.call("identity_create", suite=NEW).card for daemon in (alice, bob)]
    alice.call("peer_add", card=cards[1], second_card=True)
    bob.call("peer_add", card=cards[0], second_card=True)
    assert agree(release.take_over(alice), bob).suite == agree(bob, alice).suite == NEW
    TODAY.take_over(alice).call("peer_add", card=bob.call("identity_rotate").card, second_card=True)
    alice.stop()
    alice.program = release.isokexd
    assert "too many cards" in alice.fails_to_start()


def test_a_release_misses_a_revocation_in_a_roster_that_today_takes(release, hosts):
    bob, carol = hosts.start("bob"), hosts.start("carol")
    unknown_suite = [bob.card(), bob.card().replace(CHEAP_SUITE, "x25519+mlkem4096")]
    third_card = [bob.card(), bob.call("identity_create", suite=NEW).card, bob.call("identity_rotate").card]
    for cards in unknown_suite, third_card:
        alice = release.make(hosts, "alice", config=ROSTER)
        write_roster(alice, cards[0], carol.card())
        alice.start()
        write_roster(alice, *cards)
        assert "reload failed" in alice.reload() and "carol" in peer_names(alice)
        alice.stop()
        assert f"roster:{len(cards)}: " in alice.fails_to_start()
        alice.program = TODAY.isokexd
        assert set(peer_names(alice.start())) == {"bob"}


def test_a_release_tries_only_the_last_card_even_in_a_suite_that_it_lacks(release, hosts):
    bob, alice = hosts.start("bob"), release.make(hosts, "alice", config=ROSTER)
    write_roster(alice, bob.card(), bob.call("identity_create", suite=NEW).card)
    bob.call("peer_add", card=alice.start().card())
    assert "no identity" in alice.wire.refusal("initiate", peer="bob").message
    assert agree(TODAY.take_over(alice), bob).suite == CHEAP_SUITE
