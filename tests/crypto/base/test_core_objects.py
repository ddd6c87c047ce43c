"""What the compiler made of the code below crypto/suite: it divides nothing and depends on nothing."""

import re
import subprocess

import pytest
from support.driver import BUILD

LAYERS = ["base", "field", "csidh", "sike", "mlkem"]
ALLOWED_IMPORTS = {"memcpy", "memmove", "memset", "memcmp", "strcmp", "__stack_chk_fail", "_GLOBAL_OFFSET_TABLE_"}
ALLOWED_IMPORTS |= {"getauxval"}  # On AArch64, to learn whether there is DIT. It only reads memory.


def output_of(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def archives(*layers):
    found = [path for layer in layers for path in sorted((BUILD / "crypto" / layer).glob("*.a"))]
    assert found
    return found


def divisions(path):
    """valgrind does not flag a division by a secret, so there are to be none at all."""
    listing = output_of("objdump", "--disassemble", "--no-show-raw-insn", path)
    return re.findall(r"^\s+\w+:\t(?:[isuvf]?div|v?sqrt)\w*\s.*", listing, re.MULTILINE)


def symbols(*options):
    return set(output_of("nm", "--just-symbols", *options, *archives(*LAYERS)).split())


@pytest.mark.parametrize("layer", LAYERS)
def test_there_is_no_divide_instruction(layer):
    for archive in archives(layer):
        assert not divisions(archive), archive


def test_the_scan_finds_a_division():
    assert divisions(BUILD / "tests/crypto/base/leaky_control")


def test_there_is_no_heap_and_no_system_call_and_no_division_routine():
    imports = symbols("--undefined-only") - symbols("--defined-only")
    assert imports and {re.sub(r"^__(mem\w+)_chk$", r"\1", name) for name in imports} <= ALLOWED_IMPORTS


def test_there_is_no_mutable_global():
    table = output_of("objdump", "--syms", *archives(*LAYERS))
    assert " O .rodata" in table
    assert not re.findall(r" O (?:\.t?bss|\.t?data(?!\.rel\.ro)|\*COM\*).*", table)


def test_only_the_objects_whose_tests_count_it_declassify():
    """So the field and curve arithmetic declassify nothing, on any back end or path."""
    listing = output_of("nm", "--print-file-name", "--undefined-only", *archives(*LAYERS))
    callers = set(re.findall(r"(\w+\.c)\.o: +U ct_declassify_bytes", listing))
    assert callers == {"engine.c", "keys.c", "round.c", "mlkem.c", "sike.c"}
