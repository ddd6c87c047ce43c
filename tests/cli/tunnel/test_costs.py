"""What idle connections, stalled readers and strangers cost, and what is refused."""

import contextlib
import os
import resource
import select
import subprocess

import pytest
from support.daemons import ISOKEX, SANITIZED, needs_plain_build
from support.tunnels import (ANY_PORT, assert_dropped, assert_reset, connected, dial, echo, echoes,
                             needs_tunnels, read_to_end, receive)

pytestmark = needs_tunnels


@pytest.fixture(autouse=True)
def descriptors():
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    if hard < 16000:
        pytest.skip("needs 16,000 descriptors")
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))


@contextlib.contextmanager
def growth(limit_kib, *ends):
    """Checks that no end's memory has grown by more than this when the block is over."""
    before = [end.resident_kib() for end in ends]
    yield
    grown = [end.resident_kib() - former for end, former in zip(ends, before)]
    print("grew by", grown, "KiB")
    assert SANITIZED or max(grown) <= limit_kib


@needs_plain_build
def test_5000_idle_connections_hold_at_most_64_kib_each(tunnels):
    ends, count = tunnels.both("--timeout", "2m"), 5000
    with growth(64 * count, ends.client, ends.server):
        pairs = [connected(ends) for _ in range(count)]
        for near, far in pairs:  # Each has had full records both ways, so no buffer is yet to come.
            for sender, receiver in (near, far), (far, near):
                sender.sendall(bytes(20000))
                assert len(receive(receiver, 20000)) == 20000
    assert ends.server.metric("connections_open") == count and ends.server.metric("handshakes_total") == 1


def fill(connection):
    """Sends until the connection has taken nothing for a while, which only time can show. Returns how much it took."""
    total = 0
    while select.select([], [connection], [], 0.5)[1]:
        total += connection.send(bytes(1 << 16))
        assert total < 1 << 28, "nothing holds the writer back"
    return total


@pytest.mark.parametrize("first", [0, 1], ids=["client", "target"])
def test_a_stalled_reader_holds_back_its_writer_and_no_one_else(tunnels, first):
    ends = tunnels.both()
    pair = connected(ends)
    writer, reader = pair[first], pair[1 - first]
    with growth(2048, ends.client, ends.server):
        total = fill(writer)
    reader.sendall(b"the other way")
    assert receive(writer, 13) == b"the other way"
    ends.target.serve(echo)
    assert ends.client.echoes()
    writer.close()
    assert read_to_end(reader) == bytes(total)


def test_revocation_closes_a_stalled_connection(tunnels):
    ends = tunnels.both()
    near, far = connected(ends)
    fill(far)
    ends.db.call("peer_remove", name="alice")
    assert ends.server.endings() == {"revoked": 1} and ends.client.endings() == {"cut": 1}
    assert_reset(far)
    assert_reset(near)


@pytest.mark.parametrize("words", [b"", (8192).to_bytes(4, "big") + bytes(8191)], ids=["silent", "half a frame"])
def test_1000_strangers_cost_bounded_memory_and_hold_up_no_one(tunnels, words):
    ends = tunnels.both(serve=["--timeout", "1h"], handle=echo)
    with growth(1000 * (2 + len(words) // 900), ends.server):
        strangers = [ends.server.dial() for _ in range(1000)]
        for stranger in strangers:
            assert stranger.recv(100)
            stranger.sendall(words)
    assert ends.client.echoes() and ends.server.metric("connections_opening") == 1000
    assert ends.db.counter("requests") < 20


def test_a_flood_from_one_address_displaces_only_its_own(tunnels):
    ends = tunnels.both(serve=["--timeout", "1h", "--max-strangers", "20"], handle=echo)
    # One address in 256 shares the flood's group, so of these three at least one is all but sure to stay.
    slow = [ends.server.dial(source=f"127.0.0.{i}") for i in (3, 4, 5)]
    flood = [ends.server.dial(source="127.0.0.2") for _ in range(200)]
    for stranger in flood[:180]:
        assert_dropped(stranger)
    assert ends.client.echoes() and ends.server.metric("connections_opening") <= 20
    hung_up = select.poll()
    for connection in slow:
        hung_up.register(connection, select.POLLRDHUP)
    assert len(hung_up.poll(0)) < 3


def test_a_stranger_that_trickles_still_times_out(tunnels):
    ends = tunnels.both(serve=["--timeout", "300ms"])
    with ends.server.dial() as stranger, pytest.raises(ConnectionError):
        stranger.sendall((8000).to_bytes(4, "big"))
        assert stranger.recv(100)
        for _ in range(7000):
            stranger.sendall(b"x")
            select.select([stranger], [], [], 0.05)
    ends.server.err.wait_for("did not open within 0.3 s")


@pytest.mark.parametrize("which", ["connect", "serve"])
def test_a_connection_over_the_limit_is_reset(tunnels, which):
    ends = tunnels.both(handle=echo, **{which: ["--max-connections", "2"]})
    limited, held = ends.client if which == "connect" else ends.server, [ends.client.dial(), ends.client.dial()]
    assert all(map(echoes, held)) and ends.client.refuses() and all(map(echoes, held))
    limited.err.wait_for("raise --max-connections")
    held.pop().close()
    limited.await_metric("connections_open", 1)
    assert ends.client.echoes()


def test_more_connections_than_may_open_at_once_wait_their_turn(tunnels):
    ends = tunnels.both("--timeout", "2m")
    ends.db.stop()
    connections = [ends.client.dial() for _ in range(1100)]
    ends.server.await_metric("connections_opening", 1024)
    ends.db.start()
    accepted = [ends.target.accept() for _ in connections]
    ends.client.await_metric("connections_open", len(accepted))


def test_with_few_descriptors_strangers_cannot_take_them_all(tunnels):
    web, db = tunnels.hosts.pair()
    few = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (100, 300))}
    server = tunnels.serve(db, tunnels.listener().serve(echo).address, **few)
    strangers = [server.dial(source="127.0.0.2") for _ in range(400)]
    assert tunnels.connect(web, server.address).echoes() and strangers
    assert "cannot accept" not in str(server.err)
    command = "tunnel", "serve", "--listen", ANY_PORT, "--to", "[::1]:1", "--max-connections", "500"
    assert "may have 300" in db.cli(*command, status=1, **few).stderr


def test_a_log_that_nobody_reads_stops_nothing(tunnels):
    web, db = tunnels.hosts.pair()
    reader, writer = os.pipe()
    command = [ISOKEX, "tunnel", "serve", "--listen", ANY_PORT, "--to", tunnels.listener().serve(echo).address,
               "--socket", db.socket, "--drain", "0"]
    server = subprocess.Popen(command, stderr=writer)
    with open(reader, "rb", 0) as log, open(writer, "wb", 0) as full, server:
        try:
            address = log.readline().split()[-1].decode()
            while select.select([], [full], [], 0)[1]:
                full.write(bytes(4096))
            for _ in range(30):
                with dial(address) as stranger:
                    stranger.sendall(b"garbage")
                    assert_dropped(stranger)
            assert tunnels.connect(web, address).echoes()
        finally:
            server.terminate()
    assert server.returncode == 0
