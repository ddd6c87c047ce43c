"""Times isokexd through its socket, on private daemons. Prints one JSON object for each figure.

overhead  a default handshake's CPU time over that of its ten actions and four validations
status    how long `status` takes while every worker is busy
scaling   validated actions a second with one worker and with two
latency   one default handshake with its one-time keys made ahead, also as a multiple of one action of the peer program
overload  rates, refusals and memory under ten times the load that one worker can serve
flood     one user's `new` while another, with no grant, floods the socket (needs root)
"""

import argparse
import contextlib
import importlib
import json
import multiprocessing
import os
import pathlib
import resource
import selectors
import shlex
import socket
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

from compare import cpu_name, milliseconds

# The tests' harness, which has no types.
sys.path.append(str(pathlib.Path(__file__).resolve().parent.parent / "tests"))
harness: Any = importlib.import_module("support.daemons")
api: Any = importlib.import_module("support.wire")

Figures = dict[str, float | None]
LIGHT_UID, FLOODING_UID = 60001, 60002
FLOODING_CONNECTIONS = 1024


def cpu_ms(*daemons: Any) -> float:
    tasks = [task for daemon in daemons for task in pathlib.Path(f"/proc/{daemon.process.pid}/task").iterdir()]
    return sum(int((task / "schedstat").read_text().split()[0]) for task in tasks) / 1e6


def elapsed_ms(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return (time.perf_counter() - start) * 1e3


def shake(alice: Any, bob: Any) -> None:
    ours, theirs = api.relay(alice.wire, bob.wire, "bob")
    if ours.key != theirs.key:
        raise RuntimeError("the two ends got different keys")


def handshake_cpu_ms(pair: tuple[Any, Any], count: int) -> float:
    before = cpu_ms(*pair)
    for _ in range(count):
        shake(*pair)
    return (cpu_ms(*pair) - before) / count


def action_and_validation_ms(command: list[str]) -> tuple[float, float]:
    validation = milliseconds(command, "validate-512", "8")
    return milliseconds(command, "action-512", "8") - validation, validation


def spread(name: str, values: list[float]) -> Figures:
    return {name: statistics.median(values), f"{name}_min": min(values), f"{name}_max": max(values)}


def overhead(hosts: Any, options: argparse.Namespace) -> Figures:
    """Runs with `stock = 0` and a worker for each job, so that no action is made ahead or stacked with others."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})  # Threads that share a physical core each count its whole time.
    flags, config = ("--workers", 5), "[daemon]\nstock = 0\n"
    default, without_csidh = hosts.pair(*flags, suite=None, config=config), hosts.pair(*flags, config=config)
    direct, rest = [], []
    for _ in range(options.rounds):
        action, validation = action_and_validation_ms([options.csidh])
        floor = 10 * action + 4 * validation
        direct.append(handshake_cpu_ms(default, 2) / floor - 1)
        rest.append(handshake_cpu_ms(without_csidh, 10) / floor)
    os.sched_setaffinity(0, cores)
    # The second figure times the same handshake without CSIDH, so that noise in the actions cannot hide the overhead.
    return spread("overhead", direct) | spread("overhead_of_the_rest", rest)


class Load:
    """Sends one kind of request, a validation and an action, over enough connections for any queue."""

    def __init__(self, daemon: Any) -> None:
        self.curve = daemon.call("csidh", generate=True).curve
        self.wires = [daemon.connect() for _ in range(32)]
        self.unread = {wire: b"" for wire in self.wires}
        self.sent: dict[tuple[Any, int], float] = {}
        self.count = 0
        self.done: list[float] = []
        self.busy_ms: list[float] = []
        self.selector = selectors.DefaultSelector()
        for wire in self.wires:
            self.selector.register(wire.socket, selectors.EVENT_READ, wire)

    def send(self) -> None:
        wire = self.wires[self.count % len(self.wires)]
        self.count += 1
        now = time.perf_counter()
        self.sent[wire, wire.send("csidh", generate=True, public_key=self.curve)] = now

    def collect(self, timeout: float) -> None:
        for key, _ in self.selector.select(timeout):
            wire, now = key.data, time.perf_counter()
            data = self.unread[wire] + wire.socket.recv(65536)
            while len(data) >= (end := 4 + int.from_bytes(data[:4], "big")):
                response, data = api.pb.Response.FromString(data[4:end]), data[end:]
                sent = self.sent.pop((wire, response.id))
                if response.error.code == api.pb.Error.BUSY:
                    self.busy_ms.append((now - sent) * 1e3)
                else:
                    api.body_of(response)
                    self.done.append(now)
            self.unread[wire] = data

    def closed_loop(self, concurrency: int, count: int) -> float:
        """Completes `count` requests, and returns their rate."""
        start, last = time.perf_counter(), self.count + count
        while self.count < last or self.sent:
            while self.count < last and len(self.sent) < concurrency:
                self.send()
            self.collect(1)
        return count / (time.perf_counter() - start)

    def open_loop(self, rate: float, seconds: float) -> float:
        """Offers that rate, and returns the rate of completions."""
        start, first_sent, first_done = time.perf_counter(), self.count, len(self.done)
        while (now := time.perf_counter()) < start + seconds:
            while self.count - first_sent < (now - start) * rate:
                self.send()
            self.collect(1 / rate)
        # A batch's answers come together, so time from the end of one batch to the end of another.
        times = self.done[first_done:]
        begin = max(moment for moment in times if moment < times[0] + 0.005)
        return sum(moment > begin for moment in times) / (times[-1] - begin)


def status(hosts: Any, _: argparse.Namespace) -> Figures:
    daemon = hosts.start("alice", config="[daemon]\nmax_queue = 1h\n")
    workers, load = daemon.call("status").workers, Load(daemon)
    for _unused in range(400 * workers):
        load.send()
    times = []
    for _unused in range(200):
        time.sleep(0.005)
        times.append(elapsed_ms(lambda: daemon.call("status")))
    if daemon.counter("workers_busy") != workers:
        raise RuntimeError("a worker was idle")
    daemon.stop()
    return {"workers": workers} | spread("status_ms", times)


def scaling(hosts: Any, options: argparse.Namespace) -> Figures:
    one, two = (Load(hosts.start("alice", "--workers", workers)) for workers in (1, 2))
    rates = [(one.closed_loop(16, 48), two.closed_loop(32, 96)) for _ in range(options.rounds)]
    figures = spread("ratio", [double / single for single, double in rates])
    return figures | spread("one_worker_per_second", [single for single, _ in rates])


def latency(hosts: Any, options: argparse.Namespace) -> Figures:
    size, peer = 4, shlex.split(os.environ.get(options.peer, ""))
    pair = hosts.pair("--workers", 2, suite=None, config=f"[daemon]\nstock = {size}\n")
    shake(*pair)
    times, ratios = [], []
    for _ in range(options.rounds):
        while any(daemon.counter("stock") < size or daemon.counter("workers_busy") for daemon in pair):
            time.sleep(0.02)
        action_ms = action_and_validation_ms(peer)[0] if peer else None
        times.append(elapsed_ms(lambda: shake(*pair)))
        if action_ms:
            ratios.append(times[-1] / action_ms)
    return spread("handshake_ms", times) | (spread("peer_actions", ratios) if ratios else {"peer_actions": None})


def overload(hosts: Any, _: argparse.Namespace) -> Figures:
    """One worker, so that on two cores the load generator takes no time from it."""
    daemon = hosts.start("alice", "--workers", 1, config=f"[service light]\nusers = {LIGHT_UID}\npeers = *\n")
    load = Load(daemon)
    peak = load.closed_loop(16, 160)
    resident_at_peak = daemon.resident_kib()
    while not load.busy_ms:
        load.open_loop(10 * peak, 0.5)
    resident_when_full = daemon.resident_kib()
    rate = load.open_loop(10 * peak, 4)
    light_ms = None
    if os.geteuid() == 0:
        light = daemon.connect_as(LIGHT_UID)
        light_ms = max(elapsed_ms(lambda: light.call("csidh", generate=True)) for _unused in range(5))
    figures: Figures = {
        "peak_per_second": peak,
        "share_of_peak": rate / peak,
        "busy_ms": statistics.median(load.busy_ms),
        "busy_ms_max": max(load.busy_ms),
        "light_user_ms_max": light_ms,
        "resident_kib_at_peak": resident_at_peak,
        "resident_kib_when_full": resident_when_full,
        "resident_kib_at_end": daemon.resident_kib(),
    }
    daemon.stop()
    return figures


def pipeline(path: str, requests: bytes) -> None:
    """Keeps every connection full of requests, and throws the answers away."""
    selector = selectors.DefaultSelector()
    for _ in range(FLOODING_CONNECTIONS):
        client = socket.socket(socket.AF_UNIX)
        client.connect(path)
        client.setblocking(False)
        selector.register(client, selectors.EVENT_READ | selectors.EVENT_WRITE, [client, 0])
    while True:
        for key, events in selector.select():
            client, offset = key.data
            if events & selectors.EVENT_READ:
                client.recv(1 << 18)
            if events & selectors.EVENT_WRITE:
                key.data[1] = (offset + client.send(requests[offset:])) % len(requests)


def connect_and_close(path: str, request: bytes) -> None:
    while True:
        with socket.socket(socket.AF_UNIX) as client, contextlib.suppress(BrokenPipeError):
            client.connect(path)
            client.send(request)


@contextlib.contextmanager
def flooding(method: Callable[[str, bytes], None], path: str, requests: bytes) -> Iterator[None]:
    def run() -> None:
        os.setuid(FLOODING_UID)
        method(path, requests)

    process = multiprocessing.get_context("fork").Process(target=run)
    process.start()
    try:
        time.sleep(1.5)
        yield
        if not process.is_alive():
            raise RuntimeError("the flood ended early")
    finally:
        process.kill()
        process.join()


def flood(hosts: Any, _: argparse.Namespace) -> Figures:
    """Medians in milliseconds: of `new` on an open connection, and of connecting and then `new`."""
    if os.geteuid() != 0:
        return {"quiet_ms": None}
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    alice, _bob = hosts.pair("--listen", "127.0.0.1:0", config=f"[service default]\nusers = {LIGHT_UID}\npeers = *\n")
    light = alice.connect_as(LIGHT_UID)

    def new_on_a_new_connection() -> None:
        with harness.as_user(LIGHT_UID):
            client = socket.socket(socket.AF_UNIX)
            client.connect(str(alice.socket))
        with client:
            client.sendall(light.encode("key_new", peer="bob")[1])
            api.body_of(api.pb.Response.FromString(client.recv(65536)[4:]))

    def medians(name: str) -> Figures:
        actions = {"ms": lambda: light.call("key_new", peer="bob"), "connecting_ms": new_on_a_new_connection}
        return {f"{name}_{unit}": statistics.median(elapsed_ms(action) for _unused in range(21))
                for unit, action in actions.items()}

    floods = {kind: light.encode(kind)[1] * 1000 for kind in ("metrics", "status", "health", "card", "noop")}
    floods["denied"] = light.encode("key_new", peer="bob")[1] * 1000
    floods["largest_frames"] = api.frame(b"\x08\x01" + (b"\xfa\x07\x12" + bytes(18)) * 3120)  # Unknown fields.
    figures = medians("quiet")
    storms = {"storm": b"", "storm_of_metrics": light.encode("metrics")[1]}
    for name, requests in (floods | storms).items():
        with flooding(connect_and_close if name in storms else pipeline, str(alice.socket), requests):
            figures |= medians(name)
        while alice.counter("connections") > 2:
            time.sleep(0.02)
    return figures


def main() -> None:
    measures = {measure.__name__: measure for measure in (overhead, status, scaling, latency, overload, flood)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("figures", nargs="+", choices=measures)
    parser.add_argument("--csidh", metavar="PROGRAM", required=True, help="our benchmark of the bare action")
    parser.add_argument("--peer", metavar="VARIABLE", default="", help="holds the peer's command")
    parser.add_argument("--rounds", type=int, default=9)
    options = parser.parse_args()
    for name in options.figures:
        with harness.Hosts() as hosts:
            figures = {key: value and round(value, 4) for key, value in measures[name](hosts, options).items()}
        print(json.dumps({"figure": name, "cpu": cpu_name()} | figures), flush=True)


if __name__ == "__main__":
    main()
