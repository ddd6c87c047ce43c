"""`isokex bench --serve` and `--to`, over loopback. cli/bench/far_wire.h has the frames."""

import contextlib
import json
import os
import random
import signal
import socket
import struct
import threading

import pytest

from support.daemons import CHEAP_SUITE, run_isokex, settings
from support.programs import PATIENCE
from support.waiting import until

GREETING = b"isokex-bench/1\n"
HELLO, WELCOME, GOODBYE, PING, START_METER, STOP_METER, BEGIN, MESSAGE, CANCEL, TAG, REFUSAL = range(1, 12)
NO_STOCK = settings(stock=0)


def frame(kind, payload=b"", number=0):
    return struct.pack(">IBI", len(payload), kind, number) + payload


def frames(connection):
    with connection.makefile("rb") as reader, contextlib.suppress(ConnectionResetError):
        assert reader.read(len(GREETING)) == GREETING
        while header := reader.read(9):
            size, kind, number = struct.unpack(">IBI", header)
            yield kind, reader.read(size), number


def dial(address, first_bytes=b""):
    host, port = address.rsplit(":", 1)
    connection = socket.create_connection((host, int(port)), PATIENCE)
    connection.sendall(first_bytes)
    return connection


def hello(flow="fsxy", service="default", card="", suite=""):
    return GREETING + frame(HELLO, "\0".join([flow, service, card, suite, "", ""]).encode())


@pytest.fixture
def serve(background, folder):
    """Starts a server, and checks at the end that it has left nothing behind."""
    servers = []

    def start(*arguments):
        servers.append(background("bench", "--serve", "127.0.0.1:0", *arguments,
                                  env=os.environ | {"TMPDIR": str(folder)}))
        return servers[-1], servers[-1].address()

    yield start
    for server in servers:
        if server.process.poll() is None:
            server.stop()
    until(lambda: not list(folder.glob("isokex-*")))


@contextlib.contextmanager
def meddler(address, change):
    """A proxy for one test, which passes each of the server's frames through `change`. Gives its address."""
    def pass_up(near, far):
        with contextlib.suppress(OSError):
            while data := near.recv(65536):
                far.sendall(data)
        far.shutdown(socket.SHUT_WR)

    def carry():
        with listener.accept()[0] as near, dial(address) as far:
            upwards = threading.Thread(target=pass_up, args=(near, far))
            upwards.start()
            with contextlib.suppress(OSError):
                near.sendall(GREETING)
                for received in frames(far):
                    near.sendall(change(*received))
            upwards.join()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(PATIENCE)
        thread = threading.Thread(target=carry)
        thread.start()
        yield f"127.0.0.1:{listener.getsockname()[1]}"
        thread.join()


def test_two_bare_hosts_need_no_set_up(serve):
    server, address = serve()
    run = run_isokex("bench", "--to", address, "--suite", CHEAP_SUITE, "--flow", "sigma-i", "--count", 300,
                     "--concurrency", 300, "--json")
    result = json.loads(run.stdout)
    assert [result[name] for name in ("completed", "compared", "suite", "to")] == [300, 300, CHEAP_SUITE, address]
    assert result["cpu_ms"]["total"] > result["cpu_ms"]["responder"] > 0
    server.err.wait_for("300 handshakes done")


@pytest.mark.parametrize("flow", ["fsxy", "bcnp", "optls"])
def test_running_daemons_are_loaded_and_left_as_they_were(hosts, serve, flow):
    alice, bob = hosts.pair(config=NO_STOCK)
    _, address = serve("--socket", bob.socket, "--flow", flow)
    result = alice.json("bench", "--to", address, "--flow", flow, "--count", 20)
    assert result["compared"] == 20 == bob.counter("handshakes") and result["cpu_ms"]["responder"] > 0
    assert (bob.counter("handshakes_open"), bob.counter("peers")) == (0, 1)


def test_a_sweep_runs_against_a_far_host(hosts, serve):
    alice, bob = hosts.pair(config=NO_STOCK)
    result = alice.json("bench", "--to", serve("--socket", bob.socket)[1], "--sweep", "--duration", "20ms", "--for", 9)
    assert all(step["compared"] > 0 for step in result["steps"]) and result["cores"]["responder"] > 0


def test_ends_that_disagree_are_told_on_what(hosts, serve):
    alice, bob = hosts.pair()
    other = hosts.start("carol", suite="mlkem768")
    running, private = serve("--socket", bob.socket)[1], serve("--suite", "mlkem768")[1]
    for arguments, cause in [
        ((running, "--socket", alice.socket, "--flow", "optls"), "same --flow"),
        ((running, "--socket", alice.socket, "--service", "db"), "same --service"),
        ((running, "--socket", other.socket), f"has {CHEAP_SUITE} and this end has mlkem768"),
        ((running, "--suite", CHEAP_SUITE), "serves a running daemon"),
        ((private, "--socket", alice.socket), "serves private daemons"),
        ((private, "--suite", CHEAP_SUITE), f"has mlkem768 and this end has {CHEAP_SUITE}"),
    ]:
        assert cause in json.loads(run_isokex("bench", "--json", "--to", *arguments, status=1).stdout)["message"]
    assert (bob.counter("peers"), alice.counter("peers"), bob.counter("handshakes")) == (1, 1, 0)


def test_a_server_that_could_answer_nobody_does_not_start(hosts):
    serve = ("bench", "--serve", "127.0.0.1:0")
    assert "rot13" in run_isokex(*serve, "--suite", "rot13", status=1).stderr
    assert "anonymous" in hosts.start("bob").cli(*serve, "--flow", "optls", "--peer", "alice", status=1).stderr


def test_only_the_peer_that_the_server_names_gets_through(hosts, serve):
    alice, bob = hosts.pair()
    server, address = serve("--socket", bob.socket, "--peer", "web-*")
    assert "refused the handshake" in alice.json("bench", "--to", address, status=1)["message"]
    assert server.err.wait_for("a handshake of 127.0.0.1") and bob.counter("handshakes") == 0


def test_a_stranger_gets_no_reason_no_cpu_time_and_no_handshake_of_an_application(hosts, serve):
    alice, bob = hosts.pair()
    first_message = alice.call("initiate", peer="bob").message
    with dial(serve("--socket", bob.socket)[1], hello()) as connection:
        answers = frames(connection)
        assert [next(answers)[0], next(answers)[:2]] == [PING, (WELCOME, f"bob\0 {CHEAP_SUITE} \0\0".encode())]
        connection.sendall(frame(START_METER) + frame(BEGIN, first_message, 7))
        assert [next(answers), next(answers)] == [(START_METER, b"", 0), (REFUSAL, bytes([10]), 7)]
        connection.sendall(frame(STOP_METER))
        assert next(answers) == (STOP_METER, b"\0", 0)


def test_junk_and_silence_lock_nobody_out(hosts, serve):
    alice, bob = hosts.pair(config=NO_STOCK)
    server, address = serve("--socket", bob.socket)
    junk = random.Random(1)
    noise = b"".join(frame(junk.choice([BEGIN, MESSAGE, CANCEL]), junk.randbytes(junk.randrange(99)),
                           junk.getrandbits(32)) for _ in range(200))
    for first_bytes in (b"GET / HTTP/1.0\r\n\r\n", GREETING + b"\xff" * 9, GREETING + frame(HELLO, b"fsxy"),
                        hello("nike"), hello() + noise + frame(99)):
        with dial(address, first_bytes) as connection, contextlib.suppress(ConnectionResetError):
            while connection.recv(65536):
                pass
    with contextlib.ExitStack() as stack:
        silent = [stack.enter_context(dial(address)) for _ in range(100)]
        assert alice.json("bench", "--to", address, "--count", 5)["completed"] == 5
        assert silent[0].recv(1) == b"" and len(os.listdir(f"/proc/{server.process.pid}/fd")) < 80


def test_tests_at_once_are_limited_and_one_that_gets_nowhere_is_ended(hosts, serve):
    alice, bob = hosts.pair()
    _, address = serve("--socket", bob.socket)
    with contextlib.ExitStack() as stack:
        for _ in range(8):
            assert next(frames(stack.enter_context(dial(address, hello()))))[0] == PING
        assert "busy with as many tests" in alice.json("bench", "--to", address, status=1)["message"]
    with dial(serve("--socket", bob.socket, "--timeout", "600ms")[1], hello()) as connection:
        assert list(frames(connection))[-1][0] == GOODBYE


@pytest.mark.parametrize("kind, replacement, expected", [
    (TAG, lambda number: frame(TAG, bytes(16), number), {"mismatched": 3, "completed": 0}),
    (TAG, lambda number: frame(REFUSAL, bytes([7]), number), {"busy": 3, "failed": 0}),
    (TAG, lambda number: frame(TAG, b"short", number), {"error": "unreachable", "completed": 0}),
    (MESSAGE, lambda number: frame(MESSAGE, b"junk", number), {"failed": 3, "completed": 0}),
    (MESSAGE, lambda number: frame(MESSAGE, b"junk", number + 4096 * 99), {"error": "timeout", "failed": 3}),
], ids=["wrong tag", "busy", "short tag", "wrong message", "wrong id"])
def test_the_far_ends_answers_are_checked(hosts, serve, kind, replacement, expected):
    alice, bob = hosts.pair(config=NO_STOCK)

    def change(actual, payload, number):
        return replacement(number) if actual == kind else frame(actual, payload, number)

    with meddler(serve("--socket", bob.socket)[1], change) as address:
        result = alice.json("bench", "--to", address, "--count", 3, "--timeout",
                            "800ms" if "timeout" in expected.values() else "1m", status=int("busy" not in expected))
    assert {name: result[name] for name in expected} == expected


def test_an_absent_foreign_or_silent_far_end_is_named(alice, background):
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        load = ("bench", "--to", f"127.0.0.1:{listener.getsockname()[1]}", "--socket", alice.socket)
        assert "refused; is `isokex bench --serve`" in run_isokex(*load, "--timeout", "200ms", status=1).stderr
        listener.listen()
        command = background(*load)
        with listener.accept()[0] as connection:
            connection.sendall(b"SSH-2.0-x\r\n")
            command.ends_with(1).err.wait_for("it is not `isokex bench`")
        assert "did not answer in time" in run_isokex(*load, "--timeout", "200ms", status=1).stderr


@pytest.mark.parametrize("victim, cause", [("server", "closed the connection"), ("daemon", "its daemon has gone")])
def test_the_figures_so_far_survive_the_far_ends_death(hosts, serve, background, victim, cause):
    alice, bob = hosts.pair(config=NO_STOCK)
    server, address = serve("--socket", bob.socket)
    command = background("bench", "--to", address, "--duration", "1h", "--json", "--socket", alice.socket)
    until(lambda: bob.counter("handshakes") > 20)
    (server if victim == "server" else bob).kill()
    result = command.ends_with(1).next_json()
    assert cause in result["message"] and result["completed"] > 0 and result["cpu_ms"]["responder"] is None


@pytest.mark.parametrize("signal_number", [signal.SIGTERM, signal.SIGKILL])
def test_a_server_takes_its_private_daemons_with_it(alice, serve, folder, signal_number):
    server, address = serve("--suite", CHEAP_SUITE)
    with dial(address, hello(card=alice.card(), suite=CHEAP_SUITE)) as connection:
        answers = frames(connection)
        assert [next(answers)[0], next(answers)[0]] == [PING, WELCOME] and list(folder.glob("isokex-*"))
        server.process.send_signal(signal_number)
        assert list(answers) == []
    server.ends_with(0 if signal_number == signal.SIGTERM else -signal_number)
    assert list(folder.glob("isokex-*")) == []
