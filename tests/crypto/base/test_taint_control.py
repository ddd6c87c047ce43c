"""The taint test catches what it claims to."""


import pytest
from support.driver import BUILD
from support.programs import run


def under_valgrind(leak):
    return run("valgrind", "-q", "--error-exitcode=1", BUILD / "tests/crypto/base/leaky_control", leak, status=None)


@pytest.mark.parametrize("leak, report", [("branch", "Conditional jump"), ("address", "Use of uninitialised value")])
def test_a_leak_is_caught(leak, report):
    done = under_valgrind(leak)
    assert done.returncode == 1 and report in done.stderr


def test_a_declassified_branch_passes():
    done = under_valgrind("declassified")
    assert (done.returncode, done.stdout) == (0, "three\n")
