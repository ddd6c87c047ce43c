"""What the shared library exports and imports."""

import re

import pytest

from support.daemons import needs_plain_build
from support.driver import BUILD, SOURCE
from support.programs import run

LIBRARY = BUILD / "libclient" / "libisokex.so"
RELEASED_ABI = SOURCE / "tests/libclient/baseline/libisokex.abi"

needs_shared_library = pytest.mark.skipif(not LIBRARY.exists(), reason="a static build")


def later_version(name):
    if re.search("endorse|seal|envelope|block|introduce|reload|card_of|identity_(default|remove)", name):
        return 5
    return 4 if re.search("_keys_|key_at|position", name) else 3 if "grant" in name else 2


def inspect(*command):
    return run(*command, LIBRARY).stdout


@needs_shared_library
def test_the_library_exports_its_header_and_nothing_else():
    header = re.sub(r"/\*.*?\*/", "", (SOURCE / "libclient/include/isokex.h").read_text(), flags=re.DOTALL)
    declared = set(re.findall(r"\b(isokex_\w+)\(", header)) - {"isokex_defaults"}
    exported = {line.split()[-1] for line in inspect("nm", "-D", "--defined-only").splitlines()}
    released = set(re.findall(r"<elf-symbol name='(\w+)'", RELEASED_ABI.read_text()))
    versioned = {f"{name}@@ISOKEX_{1 if name in released else later_version(name)}" for name in declared}
    assert exported == versioned | {f"ISOKEX_{version}" for version in range(1, 6)}


@needs_shared_library
@needs_plain_build
def test_the_library_is_thin_and_never_prints_exits_or_takes_a_signal():
    dynamic = inspect("readelf", "--dynamic")
    needed = {name for name in re.findall(r"NEEDED.*\[(.*?)\.so", dynamic) if not name.startswith("ld-")}
    assert needed == {"libc", "libprotobuf-c"} and "[libisokex.so.1]" in dynamic
    imported = re.findall(r" U (\w+)", inspect("nm", "-D"))
    forbidden = r"_*(v?f?printf(_chk)?|f?puts|perror|exit|abort|signal|sigaction|pthread_\w+|fork)"
    assert "recv" in "".join(imported) and [name for name in imported if re.fullmatch(forbidden, name)] == []
