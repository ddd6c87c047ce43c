"""Times today's daemon beside the latest release's, alternating, and prints the median ratios of their times.

encaps     the daemon's CPU time for an ML-KEM-768 encapsulation through the socket
handshake  both daemons' CPU time for an x25519+mlkem768 handshake
latency    the wall-clock time of a default handshake with a recent peer, between idle daemons with two workers each

$ISOKEX_RELEASES names the folder that tests/release/build made. Today's `isokex bench` is the client of both versions.
"""

import argparse
import importlib
import os
import pathlib
import shutil
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

from compare import alternate, cpu_name
from daemon import cpu_ms, elapsed_ms, harness, shake

sys.path.append(str(pathlib.Path(__file__).resolve().parent.parent / "tests/release"))
versions: Any = importlib.import_module("versions")


def start_pair(hosts: Any, version: Any, suite: str | None, *flags: str) -> list[Any]:
    """Runs a fresh copy of the program, since one copy can be steadily slower than another."""
    pair = [hosts.make(name, "--workers", 2, *flags, suite=suite) for name in ("alice", "bob")]
    for daemon in pair:
        daemon.program = shutil.copy(version.isokexd, daemon.folder)
        daemon.start()
    harness.introduce(*pair)
    return pair


def cpu_ms_of_load(daemons: list[Any], count: int, *options: object) -> float:
    before = cpu_ms(*daemons)
    daemons[0].cli("bench", "--count", count, *options)
    return (cpu_ms(*daemons) - before) / count


def encaps(hosts: Any, version: Any, concurrency: int) -> float:
    alice, _ = start_pair(hosts, version, "x25519+mlkem768")
    return cpu_ms_of_load([alice], 2000, "--op", "encaps", "--suite", "mlkem768", "--concurrency", concurrency)


def handshake(hosts: Any, version: Any, concurrency: int) -> float:
    pair = start_pair(hosts, version, "x25519+mlkem768")
    return cpu_ms_of_load(pair, 200, "--peer", "bob", "--peer-socket", pair[1].socket, "--concurrency", concurrency)


def await_rest(daemons: list[Any]) -> None:
    """Waits until nothing is being made ahead. A daemon starts on that within 150 ms of its last work."""
    before = 0.0
    while (now := cpu_ms(*daemons)) - before > 1:
        before = now
        time.sleep(0.2)


def latency(hosts: Any, version: Any, _: int) -> float:
    pair = start_pair(hosts, version, None, "--stock", "4")
    shake(*pair)
    times = []
    for _unused in range(3):
        await_rest(pair)
        times.append(elapsed_ms(lambda: shake(*pair)))
    return statistics.mean(times)


def main() -> None:
    measures = {measure.__name__: measure for measure in (encaps, handshake, latency)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="+", metavar="FIGURE[:CONCURRENCY]")
    parser.add_argument("--rounds", type=int, default=9)
    options = parser.parse_args()

    def timer(case: str, version: Any) -> Callable[[], float]:
        name, _, concurrency = case.partition(":")

        def measure() -> float:
            with harness.Hosts() as hosts:
                return measures[name](hosts, version, int(concurrency or 1))

        return measure

    sides = [versions.TODAY]
    if "ISOKEX_RELEASES" in os.environ:
        sides.append(versions.released(versions.COMMITS[-1]))
    else:
        print("$ISOKEX_RELEASES names no release, so these are today's figures alone")
    print(f"{cpu_name()}, medians of {options.rounds} rounds")
    for case in options.cases:
        print(alternate(case, [timer(case, version) for version in sides], options.rounds), flush=True)


if __name__ == "__main__":
    main()
