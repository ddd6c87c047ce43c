"""libisokex-tls: its scenes in C, its examples with the tunnel, and its exports."""

import platform
import re
import subprocess

import pytest
from support.clients import output_of
from support.daemons import introduce, needs_plain_build
from support.driver import BUILD, SOURCE, WRAPPER
from support.pki import Pki
from support.programs import run
from support.tunnels import assert_reset, echo, echoes, needs_authorities, needs_tunnels

pytestmark = needs_tunnels

DRIVER = BUILD / "tests/libtls/tls_driver"
LIBRARY = BUILD / "libtls/libisokex-tls.so"
HEADER = SOURCE / "libtls/include/isokex-tls.h"
BASELINE = SOURCE / "tests/libtls/libisokex-tls.abi"

needs_shared_library = pytest.mark.skipif(not LIBRARY.exists(), reason="a static build")


@pytest.mark.parametrize("scene", ["loop", "misuse", "memory"])
def test_a_scene(hosts, scene):
    alice, bob = hosts.pair()
    introduce(alice, hosts.start("carol"))
    run(*WRAPPER, DRIVER, scene, alice.socket, bob.socket)


@needs_authorities
@pytest.mark.parametrize("scene", ["renewal", "memory"])
def test_a_scene_between_endorsed_hosts(hosts, scene):
    root = Pki(hosts.folder).root()
    daemons = [hosts.start(name, config=root.section()) for name in ("alice", "bob")]
    for daemon in daemons:
        root.endorse(daemon, "--ttl", "10m")
    run(*WRAPPER, DRIVER, scene, *(daemon.socket for daemon in daemons))


def test_threads_share_one_handshake_and_revocation_wakes_their_reads(hosts, background):
    alice, bob = hosts.pair()
    driver = background("threads", alice.socket, bob.socket, program=DRIVER)
    driver.out.wait_for("open")
    bob.call("peer_remove", name="alice")
    driver.ends_with(0)


def test_the_example_client_reaches_a_tunnel(tunnels):
    ends = tunnels.both(handle=echo)
    command = BUILD / "examples/echo_client", "bob", *ends.server.address.split(":")
    text, environment = "one\n" + "x" * 10000 + "\nno end", {"ISOKEX_SOCKET": str(ends.web.socket)}
    assert run(*command, input=text, env=environment).stdout == text and ends.server.endings() == {"clean": 1}
    ends.target.close()
    assert "was cut" in run(*command, input="one\n", env=environment, status=1).stderr


def test_a_tunnel_reaches_the_example_server_until_it_is_revoked(tunnels, background):
    web, db = tunnels.hosts.pair()
    server = background("127.0.0.1", 0, program=BUILD / "examples/echo_server", env={"ISOKEX_SOCKET": str(db.socket)},
                        stdin=subprocess.DEVNULL)
    client = tunnels.connect(web, "127.0.0.1:" + server.out.wait_for("listening").split()[-1])
    assert client.echoes() and client.endings() == {"clean": 1}
    with client.dial() as near:
        assert echoes(near) and server.out.wait_for("serving alice")
        db.call("peer_remove", name="alice")
        assert_reset(near)
    assert server.err.wait_for("was removed") and client.refuses()


@needs_shared_library
def test_the_library_exports_its_header_and_nothing_else():
    code = re.sub(r"/\*.*?\*/", "", HEADER.read_text(), flags=re.DOTALL)
    declared = set(re.findall(r"\b(isokex_tls_\w+)\(", code)) - {"isokex_tls_defaults"}
    exported = {line.split()[-1] for line in run("nm", "-D", "--defined-only", LIBRARY).stdout.splitlines()}
    nodes = {name: "ISOKEX_TLS_2" if "renew" in name else "ISOKEX_TLS_1" for name in declared}
    assert exported == {f"{name}@@{node}" for name, node in nodes.items()} | set(nodes.values())


@needs_shared_library
@needs_plain_build
def test_the_library_never_prints_or_exits():
    imported = re.findall(r" U (\w+)", run("nm", "-D", LIBRARY).stdout)
    forbidden = r"_*(v?f?printf(_chk)?|f?puts|perror|exit|abort|signal|sigaction|fork|ERR_print\w*)"
    assert "SSL_new" in imported and [name for name in imported if re.fullmatch(forbidden, name)] == []


@pytest.mark.parametrize("compiler", ["cc -std=c99 -xc", "c++ -std=c++11 -xc++"])
def test_extra_the_header_stands_alone(compiler):
    output_of(*compiler.split(), "-Wall", "-Wextra", "-pedantic", "-Werror", "-fsyntax-only", HEADER,
              f"-I{SOURCE}/libclient/include")


@needs_shared_library
@pytest.mark.skipif(platform.machine() != "x86_64", reason="the baseline is x86-64's")
def test_extra_the_abi_keeps_all_of_the_baseline(tmp_path):
    def differences(baseline):
        (tmp_path / "baseline.abi").write_text(baseline)
        return run("abidiff", "--no-added-syms", tmp_path / "baseline.abi", tmp_path / "now.abi", status=None)

    (tmp_path / "now.abi").write_text(output_of(BASELINE.with_name("dump-abi"), LIBRARY))
    assert (found := differences(BASELINE.read_text())).returncode == 0, found.stdout + found.stderr
    moved = re.sub(r"\d+('>\s*<var-decl name='key_life_ms')", r"8\1", BASELINE.read_text())
    assert "key_life_ms" in differences(moved).stdout
