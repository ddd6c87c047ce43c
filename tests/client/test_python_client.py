"""The Python client, as pip installs it, against the real daemon."""

import concurrent.futures
import socket

import pytest

from client_support import linked_pair
from support.daemons import DEFAULT_SUITE


def test_it_shakes_hands_with_the_command_line(isokex, hosts, background):
    alice, bob = hosts.start("alice"), hosts.start("bob")
    with isokex.Client(str(alice.socket)) as client:
        assert client.add_peer(bob.card()) == "bob"
        bob.cli("peer", "add", client.card())
        responder = background("--socket", bob.socket, "--json", "respond", "127.0.0.1:0", "--flow", "sigma-i",
                               "--context", "x")
        with socket.create_connection(tuple(responder.address().split(":"))) as stream:
            key = client.initiate(stream, "bob", isokex.Terms(flow="sigma-i", context=b"x"))
    assert key.secret.hex() == responder.next_json()["key"] and repr(key.secret) not in repr(key)
    assert (key.peer, key.mutual, key.secrecy, key.authentication) == ("bob", True, "post-quantum", "classical")


def test_an_optls_responder_gets_no_name(isokex, hosts):
    alice, bob = (isokex.Client(str(daemon.socket)) for daemon in hosts.pair())
    near, far = socket.socketpair()
    with alice, bob, near, far, concurrent.futures.ThreadPoolExecutor() as pool:
        answered = pool.submit(bob.respond, far, terms=isokex.Terms(flow="optls"))
        assert alice.initiate(near, "bob", isokex.Terms(flow="optls")).secret == answered.result().secret
    assert (answered.result().peer, answered.result().mutual) == (None, False)


def test_keys_by_id_nike_and_errors(isokex, hosts):
    alice, bob = (isokex.Client(str(d.socket)) for d in linked_pair(hosts, suite=DEFAULT_SUITE))
    with alice, bob:
        assert alice.nike("bob").secret == bob.nike("alice").secret
        key = alice.new_key("bob", length=64, ttl=60)
        assert bob.get_key(key.id).secret == key.secret and len(key.secret) == 64
        bob.release_key(key.id)
        with pytest.raises(isokex.Error) as refusal:
            bob.get_key(key.id)
        assert refusal.value.code == "not_found" and bob.call("status").name == "bob"


def test_a_client_and_its_watch_outlive_a_restart(isokex, hosts, background):
    alice, bob = linked_pair(hosts)
    theirs = background("--socket", bob.socket, "watch", "alice")
    with isokex.Client(str(alice.socket)) as client:
        events, card = client.watch("bob"), client.card()
        first = next(events)
        theirs.out.wait_for(f"new {first.epoch.hex()} {first.key.secret.hex()}")
        alice.restart()
        assert client.card() == card and next(events) == isokex.Event("expired", first.epoch)
        theirs.out.wait_for(next(events).key.secret.hex())
        client.call("peer_remove", name="bob")
        assert [event.kind for event in events] == ["revoked"]


def test_an_absent_daemon_and_garbage_are_errors(isokex, mock, folder):
    with pytest.raises(isokex.Error, match="no daemon"):
        isokex.Client(str(folder / "absent")).card()
    with concurrent.futures.ThreadPoolExecutor() as pool:
        asked = pool.submit(isokex.Client(str(mock.path)).call, "hello", version=1)
        mock.accept()
        mock.connection.sendall(b"\0\0\0\2\xff\xff")
        assert asked.exception().code == "protocol"
