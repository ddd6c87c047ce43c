"""libisokex from outside the tree, its ABI, and the shell completion."""

import platform
import shlex
import shutil
import subprocess

import pytest

from client_support import run
from support.daemons import ISOKEX
from support.driver import SOURCE

BASELINE = SOURCE / "tests/client/baseline/libisokex.abi"


@pytest.fixture
def consumer(tmp_path):
    shutil.copytree(SOURCE / "tests/client/consumer", tmp_path / "consumer")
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
    for name in ("proto", "libclient"):
        shutil.copytree(SOURCE / name, consumer / "subprojects/isokex" / name)
    for name in ("meson.build", "meson_options.txt"):
        shutil.copy(SOURCE / name, consumer / "subprojects/isokex")
    run("meson", "setup", consumer / "build", consumer, "--force-fallback-for=isokex", f"--default-library={kind}")
    run("ninja", "-C", consumer / "build")
    socket = hosts.start("alice").socket
    assert [run(consumer / "build" / name, ISOKEX_SOCKET=socket) for name in ("from_c", "from_cpp")] == ["alice\n"] * 2


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the baseline is x86-64's")
def test_the_abi_is_the_baselines(prefix, tmp_path):
    def differences(baseline):
        command = ["abidiff", "--no-added-syms", baseline, tmp_path / "now.abi"]
        return subprocess.run(command, capture_output=True, text=True)

    (tmp_path / "now.abi").write_text(run(SOURCE / "tests/client/baseline/dump-abi", prefix))
    assert (found := differences(BASELINE)).returncode == 0, found.stdout + found.stderr

    changed = BASELINE.read_text().replace("name='ISOKEX_BUSY' value='7'", "name='ISOKEX_BUSY' value='70'")
    (tmp_path / "changed.abi").write_text(changed)
    assert "ISOKEX_BUSY" in differences(tmp_path / "changed.abi").stdout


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
