"""What a tunnel checks before it listens, and sockets from systemd."""

import json
import os
import re
import socket

import pytest
from support.daemons import ISOKEX, run_isokex
from support.programs import run
from support.tunnels import ANY_PORT, dial, echo, echoes, needs_tunnels

pytestmark = needs_tunnels
needs_systemd = pytest.mark.skipif(os.environ.get("ISOKEX_HAVE_SYSTEMD") == "false", reason="built without libsystemd")

SERVE = "serve", "--listen", ANY_PORT, "--to", "127.0.0.1:1"
CONNECT = "connect", "bob", "127.0.0.1:1", "--listen", ANY_PORT


@pytest.mark.parametrize("arguments, cause", [
    (SERVE[:3], "needs --to"),
    ((SERVE[0], *SERVE[3:]), "needs --listen"),
    (CONNECT[:3], "needs --listen"),
    ((*SERVE, "--to", "192.0.2.1:6379"), "192.0.2.1:6379, is not loopback.*--unsafe-plain"),
    ((*SERVE, "--to", "[::ffff:192.0.2.1]:6379"), "not loopback"),
    ((*CONNECT, "--listen", "0.0.0.0:0"), "not loopback"),
    ((*CONNECT, "--listen", "[::]:0"), "not loopback"),
    ((*CONNECT, "--listen", ":0"), "not loopback"),
    ((*SERVE, "--to", "6379"), "has no port"),
    ((*SERVE, "--to", "127.0.0.1:0"), "give its real port"),
    ((*SERVE, "--to", "/run/redis.sock"), "write unix:/run/redis.sock"),
    ((*SERVE, "--to", "unix:"), "1 to 107 bytes"),
    ((*CONNECT, "--listen", "unix:" + "x" * 108), "1 to 107 bytes"),
    ((*SERVE, "--listen", "-"), "only tunnel connect"),
    ((*SERVE, "--key-life", "3m"), "from 1000ms to 120s"),
    ((*SERVE, "--from", "*" * 128), "at most 127"),
    ((*CONNECT, "--proxy-protocol"), "takes no --proxy-protocol"),
])
def test_a_bad_command_line_is_refused_with_the_cause(alice, arguments, cause):
    refused = alice.json("tunnel", *arguments, status=2)
    assert refused["error"] == "usage" and re.search(cause, refused["message"])


def test_a_missing_daemon_peer_grant_or_port_stops_the_start(tunnels, folder):
    web, _ = tunnels.hosts.pair(config="[daemon]\nallow-unlisted-services = no\n[service cache]\npeers = carol\n")
    assert "no daemon" in run_isokex("tunnel", *SERVE, "--socket", folder / "none", status=3).stderr
    assert web.json("tunnel", *SERVE, status=1)["error"] == "denied"
    assert web.json("tunnel", *SERVE, "--service", "a b", status=1)["error"] == "invalid"
    assert web.json("tunnel", *CONNECT, "--service", "cache", status=1)["error"] == "denied"
    assert web.json("tunnel", "connect", "carol", *CONNECT[2:], "--service", "cache", status=1)["error"] == "not_found"
    for flag in "--listen", "--metrics":
        taken = web.json("tunnel", *SERVE, "--service", "cache", flag, tunnels.listener().address, status=1)
        assert "already in use" in taken["message"]


def test_a_daemon_from_before_tunnels_is_named_as_the_cause(mock, background):
    command = background("tunnel", *SERVE, "--socket", mock.path)
    mock.serve("noop", done={})
    mock.answer(mock.expect("watch_grant"), error={"code": "UNSUPPORTED"})
    assert "too old" in str(command.ends_with(1).err)


def test_an_insecure_suite_needs_the_daemons_flag_and_is_warned_of(tunnels):
    ends = tunnels.both(handle=echo, suite="x25519", config="[daemon]\nallow-insecure = yes\n")
    assert ends.client.echoes()
    for end in ends.client, ends.server:
        end.err.wait_for("the suite x25519 is insecure")


def from_systemd(listener):
    """Options for Popen, and the arguments to go first, that pass the socket as systemd would."""
    script = f'LISTEN_FDS=1 LISTEN_PID=$$ exec "$0" "$@" 3<&{listener.fileno()}'
    return {"pass_fds": [listener.fileno()], "program": "bash", "prefix": ["-c", script, ISOKEX]}


@needs_systemd
def test_both_ends_take_a_socket_from_systemd_and_leave_its_queue_to_the_next_process(tunnels, folder):
    web, db = tunnels.hosts.pair()
    wire, door, target = tunnels.listener(), tunnels.listener(folder / "door"), tunnels.listener().serve(echo)
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as notices:
        notices.bind(str(folder / "notices"))
        server = tunnels.start(db, "serve", "--to", target.address, **from_systemd(wire.socket),
                               env=os.environ | {"NOTIFY_SOCKET": str(folder / "notices")})
        assert server.address == wire.address and notices.recv(100) == b"READY=1"
    for _ in range(2):
        with dial(door.address) as early:
            client = tunnels.start(web, "connect", "bob", wire.address, **from_systemd(door.socket))
            assert client.address == door.address and echoes(early)
        client.stop()


@needs_systemd
def test_a_socket_from_systemd_is_checked_too(alice):
    with socket.socket() as exposed:
        options = from_systemd(exposed)
        command = [options.pop("program"), *options.pop("prefix"), "tunnel", *CONNECT[:3], "--json"]
        assert "not a listening socket" in json.loads(run(*command, status=1, **options).stdout)["message"]
