"""The daemon and the command read the same text alike."""

import pytest

SAVED = {
    "UTF-16LE": lambda card: f"\ufeff# \U0001f511\r\n{card}\r\n".encode("utf-16-le"),
    "UTF-16BE": lambda card: f"\ufeff{card}".encode("utf-16-be"),
    "mostly Chinese": lambda card: f"# {'密钥' * 9000}\n{card}\n".encode("utf-16"),
    "half an emoji": lambda card: f"# \ud83d\n# \udd11\n{card}\n# \ud83d".encode("utf-16", "surrogatepass"),
    "halves all through": lambda card: ("# \ud83d\n# x\udd11\n" * 9000 + card).encode("utf-16", "surrogatepass"),
    "a byte appended to UTF-16": lambda card: f"{card}\r\n".encode("utf-16") + b"\n",
    "Latin-1": lambda card: f"# café Â\r{card}\r".encode("latin-1"),
    "narrow spaces": lambda card: card.replace(" ", "\u202f\u200b").encode(),
    "DOS": lambda card: f"\ufeff{card}\r\n\x1a".encode(),
}


def fingerprints(daemon):
    return [peer["fingerprint"] for peer in daemon.json("peer", "list")["peers"]]


def test_a_saved_card_is_the_same_in_a_roster_and_for_peer_add(hosts, alice):
    """The daemon meets its first UTF-16 at a reload, so iconv loads its converter under the system call filter."""
    path, card, expected = hosts.folder / "roster", alice.card(), [alice.json("id")["fingerprint"]]
    path.write_text("")
    by_roster, by_hand = hosts.start("bob", "--roster", path), hosts.start("carol")
    for name, save in SAVED.items():
        path.write_bytes(save(card))
        assert "reloaded" in by_roster.reload(), name
        by_hand.cli("peer", "add", path)
        assert fingerprints(by_roster) == fingerprints(by_hand) == expected, name
        by_hand.cli("peer", "remove", "alice")


def test_a_pasted_card_may_have_curly_quotes_and_invisible_spaces(hosts, alice):
    bob, card = hosts.start("bob"), alice.card()
    bob.cli("peer", "add", f"\u201c{card}\u201d")
    bob.call("peer_add", card="\u200b" + card.replace(" ", "\u202f"))
    assert fingerprints(bob) == [alice.json("id")["fingerprint"]]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_nul_gets_its_line(alice, tmp_path, encoding):
    (tmp_path / "card").write_bytes("# one\r\n\0".encode(encoding))
    assert "card:2: a NUL byte" in alice.cli("peer", "add", tmp_path / "card", status=1).stderr
