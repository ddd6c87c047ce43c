"""No local user can crowd out another. The tests count requests, and time nothing."""

import contextlib
import fcntl
import select
import socket
import sys
import termios
import time

import pytest
from support.daemons import frozen, introduce, needs_root, settings
from support.programs import PATIENCE
from support.requests import ALSO_NOBODY, NOBODY, await_counter, burst, outcome
from support.waiting import until
from support.wire import frame, pb

CONNECTIONS = 400


def request(**body):
    return frame(pb.Request(id=1, **body).SerializeToString())


def requests_in(status):
    return next(counter.value for counter in status.counters if counter.name == "requests")


@needs_root
@pytest.mark.parametrize("flood", [
    request(metrics={}) * 100,
    request(status={}) * 100,
    request(card={}) * 100,
    request(health={}) * 100,
    request(noop={}) * 100,
    request(key_new={"peer": "bob"}) * 100,
    frame(b"\x08\x01" + b"\xf8\x07\x00" * 1000) * 10,
], ids=["metrics", "status", "card", "health", "noop", "denied", "unknown fields"])
def test_a_user_is_served_before_most_of_anothers_connections(hosts, flood):
    alice = hosts.start("alice")
    heavy = [alice.connect_as(NOBODY) for _ in range(CONNECTIONS)]
    light = alice.connect_as(ALSO_NOBODY)
    before = requests_in(light.call("status"))
    with frozen(alice):
        for wire in heavy:
            wire.socket.sendall(flood)
        asked = light.send("status")
    ahead = requests_in(light.answer(asked)) - before - 1
    per_connection = len(flood) // (4 + int.from_bytes(flood[:4], "big"))
    assert ahead < CONNECTIONS * per_connection / 4
    if flood.startswith(request(metrics={})):  # Even one answer on each connection would be too many.
        assert ahead < CONNECTIONS


def test_a_quiet_connection_is_served_before_most_of_its_users_busy_ones(hosts):
    alice, noop = hosts.start("alice"), request(noop={})
    heavy = [alice.connect() for _ in range(100)]
    alice.call("noop")
    with frozen(alice):
        for wire in heavy:
            wire.socket.sendall(noop * 16000)
    for wire in heavy:
        assert select.select([wire.socket], [], [], PATIENCE)[0]

    with frozen(alice):
        unread = (fcntl.ioctl(wire.socket, termios.FIONREAD, bytes(4)) for wire in heavy)
        answered = sum(int.from_bytes(size, sys.byteorder) for size in unread) // len(noop)
        asked = alice.wire.send("status")
    # One read of a connection takes 2,048 requests.
    assert requests_in(alice.wire.answer(asked)) - answered < 10 * 2048


@needs_root
def test_one_user_cannot_take_the_last_connections(hosts):
    alice = hosts.start("alice", config=settings(max_connections=64))
    greedy = [alice.connect_as(NOBODY) for _ in range(64)]
    await_counter(alice, "connections_refused", bool)
    assert greedy[0].call("hello") and outcome(greedy[-1].receive()) == "BUSY"
    alice.connect_as(ALSO_NOBODY).call("noop")


@needs_root
def test_a_client_that_leaves_makes_room_for_the_one_behind_it(hosts):
    alice = hosts.start("alice", config=settings(max_connections_per_user=1))
    first = alice.connect_as(NOBODY)
    first.call("noop")
    with frozen(alice):
        first.close()
        second = alice.connect_as(NOBODY)
    second.call("noop")


def backlog_of(daemon):
    """How many connections the kernel takes for a daemon that accepts none."""
    with frozen(daemon), contextlib.ExitStack() as clients:
        for count in range(200):
            client = clients.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_STREAM | socket.SOCK_NONBLOCK))
            if client.connect_ex(str(daemon.socket)) != 0:
                break
    return count


def test_long_the_backlog_is_short_only_during_a_storm(hosts, background):
    alice = hosts.start("alice")
    usual = backlog_of(alice)
    storm = ("import contextlib, socket, sys\n"
             "for _ in range(10**6):\n"
             "    with socket.socket(socket.AF_UNIX) as client, contextlib.suppress(BrokenPipeError):\n"
             "        client.connect(sys.argv[1])\n"
             f"        client.send({request(metrics={})})\n")
    storms = [background("-c", storm, alice.socket, program=sys.executable) for _ in range(4)]
    alice.log.wait_for("connect faster")
    for client in storms:
        client.kill()
    assert backlog_of(alice) < usual
    # Each measurement makes many connections, which without a pause would look like a storm.
    until(lambda: time.sleep(0.6) or backlog_of(alice) == usual)


def test_accepted_watches_leave_max_requests_to_other_calls(hosts):
    alice, bob = hosts.start("alice", config=settings(max_requests=4)), hosts.start("bob", "--listen", "127.0.0.1:0")
    introduce(alice, bob)
    assert alice.call("hello").watches_are_extra
    watches = burst(alice.wire, 300, "watch", peer="bob")
    for watch in watches:
        alice.wire.answer(watch)
    calls = burst(alice.wire, 5, "key_new", peer="bob")
    answers = {}
    while len(answers) < len(calls):
        if (response := alice.wire.receive()).id in calls:
            answers[response.id] = outcome(response)
    assert [answers[call] for call in calls] == ["OK"] * 4 + ["BUSY"]
    for watch in watches:
        alice.call("unwatch", watch=watch)
    assert alice.counter("watchers") == 0
