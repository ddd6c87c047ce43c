"""Usage: links.py rate|flood|removal|watchers [SECONDS]

rate:     pipelined `new` and `release` on a warm link, singly and in batches, against requests that do nothing.
flood:    `status`, and a real peer's first key, while 1,000 unknown hosts connect to a daemon with 10,000 peers.
removal:  the longest stall of the loop while a million keys go, by their peer's removal and by expiring together.
watchers: the time for 2,500 to 20,000 watchers of one key to join, to get a key, to outlast a reload and to leave.

It borrows the tests' harness, so $ISOKEX_BUILD_DIR names the build.
"""

import importlib
import json
import pathlib
import statistics
import sys
import time
from typing import Any

TESTS = pathlib.Path(__file__).resolve().parents[1] / "tests"
sys.path += [str(TESTS), str(TESTS / "reference"), str(TESTS / "daemon/link")]
daemons, waiting, linked, link_model, strangers = map(
    importlib.import_module, ("support.daemons", "support.waiting", "support.links", "link_model", "strangers")
)

ROUNDS = 9
PEERS, STRANGERS = 10_000, 1000
KEYS, WINDOW, RUN = 1_000_000, 4000, 50
WATCHERS_PER_CONNECTION = 250


def per_second(seconds: float, *options: str) -> float:
    duration = f"{round(1000 * seconds)}ms"
    run = daemons.run_isokex("--json", "bench", "--concurrency", 256, "--duration", duration, *options)
    result = json.loads(run.stdout)
    if result["failed"] or result["mismatched"]:
        sys.exit(f"the run was not clean: {result}")
    return float(result["per_second"])


def rate(seconds: float) -> None:
    key = ["--op", "key", "--suite", daemons.CHEAP_SUITE]
    cases = {
        "noop": ["--op", "noop"],
        "new": ["--op", "new", "--suite", daemons.CHEAP_SUITE],
        "new, release, and get of 1 in 100": [*key, "--compare-every", "100"],
        "new, get and release": key,
        "the same in batches of 64": [*key, "--batch", "64"],
    }
    rates: dict[str, list[float]] = {name: [] for name in cases}
    for _ in range(ROUNDS):
        for name, options in cases.items():
            rates[name].append(per_second(seconds, *options))
    for name, samples in rates.items():
        ratios = [sample / noop for sample, noop in zip(samples, rates["noop"])]
        print(
            f"{name:36}{statistics.median(samples):10,.0f} a second, {statistics.median(ratios):.2f} of noop "
            f"({min(ratios):.2f} to {max(ratios):.2f})"
        )


def status_times(daemon: Any, seconds: float) -> list[float]:
    times: list[float] = []
    end = time.monotonic() + seconds
    while (start := time.monotonic()) < end:
        daemon.call("status")
        times.append(1000 * (time.monotonic() - start))
        time.sleep(0.001)
    return times


def flood(seconds: float) -> None:
    with daemons.Hosts() as hosts:
        alice, bob = strangers.crowded_pair(hosts, PEERS)
        well_formed = strangers.unknown_first_message(bob)
        floods = {"mixed": strangers.nuisances(well_formed), "well-formed": [strangers.frame(well_formed)]}
        for name, payloads in floods.items():
            connections, times = [], []
            for _ in range(10):
                connections += strangers.flood(bob, payloads, STRANGERS // 10)
                times += status_times(bob, 0.001)
            start = time.monotonic()
            linked.new_key(alice, bob)
            first_key, waiting = 1000 * (time.monotonic() - start), bob.counter("strangers")
            times += status_times(bob, seconds)
            print(
                f"{name}: status median {statistics.median(times):.2f} ms, max {max(times):.2f} ms; "
                f"link and first key in {first_key:.1f} ms, with {waiting} unknown hosts still waiting"
            )
            for connection in connections:
                connection.close()
            alice.restart()


def fill(daemon: Any) -> None:
    """Makes the daemon take KEYS keys from the peer zoe, each for an hour."""
    link = link_model.Link(link_model.known_to(daemon, "zoe"), daemon)
    offer = {"service": "orders", "length": 32, "ttl_ms": 3_600_000, "more": RUN - 1}
    for first in range(1, KEYS, WINDOW):
        link.send(*({"offer": offer | {"number": number}} for number in range(first, first + WINDOW, RUN)))
        while (answer := link.expect("answer")).number + answer.more < first + WINDOW - 1:
            pass
    if daemon.counter("keys") != KEYS:
        sys.exit("the daemon refused some keys")


def removal(seconds: float) -> None:
    config = daemons.settings(max_keys=2 * KEYS, max_keys_per_peer=KEYS, link_timeout="10m")
    for cause in "removal", "expiry":
        with daemons.Hosts() as hosts:
            bob = hosts.make("bob", "--listen", f"{linked.LOOPBACK}:0", config=config).allow_suspend().start()
            fill(bob)
            if cause == "removal":
                bob.connect().send("peer_remove", name="zoe")
            else:
                bob.suspend(3600)
            times = status_times(bob, seconds + 3)
            print(
                f"{cause} of {KEYS:,} keys: status median {statistics.median(times):.2f} ms, "
                f"max {max(times):.1f} ms; {bob.counter('keys')} keys left"
            )


def time_watchers(alice: Any, bob: Any, count: int) -> dict[str, float]:
    """In seconds. Their periods differ, and the shortest leave first."""
    wires = [alice.connect() for _ in range(count // WATCHERS_PER_CONNECTION)]
    periods = iter(range(600_000, 600_000 + count))
    batches = [
        b"".join(wire.encode("watch", peer="bob", every_ms=next(periods))[1] for _ in range(WATCHERS_PER_CONNECTION))
        for wire in wires
    ]

    def join() -> None:
        for wire, batch in zip(wires, batches):
            wire.socket.sendall(batch)
        waiting.until(lambda: alice.counter("watchers") == count)

    def get_key() -> None:
        linked.Watch(bob, "alice")
        waiting.until(lambda: alice.counter("epochs"))

    def reload() -> None:
        alice.reload()
        alice.call("noop")

    def leave() -> None:
        for wire in wires:
            wire.close()
        waiting.until(lambda: alice.counter("watchers") == 0)

    times = {}
    for step in join, get_key, reload, leave:
        start = time.monotonic()
        step()
        times[step.__name__] = time.monotonic() - start
    return times


def watchers(_seconds: float) -> None:
    for count in 2500, 5000, 10_000, 20_000:
        with daemons.Hosts() as hosts:
            alice, bob = linked.linked(hosts)
            alice.call("ping", peer="bob")
            times = time_watchers(alice, bob, count)
        print(f"{count:6,} watchers: " + ", ".join(f"{step} {1000 * took:.0f} ms" for step, took in times.items()))


if __name__ == "__main__":
    cases = {"rate": rate, "flood": flood, "removal": removal, "watchers": watchers}
    cases[sys.argv[1]](float(sys.argv[2]) if len(sys.argv) > 2 else 2)
