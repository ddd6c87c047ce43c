"""Socket activation and notices, with systemd's own launcher."""

import os
import re
import socket

import pytest

from support.daemons import introduce
from support.handshakes import agree
from support.links import new_key
from support.programs import PATIENCE

pytestmark = pytest.mark.skipif(os.environ.get("ISOKEX_HAVE_SYSTEMD") != "true", reason="built without libsystemd")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def activated(daemon, *options):
    """Returns once the launcher listens. The daemon starts at the first connection."""
    daemon.prefix = ["systemd-socket-activate", *options]
    daemon.spawn()
    for _ in range(options.count("-l")):
        daemon.log.wait_for("Listening on")
    return daemon


@pytest.mark.parametrize("unix_first", [True, False])
def test_both_sockets_are_inherited_and_the_first_client_is_served(hosts, unix_first):
    alice, bob, address = hosts.make("alice"), hosts.start("bob"), f"127.0.0.1:{free_port()}"
    sockets = [str(alice.socket), address][::1 if unix_first else -1]
    activated(alice, "-l", sockets[0], "-l", sockets[1])
    assert alice.call("status").listen == address
    introduce(alice, bob)
    agree(alice, bob)
    new_key(bob, alice)
    alice.stop()
    assert alice.socket.is_socket()


def test_a_socket_of_the_wrong_kind_is_refused(hosts):
    alice = hosts.make("alice")
    activated(alice, "--datagram", "-l", str(alice.socket))
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as client:
        client.sendto(b"wake up", str(alice.socket))
    assert alice.wait() == 1 and "ListenStream=" in str(alice.log)


def test_readiness_reloads_the_watchdog_and_the_stop_are_announced(hosts):
    alice = hosts.make("alice")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(str(alice.folder / "notify"))
        manager.settimeout(PATIENCE)

        def next_notice():
            while (notice := manager.recv(256)) == b"WATCHDOG=1":
                continue
            return notice.decode()

        alice.popen["env"] = os.environ | {"NOTIFY_SOCKET": str(alice.folder / "notify"), "WATCHDOG_USEC": "900000"}
        alice.start()
        assert next_notice() == "READY=1"
        assert [manager.recv(256) for _ in range(2)] == [b"WATCHDOG=1"] * 2
        for config in "", "nonsense":
            alice.reconfigure(config)
            assert re.fullmatch(r"RELOADING=1\nMONOTONIC_USEC=\d+", next_notice())
            assert next_notice() == "READY=1"
        alice.stop()
        assert next_notice() == "STOPPING=1"


def test_lines_to_the_journal_carry_their_priority(hosts):
    script = 'JOURNAL_STREAM=$(stat -L -c %d:%i /proc/self/fd/2) exec "$@"'
    alice = hosts.start("alice", prefix=["sh", "-c", script, "sh"])
    assert alice.log.lines[-1].startswith("<6>ready on ")
    assert alice.reconfigure("nonsense").startswith("<3>reload failed")
