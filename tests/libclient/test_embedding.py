"""libisokex from outside the tree, its ABI, and the shell completion."""

import platform
import re
import shlex
import shutil
import subprocess
from xml.etree import ElementTree

import pytest

from support.clients import run
from support.daemons import ISOKEX
from support.driver import SOURCE

BASELINE = SOURCE / "tests/libclient/baseline/libisokex.abi"
GROWING_RESULTS = {"isokex_key"}


@pytest.fixture
def consumer(tmp_path):
    shutil.copytree(SOURCE / "tests/libclient/consumer", tmp_path / "consumer")
    shutil.copy(tmp_path / "consumer/main.c", tmp_path / "consumer/main.cc")
    return tmp_path / "consumer"


@pytest.mark.parametrize("compiler, source", [("cc -std=c99", "main.c"), ("c++ -std=c++11", "main.cc")])
def test_pkg_config_is_enough(hosts, prefix, consumer, compiler, source):
    flags = run("pkg-config", "--cflags", "--libs", "isokex", PKG_CONFIG_PATH=prefix / "lib/pkgconfig")
    run(*compiler.split(), "-Wall", "-Wextra", "-Wshadow", "-pedantic", "-Werror", consumer / source, "-o",
        consumer / "main", *shlex.split(flags))
    socket = hosts.start("alice").socket
    assert run(consumer / "main", ISOKEX_SOCKET=socket, LD_LIBRARY_PATH=prefix / "lib") == "alice\n"


@pytest.mark.parametrize("kind", ["shared", "static"])
def test_as_a_subproject_it_builds_only_the_library(hosts, consumer, kind):
    for name in ("common", "proto", "libclient"):
        shutil.copytree(SOURCE / name, consumer / "subprojects/isokex" / name)
    for name in ("meson.build", "meson_options.txt"):
        shutil.copy(SOURCE / name, consumer / "subprojects/isokex")
    run("meson", "setup", consumer / "build", consumer, "--force-fallback-for=isokex", f"--default-library={kind}")
    run("ninja", "-C", consumer / "build")
    socket = hosts.start("alice").socket
    assert [run(consumer / "build" / name, ISOKEX_SOCKET=socket) for name in ("from_c", "from_cpp")] == ["alice\n"] * 2


def without_new_tails(abi):
    """Results may grow at the end. Cuts each back to its released size, so that abidiff checks all the rest."""
    released = {struct.get("name"): int(struct.get("size-in-bits", 0))
                for struct in ElementTree.parse(BASELINE).iter("class-decl")}
    corpus = ElementTree.fromstring(abi)
    for struct in corpus.iterfind(".//class-decl[@size-in-bits]"):
        size = released.get(struct.get("name"))
        if struct.get("name") in GROWING_RESULTS and int(struct.get("size-in-bits")) > size:
            struct.set("size-in-bits", str(size))
            for member in struct.findall("data-member"):
                if int(member.get("layout-offset-in-bits")) >= size:
                    struct.remove(member)
    return ElementTree.tostring(corpus, encoding="unicode")


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the baseline is x86-64's")
def test_the_abi_keeps_all_of_the_releases(prefix, tmp_path):
    def differences(baseline):
        (tmp_path / "baseline.abi").write_text(baseline)
        command = ["abidiff", "--no-added-syms", tmp_path / "baseline.abi", tmp_path / "now.abi"]
        return subprocess.run(command, capture_output=True, text=True)

    (tmp_path / "now.abi").write_text(without_new_tails(run(SOURCE / "tests/libclient/baseline/dump-abi", prefix)))
    released = BASELINE.read_text()
    assert (found := differences(released)).returncode == 0, found.stdout + found.stderr

    assert "ISOKEX_BUSY" in differences(released.replace("'ISOKEX_BUSY' value='7'", "'ISOKEX_BUSY' value='70'")).stdout
    moved = re.sub(r"\d+('>\s*<var-decl name='forward_secrecy')", r"8\1", released)
    assert "forward_secrecy" in differences(moved).stdout


@pytest.mark.parametrize("line, offered", [
    ("id", "id identity"),
    ("--json peer ", "add list remove"),
    ("--socket status kem e", "encaps"),
    ("new bob --f", "--fresh --format"),
    ("demo --flow s", "sigma-i"),
    ("bench --op k", "keygen key"),
])
def test_bash_completes_commands_options_and_values(line, offered):
    words = shlex.join([str(ISOKEX), *line.split(" ")])
    script = f'source "$0"; COMP_WORDS=({words}); COMP_CWORD={line.count(" ") + 1}; _isokex; echo "${{COMPREPLY[*]}}"'
    assert run("bash", "-c", script, SOURCE / "cli/isokex.bash").strip() == offered
