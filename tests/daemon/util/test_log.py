"""Whatever stderr leads to, and however slowly it is read, the daemon goes on and accounts for every line."""

import fcntl
import os
import pty
import re
import resource
import socket
import subprocess
import threading
import tty

import pytest
from support.daemons import Lines
from support.programs import PATIENCE
from support.requests import await_counter, outcomes
from support.waiting import until

PADDING = "x" * 60
DENIAL = re.compile(rf'isokexd: audit: deny action=nike uid=\d+ service="bad (\d+)" peer="{PADDING}" cause=name')
LOSS = re.compile(r"isokexd: error: lost (\d+) lines while .*")
OVERFLOW = 10000  # So many denials make more lines than the daemon's queue and the kernel's buffer hold.


def non_blocking_pipe():
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    return reader, writer


def stream_socket():
    return [end.detach() for end in socket.socketpair()]


def terminal():
    reader, writer = pty.openpty()
    tty.setraw(writer)
    return reader, writer


def spawn_logging_to(stderr, daemon):
    daemon.process, daemon.log = subprocess.Popen(daemon.command(), stderr=stderr), Lines(open(os.devnull, "rb"))


class Unread:
    """A daemon whose log nobody reads after `ready`, until a test does."""

    def __init__(self, hosts, channel=os.pipe):
        reader, self.writer = channel()
        self.daemon, self.reader = hosts.make("alice", "--log-rate", 0), open(reader, "rb", buffering=0)
        spawn_logging_to(self.writer, self.daemon)
        while b"ready on" not in self.reader.readline():
            pass

    def read(self):
        """Starts reading. Returns a list that keeps receiving lines until the daemon logs that it is stopping."""
        lines = []

        def collect():
            with open(self.reader.fileno(), closefd=False) as file:
                for line in file:
                    lines.append(line.removesuffix("\n"))
                    if "stopping on" in line:
                        return

        self.collector = threading.Thread(target=collect, daemon=True)
        self.collector.start()
        return lines

    def stop(self):
        self.daemon.stop()
        self.collector.join(PATIENCE)
        os.close(self.writer)
        self.reader.close()


def deny(daemon, count):
    for first in range(0, count, 100):
        frames = (daemon.wire.encode("nike", peer=PADDING, terms={"service": f"bad {number}"})[1]
                  for number in range(first, first + 100))
        daemon.wire.socket.sendall(b"".join(frames))
        assert set(outcomes(daemon.wire, 100)) == {"INVALID"}


def warns_of_losses(daemon):
    return any("being lost" in warning for warning in daemon.call("health").warnings)


@pytest.mark.parametrize("channel", [os.pipe, non_blocking_pipe, stream_socket, terminal])
def test_unread_lines_are_kept_whole_and_in_order_or_counted(hosts, channel):
    card = hosts.start("bob").card()
    log = Unread(hosts, channel)
    alice, flags = log.daemon, fcntl.fcntl(log.writer, fcntl.F_GETFL)
    deny(alice, OVERFLOW)
    alice.call("peer_add", card=card)
    lost = alice.counter("log_lines_lost")
    assert lost > 0 and alice.call("health").healthy and warns_of_losses(alice)
    assert fcntl.fcntl(log.writer, fcntl.F_GETFL) == flags

    lines = log.read()
    until(lambda: not warns_of_losses(alice))
    log.stop()
    numbers = [int(found[1]) for found in map(DENIAL.fullmatch, lines) if found]
    reports = [int(found[1]) for found in map(LOSS.fullmatch, lines) if found]
    assert numbers == sorted(numbers) and len(numbers) + lost == OVERFLOW and sum(reports) == lost
    change, stop = (line for line in lines if not DENIAL.fullmatch(line) and not LOSS.fullmatch(line))
    assert "change action=peer-add" in change and "stopping on" in stop


def test_a_slow_reader_does_not_set_the_pace_of_requests(hosts):
    log = Unread(hosts)
    finished, reads = threading.Event(), []

    def sip():
        while not finished.wait(0.8):
            reads.append(log.reader.read(4096))

    reader = threading.Thread(target=sip)
    reader.start()
    deny(log.daemon, 2000)  # A daemon that waited for its reader would need 50 reads.
    finished.set()
    reader.join()
    assert len(reads) < 25 and log.daemon.counter("log_lines_lost") == 0
    log.read()
    log.stop()


def test_the_stop_hands_the_queued_lines_to_a_reader(hosts):
    log = Unread(hosts)
    deny(log.daemon, 2000)
    log.daemon.process.terminate()
    until(lambda: not log.daemon.socket.exists())
    lines = log.read()
    log.stop()
    assert len(lines) == 2001


def test_the_start_does_not_need_a_reader(hosts):
    reader, writer = os.pipe()
    os.close(reader)
    alice = hosts.make("alice")
    spawn_logging_to(writer, alice)
    os.close(writer)
    with socket.socket(socket.AF_UNIX) as probe:
        until(lambda: probe.connect_ex(str(alice.socket)) == 0 or alice.process.poll() is not None)
    alice.call("noop")


def test_the_stop_does_not_wait_for_good(hosts):
    log = Unread(hosts)
    deny(log.daemon, 2000)
    log.daemon.stop()


def test_a_file_that_cannot_grow_loses_lines_that_are_reported_later(hosts):
    alice = hosts.make("alice", "--log-rate", 0, "--debuggable")
    path = alice.folder / "log"
    with open(path, "ab") as file:
        spawn_logging_to(file, alice)
    until(lambda: "ready on" in path.read_text())
    limits = resource.prlimit(alice.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(alice.process.pid, resource.RLIMIT_FSIZE, (path.stat().st_size + 20, limits[1]))
    deny(alice, 100)
    await_counter(alice, "log_lines_lost", lambda count: count == 100)
    resource.prlimit(alice.process.pid, resource.RLIMIT_FSIZE, limits)
    until(lambda: not warns_of_losses(alice))
    cut, report = path.read_text().splitlines()[-2:]
    assert len(cut) == 20 and LOSS.fullmatch(report)[1] == "100"
