"""Usage: links.py rate|flood [SECONDS]

rate:  pipelined `new` and `release` on a warm link, against requests that do nothing.
flood: `status`, and a real peer's first key, while 1,000 strangers knock at a daemon with 10,000 peers.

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
sys.path += [str(TESTS), str(TESTS / "reference"), str(TESTS / "link")]
daemons, linked, strangers = map(importlib.import_module, ("support.daemons", "linked", "strangers"))

ROUNDS = 3
PEERS, STRANGERS = 10_000, 1000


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
    }
    rates: dict[str, list[float]] = {name: [] for name in cases}
    for _ in range(ROUNDS):
        for name, options in cases.items():
            rates[name].append(per_second(seconds, *options))
    for name, samples in rates.items():
        median = statistics.median(samples)
        print(f"{name:36}{median:10,.0f} a second, {median / statistics.median(rates['noop']):.2f} of noop")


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
                f"link and first key in {first_key:.1f} ms, with {waiting} strangers still waiting"
            )
            for connection in connections:
                connection.close()
            alice.restart()


if __name__ == "__main__":
    {"rate": rate, "flood": flood}[sys.argv[1]](float(sys.argv[2]) if len(sys.argv) > 2 else 2)
