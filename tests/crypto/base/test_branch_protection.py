"""Assembly files claim the branch protection that the compiler's flags ask for, and keep its rules.

The linker drops a protection from the whole program if one object lacks the claim.
"""

import json
import re
import shlex
import subprocess

import pytest
from support.driver import BUILD

# For each processor: a flag, the features that the note must then list, and whether it needs landing pads.
CASES = {
    "x86_64": [
        ("-fcf-protection=full", {"IBT", "SHSTK"}, True),
        ("-fcf-protection=return", {"SHSTK"}, False),
        ("-fcf-protection=none", set(), False),
    ],
    "aarch64": [
        ("-mbranch-protection=standard", {"BTI", "PAC"}, True),
        ("-mbranch-protection=pac-ret", {"PAC"}, False),
        ("-mbranch-protection=none", set(), False),
    ],
}
LANDING_PADS = {"endbr64", "bti c"}

# An indirect branch, whose target would need a pad; and on Arm, whatever would store a return address unsigned.
FORBIDDEN = re.compile(r"(call|jmp)\w* \*|^(br|blr|bl) |\bx30\b")

COMMANDS = json.loads((BUILD / "compile_commands.json").read_text())
ASSEMBLY = [entry for entry in COMMANDS if entry["file"].endswith((".S", ".s"))]


def output_of(*command):
    return subprocess.check_output(command, cwd=BUILD, text=True)


def compiler(entry):
    """The build's command for a file, without its outputs."""
    words = shlex.split(entry["command"])
    return words[:words.index("-MD")]


def features(path):
    lists = re.findall(r"(?:x86|AArch64) feature: (.*)", output_of("readelf", "--notes", path))
    return {feature for found in lists for feature in found.split(", ")}


def functions(entry, path):
    """Each function's instructions, by name."""
    objdump = output_of(*compiler(entry), "-print-prog-name=objdump").strip()
    listing = output_of(objdump, "--disassemble", "--no-show-raw-insn", "--no-addresses", path)
    return {
        name: [" ".join(line.split()) for line in body.splitlines()]
        for name, body in re.findall(r"^<(\w+)>:\n((?:\t.*\n)+)", listing, re.MULTILINE)
    }


def cases():
    return CASES.get(output_of(*compiler(COMMANDS[0]), "-dumpmachine").split("-")[0], [])


@pytest.mark.parametrize("flag, wanted, has_pads", cases())
def test_assembly_is_marked_as_c_is_and_keeps_the_rules(tmp_path, flag, wanted, has_pads):
    output_of(*compiler(ASSEMBLY[0]), flag, "-c", "-x", "c", "-w", "/dev/null", "-o", tmp_path / "c.o")
    assert features(tmp_path / "c.o") >= wanted  # A newer compiler may add more.
    for entry in ASSEMBLY if has_pads else ASSEMBLY[:1]:
        path = tmp_path / "assembly.o"
        output_of(*compiler(entry), flag, "-c", entry["file"], "-o", path)
        assert features(path) == features(tmp_path / "c.o"), entry["file"]

        exported = output_of("readelf", "--syms", "--wide", path)
        code = functions(entry, path)
        entries = [code[name][0] for name in re.findall(r"FUNC +GLOBAL .* (\w+)", exported) if name in code]
        assert entries and {first in LANDING_PADS for first in entries} == {has_pads}, entry["file"]
        assert not [line for body in code.values() for line in body if FORBIDDEN.search(line)], entry["file"]
