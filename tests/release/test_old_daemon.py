"""Today's clients ask a released daemon for what it lacks, and get an error rather than something else."""

import pytest

from support.daemons import CHEAP_SUITE, Hosts, introduce
from support.links import LOOPBACK


@pytest.fixture(scope="module")
def pair(release):
    with Hosts() as hosts:
        daemons = release.start(hosts, "alice"), release.start(hosts, "bob", "--listen", f"{LOOPBACK}:0")
        introduce(*daemons)
        yield daemons


@pytest.mark.parametrize("line", [
    "seal bob --envelope e", "open --envelope -", "new bob --label x", "new bob --label x --count 2", "id --endorsed",
    "peer introduce -", "peer block bob", "peer unblock bob", "reload",
    f"identity default {CHEAP_SUITE}", f"identity remove {CHEAP_SUITE}",
])
def test_the_command_says_unsupported(pair, folder, line):
    result = pair[0].json(*line.split(), input="00" * 32, cwd=folder, status=1)
    assert (set(result), result["error"], list(folder.iterdir())) == ({"error", "message"}, "unsupported", [])


def test_once_is_never_served_as_a_plain_get(pair):
    alice, bob = pair
    made = alice.json("new", "bob")
    assert bob.json("get", made["id"], "--once", status=1)["error"] == "unsupported"
    assert bob.json("get", made["id"])["key"] == made["key"]


def test_the_list_of_peers_claims_nothing_of_a_link(pair):
    pair[0].cli("new", "bob")
    peer, = pair[0].json("peer", "list")["peers"]
    assert (peer["source"], peer["link"], peer["blocked"]) == ("added", None, False)


def test_the_python_client_says_unsupported(pair, isokex):
    with isokex.Client(pair[0].socket) as client:
        key = client.new_key("bob")
        for call in (lambda: client.new_key("bob", label="x"), lambda: client.get_key(key.id, once=True),
                     lambda: client.seal("bob"), client.endorsement):
            with pytest.raises(isokex.Error) as raised:
                call()
            assert raised.value.code == "unsupported"
