"""Running tunnels, the targets behind them, and a tap on the wire between them."""

import collections
import contextlib
import json
import os
import pathlib
import re
import selectors
import socket
import struct
import threading
import urllib.request

import pytest

from support.clients import Background
from support.driver import BUILD
from support.programs import PATIENCE
from support.waiting import until

needs_tls = pytest.mark.skipif(not list(BUILD.glob("libtls/libisokex-tls.*")), reason="built without OpenSSL")
needs_http = pytest.mark.skipif(os.environ.get("ISOKEX_HTTP") == "0", reason="built without libmicrohttpd")
needs_tunnels = [needs_tls, needs_http]

_OPTIONS = [option for path in BUILD.glob("meson-info/intro-buildoptions.json")
            for option in json.loads(path.read_text())]
needs_authorities = pytest.mark.skipif(any((o["name"], o["value"]) == ("authorities", "disabled") for o in _OPTIONS),
                                       reason="built without authorities")

ANY_PORT = "127.0.0.1:0"


def dial(address, source=None):
    """Connects to HOST:PORT or unix:PATH."""
    if address.startswith("unix:"):
        connection = socket.socket(socket.AF_UNIX)
        connection.settimeout(PATIENCE)
        connection.connect(address.removeprefix("unix:"))
        return connection
    host, port = address.rsplit(":", 1)
    return socket.create_connection((host.strip("[]"), int(port)), PATIENCE, source and (source, 0))


def receive(connection, size):
    data = bytearray()
    while len(data) < size and (more := connection.recv(min(size - len(data), 1 << 20))):
        data += more
    return bytes(data)


def read_to_end(connection):
    return receive(connection, 1 << 40)


def assert_reset(connection):
    """Checks that the connection ends with a reset, and returns what came before it."""
    data = b""
    with pytest.raises(ConnectionResetError):
        while more := connection.recv(1 << 20):
            data += more
    return data


def assert_dropped(connection):
    """Checks that the connection ends, in either way."""
    with contextlib.suppress(ConnectionResetError):
        read_to_end(connection)


def reset(connection):
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    connection.close()


def echoes(connection, text=b"hello"):
    connection.sendall(text)
    return receive(connection, len(text)) == text


def in_background(function, *arguments):
    thread = threading.Thread(target=function, args=arguments, daemon=True)
    thread.start()
    return thread


class Listener:
    """A listening socket, whose connections the test takes itself."""

    def __init__(self, path=None):
        self.socket = socket.socket(socket.AF_UNIX if path else socket.AF_INET)
        self.socket.bind(str(path) if path else ("127.0.0.1", 0))
        self.socket.listen(4096)
        self.socket.settimeout(PATIENCE)
        self.address = f"unix:{path}" if path else "%s:%d" % self.socket.getsockname()

    def accept(self):
        connection, _ = self.socket.accept()
        connection.settimeout(PATIENCE)
        return connection

    def is_untouched(self):
        with selectors.DefaultSelector() as selector:
            selector.register(self.socket, selectors.EVENT_READ)
            return not selector.select(0)

    def serve(self, handle):
        """From now on, each connection goes to `handle`, on a thread of its own."""
        def run(connection):
            with connection, contextlib.suppress(OSError):
                handle(connection)

        def accept_all():
            with contextlib.suppress(OSError):
                while True:
                    in_background(run, self.accept())

        in_background(accept_all)
        return self

    def close(self):
        with contextlib.suppress(OSError):
            self.socket.shutdown(socket.SHUT_RDWR)
        self.socket.close()


def echo(connection):
    while data := connection.recv(1 << 16):
        connection.sendall(data)


def pass_on(source, sink):
    """Copies until the source ends, in either way. It does not pass that end on."""
    with contextlib.suppress(OSError):
        while data := source.recv(1 << 16):
            sink.sendall(data)


class Tap(Listener):
    """Passes connections on to `onward`, and keeps what each one's client and server sent.

    If `tamper` is set, it gets each piece and whether the client sent it. It returns what to pass on, or None to end
    that direction there with a FIN."""

    def __init__(self, onward):
        super().__init__()
        self.onward, self.tamper, self.streams = onward, None, []
        self.serve(self._pass_on)

    def _pass_on(self, near):
        self.streams.append(kept := (bytearray(), bytearray()))
        with dial(self.onward) as far:
            back = in_background(self._copy, far, near, kept[1], False)
            self._copy(near, far, kept[0], True)
            back.join()

    def _copy(self, source, sink, kept, from_client):
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                kept += data
                if (data := self.tamper(data, from_client) if self.tamper else data) is None:
                    break
                sink.sendall(data)
        with contextlib.suppress(OSError):
            sink.shutdown(socket.SHUT_WR)


class Tunnel(Background):
    def __init__(self, daemon, *arguments, prefix=(), **popen):
        flags = "--json", "--socket", daemon.socket, "--metrics", ANY_PORT
        super().__init__(*prefix, "tunnel", *arguments, *flags, **popen)
        try:
            self.first_line = self.next_json()
        except AssertionError:
            self.ends_with(0)  # Shows why it did not start.
        self.address = self.first_line["address"]

    def dial(self, **options):
        return dial(self.address, **options)

    def echoes(self):
        with self.dial() as connection:
            return echoes(connection)

    def refuses(self):
        """Whether a connection is reset with nothing said. That may come before `connect` has returned."""
        try:
            with self.dial() as connection:
                return assert_reset(connection) == b""
        except ConnectionResetError:
            return True

    def metrics_text(self):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        return opener.open(f"http://{self.first_line['metrics']}/metrics", timeout=PATIENCE).read().decode()

    def metric(self, name):
        return int(re.search(rf"^isokex_tunnel_{re.escape(name)} (\d+)$", self.metrics_text(), re.M)[1])

    def await_metric(self, name, value):
        until(lambda: self.metric(name) == value, lambda: self.metrics_text() + str(self.err))

    def endings(self):
        """Waits until no connection is left, and counts how they ended."""
        self.await_metric("connections_opening", 0)
        self.await_metric("connections_open", 0)
        counts = re.findall(r'ending="(\w+)"} ([1-9]\d*)', self.metrics_text())
        return {ending: int(count) for ending, count in counts}

    def resident_kib(self):
        return int(re.search(r"VmRSS:\s+(\d+)", pathlib.Path(f"/proc/{self.process.pid}/status").read_text())[1])


Ends = collections.namedtuple("Ends", "web db client server target")


class Tunnels(contextlib.ExitStack):
    """Starts tunnels and targets, and on leaving checks that each tunnel that still runs stops cleanly."""

    def __init__(self, hosts):
        super().__init__()
        self.hosts = hosts

    def listener(self, path=None):
        return self.enter_context(contextlib.closing(Listener(path)))

    def tap(self, onward):
        return self.enter_context(contextlib.closing(Tap(onward)))

    def start(self, daemon, *arguments, **popen):
        tunnel = Tunnel(daemon, *arguments, **popen)
        self.callback(lambda: tunnel.process.poll() is not None or tunnel.stop())
        return tunnel

    def serve(self, daemon, target, *flags, **popen):
        return self.start(daemon, "serve", "--listen", ANY_PORT, "--to", target, "--drain", "0", *flags, **popen)

    def connect(self, daemon, server, *flags, peer="bob", **popen):
        return self.start(daemon, "connect", peer, server, "--listen", ANY_PORT, "--drain", "0", *flags, **popen)

    def both(self, *flags, serve=(), connect=(), handle=None, **options):
        """A tunnel from alice to bob. Its target's connections go to `handle`, or else wait for the test."""
        web, db = self.hosts.pair(**options)
        target = self.listener().serve(handle) if handle else self.listener()
        server = self.serve(db, target.address, *flags, *serve)
        return Ends(web, db, self.connect(web, server.address, *flags, *connect), server, target)


def connected(ends):
    """A new connection's two plain ends: the local program's and the target's."""
    return ends.client.dial(), ends.target.accept()


class Load(contextlib.AbstractContextManager):
    """Makes one short connection after another on several threads, and counts how they went."""

    def __init__(self, attempt, threads=4):
        self.done, self.failures, self._enough = [], [], False
        self._threads = [in_background(self._run, attempt) for _ in range(threads)]

    def _run(self, attempt):
        while not self._enough:
            try:
                assert (outcome := attempt())
                self.done.append(outcome)
            except (OSError, AssertionError) as failure:
                self.failures.append(failure)

    def await_more(self, count=20):
        goal = len(self.done) + count
        until(lambda: len(self.done) >= goal, lambda: self.failures[:3])

    def __exit__(self, *_):
        self._enough = True
        for thread in self._threads:
            thread.join()
