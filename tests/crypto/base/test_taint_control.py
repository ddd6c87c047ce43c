"""The taint test catches what it claims to."""

import subprocess

import pytest
from support.driver import BUILD


def under_valgrind(leak):
    command = ["valgrind", "--quiet", "--error-exitcode=1", BUILD / "tests/crypto/base/leaky_control", leak]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.parametrize("leak, report", [("branch", "Conditional jump"), ("address", "Use of uninitialised value")])
def test_a_leak_is_caught(leak, report):
    run = under_valgrind(leak)
    assert run.returncode == 1 and report in run.stderr


def test_a_declassified_branch_passes():
    run = under_valgrind("declassified")
    assert (run.returncode, run.stdout) == (0, "three\n")
