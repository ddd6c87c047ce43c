"""The default number of workers, under made-up cgroup files."""

import os
import pathlib
import subprocess

import pytest

from support.contained import contained

pytestmark = contained

CPUS = len(os.sched_getaffinity(0))
V1 = "cpu.cfs_quota_us"


@pytest.mark.skipif(CPUS < 2, reason="needs two CPUs")
@pytest.mark.parametrize("membership, files, workers", [
    ("0::/", {"cpu.max": "50000 100000"}, 1),
    ("0::/", {"cpu.max": "100001 100000"}, 2),
    ("0::/", {"cpu.max": "max 100000"}, CPUS),
    ("0::/", {"cpu.max": "99900000 100000"}, CPUS),
    ("0::/a/b", {"a/b/cpu.max": "1000 1000", "a/cpu.max": "max 100000"}, 1),
    ("0::/a/b", {"a/b/cpu.max": "max 100000", "a/cpu.max": "1000 100000"}, 1),
    ("0::/a/b", {"a/b/cpu.max": "max 100000", "b/cpu.max": "1000 100000"}, CPUS),
    ("0::/docker/id/app", {"app/cpu.max": "1000 100000"}, 1),
    ("2:cpuset:/\n1:cpu,cpuacct:/a/b\n0::/", {f"cpu,cpuacct/a/b/{V1}": "-1", f"cpu,cpuacct/a/{V1}": "50000"}, 1),
    ("1:cpuacct,cpu:/docker/id", {f"cpu/{V1}": "50000"}, 1),
    ("1:cpu:/", {f"cpu/{V1}": "-1"}, CPUS),
])
def test_the_default_follows_the_quota_once(hosts, membership, files, workers):
    root = pathlib.Path("/sys/fs/cgroup")
    subprocess.run(["mount", "-t", "tmpfs", "cgroups", root], check=True)
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(content + "\n")
        if name.endswith(V1):
            (root / name).with_name("cpu.cfs_period_us").write_text("100000\n")
    (hosts.folder / "cgroup").write_text(membership + "\n")
    script = 'mount --bind "$0" /proc/$$/cgroup && exec "$@"'
    alice = hosts.start("alice", prefix=["sh", "-c", script, hosts.folder / "cgroup"])
    assert alice.call("status").workers == min(workers, 256)
    subprocess.run(["umount", root], check=True)
    assert "reloaded" in alice.reload() and "has changed" not in str(alice.log)
