"""The build makes what its options ask for, and no more."""

import json
import subprocess

import pytest

from support.driver import SOURCE


@pytest.mark.parametrize("options", [[], ["-Dcore_only=true"], ["-Dclient_only=true"]], ids=str)
def test_disabled_tests_are_not_built(tmp_path, options):
    subprocess.run(["meson", "setup", tmp_path, SOURCE, "-Dtests=disabled", *options], check=True)
    targets, tests, benchmarks = (
        json.loads((tmp_path / "meson-info" / f"intro-{name}.json").read_text())
        for name in ("targets", "tests", "benchmarks")
    )
    assert targets and not tests and not benchmarks
    assert not [target["name"] for target in targets if target["defined_in"].startswith(str(SOURCE / "tests"))]
