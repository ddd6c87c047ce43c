"""Arm's flag for data-independent timing. Only AArch64 builds run this."""

import os

from support.driver import BUILD, WRAPPER
from support.programs import run


def probe(cpu):
    return run(*WRAPPER, BUILD / "tests/crypto/base/dit_probe", env=os.environ | {"QEMU_CPU": cpu}).stdout.split()


def has_dit(emulated_cpu):
    with open("/proc/cpuinfo") as real_cpu:
        return emulated_cpu == "max" if WRAPPER else "dit" in real_cpu.read().split()


def test_the_flag_is_set_and_inherited_where_there_is_one():
    for cpu in ["max", "cortex-a53"]:
        assert probe(cpu) == (["0", "1", "1"] if has_dit(cpu) else ["none"])
