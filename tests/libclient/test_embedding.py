"""libisokex from outside the tree, and its ABI."""

import platform
import re
import shlex
import shutil
from xml.etree import ElementTree

import pytest

from support.clients import output_of
from support.driver import SOURCE
from support.programs import run

BASELINE = SOURCE / "tests/libclient/baseline/libisokex.abi"
GROWING = {"isokex_key", "isokex_identity", "isokex_peer", "isokex_options"}


@pytest.fixture
def consumer(tmp_path):
    shutil.copytree(SOURCE / "tests/libclient/consumer", tmp_path / "consumer")
    shutil.copy(tmp_path / "consumer/main.c", tmp_path / "consumer/main.cc")
    return tmp_path / "consumer"


@pytest.mark.parametrize("compiler, source", [("cc -std=c99", "main.c"), ("c++ -std=c++11", "main.cc")])
def test_pkg_config_is_enough(hosts, prefix, consumer, compiler, source):
    flags = output_of("pkg-config", "--cflags", "--libs", "isokex", PKG_CONFIG_PATH=prefix / "lib/pkgconfig")
    output_of(*compiler.split(), "-Wall", "-Wextra", "-Wshadow", "-pedantic", "-Werror", consumer / source, "-o",
              consumer / "main", *shlex.split(flags))
    socket = hosts.start("alice").socket
    assert output_of(consumer / "main", ISOKEX_SOCKET=socket, LD_LIBRARY_PATH=prefix / "lib") == "alice\n"


@pytest.mark.parametrize("kind", ["shared", "static"])
def test_as_a_subproject_it_builds_only_the_library(hosts, consumer, kind):
    for name in ("common", "proto", "libclient"):
        shutil.copytree(SOURCE / name, consumer / "subprojects/isokex" / name)
    for name in ("meson.build", "meson_options.txt"):
        shutil.copy(SOURCE / name, consumer / "subprojects/isokex")
    output_of("meson", "setup", consumer / "build", consumer, "--force-fallback-for=isokex",
              f"--default-library={kind}")
    output_of("ninja", "-C", consumer / "build")
    socket = hosts.start("alice").socket
    for name in "from_c", "from_cpp":
        assert output_of(consumer / "build" / name, ISOKEX_SOCKET=socket) == "alice\n"


def without_new_tails(abi):
    """Results and options may grow at the end. Cuts each back to its released size, so abidiff checks the rest."""
    released = {struct.get("name"): int(struct.get("size-in-bits", 0))
                for struct in ElementTree.parse(BASELINE).iter("class-decl")}
    corpus = ElementTree.fromstring(abi)
    for struct in corpus.iterfind(".//class-decl[@size-in-bits]"):
        size = released.get(struct.get("name"))
        if struct.get("name") in GROWING and int(struct.get("size-in-bits")) > size:
            struct.set("size-in-bits", str(size))
            for member in struct.findall("data-member"):
                if int(member.get("layout-offset-in-bits")) >= size:
                    struct.remove(member)
    return ElementTree.tostring(corpus, encoding="unicode")


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the baseline is x86-64's")
def test_the_abi_keeps_all_of_the_releases(prefix, tmp_path):
    def differences(baseline):
        (tmp_path / "baseline.abi").write_text(baseline)
        return run("abidiff", "--no-added-syms", tmp_path / "baseline.abi", tmp_path / "now.abi", status=None)

    (tmp_path / "now.abi").write_text(without_new_tails(output_of(BASELINE.with_name("dump-abi"), prefix)))
    released = BASELINE.read_text()
    assert (found := differences(released)).returncode == 0, found.stdout + found.stderr

    assert "ISOKEX_BUSY" in differences(released.replace("'ISOKEX_BUSY' value='7'", "'ISOKEX_BUSY' value='70'")).stdout
    moved = re.sub(r"\d+('>\s*<var-decl name='forward_secrecy')", r"8\1", released)
    assert "forward_secrecy" in differences(moved).stdout
