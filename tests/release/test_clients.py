"""The command, the library and the Python client, each against daemons of the other version.

Each program first runs with the release on both sides. Whatever it saw there, it must see in every mixture.
"""

import functools
import os
import re
import shutil
import sys

import pytest

from support.daemons import Hosts, needs_plain_build
from support.links import LOOPBACK
from support.programs import run
from surface import commands_and_flags, symbols
from tour import Tour
from versions import HERE, TODAY, check_kept

needs_shared_library = pytest.mark.skipif(not TODAY.library.exists(), reason="a static build")


@pytest.fixture(params=["released-client", "released-daemon", "neither-released"])
def mixture(request, release):
    """The version of the client, and that of the daemons."""
    return tuple(release if request.param == f"released-{part}" else TODAY for part in ("client", "daemon"))


@functools.cache
def tour(command, daemons):
    with Hosts() as hosts:
        return Tour(hosts, command, daemons)


def test_the_command_gives_the_same_fields_values_and_exit_statuses(release, mixture):
    check_kept(tour(release, release).facts, tour(*mixture).facts)


def test_the_tour_uses_every_released_command_and_flag(release):
    used, everywhere = tour(release, release).used, {"--help", "--socket", "--wait"}
    assert {command: flags - everywhere - used.get(command, set())
            for command, flags in commands_and_flags(release).items()} == dict.fromkeys(used, set())


@functools.cache
def lines_printed(daemons, *command, **variables):
    with Hosts() as hosts:
        flags = "--workers", "2", "--stock", "0", "--allow-insecure"
        alice = daemons.start(hosts, "alice", *flags)
        bob = daemons.start(hosts, "bob", *flags, "--listen", f"{LOOPBACK}:0")
        return run(*command, alice.socket, bob.socket, env=os.environ | variables).stdout.splitlines()


def test_a_python_program_sees_the_same(release, mixture, python_site):
    def lines(client, daemons):
        return lines_printed(daemons, sys.executable, HERE / "python_client.py", PYTHONPATH=str(python_site(client)))

    check_kept(lines(release, release), lines(*mixture))


@pytest.fixture(scope="module")
def c_client(tmp_path_factory):
    """c_client(version) is built against that version's header and library, and has no library path of its own."""

    @functools.cache
    def build(version):
        program = tmp_path_factory.mktemp("c") / "c_client"
        run("cc", "-Wall", "-Wextra", "-Werror", "-o", program, HERE / "c_client.c", "-I", version.headers,
            "-L", version.library.parent, "-lisokex")
        return program

    return build


def lines_from_c(program, library, daemons):
    path = str(library.library.parent)
    assert f"=> {path}/libisokex.so" in run("ldd", program, env=os.environ | {"LD_LIBRARY_PATH": path}).stdout
    return lines_printed(daemons, program, LD_LIBRARY_PATH=path)


@needs_shared_library
@needs_plain_build
def test_a_c_program_built_against_the_release_sees_the_same(release, mixture, c_client):
    check_kept(lines_from_c(c_client(release), release, release), lines_from_c(c_client(release), *mixture))


@needs_shared_library
@needs_plain_build
def test_its_source_compiles_against_todays_header_and_sees_the_same(release, c_client):
    check_kept(lines_from_c(c_client(release), release, release), lines_from_c(c_client(TODAY), TODAY, TODAY))


def test_the_c_program_calls_every_function_of_the_first_release(release, c_client):
    imported = re.findall(r" U (isokex_\w+)", run("nm", "-D", c_client(release)).stdout)
    check_kept({name.split("@")[0] for name in symbols(release) if name.endswith("@ISOKEX_1")}, imported)


@needs_shared_library
@pytest.mark.skipif(not shutil.which("abidiff"), reason="needs abidiff, from abigail-tools")
def test_abidiff_finds_no_change_but_growth(release):
    found = run("abidiff", "--fail-no-debug-info", "--no-added-syms", "--drop-private-types",
                "--suppressions", HERE / "growth.abignore", "--headers-dir1", release.headers,
                "--headers-dir2", TODAY.headers, release.library, TODAY.library, status=None)
    assert found.returncode == 0, found.stdout + found.stderr
