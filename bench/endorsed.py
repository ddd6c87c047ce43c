"""Usage: endorsed.py socket|link [PEERS]

One daemon meets 100,000 endorsed peers, or PEERS, each for the first time. Then it takes turns with daemons that have
met only 100, to compare their times for further new peers. The peers come through the socket, as a tunnel's do, or
open links.

It borrows the tests' harness, so $ISOKEX_BUILD_DIR names the build.
"""

import importlib
import pathlib
import statistics
import sys
from typing import Any

TESTS = pathlib.Path(__file__).resolve().parents[1] / "tests"
sys.path += [str(TESTS), str(TESTS / "reference")]
daemons, driver, pki, programs = (
    importlib.import_module(f"support.{name}") for name in ("daemons", "driver", "pki", "programs")
)

ROUNDS, FEW, AT_A_TIME = 15, 100, 2000


class Server:
    """A daemon with an authority, and how many peers it has met."""

    def __init__(self, hosts: Any, issuer: Any, by_link: bool):
        self.issuer, self.by_link, self.met = issuer, by_link, 0
        self.daemon = hosts.start("db", "--listen", "127.0.0.1:0", config=issuer.section(names="web-*"))

    def meet(self, count: int) -> tuple[float, float]:
        """The microseconds for each peer: of the daemon's CPU, and of waiting for its answers."""
        port = [self.daemon.call("status").listen.rpartition(":")[2]] if self.by_link else []
        before = self.daemon.counter("cpu_us")
        run = programs.run(driver.BUILD / "tests/endorsed_peers", self.daemon.socket, self.issuer.path, self.issuer.key,
                           self.met, count, *port)
        self.met += count
        return (self.daemon.counter("cpu_us") - before) / count, float(run.stdout)


def main(by_link: bool, peers: int) -> None:
    with daemons.Hosts() as hosts:
        issuer = pki.Pki(hosts.folder).root().intermediate()
        busy = Server(hosts, issuer, by_link)
        while busy.met < peers:
            busy.meet(min(AT_A_TIME, peers - busy.met))

        rounds = []
        for _ in range(ROUNDS):
            young = Server(hosts, issuer, by_link)
            young.meet(FEW)
            rounds.append((young.meet(FEW), busy.meet(FEW)))
            young.daemon.stop()

        for index, name in enumerate(("CPU time", "waiting")):
            few, many = ([times[which][index] for times in rounds] for which in (0, 1))
            ratios = [late / early for early, late in zip(few, many)]
            print(f"{name:9}{statistics.median(few):6.0f} us after {FEW} peers, {statistics.median(many):.0f} us after "
                  f"{peers:,}: {statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})")
        print(f"{busy.daemon.counter('handshakes'):,} handshakes, {busy.daemon.counter('endorsed_peers'):,} peers in "
              f"the cache, at most {busy.daemon.resident_kib('VmHWM') * 1024 / 1e6:.1f} MB resident")


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3) or sys.argv[1] not in ("socket", "link"):
        sys.exit(__doc__)
    main(sys.argv[1] == "link", int(sys.argv[2]) if len(sys.argv) == 3 else 100_000)
