"""Times a daemon's start and reload with many default-suite peers, all cached, and gives its memory."""

import statistics
import time

from host_support import with_cached_peers
from support.daemons import Hosts

ROUNDS = 5


def measure(count: int) -> str:
    starts, reloads = [], []
    with Hosts() as hosts:
        hub = with_cached_peers(hosts, count)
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


if __name__ == "__main__":
    for peers in 1, 1000, 10000:
        print(measure(peers))
