"""`health` on a disk that is really full, or really read-only."""

import subprocess

import pytest

from support.contained import contained
from support.trust import problems, renamed, snapshot, warnings, with_roster
from support.waiting import until

pytestmark = contained


def test_a_full_disk_fails_health_from_a_failed_change_until_there_is_room(hosts):
    alice, bob = hosts.make("alice"), hosts.start("bob")
    alice.state.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64k", "state", alice.state], check=True)
    alice.start()
    subprocess.run(["cp", "/dev/zero", alice.state / "ballast"], capture_output=True)
    assert "No space left" in alice.wire.refusal("peer_add", card=bob.card()).message
    assert "No space left" in problems(alice)
    (alice.state / "ballast").unlink()
    until(lambda: not problems(alice))
    assert list(snapshot(alice.state)) == ["identities"]
    alice.stop()
    subprocess.run(["umount", alice.state], check=True)


@pytest.mark.parametrize("by_roster", [False, True])
def test_a_read_only_folder_fails_health_unless_the_roster_gives_every_peer(hosts, by_roster):
    card = hosts.start("bob").card()
    alice = with_roster(hosts, "alice", [card]) if by_roster else hosts.make("alice")
    alice.state.mkdir()
    subprocess.run(["mount", "--bind", alice.state, alice.state], check=True)
    alice.start()
    subprocess.run(["mount", "-o", "remount,bind,ro", alice.state], check=True)
    assert "read-only" in (warnings if by_roster else problems)(alice)
    assert "Read-only" in alice.wire.refusal("peer_add", card=renamed(card, "carol")).message
    assert "read-only" in problems(alice)
    subprocess.run(["mount", "-o", "remount,bind,rw", alice.state], check=True)
    until(lambda: not problems(alice))
    alice.stop()
    subprocess.run(["umount", alice.state], check=True)
