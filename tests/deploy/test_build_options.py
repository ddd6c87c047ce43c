"""The build makes what its options ask for, and no more."""

import json
import subprocess

import pytest

from support.driver import SOURCE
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


def test_a_daemon_without_libcrypto_refuses_an_authority_but_shows_its_own_endorsement(tmp_path, hosts):
    run("meson", "setup", tmp_path, SOURCE, "-Dtests=disabled", "-Dauthorities=disabled", "-Dlibcrypto=disabled",
        "-Dwerror=true")
    run("ninja", "-C", tmp_path, "daemon/isokexd", timeout=None)
    root, web = Pki(hosts.folder).root(), hosts.make("web-1")
    web.program = tmp_path / "daemon/isokexd"
    root.endorse(web.start())
    assert "libcrypto" not in web.proc("maps")
    assert "built without libcrypto; rebuild it with -Dauthorities=enabled" in web.reconfigure(root.section())
    judge = hosts.start("judge", config=root.section())
    assert judge.call("peer_introduce", data=web.call("endorsement").data).name == "web-1"
