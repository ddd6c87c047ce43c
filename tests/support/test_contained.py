"""The container that the tests which need root run in."""

import os
import signal
import socket
import subprocess
import sys

import pytest

from support.contained import asked_for_root, run_contained
from support.driver import SOURCE
from support.programs import PATIENCE

MARKED_TESTS = """
import os, pathlib, pytest
from support.contained import contained

@pytest.fixture
def mess():
    pathlib.Path("mess").touch()

@contained
@pytest.mark.parametrize("outcome", ["pass", "fail", "skip"])
def test_it(mess, outcome):
    assert os.getppid() == 1
    if outcome != "pass":
        getattr(pytest, outcome)(f"told to {outcome}")
"""


def run_marked_tests(folder, asked):
    (folder / "test_marked.py").write_text(MARKED_TESTS)
    (folder / "conftest.py").write_text("pytest_plugins = ['support.contained']\n")
    environment = os.environ | {"PYTHONPATH": str(SOURCE / "tests"), "ISOKEX_TEST_AS_ROOT": asked}
    run = subprocess.run([sys.executable, "-m", "pytest", "-rs"], cwd=folder, env=environment, capture_output=True)
    assert not (folder / "mess").exists()
    return run.stdout.decode()


def test_unasked_a_marked_test_skips_and_says_how_to_ask(tmp_path):
    output = run_marked_tests(tmp_path, "")
    assert " 3 skipped in " in output and "ISOKEX_TEST_AS_ROOT=1" in output


@asked_for_root
def test_a_marked_tests_outcome_comes_out_of_the_container(tmp_path):
    output = run_marked_tests(tmp_path, "1")
    assert " 1 failed, 1 passed, 1 skipped in " in output and "told to fail" in output and "told to skip" in output


def output_of(script, **options):
    return run_contained(["sh", "-euc", script], check=True, stdout=subprocess.PIPE, text=True, **options).stdout


@asked_for_root
@pytest.mark.parametrize("kind", ["pid", "mnt", "net", "ipc", "uts"])
def test_it_has_its_own_namespace(kind):
    assert output_of(f"readlink /proc/1/ns/{kind}").strip() != os.readlink(f"/proc/self/ns/{kind}")


@asked_for_root
def test_it_reads_the_hosts_files_but_changes_none_and_reaches_no_socket(tmp_path):
    (tmp_path / "kept").write_text("old")
    with socket.socket(socket.AF_UNIX) as service:
        service.bind(str(tmp_path / "socket"))
        service.listen()
        connect = "import socket; assert socket.socket(socket.AF_UNIX).connect_ex('socket')"
        script = f'cat kept; rm kept; touch made; test ! -w /proc/sys/vm/swappiness; {sys.executable} -c "{connect}"'
        assert output_of(script, cwd=tmp_path) == "old"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["kept", "socket"]


@asked_for_root
def test_it_has_no_mount_or_disk_of_the_host():
    mounts = [line.split() for line in output_of("findmnt --raw --noheadings -o FSTYPE,PROPAGATION").splitlines()]
    assert {kind for kind, _ in mounts} == {"overlay", "tmpfs", "proc", "sysfs", "devpts"}
    assert {propagation for _, propagation in mounts} == {"private"}
    assert output_of("find /dev -type b") == ""


@asked_for_root
@pytest.mark.parametrize("killed", [False, True])
def test_nothing_outlives_it_or_its_caller(tmp_path, killed):
    script = "setsid sleep 600 & echo started" + "; wait" * killed
    caller = subprocess.Popen(
        [sys.executable, "-c", f"from support.contained import *; run_contained(['sh', '-c', '{script}'])"],
        cwd=SOURCE / "tests", env=os.environ | {"TMPDIR": str(tmp_path)}, stdout=subprocess.PIPE,
    )
    assert caller.stdout.readline() == b"started\n"
    if killed:
        caller.send_signal(signal.SIGKILL)
    caller.communicate(timeout=PATIENCE)  # The pipe ends only when its last holder has gone.
