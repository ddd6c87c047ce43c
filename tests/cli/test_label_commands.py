"""new --label and get --once."""

import pytest

from support.clients import linked_pair
from support.daemons import Hosts

HOSTILE_LABEL = 'café "x"\\\npeer mallory\x1b[2J # ; \u202e'


@pytest.fixture(scope="module")
def pair():
    with Hosts() as made:
        yield linked_pair(made)


def test_a_label_reaches_the_peer_and_stays_text(pair):
    alice, bob = pair
    made = alice.json("new", "bob", "--label", HOSTILE_LABEL)
    got = bob.json("get", made["id"])
    assert (got["key"], got["label"], made["label"]) == (made["key"], HOSTILE_LABEL, HOSTILE_LABEL)
    lines = dict(line.split(None, 1) for line in bob.cli("get", made["id"]).stdout.splitlines())
    assert lines["peer"] == "alice" and lines["label"].isprintable() and lines["label"].startswith("café")
    assert alice.json("new", "bob")["label"] is None
    assert "256" in alice.json("new", "bob", "--label", "x" * 257, status=1)["message"]


@pytest.mark.parametrize("label", [HOSTILE_LABEL, "\1" * 256, "00" * 16])
def test_the_rows_of_a_labelled_batch_are_still_read_as_ids(pair, folder, label):
    alice, bob = pair
    rows = alice.cli("new", "bob", "--count", 128, "--label", label, "--out", folder / "keys").stdout
    got = bob.json("get", "-", "--once", input=rows)["keys"]
    saved = [row.split(" ", 4) for row in (folder / "keys").read_text().splitlines()]
    assert [[key["id"], key["key"]] for key in got] == [row[:2] for row in saved] and len(got) == 128
    assert {key["label"] for key in got} == {label} and all(row[4].isprintable() for row in saved)
    assert bob.json("get", "-", input=rows, status=1)["error"] == "not_found"


def test_once_takes_nothing_if_the_key_has_nowhere_to_go(pair, folder):
    alice, bob = pair
    made, other = alice.json("new", "bob", "--count", 2)["keys"]
    bob.cli("get", made["id"], "--once", "--out", folder / "absent/key", status=1)
    bob.cli("get", made["id"], other["id"], "--once", "--format", "raw", status=2)
    assert bob.json("get", made["id"], "--once")["key"] == made["key"]
    assert bob.json("get", made["id"], "--once", status=1)["error"] == "not_found"
    assert alice.json("get", made["id"])["key"] == made["key"]
    assert "already erased" in bob.cli("get", other["id"], "--once", "--out", "/dev/full", status=1).stderr
