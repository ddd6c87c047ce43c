"""The Python client, as pip installs it, against the real daemon."""

import concurrent.futures
import socket
import time

import pytest

from support.clients import linked_pair, new_key_event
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
        assert [key.made_here, alice.get_key(key.id).made_here, bob.get_key(key.id).made_here] == [True, True, False]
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


def test_warnings_are_not_problems(isokex, mock):
    with concurrent.futures.ThreadPoolExecutor() as pool, isokex.Client(str(mock.path)) as client:
        asked = pool.submit(client.health)
        mock.answer(mock.accept("health"), health={"healthy": True, "warnings": ["the reload failed"]})
        assert asked.result() == isokex.Health(True, (), ("the reload failed",))


def test_a_watchs_key_expires_while_the_machine_sleeps(isokex, mock, monkeypatch):
    events = isokex.Client(str(mock.path)).watch("bob")
    with concurrent.futures.ThreadPoolExecutor() as pool:
        first = pool.submit(next, events)
        watch = mock.accept("watch")
        mock.answer(watch, done={})
        mock.answer(watch, event=new_key_event(1))
        epoch, second, awake = first.result().epoch, pool.submit(next, events), time.clock_gettime
        monkeypatch.setattr(time, "clock_gettime", lambda clock: awake(clock) + 3600 * (clock == time.CLOCK_BOOTTIME))
        try:
            assert second.result(timeout=60) == isokex.Event("expired", epoch)
        finally:
            mock.hang_up()


def test_watches_do_not_crowd_out_calls(isokex, hosts):
    alice, bob = linked_pair(hosts, config="[daemon]\nmax-requests = 1\n")
    bob.call("watch", peer="alice")
    with isokex.Client(str(alice.socket)) as client:
        watches = [client.watch("bob") for _ in range(3)]
        assert [next(watch).kind for watch in watches] == ["new"] * 3 and client.new_key("bob").peer == "bob"


def test_a_full_backlog_is_not_an_absent_daemon(isokex, mock):
    mock.listener.listen(0)
    with socket.socket(socket.AF_UNIX) as ahead:
        ahead.connect(str(mock.path))
        with pytest.raises(isokex.Error) as failure:
            isokex.Client(str(mock.path), timeout=0.05).card()
    assert failure.value.code == "timeout"
