"""Times isokex beside a peer: both pinned to one core, alternating, and reported as median ratios.

Ours and theirs are programs that take `CASE COUNT`, do COUNT operations on fresh random keys, and print
the mean CPU nanoseconds of one. The peer's command comes from an environment variable. Without it,
only our own times are reported.
"""

import argparse
import functools
import json
import os
import pathlib
import re
import shlex
import statistics
import subprocess
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass


@dataclass
class Figure:
    case: str
    ours_ms: float
    theirs_ms: float | None = None
    ratio: float | None = None  # The median of our time / theirs, round by round.
    ratio_min: float | None = None
    ratio_max: float | None = None

    def __str__(self) -> str:
        line = f"{self.case:24} {self.ours_ms:9.4f} ms"
        if self.ratio is None:
            return line
        spread = f"{self.ratio_min:.3f} to {self.ratio_max:.3f}"
        return f"{line}   peer {self.theirs_ms:9.4f} ms   time {self.ratio:.3f} ({spread})   rate {1 / self.ratio:.2f}"


def cpu_name() -> str:
    found = re.search(r"model name\s*: (.*)", pathlib.Path("/proc/cpuinfo").read_text())
    return found[1] if found else os.uname().machine


def milliseconds(command: list[str], case: str, count: str) -> float:
    return float(subprocess.run([*command, case, count], stdout=subprocess.PIPE, check=True).stdout) / 1e6


def alternate(case: str, sides: Sequence[Callable[[], float]], rounds: int) -> Figure:
    """Each side measures milliseconds once. The first is ours, and the second, if there is one, theirs."""
    times: list[list[float]] = [[] for _ in sides]
    for number in range(rounds):
        # Who goes first alternates too, so that a drifting clock favours neither.
        for side in sorted(range(len(sides)), reverse=number % 2 == 1):
            times[side].append(sides[side]())
    medians = [statistics.median(series) for series in times]
    if len(sides) == 1:
        return Figure(case, medians[0])
    ratios = [our_time / their_time for our_time, their_time in zip(*times)]
    return Figure(case, medians[0], medians[1], statistics.median(ratios), min(ratios), max(ratios))


def measure(ours: list[str], theirs: list[str], specification: str, rounds: int) -> Figure:
    cases, count = specification.split(":")
    our_case, _, their_case = cases.partition("=")
    sides = [(ours, our_case)] + ([(theirs, their_case or our_case)] if theirs else [])
    return alternate(our_case, [functools.partial(milliseconds, *side, count) for side in sides], rounds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="our benchmark program")
    parser.add_argument("cases", nargs="+", metavar="CASE[=THEIR_CASE]:COUNT")
    parser.add_argument("--peer", metavar="VARIABLE", default="", help="holds the peer's command")
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--json", type=pathlib.Path, metavar="FILE", help="write the figures here too")
    options = parser.parse_args()

    theirs = shlex.split(os.environ.get(options.peer, ""))
    if options.peer and not theirs:
        print(f"${options.peer} names no peer, so these are our figures alone")
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    print(f"{cpu_name()}, medians of {options.rounds} rounds")
    figures = []
    for specification in options.cases:
        figures.append(measure([options.program], theirs, specification, options.rounds))
        print(figures[-1], flush=True)
    if options.json:
        report = {"cpu": cpu_name(), "rounds": options.rounds, "figures": [asdict(figure) for figure in figures]}
        options.json.write_text(json.dumps(report, indent=1) + "\n")


if __name__ == "__main__":
    main()
