"""The build makes what its options ask for, and no more."""

import json
import shlex
import subprocess

import pytest

from support.driver import BUILD, SOURCE
from support.pki import Pki
from support.programs import run


@pytest.mark.parametrize("options", [[], ["-Dcore_only=true"], ["-Dclient_only=true"]], ids=str)
def test_disabled_tests_are_not_built(tmp_path, options):
    subprocess.run(["meson", "setup", tmp_path, SOURCE, "-Dtests=disabled", *options], check=True)
    targets, tests, benchmarks = (
        json.loads((tmp_path / "meson-info" / f"intro-{name}.json").read_text())
        for name in ("targets", "tests", "benchmarks")
    )
    assert targets and not tests and not benchmarks
    assert not [target["name"] for target in targets if target["defined_in"].startswith(str(SOURCE / "tests"))]


def test_without_authorities_the_daemon_needs_no_libcrypto(tmp_path):
    run("meson", "setup", tmp_path, SOURCE, "-Dtests=disabled", "-Dauthorities=disabled", "-Dlibcrypto=disabled")
    commands = run("ninja", "-C", tmp_path, "-t", "commands", "daemon/isokexd").stdout.splitlines()
    assert "libcrypto" not in commands[-1] and any("x509/without_libcrypto.c" in line for line in commands)


def test_such_a_daemon_refuses_an_authority_but_shows_its_own_endorsement(tmp_path, hosts):
    """To spare a whole build, this links today's daemon again, with the file that takes libcrypto's place."""
    root, web = Pki(hosts.folder).root(), hosts.make("web-1")
    link = shlex.split(run("ninja", "-C", BUILD, "-t", "commands", "-s", "daemon/isokexd").stdout)
    place, web.program = link.index("daemon/isokexd"), tmp_path / "isokexd"
    link[place:place + 1] = web.program, SOURCE / "daemon/x509/without_libcrypto.c", "-I", SOURCE, "-I.", "-Iproto"
    run(*link, cwd=BUILD)

    root.endorse(web.start())
    assert "built without libcrypto; rebuild it with -Dauthorities=enabled" in web.reconfigure(root.section())
    judge = hosts.start("judge", config=root.section())
    assert judge.call("peer_introduce", data=web.call("endorsement").data).name == "web-1"
