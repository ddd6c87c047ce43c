"""The same binary on emulated CPUs that lack ADX, or AVX2 as well, against itself on this CPU."""

import platform

import pytest
from support.daemons import DEFAULT_SUITE, introduce
from support.handshakes import agree

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86-64 build")


def emulated(cpu):
    return ["qemu-x86_64", "-cpu", cpu]


# qemu takes most of a minute for a group action in emulated FMA, so Haswell only validates a curve.
@pytest.mark.parametrize(
    "cpu, backend, suite",
    [("Nehalem", "portable", DEFAULT_SUITE + "+sikep434"), ("Haswell", "avx2", "mlkem768+sikep434")],
)
def test_an_old_cpu_falls_back_and_gets_the_same_key(hosts, cpu, backend, suite):
    old = hosts.start("old", "--stock", "0", "--handshake-timeout", "2m", suite=suite, prefix=emulated(cpu))
    new = hosts.start("new", "--stock", "0", "--handshake-timeout", "2m", suite=suite)
    try:
        assert old.call("status").backend == backend
        introduce(old, new)
        agree(old, new, flow="SIGMA_I")
        assert "supersingular" in old.wire.refusal("csidh", generate=True, public_key=b"\1" + bytes(63)).message
    finally:
        old.kill()  # qemu 7.2 misaligns the stack of a signal handler, so SIGTERM would crash it.


@pytest.mark.parametrize("cpu, backend", [("Nehalem", "avx2"), ("Haswell,-bmi1,-bmi2", "avx2"), ("Haswell", "adx")])
def test_a_back_end_that_the_cpu_lacks_is_refused_by_name(hosts, cpu, backend):
    assert backend in hosts.make("old", "--backend", backend, prefix=emulated(cpu)).fails_to_start()
