"""Tests of the constant-time tests: in a copy of the source, each planted leak must fail one that CI runs."""

import json
import os
import re
import subprocess

import pytest
from plants import PLANTS
from support.driver import BUILD, SOURCE
from support.programs import run

# What each test needs built.
TARGETS = {
    "csidh-leakage": ["tests/crypto/csidh/test_csidh_leakage"],
    "csidh-leakage-statistics": ["tests/crypto/csidh/test_csidh_leakage"],
    "csidh-taint": ["tests/crypto/csidh/csidh_taint"],
    "sike-taint": ["tests/crypto/sike/sike_taint"],
    "mlkem-taint": ["tests/crypto/mlkem/mlkem_taint"],
    "ake-taint": ["tests/crypto/ake/protocol_taint"],
    "base-core-objects": ["tests/crypto/ake/protocol_taint", "tests/crypto/base/leaky_control"],
    "exchange-seeds": ["tests/daemon/isokexd_showing_seeds", "proto/isokex_pb2.py"],
}


def source_files():
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    listed = subprocess.check_output(command, cwd=SOURCE, text=True)
    return [name for name in listed.split("\0") if (SOURCE / name).is_file()]


class Scratch:
    """A copy of the source with a build of its own. It stays in the build folder, so a second run is quicker."""

    def __init__(self):
        self.source = BUILD / "tests/crypto/planted"
        self.build, self.passed = self.source / "build", set()
        for path in source_files():
            self.restore(path)
        if not (self.build / "build.ninja").exists():
            self.run("meson", "setup", self.build, "-Dtests=enabled", "-Dlibcrypto=disabled")

    def run(self, *command):
        run(*command, cwd=self.source, timeout=None)

    def restore(self, path):
        """Leaves an equal file alone, so that ninja does too."""
        original, copy = SOURCE / path, self.source / path
        if not copy.exists() or copy.read_bytes() != original.read_bytes():
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(original.read_bytes())
            copy.chmod(original.stat().st_mode)

    def plant(self, plant):
        text = (SOURCE / plant.path).read_text()
        for old, new in plant.edits.items():
            assert text.count(old) == 1, f"the plant no longer fits {plant.path}; rewrite it for: {old}"
            text = text.replace(old, new)
        (self.source / plant.path).write_text(text)

    def test(self, name):
        """Builds and runs one test of CI's suites. Returns meson's result, and the output."""
        self.run("ninja", "-C", self.build, f"-j{os.cpu_count()}", *TARGETS[name])
        log = self.build / "meson-logs/planted.json"
        log.unlink(missing_ok=True)
        subprocess.run(
            ["meson", "test", "--no-rebuild", "--logbase", "planted", "--suite", "core", "--suite", "taint", name],
            cwd=self.build, capture_output=True, env=os.environ | {"VALGRIND_OPTS": "--exit-on-first-error=yes"},
        )
        outcome = json.loads(log.read_text())
        return outcome["result"], outcome["stdout"] + outcome.get("stderr", "")

    def check_passes_unplanted(self, name):
        if name not in self.passed:
            result, output = self.test(name)
            assert result == "OK", output
            self.passed.add(name)


@pytest.fixture(scope="module")
def scratch():
    return Scratch()


@pytest.mark.parametrize("test, leak", [(test, leak) for leak, plant in PLANTS.items() for test in plant.caught_by])
def test_a_leak_is_caught(scratch, test, leak):
    plant = PLANTS[leak]
    scratch.check_passes_unplanted(test)
    try:
        scratch.plant(plant)
        result, output = scratch.test(test)
    finally:
        scratch.restore(plant.path)
    assert result == "FAIL" and re.search(plant.caught_by[test], output), output
