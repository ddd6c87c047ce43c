"""Builds the Go programs that put CIRCL, from Debian's package, on the other end of a test."""

import os
import pathlib
import shutil
import subprocess

import pytest

from support.driver import BUILD

GOPATH = pathlib.Path("/usr/share/gocode")


def build_with_circl(source):
    """Returns the program's path. Skips the test without Go and CIRCL."""
    if not shutil.which("go") or not (GOPATH / "src/github.com/cloudflare/circl").exists():
        pytest.skip("needs golang-go and golang-github-cloudflare-circl-dev")
    program = BUILD / "tests/crypto" / source.parent.name / source.stem
    settings = {"GO111MODULE": "off", "CGO_ENABLED": "0", "GOPATH": str(GOPATH), "GOCACHE": str(BUILD / "go-cache")}
    subprocess.run(["go", "build", "-o", program, source], env=os.environ | settings, check=True)
    return program
