"""Real daemons and the real command line, in a private folder."""

import contextlib
import ctypes
import json
import mmap
import os
import pathlib
import re
import shutil
import signal
import subprocess
import tempfile
import threading

import pytest

from support.driver import BUILD, WRAPPER
from support.filter_audit import AUDITING, FilterAudit
from support.programs import PATIENCE, run
from support.wire import Wire

ISOKEXD = BUILD / "daemon" / "isokexd"
ISOKEX = BUILD / "cli" / "isokex"
DEFAULT_SUITE = "x25519+csidh512+mlkem768"
CHEAP_SUITE = "x25519+mlkem768"
SANITIZED = os.environ.get("ISOKEX_SANITIZER", "none") != "none"

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
needs_plain_build = pytest.mark.skipif(SANITIZED, reason="a sanitizer changes what this measures")


@contextlib.contextmanager
def as_user(uid, gid=None, groups=()):
    """A socket connected inside this block carries these credentials. Needs root."""
    own_groups = os.getgroups()
    os.setgroups(groups)
    os.setegid(uid if gid is None else gid)
    os.seteuid(uid)
    try:
        yield
    finally:
        os.seteuid(0)
        os.setegid(os.getgid())
        os.setgroups(own_groups)


def run_isokex(*arguments, **options):
    return run(*WRAPPER, ISOKEX, *arguments, **options)


def run_isokexd(*flags):
    return run(*WRAPPER, ISOKEXD, *flags, status=None)


def settings(**keys):
    """The text of a [daemon] section: settings(max_keys=5)."""
    return "[daemon]\n" + "".join(f"{key.replace('_', '-')} = {value}\n" for key, value in keys.items())


class Lines:
    """Collects a pipe's lines on a thread, so that a test can wait for one."""

    def __init__(self, pipe):
        self.lines, self._ended, self._cursor, self._changed = [], False, 0, threading.Condition()
        threading.Thread(target=self._collect, args=(pipe,), daemon=True).start()

    def wait_for(self, pattern, timeout=PATIENCE):
        """The first line that matches, after the one that was last waited for."""

        def matches():
            return [i for i in range(self._cursor, len(self.lines)) if re.search(pattern, self.lines[i])]

        with self._changed:
            self._changed.wait_for(lambda: matches() or self._ended, timeout)
            assert matches(), f"no line matches {pattern!r} in:\n{self}"
            self._cursor = matches()[0] + 1
            return self.lines[self._cursor - 1]

    def wait_for_end(self):
        with self._changed:
            assert self._changed.wait_for(lambda: self._ended, PATIENCE)

    def _collect(self, pipe):
        with pipe:
            for line in pipe:
                with self._changed:
                    self.lines.append(line.decode(errors="replace").rstrip("\n"))
                    self._changed.notify_all()
        with self._changed:
            self._ended = True
            self._changed.notify_all()

    def __str__(self):
        return "\n".join(self.lines)


class MovableClock:
    """For the builds of isokexd and isokex that have suspend.c in them."""

    def __init__(self, folder):
        self.path = folder / "slept"
        self.path.write_bytes(bytes(8))
        self.variables = {"ISOKEX_SLEPT": str(self.path)}

    def for_command(self):
        """Options for Background."""
        return {"program": BUILD / "tests/support/isokex_with_suspend", "env": os.environ | self.variables}

    def advance(self, seconds):
        """At once, the program's clocks read as if the machine had slept for so long."""
        with open(self.path, "r+b") as file, mmap.mmap(file.fileno(), 8) as slept:
            ctypes.c_uint64.from_buffer(slept).value += round(seconds * 1000)


class Daemon:
    """One host. `program`, `flags`, `config`, `prefix` (a wrapping command) and `popen` may change between starts."""

    def __init__(self, folder, name, flags, config, prefix, popen, audit):
        self.folder, self.name, self.flags, self.prefix, self.popen = folder, name, list(flags), list(prefix), popen
        self.state, self.socket, self.config = folder / "state", folder / "socket", folder / "isokex.conf"
        self.program, self.process, self.log, self._wires, self._wire = ISOKEXD, None, None, [], None
        self.audit = audit
        folder.mkdir()
        self.config.write_text(config)

    def command(self):
        paths = ["--config", self.config, "--state", self.state, "--socket", self.socket]
        words = *self.prefix, *WRAPPER, self.program, *paths, "--name", self.name, *self.flags
        return [str(word) for word in words]

    def allow_suspend(self):
        """Switches to the build of isokexd whose clocks `suspend(seconds)` moves. Call it before `start`."""
        clock = MovableClock(self.folder)
        self.program, self.suspend = BUILD / "tests" / "support" / "isokexd_with_suspend", clock.advance
        self.popen["env"] = self.popen.get("env", os.environ) | clock.variables
        return self

    def spawn(self):
        options = self.audit.popen_options(self.popen) if self.audit else self.popen
        self.process = subprocess.Popen(self.command(), stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, **options)
        self.log = Lines(self.process.stderr)

    def start(self):
        self.spawn()
        self.log.wait_for("ready on ")
        return self

    def fails_to_start(self):
        """Starts the daemon, checks that it exits with an error, and returns what it logged."""
        self.spawn()
        assert self.wait() in (1, 2), self.log
        return str(self.log)

    def wait(self):
        """Waits for the process to end, and returns its exit status."""
        try:
            status = self.process.wait(PATIENCE)
        finally:
            self.process.kill()
        self.log.wait_for_end()
        for wire in self._wires:
            wire.close()
        self.process, self._wires, self._wire = None, [], None
        return status

    def stop(self):
        """Sends SIGTERM and checks for a clean exit. A sanitizer's finding makes that check fail."""
        self.process.terminate()
        status = self.wait()
        assert status == 0, f"{self.name} ended with status {status}:\n{self.log}"

    def kill(self):
        self.process.kill()
        self.wait()

    def restart(self):
        self.stop()
        return self.start()

    def reload(self):
        """Sends SIGHUP, and returns the log line that says whether the reload worked."""
        self.process.send_signal(signal.SIGHUP)
        return self.log.wait_for("reloaded|reload failed")

    def reconfigure(self, config):
        """Replaces the config file's text, and reloads."""
        self.config.write_text(config)
        return self.reload()

    def connect(self):
        self._wires.append(Wire(self.socket))
        return self._wires[-1]

    def connect_as(self, uid, gid=None, groups=()):
        with as_user(uid, gid, groups):
            return self.connect()

    @property
    def wire(self):
        """A connection that is kept between calls, as the user who runs the tests."""
        self._wire = self._wire or self.connect()
        return self._wire

    def call(self, kind, /, **fields):
        return self.wire.call(kind, **fields)

    def card(self, **fields):
        return self.call("card", **fields).card

    def counter(self, name):
        status = self.call("status")
        return ({c.name: c.value for c in status.counters} | {"csidh_actions": status.csidh_actions})[name]

    def proc(self, name):
        """The text of /proc/PID/NAME."""
        return pathlib.Path(f"/proc/{self.process.pid}/{name}").read_text()

    def resident_kib(self, field="VmRSS"):
        return int(re.search(rf"{field}:\s+(\d+)", self.proc("status"))[1])

    def cli(self, *arguments, **options):
        return run_isokex("--socket", self.socket, *arguments, **options)

    def json(self, *arguments, **options):
        return json.loads(self.cli("--json", *arguments, **options).stdout)


@contextlib.contextmanager
def frozen(daemon):
    """Keeps the daemon stopped by SIGSTOP for the length of the block."""
    daemon.process.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, daemon.process.pid, os.WSTOPPED)
    try:
        yield
    finally:
        daemon.process.send_signal(signal.SIGCONT)


def introduce(*daemons):
    """Makes each a peer of every other, at its TCP address if it listens."""
    for peer in daemons:
        card, address = peer.card(), peer.call("status").listen
        for daemon in daemons:
            if daemon is not peer:
                daemon.call("peer_add", card=card, address=address)


class Hosts(contextlib.AbstractContextManager):
    """Makes daemons, and on leaving checks that each one still running stops cleanly."""

    def __init__(self):
        self.folder = pathlib.Path(tempfile.mkdtemp(prefix="isokex-"))  # Short enough for a socket's path.
        self.folder.chmod(0o755)
        self._daemons, self._audit = [], FilterAudit() if AUDITING else None

    def make(self, name, *flags, suite=CHEAP_SUITE, config="", prefix=(), **popen):
        """A daemon that is not yet started. With suite=None it uses its default."""
        flags = ("--suite", suite, *flags) if suite else flags
        folder = self.folder / str(len(self._daemons))
        self._daemons.append(Daemon(folder, name, flags, config, prefix, popen, self._audit))
        return self._daemons[-1]

    def make_as(self, uid, name, *flags, **options):
        """Like `make`, for another user. It runs a copy of isokexd, since that user may be unable to reach the
        build."""
        daemon = self.make(name, *flags, user=uid, group=uid, **options)
        daemon.program = shutil.copy(ISOKEXD, self.folder)
        os.chown(daemon.folder, uid, uid)
        return daemon

    def start(self, name, *flags, **options):
        return self.make(name, *flags, **options).start()

    def pair(self, *flags, **options):
        """alice and bob, each the other's peer."""
        daemons = self.start("alice", *flags, **options), self.start("bob", *flags, **options)
        introduce(*daemons)
        return daemons

    def __exit__(self, *_):
        with contextlib.ExitStack() as cleanup:
            cleanup.callback(shutil.rmtree, self.folder)
            cleanup.enter_context(self._audit or contextlib.nullcontext())
            for daemon in self._daemons:
                if daemon.process:
                    cleanup.callback(daemon.stop)
