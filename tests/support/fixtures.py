"""Fixtures for the tests of the daemon and its clients."""

import importlib
import pathlib
import shutil
import sys
import tempfile

import pytest

from support.clients import Background, MockDaemon, install_python_client, output_of
from support.daemons import Hosts
from support.driver import SOURCE
from support.tunnels import Tunnels


@pytest.fixture
def hosts():
    with Hosts() as made:
        yield made


@pytest.fixture
def tunnels(hosts):
    with Tunnels(hosts) as made:
        yield made


@pytest.fixture(scope="module")
def alice():
    """One daemon for a whole file, whose tests change nothing in it."""
    with Hosts() as made:
        yield made.start("alice")


@pytest.fixture
def folder():
    """Short enough for a socket's path."""
    with tempfile.TemporaryDirectory(prefix="isokex-") as path:
        yield pathlib.Path(path)


@pytest.fixture
def mock(folder):
    daemon = MockDaemon(folder / "mock")
    daemon.listen()
    yield daemon
    daemon.close()


@pytest.fixture
def background():
    started = []

    def start(*arguments, **options):
        started.append(Background(*arguments, **options))
        return started[-1]

    yield start
    for command in started:
        command.kill()


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    """The library alone, installed, with its build folder gone."""
    folder = tmp_path_factory.mktemp("prefix")
    output_of("meson", "setup", folder / "build", SOURCE, "-Dclient_only=true", f"--prefix={folder}", "--libdir=lib")
    output_of("meson", "install", "-C", folder / "build")
    shutil.rmtree(folder / "build")
    return folder


@pytest.fixture(scope="session")
def isokex(tmp_path_factory):
    """The Python client, as pip installs it."""
    site = install_python_client(SOURCE, tmp_path_factory.mktemp("python"))
    assert (site / "isokex" / "py.typed").exists()
    sys.path.insert(0, str(site))
    return importlib.import_module("isokex")
