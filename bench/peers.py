"""A daemon with many default-suite peers: its start, its reloads, its memory, and the stalls of its loop."""

import contextlib
import importlib
import multiprocessing
import pathlib
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

# The tests' harness, which has no types.
TESTS = pathlib.Path(__file__).resolve().parents[1] / "tests"
sys.path += [str(TESTS), str(TESTS / "reference")]
daemons, trust, api = map(importlib.import_module, ("support.daemons", "support.trust", "support.wire"))
renamed, write_roster = trust.renamed, trust.write_roster

ROUNDS = 5
MANY = 10000


def measure(count: int) -> str:
    starts, reloads = [], []
    with daemons.Hosts() as hosts:
        hub = trust.with_cached_peers(hosts, count)
        for _ in range(ROUNDS):
            began = time.perf_counter()
            assert hub.start().call("health").healthy
            starts.append(time.perf_counter() - began)
            began = time.perf_counter()
            hub.reload()
            reloads.append(time.perf_counter() - began)
            resident = hub.resident_kib()
            hub.stop()
    start, reload = (1000 * statistics.median(times) for times in (starts, reloads))
    return f"{count:6} peers: start {start:6.1f} ms, reload {reload:6.1f} ms, resident {resident / 1000:5.1f} MB"


@contextlib.contextmanager
def stalls(daemon: Any, label: str) -> Iterator[None]:
    """Prints how long the block takes, and the longest wait of another process that keeps sending `noop`."""
    context = multiprocessing.get_context("fork")
    pinging, done = context.Event(), context.Event()
    longest: Any = context.Value("d")

    def ping() -> None:
        wire = api.Wire(daemon.socket)
        wire.call("noop")
        pinging.set()
        while not done.wait(0.0005):
            began = time.perf_counter()
            wire.call("noop")
            longest.value = max(longest.value, time.perf_counter() - began)

    pinger = context.Process(target=ping)
    pinger.start()
    pinging.wait()
    began = time.perf_counter()
    yield
    took = time.perf_counter() - began
    time.sleep(0.05)  # Also catches stalls from work that the daemon does after it answers.
    done.set()
    pinger.join()
    print(f"{label:40} takes {1000 * took:7.1f} ms, longest stall {1000 * longest.value:6.1f} ms", flush=True)


def measure_stalls() -> None:
    with daemons.Hosts() as hosts:
        hub = trust.with_cached_peers(hosts, MANY - 1)
        hub.flags += ["--stock", "0", "--workers", "1"]  # The other core is for the loop.
        cards = (hub.folder / "roster").read_text().splitlines()
        plain = hub.config.read_text()

        def reload(label: str, prepare: Callable[[], object], outcome: str = "reloaded") -> None:
            prepare()
            with stalls(hub, label):
                assert outcome in hub.reload()

        hub.start()
        reload("reload, nothing changed", lambda: None)
        services = "".join(f"[service s{i}]\nusers = root\npeers = *\n" for i in range(20000))
        reload("reload, 20,000 services", lambda: hub.config.write_text(plain + services))
        reload("reload, 20,000 services removed", lambda: hub.config.write_text(plain))
        reload("reload, 10,000 addresses changed", lambda: write_roster(hub, *(card + " a:1" for card in cards)))
        with stalls(hub, "peer add"):
            hub.call("peer_add", card=renamed(cards[0], "one-more"))
        with stalls(hub, "peer remove"):
            hub.call("peer_remove", name="one-more")
        with stalls(hub, "peer list"):
            trust.peers(hub)
        reload("reload, 10,000 cards replaced",
               lambda: write_roster(hub, *(renamed(cards[0], f"new-{i}") for i in range(MANY))))
        reload("reload, 10,000 cards removed", lambda: write_roster(hub))
        reload("reload, 10,000 cards added", lambda: write_roster(hub, *cards))
        twins = [cards[0], trust.with_key_bytes(cards[0], 0, bytes([9, 9, 9]))]
        for label, prefix in ("second cards added", "peer"), ("pairs of cards replaced", "new"):
            reload(f"reload, 10,000 {label}",
                   lambda: write_roster(hub, *(renamed(card, f"{prefix}-{i}") for i in range(MANY) for card in twins)))
        reload("reload, 100,000 cards refused",
               lambda: write_roster(hub, *(renamed(cards[0], f"p{i}") for i in range(10 * MANY))), "max-peers")

        # Without CSIDH, whose 10,000 actions would take minutes and happen on the workers anyway.
        card = hosts.start("other").card()
        hub = hosts.make("hub", "--workers", "1", config=plain)
        write_roster(hub)
        hub.start()
        reload("no CSIDH: reload, 10,000 cards added",
               lambda: write_roster(hub, *(renamed(card, f"p{i}") for i in range(MANY))))
        for kind in "identity_rotate", "identity_retire":
            with stalls(hub, "no CSIDH: " + kind.replace("_", " ")):
                hub.call(kind)


if __name__ == "__main__":
    for count in 1, 1000, MANY:
        print(measure(count), flush=True)
    measure_stalls()
