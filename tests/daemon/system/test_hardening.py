"""What the daemon gives up once it runs."""

import os
import pathlib
import re
import subprocess

import pytest

from support.daemons import needs_plain_build, needs_root
from support.trust import metric

USER = 4242
KEPT_CAPABILITIES = 1 << 1 | 1 << 10 | 1 << 14  # DAC_OVERRIDE, NET_BIND_SERVICE, IPC_LOCK


def of_every_thread(daemon, field):
    threads = pathlib.Path(f"/proc/{daemon.process.pid}/task").iterdir()
    return {re.search(rf"^{field}:\s+(\S+)", (thread / "status").read_text(), re.M)[1] for thread in threads}


@needs_plain_build
def test_every_thread_gives_up_privileges(hosts):
    alice = hosts.start("alice")
    assert of_every_thread(alice, "NoNewPrivs") == {"1"}
    assert all(int(bits, 16) & ~KEPT_CAPABILITIES == 0 for bits in of_every_thread(alice, "CapPrm"))
    assert re.search(r"Max core file size\s+0\s+0", alice.proc("limits"))


@pytest.mark.skipif(os.environ.get("ISOKEX_HAVE_FILTER") != "true", reason="this build has no system call filter")
def test_every_thread_is_filtered_unless_that_is_turned_off(hosts):
    [own] = re.findall(r"Seccomp_filters:\s+(\d+)", pathlib.Path("/proc/self/status").read_text())
    assert of_every_thread(hosts.start("alice"), "Seccomp_filters") == {str(int(own) + 2)}
    assert of_every_thread(hosts.start("bob", "--seccomp=no"), "Seccomp_filters") == {own}


@needs_root
@needs_plain_build
@pytest.mark.parametrize("debuggable", ["no", "yes"])
def test_its_own_user_cannot_look_inside(hosts, debuggable):
    """Reading /proc/PID/maps needs the same permission as tracing the process, so it stands in for that."""
    alice = hosts.make_as(USER, "alice", f"--debuggable={debuggable}").start()
    look = subprocess.run(["cat", f"/proc/{alice.process.pid}/maps"], user=USER, group=USER, capture_output=True)
    assert (look.returncode == 0) == (debuggable == "yes")


@needs_plain_build
def test_secrets_are_locked_and_left_out_of_dumps(hosts):
    alice = hosts.start("alice", "--debuggable")
    if not metric(alice, "memory_locked") and os.geteuid() != 0:
        pytest.skip("this user may lock too little memory")
    flags = re.findall(r"^VmFlags: (.*)", alice.proc("smaps"), re.M)
    # The flags mean: locked, left out of core dumps, wiped in a fork.
    assert any({"lo", "dd", "wf"} <= set(line.split()) for line in flags)
