"""The same binary on emulated CPUs that lack ADX, or AVX2 as well, against itself on this CPU."""

import platform

import pytest
from support.daemons import DEFAULT_SUITE, introduce
from support.wire import relay

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86-64 build")


def emulated(cpu):
    return ["qemu-x86_64", "-cpu", cpu]


@pytest.mark.parametrize("cpu, backend", [("Nehalem", "portable"), ("Haswell", "avx2")])
def test_an_old_cpu_falls_back_and_gets_the_same_key(hosts, cpu, backend):
    suite = DEFAULT_SUITE + "+sikep434"
    old = hosts.start("old", "--stock", "0", suite=suite, prefix=emulated(cpu))
    new = hosts.start("new", "--stock", "0", suite=suite)
    assert old.call("status").backend == backend
    introduce(old, new)
    ours, theirs = relay(old.wire, new.wire, "new", flow="SIGMA_I")
    assert ours.key == theirs.key and len(ours.key) == 32


@pytest.mark.parametrize("cpu, backend", [("Nehalem", "avx2"), ("Haswell", "adx")])
def test_a_back_end_that_the_cpu_lacks_is_refused_by_name(hosts, cpu, backend):
    assert backend in hosts.make("old", "--backend", backend, prefix=emulated(cpu)).fails_to_start()
