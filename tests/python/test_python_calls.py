"""The calls of both Python clients: their arguments, their keys, and many of them at once."""

import concurrent.futures
import dataclasses
import inspect
import os
import pickle
import random
import socket

import pytest

from support.clients import linked_pair
from support.daemons import DEFAULT_SUITE, frozen, settings
from support.programs import PATIENCE
from support.waiting import until
from support.wire import frame, pb


def test_both_clients_take_the_same_arguments(isokex):
    def parameters(method):
        return [(p.name, p.kind, p.default) for p in inspect.signature(method).parameters.values()]

    for name in "__init__", *(name for name in vars(isokex.Client) if not name.startswith("_")):
        assert parameters(getattr(isokex.Client, name)) == parameters(getattr(isokex.AsyncClient, name)), name
        assert name in ("call", "close") or "timeout" in inspect.signature(getattr(isokex.Client, name)).parameters


def test_keywords_and_terms_give_the_same_key(isokex, hosts, client_of, threads, socket_pair):
    daemons = hosts.pair(suite=DEFAULT_SUITE)
    alice, bob = (client_of(daemon.socket) for daemon in daemons)
    terms = isokex.Terms("sigma-i", "orders", "café".encode(), 16)
    answered = threads.submit(bob.respond, socket_pair[1], "al*", terms, length=48)
    key = alice.initiate(socket_pair[0], "bob", flow="sigma-i", service="orders", context="café", length=48,
                         timeout=PATIENCE)
    assert key.secret == answered.result().secret and len(key.secret) == 48
    assert (key.flow, key.proven, key.expires_in) == ("sigma-i", "both", None)
    assert [key.own_fingerprint, key.peer_fingerprint] == [daemon.call("card").fingerprint for daemon in daemons]

    derived = alice.nike("bob", service="orders", context="café", length=16)
    assert derived.secret == bob.nike("alice", terms).secret != bob.nike("alice", terms, context=b"").secret


def test_a_key_by_id_tells_its_life_and_stays_equal_to_itself(hosts, client_of):
    alice, bob = (client_of(daemon.socket) for daemon in linked_pair(hosts))
    key = alice.new_key("bob", ttl=600, timeout=PATIENCE)
    assert 600 - PATIENCE < bob.get_key(key.id).expires_in <= 600
    until(lambda: alice.get_key(key.id).expires_in < key.expires_in)
    assert alice.get_key(key.id) == key
    bob.release_key(key.id)


def test_a_batch_succeeds_whole_or_says_which_id_is_at_fault(isokex, hosts, client_of, failure_of):
    daemons = linked_pair(hosts)
    alice, bob = (client_of(daemon.socket) for daemon in daemons)
    made = alice.new_keys("bob", isokex.MAX_BATCH, service="s", length=48, ttl=600, timeout=PATIENCE)
    assert len(made) == daemons[0].call("hello").max_batch and made[5] == alice.get_key(made[5].id, service="s")
    fetched = bob.get_keys((key.id for key in made[::-1]), service="s")
    assert [key.secret for key in fetched] == [key.secret for key in made[::-1]]
    assert all((len(key.secret), key.peer) == (48, "alice") and key.expires_in > 300 for key in fetched)

    ids = [key.id for key in made]
    bob.release_keys(ids[2:], service="s")
    for call in bob.get_keys, bob.release_keys:
        error = pickle.loads(pickle.dumps(failure_of(call, ids[:4], service="s")))
        assert (error.code, error.position) == ("not_found", 3) and ids[2].hex() in str(error)
        assert [failure_of(call, bad).code for bad in ([], ids * 100)] == ["invalid", "limit"]
    assert [failure_of(alice.new_keys, "bob", count).code for count in (-1, 0, 2**40)] == ["invalid"] * 2 + ["limit"]
    assert daemons[1].counter("keys") == 2


def test_a_batch_that_comes_back_short_is_an_error(mock, client_of, threads, failure_of):
    asked = threads.submit(failure_of, client_of(mock.path).new_keys, "bob", 2)
    mock.answer(mock.accept("keys_new"), keys={"runs": [{"ids": [bytes(16)], "keys": [bytes(32)]}]})
    assert asked.result().code == "protocol"


def test_a_life_that_has_run_out_asks_for_a_millisecond_as_in_the_release(mock, client_of):
    with concurrent.futures.ThreadPoolExecutor() as pool:
        asked = pool.submit(client_of(mock.path).new_key, "bob", ttl=-0.5)
        request = mock.accept("key_new")
        mock.answer(request, key={"key": bytes(32)})
        assert request.key_new.ttl_ms == 1 and asked.result().secret == bytes(32)


def test_a_key_has_every_field_of_the_schema(isokex):
    renamed = {"key": "secret", "expires_in_ms": "expires_in"}
    expected = {renamed.get(name, name) for name in pb.Key.DESCRIPTOR.fields_by_name}
    assert {field.name for field in dataclasses.fields(isokex.Key)} == expected | {"mutual"}


@pytest.mark.parametrize("call, kind, text", [
    (lambda client: client.nike("bob", context=5), TypeError, "context must be bytes, not int"),
    (lambda client: client.nike("bob", "orders"), TypeError, "terms must be isokex.Terms, not str"),
    (lambda client: client.new_key("bob", length="32"), TypeError, "length must be int, not str"),
    (lambda client: client.new_key("bob", length=-1), ValueError, "bad length"),
    (lambda client: client.new_key("bob", ttl="1m"), TypeError, "ttl must be a number of seconds"),
    (lambda client: client.get_key("00ff"), TypeError, "id must be bytes, not str"),
    (lambda client: client.get_keys(bytes(16)), TypeError, "key_ids must be a list of ids, not bytes"),
    (lambda client: client.release_keys([bytes(16), "00ff"]), TypeError, "id 2 must be bytes, not str"),
    (lambda client: client.new_keys("bob", "2"), TypeError, "count must be int, not str"),
    (lambda client: client.watch(7), TypeError, "peer must be str, not int"),
    (lambda client: client.watch("bob", every=float("inf")), ValueError, "every must be finite"),
    (lambda client: client.card(timeout=-1), ValueError, "timeout must be 0 or more"),
    (lambda client: client.initiate("bob", "bob"), TypeError, "stream must be"),
    (lambda client: client.call("stats"), ValueError, "no request 'stats'"),
    (lambda client: client.call("ping", host="bob"), ValueError, "Ping has no field 'host'"),
])
def test_a_bad_argument_is_named_before_anything_is_sent(client_of, folder, call, kind, text):
    with pytest.raises(kind, match=text):
        call(client_of(folder / "absent"))


def test_a_responder_checks_its_arguments_before_it_waits(client_of, folder, socket_pair):
    with pytest.raises(ValueError, match="flow must be fsxy, bcnp, optls or sigma-i, not 'tls'"):
        client_of(folder / "absent").respond(socket_pair[0], flow="tls")


def test_a_request_that_would_end_the_connection_is_not_sent(hosts, client_of, failure_of):
    alice, _ = hosts.pair(config=settings(max_frame=4096))
    client = client_of(alice.socket)
    handle = client.call("initiate", peer="bob").handle
    assert failure_of(client.nike, "bob", context=bytes(5000)).code == "limit"
    assert failure_of(client.nike, "bob", service="a\0b").code == "invalid"
    client.call("cancel", handle=handle)  # Only the first connection knows it.


def test_a_client_and_its_errors_can_be_pickled(isokex, alice, failure_of):
    with isokex.Client(alice.socket) as client:
        error = pickle.loads(pickle.dumps(failure_of(client.nike, "nobody")))
        with pickle.loads(pickle.dumps(client)) as copy:
            assert (error.code, copy.card()) == ("not_found", alice.card()) and "nobody" in str(error)


def test_many_callers_get_their_own_answers_within_the_daemons_limit(hosts, client_of, threads):
    daemons = linked_pair(hosts, config=settings(max_requests=3))
    alice, bob = (client_of(daemon.socket) for daemon in daemons)

    def share(length):
        near, far = socket.socketpair()
        with near, far:
            answered = threads.submit(bob.respond, far, length=length)
            assert alice.initiate(near, "bob", length=length).secret == answered.result().secret
        key = alice.new_key("bob", length=length)
        assert bob.get_key(key.id).secret == key.secret
        return len(key.secret)

    lengths = random.Random(1).choices(range(16, 65), k=160)
    callers = [threads.submit(lambda own: [share(n) for n in own], lengths[i::16]) for i in range(16)]
    assert [caller.result() for caller in callers] == [lengths[i::16] for i in range(16)]
    assert [(daemon.counter("busy"), daemon.counter("connections")) for daemon in daemons] == [(0, 2), (0, 2)]


def test_requests_that_overfill_the_socket_all_arrive(mock, client_of, threads):
    client, contexts = client_of(mock.path), [bytes([number]) * 60000 for number in range(16)]
    asked = [threads.submit(client.nike, "bob", context=context) for context in contexts]
    mock.greet()
    for request in reversed([mock.expect("nike") for _ in contexts]):
        mock.answer(request, key={"key": request.nike.terms.context[:32]})
    assert [key.result().secret for key in asked] == [context[:32] for context in contexts]


def test_a_slow_call_holds_up_no_other_and_close_ends_it(mock, client_of, threads):
    client = client_of(mock.path)
    slow = threads.submit(client.new_key, "bob")
    mock.accept("key_new")
    quick = threads.submit(client.health)
    mock.answer(mock.expect("hello"), hello={"version": 1, "max_in_flight": 2})
    mock.answer(mock.expect("health"), health={"healthy": True})
    assert quick.result().healthy and not slow.done()
    client.close()
    assert slow.exception().code == "cancelled" and mock.expect() is None


def test_a_stalled_handshake_holds_up_no_call_and_ends_with_its_stream(hosts, client_of, threads, socket_pair):
    alice, _ = hosts.pair()
    client, (near, far) = client_of(alice.socket), socket_pair
    stalled = threads.submit(client.initiate, near, "bob")
    assert far.recv(1) and client.card() == alice.card() and alice.counter("handshakes_open") == 1
    far.shutdown(socket.SHUT_WR)
    assert isinstance(stalled.exception(), ConnectionError)
    client.call("noop")
    assert alice.counter("handshakes_open") == 0


def test_a_timeout_covers_the_other_side(alice, client_of, socket_pair, failure_of):
    near, far = socket_pair
    far.sendall(frame(bytes(100))[:50])
    error = failure_of(client_of(alice.socket).respond, near, timeout=0.05)
    assert error.code == "timeout" and "other side" in str(error) and near.gettimeout() is None


def test_a_late_answer_reaches_nobody_and_its_handshake_is_cancelled(hosts, client_of, socket_pair, failure_of):
    alice, _ = hosts.pair()
    client = client_of(alice.socket, timeout=0.05)
    with frozen(alice):
        assert failure_of(client.initiate, socket_pair[0], "bob").code == "timeout"
    assert client.card(timeout=PATIENCE) == alice.card()
    until(lambda: client.call("status", timeout=PATIENCE) and alice.counter("handshakes_open") == 0)
    assert (alice.counter("handshakes_timed_out"), alice.counter("connections")) == (0, 2)


def test_the_daemon_is_told_to_give_up_first(mock, client_of, threads):
    asked = threads.submit(client_of(mock.path).new_key, "bob", timeout=100)
    request = mock.accept("key_new")
    mock.answer(request, error={"code": "UNREACHABLE"})
    assert (request.key_new.timeout_ms, asked.exception().code) == (90000, "unreachable")


def test_calls_fail_when_the_daemon_dies_and_work_when_it_is_back(hosts, client_of, threads, failure_of):
    alice, bob = linked_pair(hosts)
    client = client_of(alice.socket)
    with frozen(bob):
        slow = threads.submit(client.new_key, "bob")
        until(lambda: alice.counter("connections") == 2)
        alice.kill()
        assert slow.exception().code == "disconnected"
    assert failure_of(client.card).code == "no_daemon"
    assert alice.start().card() == client.card()
    assert alice.restart().card() == client.card()


def test_a_refused_connection_gives_the_daemons_reason(hosts, client_of, failure_of):
    alice = hosts.start("alice", config=settings(max_connections=1))
    alice.call("noop")
    assert "max-connections" in str(failure_of(client_of(alice.socket).card))


def test_a_forked_child_leaves_its_parents_connections_alone(isokex, hosts):
    alice, bob = linked_pair(hosts)
    bob.call("watch", peer="alice")
    with isokex.Client(alice.socket) as client, client.watch("bob") as events:
        handle = client.call("initiate", peer="bob").handle
        assert next(events).kind == "new"
        if (child := os.fork()) == 0:
            try:
                with client, events, pytest.raises(isokex.Error, match="no handshake"):
                    assert next(events).kind == "expired"
                    client.call("cancel", handle=handle)
                os._exit(0)
            finally:
                os._exit(1)
        assert os.waitpid(child, 0)[1] == 0
        client.call("cancel", handle=handle)
        client.call("peer_remove", name="bob")
        assert next(events).kind == "revoked"
