"""The commands that run a fleet: peer list, block and introduce, identity default and remove, and reload."""

import base64
import json
import random

import pytest

from support.clients import linked_pair
from support.daemons import CHEAP_SUITE, run_isokex, settings
from support.waiting import until


def listed(daemon):
    return {peer["name"]: peer for peer in daemon.json("peer", "list")["peers"]}


def test_the_list_of_peers_follows_a_link(hosts):
    alice, bob = linked_pair(hosts)
    wanted = {"link": "down", "last_error": None, "source": "added", "blocked": False, "endorsed_until": None}
    assert listed(alice)["bob"].items() >= wanted.items()
    alice.cli("new", "bob")
    assert listed(alice)["bob"]["link"] == "up" and alice.cli("peer", "list").stdout.endswith(" (link up)\n")
    bob.stop()
    until(lambda: listed(alice)["bob"]["link"] == "down")
    assert listed(alice)["bob"]["last_error"] and " (link down: " in alice.cli("peer", "list").stdout


def test_a_block_overrides_the_roster_and_shows_in_the_list(hosts, folder):
    (folder / "roster").write_text(hosts.start("bob").card())
    alice = hosts.start("alice", config=settings(roster=folder / "roster"))
    for name in "bob", "stranger":
        assert alice.json("peer", "block", name) == {"blocked": name}
    assert "blocked" in alice.cli("seal", "bob", "--envelope", folder / "e", status=1).stderr
    assert {name: (peer["blocked"], peer["source"]) for name, peer in listed(alice).items()} == {
        "bob": (True, "roster"), "stranger": (True, None)}
    assert [row.endswith(" (blocked)") for row in alice.cli("peer", "list").stdout.splitlines()] == [True, True]
    assert alice.json("peer", "unblock", "bob") == {"unblocked": "bob"}
    until(lambda: listed(alice)["bob"]["ready"])
    assert alice.json("seal", "bob", "--envelope", folder / "e")["peer"] == "bob"


def test_the_default_suite_is_chosen_listed_and_the_other_removed(hosts):
    def defaults():
        return {identity["suite"]: identity["default"] for identity in alice.json("identity", "list")["identities"]}

    alice = hosts.start("alice")
    card = alice.cli("identity", "create", "mlkem768").stdout
    assert defaults() == {CHEAP_SUITE: True, "mlkem768": False}
    assert alice.cli("identity", "default", "mlkem768").stdout == card == alice.cli("id").stdout
    assert defaults() == {CHEAP_SUITE: False, "mlkem768": True}
    assert alice.json("identity", "remove", CHEAP_SUITE) == {"removed": CHEAP_SUITE}
    assert defaults() == {"mlkem768": True}
    assert alice.json("identity", "default", CHEAP_SUITE, status=1)["error"] == "not_found"


def test_reload_exits_with_its_result_and_the_cause(hosts, folder):
    roster = folder / "roster"
    roster.write_text("")
    alice = hosts.start("alice", config=settings(roster=roster))
    roster.write_text(hosts.start("bob").card())
    assert alice.json("reload") == {"reloaded": True} and list(listed(alice)) == ["bob"]
    roster.write_text("\nisokex1 carol\n")
    assert f"{roster}:2" in alice.cli("reload", status=1).stderr and list(listed(alice)) == ["bob"]


def test_sae_has_a_limit():
    assert "at most 1024 times" in run_isokex("etsi014", *["--sae=a=b"] * 1025, status=2).stderr


ENDORSEMENT = b"isokexE\1" + random.Random(1).randbytes(3000)
PEER = {"name": "bob", "suite": CHEAP_SUITE, "fingerprint": bytes(32), "source": "AUTHORITY", "ready": True,
        "endorsed_until": 86400}


def pem(label, data=ENDORSEMENT):
    return f"-----BEGIN {label}-----\n{base64.encodebytes(data).decode()}-----END {label}-----\n"


SAVED = pem("ISOKEX ENDORSEMENT")


@pytest.mark.parametrize("content", [
    ENDORSEMENT,
    base64.b64encode(ENDORSEMENT),
    json.dumps({"name": "bob", "endorsement": ENDORSEMENT.hex(), "suite": CHEAP_SUITE}, indent=2).encode(),
    SAVED.replace("\n", "\r\n").encode("utf-16"),
    f"\ufeffHère it is:\n{pem('CERTIFICATE', b'other')}{SAVED}-- \nBob".encode(),
    SAVED.replace("\n", " ").encode(),
], ids=["raw", "base64", "json", "powershell", "mail", "unquoted"])
def test_introduce_reads_an_endorsement_as_it_was_saved(mock, background, folder, content):
    (folder / "saved").write_bytes(content)
    command = background("--socket", mock.path, "peer", "introduce", folder / "saved")
    assert mock.serve("peer_introduce", peer=PEER).peer_introduce.data == ENDORSEMENT
    assert str(command.ends_with(0).out).endswith(" (endorsed until 1970-01-02T00:00:00Z)")


@pytest.mark.parametrize("content, cause", [
    (f"isokex1 bob {CHEAP_SUITE} AAAA\n", "isokex peer add"),
    (pem("CERTIFICATE"), "isokex id --endorsed"),
    (SAVED[:2000], "cut short"),
    (SAVED * 2, "a second endorsement"),
    (SAVED.replace("A", "*", 9), "not a base64 digit"),
    (pem("ISOKEX ENDORSEMENT", bytes(49153)), "at most 49152"),
    ("A" * 300_000, "the limit is 256 KiB"),
], ids=["card", "certificate", "cut", "two", "damaged", "large", "huge"])
def test_introduce_says_what_is_wrong_with_a_file_before_it_asks_the_daemon(folder, content, cause):
    assert cause in run_isokex("--socket", folder / "none", "peer", "introduce", "-", input=content, status=1).stderr
