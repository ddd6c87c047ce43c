"""scripts/layers.py, on small trees with planted faults."""

import subprocess
import sys

import pytest

from support.driver import SOURCE

HEADERS = ["daemon/daemon.h", "daemon/api/routes.h", "daemon/link/tcp.h", "libclient/include/isokex.h"]


@pytest.fixture
def errors(tmp_path):
    """errors(path, text) writes that file, checks it alone, and returns the lines of the report."""

    def check(path, text):
        for name, content in [*((header, "") for header in HEADERS), (path, text)]:
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(content)
        command = [sys.executable, SOURCE / "scripts/layers.py", path]
        run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert run.returncode == bool(run.stderr) and "Traceback" not in run.stderr, run.stderr
        return run.stderr.splitlines()

    return check


@pytest.mark.parametrize("upper, lower", [
    ("daemon/api", "daemon/server"), ("daemon/api", "daemon/link"), ("daemon/link", "daemon/link/core"),
    ("daemon/server", "daemon/exchange"), ("daemon/exchange", "daemon/trust"), ("daemon/trust", "daemon/pool"),
    ("daemon/config", "daemon/util"), ("daemon/link/core", "crypto/ake"), ("daemon/api", "common"),
    ("daemon/util", "proto"), ("crypto/ake", "crypto/suite"), ("crypto/suite", "common"), ("proto", "common"),
    ("crypto/csidh", "crypto/curve"), ("crypto/curve", "crypto/field"), ("cli/commands", "cli/bench"),
    ("cli/bench", "cli/io"), ("cli/io", "libclient"), ("libclient", "proto"),
])
def test_an_include_may_run_down_but_not_up(errors, upper, lower):
    assert errors(f"{upper}/a.c", f'#include "{upper}/a.h"\n#include "{lower}/b.h"\n#include <stdio.h>\n') == []
    [error] = errors(f"{lower}/b.c", f'/* Two\n * lines. */\n#include "{upper}/a.h"\n')
    assert error.startswith(f"{lower}/b.c:3: {upper}/a.h is not below {lower}/") and "have the caller pass" in error


@pytest.mark.parametrize("folder, other", [
    ("daemon/server", "daemon/link"), ("daemon/link", "daemon/server"), ("daemon/system", "daemon/config"),
    ("daemon/link/core", "daemon/pool"), ("daemon/api", "daemon"), ("daemon/api", "daemon/unknown"),
    ("crypto/sike", "crypto/csidh"), ("crypto/mlkem", "common"), ("common", "crypto/base"),
    ("cli/io", "daemon/util"), ("cli/commands", "crypto/suite"), ("proto", "libclient"), ("examples", "proto"),
])
def test_an_include_may_not_run_sideways(errors, folder, other):
    [error] = errors(f"{folder}/a.c", f'#include "{other}/b.h"\n')
    assert f"{other}/b.h is not below {folder}/" in error


@pytest.mark.parametrize("line, cause", [
    ("#include <daemon/api/routes.h>", "daemon/api/routes.h is not below"),
    ('  #  include\t"daemon/api/routes.h"', "daemon/api/routes.h is not below"),
    ('/* a */ # /* b */ include"./daemon//api/routes.h"', "daemon/api/routes.h is not below"),
    ('#include \\\n"daemon/api/routes.h"', "daemon/api/routes.h is not below"),
    ('#include "api/routes.h"', "daemon/api/routes.h is not below"),
    ("#include <daemon.h>", "daemon/daemon.h is not below"),
    ("#include <isokex.h>", "libclient/include/isokex.h is not below"),
    ('#include "../api/routes.h"', "hides its folder"),
    ('#include "daemon/util/../api/routes.h"', "hides its folder"),
    ('#include "/src/daemon/api/routes.h"', "hides its folder"),
    ("#include ROUTES", "the macro ROUTES hides"),
    ('#include "tests/support/wrap.h"', "not part of the product"),
    ('#include "bench/clock.h"', "not part of the product"),
])
def test_no_spelling_hides_an_include(errors, line, cause):
    [error] = errors("daemon/util/a.c", f'static const char *glob = "/*";\n{line}\n/* The end. */\n')
    assert error.startswith("daemon/util/a.c:2: ") and cause in error


def test_comments_are_not_checked_and_tests_may_include_anything(errors):
    assert errors("common/a.c", '/*\n#include "daemon/daemon.h"\n*/\n// #include "daemon/daemon.h"\n') == []
    assert errors("tests/new/a.c", '#include "daemon/daemon.h"\n#include "cli/io/b.h"\n') == []


@pytest.mark.parametrize("header", ["<uv.h>", "<uv/unix.h>", '"daemon/util/timer.h"'])
def test_the_links_core_may_not_include_libuv(errors, header):
    assert errors("daemon/util/timer.h", '#include "daemon/util/timer.h"\n#include <uv.h>\n') == []
    [error] = errors("daemon/link/core/a.c", f"#include {header}\n")
    assert "brings in libuv" in error


def test_every_file_needs_a_layer(errors):
    assert errors("daemon/main.c", '#include "daemon/daemon.h"\n#include "daemon/api/routes.h"\n') == []
    assert "only main.c and daemon.h" in errors("daemon/loose.c", "")[0]
    for folder in "daemon/new", "daemon/util/new", "new":
        assert f"{folder}/ is not a known layer" in errors(f"{folder}/a.c", "")[0]


@pytest.mark.parametrize("second", ["struct job{\n};", "struct job\n{\n};", "typedef struct {\n    int a;\n} job;"])
def test_two_structs_may_not_share_a_name(errors, second):
    assert errors("tests/a.c", "\nstruct job{\n};\n") == []
    assert errors("common/a.c", "struct job;\nstruct job job = {0};\n/* struct job{ */\nstruct jobs {\n};\n") == []
    assert errors("common/b.h", second) == [
        "common/b.h:1: the struct job has the name of the one at tests/a.c:2; rename one"
    ]
    assert errors("common/c.c", "") == [], "only the files that are given are reported"
