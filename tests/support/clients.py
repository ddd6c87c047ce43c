"""Commands that run in the background, and a daemon that the test plays itself."""

import contextlib
import functools
import json
import os
import re
import shutil
import socket
import subprocess
import sys

from support.daemons import ISOKEX, Lines, introduce
from support.driver import WRAPPER
from support.programs import PATIENCE, run
from support.wire import frame, pb

# Builds outside the tree use the default compiler, whichever one built the tree.
ENVIRONMENT = {name: value for name, value in os.environ.items() if name not in ("CC", "CXX")}
FLAG = r"--[a-z][a-z-]+"


def output_of(*command, **variables):
    """Runs a step of a build, which may take long, with these environment variables added."""
    return run(*command, env=ENVIRONMENT | variables, timeout=None).stdout


def install_python_client(source, folder):
    """Has pip install the client of that source tree. Returns the folder to import it from."""
    shutil.copytree(source / "python", folder / "source")
    output_of(sys.executable, "-m", "pip", "install", "--quiet", "--no-index", "--no-build-isolation", "--no-deps",
              "--target", folder / "site", folder / "source")
    return folder / "site"


@functools.cache
def help_of(*command):
    return run(*command, "--help").stdout


def commands():
    return re.findall(r"^  ([a-z0-9]+(?: [a-z]+\b)?) ", help_of(ISOKEX), re.MULTILINE)


def flags_of(*command):
    return set(re.findall(f"^ +({FLAG})", help_of(*command), re.MULTILINE))


class Background:
    """A running program. `out` and `err` collect its lines."""

    def __init__(self, *arguments, program=ISOKEX, **popen):
        command = [*WRAPPER, program, *map(str, arguments)]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, **popen)
        self.out, self.err = Lines(self.process.stdout), Lines(self.process.stderr)

    def next_json(self):
        return json.loads(self.out.wait_for("^{"))

    def address(self):
        return self.err.wait_for("listening on ").split()[-1]

    def ends_with(self, status):
        actual = self.process.wait(PATIENCE)
        self.out.wait_for_end()
        self.err.wait_for_end()
        assert actual == status, self.err
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stop(self, status=0):
        self.process.terminate()
        return self.ends_with(status)


def linked_pair(hosts, names=("alice", "bob"), **options):
    """Two peers, of which only the second listens. So there is one link, and both get its first rotating key."""
    daemons = hosts.start(names[0], **options), hosts.start(names[1], "--listen", "127.0.0.1:0", **options)
    introduce(*daemons)
    return daemons


class MockDaemon:
    def __init__(self, path):
        self.path, self.listener, self.connection, self._reader = path, None, None, None

    def listen(self):
        self.listener = socket.socket(socket.AF_UNIX)
        self.listener.settimeout(PATIENCE)
        self.listener.bind(str(self.path))
        self.listener.listen()

    def accept(self, kind="hello"):
        """Accepts the next client, and returns its first request."""
        self.hang_up()
        self.connection, _ = self.listener.accept()
        self.connection.settimeout(PATIENCE)
        self._reader = self.connection.makefile("rb")
        return self.expect(kind)

    def greet(self):
        self.answer(self.accept(), hello={"version": 1, "max_in_flight": 256})

    def expect(self, kind=None):
        """The next request, or None at the end of the connection."""
        prefix = self._reader.read(4)
        request = pb.Request.FromString(self._reader.read(int.from_bytes(prefix, "big"))) if prefix else None
        assert kind is None or request.WhichOneof("body") == kind, request
        return request

    def answer(self, request, **body):
        self.connection.sendall(frame(pb.Response(id=request.id, **body).SerializeToString()))

    def serve(self, kind, **body):
        """Greets a new client, and answers its first request, which it returns."""
        self.greet()
        request = self.expect(kind)
        self.answer(request, **body)
        return request

    @contextlib.contextmanager
    def set_aside(self):
        """Keeps the present connection open while another is served."""
        kept, self.connection = (self.connection, self._reader), None
        yield
        self.hang_up()
        self.connection, self._reader = kept

    def hang_up(self):
        if self.connection:
            self._reader.close()
            self.connection.close()
        self.connection = None

    def close(self):
        self.hang_up()
        if self.listener:
            self.listener.close()
            self.path.unlink()
        self.listener = None


def new_key_event(number, life_ms=600_000):
    key = {"key": bytes([number]) * 32, "peer": "bob", "suite": "x25519+mlkem768", "expires_in_ms": life_ms}
    return {"kind": "NEW", "epoch": bytes([number]) * 16, "key": key}
