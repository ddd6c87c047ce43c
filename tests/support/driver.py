"""Finds what the build made, and talks to C programs built on lines.h."""

import contextlib
import os
import pathlib
import re
import shlex
import subprocess
import sys

import pytest

SOURCE = pathlib.Path(__file__).resolve().parents[2]
BUILD = pathlib.Path(os.environ.get("ISOKEX_BUILD_DIR", SOURCE / "build"))
VECTORS = pathlib.Path(os.environ.get("ISOKEX_VECTORS", SOURCE.parent / "shared" / "vectors"))
LONG = "ISOKEX_LONG" in os.environ  # Set in the suite `long`.
WRAPPER = shlex.split(os.environ.get("ISOKEX_EXE_WRAPPER", ""))
BOCHS = [sys.executable, "-B", SOURCE / "tests/support/bochs"]  # A wrapper whose processor has AVX-512 IFMA.


def backend_lanes():
    """The lanes of each back end in the build, by name."""
    table = (BUILD / "crypto/base/backend_table.h").read_text()
    return {name: int(lanes) for name, lanes in re.findall(r'{"(\w+)", \d+, [^,]+, (\d+),', table)}


def unless_cpu_has(name, running):
    """A mark that skips a case, visibly, unless the back end is among those that this CPU runs."""
    return pytest.mark.skipif(name not in running, reason=f"this CPU lacks the back end {name}")


def every_backend(running):
    return [pytest.param(name, marks=unless_cpu_has(name, running)) for name in backend_lanes()]


def largest_batch():
    return int(re.search(r"BACKEND_MAX_LANES (\d+)", (BUILD / "crypto/base/backend_table.h").read_text())[1])


def vector_text(name):
    """A published vector file. They are not part of the project, so the test skips without it."""
    if not (VECTORS / name).exists():
        pytest.skip(f"the published vectors in {name} are not in ISOKEX_VECTORS")
    return (VECTORS / name).read_text()


class Driver(contextlib.AbstractContextManager):
    """driver("command", b"bytes", 7, "word") returns the reply's fields as bytes."""

    def __init__(self, program, *arguments):
        command = [*WRAPPER, BUILD / program, *arguments]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def __call__(self, *words):
        line = ((word.hex() or "-") if isinstance(word, (bytes, bytearray)) else word for word in words)
        print(*line, file=self.process.stdin, flush=True)
        reply = self.process.stdout.readline()
        assert reply, "the driver died"
        return [bytes.fromhex(field.strip("-")) for field in reply.split()]

    def __exit__(self, *_):
        self.process.communicate()
        assert self.process.returncode == 0
