"""Memory with many peers. bench/peers.py has the timings."""

import os
import resource

import pytest

from support.daemons import needs_plain_build
from support.trust import metric, peers, with_cached_peers


@needs_plain_build
@pytest.mark.parametrize("memlock", [65536, 0])
def test_a_thousand_cached_peers_are_ready_at_once_in_little_memory(hosts, memlock):
    hub = with_cached_peers(hosts, 1000)
    hub.popen["preexec_fn"] = lambda: resource.setrlimit(resource.RLIMIT_MEMLOCK, (memlock, memlock))
    if os.geteuid() == 0:
        hub.prefix = ["setpriv", "--bounding-set=-ipc_lock", "--inh-caps=-ipc_lock"]
    hub.start()
    assert hub.call("health").healthy
    assert [peer.ready for peer in peers(hub)] == [True] * 1000
    assert len(hub.call("nike", peer="peer-999").key) == 32
    assert hub.resident_kib() < 40_000
    assert metric(hub, "memory_locked") == 0
    assert f"VmLck:\t{memlock // 1024:8} kB" in hub.proc("status")
