"""Two hosts that have no card of each other meet through id --endorsed and peer introduce."""

import pytest

from support.daemons import CHEAP_SUITE
from support.pki import Pki


@pytest.fixture
def root(hosts):
    return Pki(hosts.folder).root()


def introduce(daemon, other):
    return daemon.json("peer", "introduce", "-", input=other.cli("id", "--endorsed").stdout)["peers"][0]


def test_introduced_hosts_share_a_sealed_key(hosts, root, folder):
    web, db = (hosts.start(name, config=root.section()) for name in ("web", "db"))
    assert web.json("id", "--endorsed", status=1)["error"] == "not_found"
    leaf, _ = root.endorse(web), root.endorse(db)

    shown = web.json("id", "--endorsed", "--suite", "MLKEM768+x25519")
    assert leaf.has_signed(bytes.fromhex(shown["endorsement"]))
    assert (shown["name"], shown["suite"], shown["endorsed_until"]) == ("web", CHEAP_SUITE, leaf.expires)
    assert web.json("identity", "list")["identities"][0]["endorsed_until"] == leaf.expires
    assert "mlkem769" in web.cli("id", "--endorsed", "--suite", "mlkem769", status=1).stderr

    wanted = {"name": "web", "source": "authority", "fingerprint": shown["fingerprint"], "endorsed_until": leaf.expires}
    assert introduce(db, web).items() >= wanted.items() and introduce(web, db)["name"] == "db"
    sent = web.json("seal", "db", "--envelope", folder / "e")
    assert db.json("open", "--envelope", folder / "e")["key"] == sent["key"]


def test_an_initiator_with_the_peers_card_says_that_it_is_endorsed(hosts, root, background):
    web, db = hosts.start("web"), hosts.start("db", config=root.section())
    root.endorse(web)
    web.call("peer_add", card=db.card())
    introduce(db, web)
    responder = background("--socket", db.socket, "--json", "respond", "127.0.0.1:0")
    key = web.json("initiate", "db", responder.address(), "--endorsed")
    assert responder.next_json()["key"] == key["key"]
