"""A tunnel with other people's programs: HAProxy before and behind it, and OpenSSL's own client and server."""

import base64
import contextlib
import shutil
import socket
import subprocess

import pytest
import tunnel
from support.daemons import CHEAP_SUITE
from support.handshakes import Model
from support.programs import run
from support.tunnels import (Load, assert_reset, dial, echo, echoes, in_background, needs_tunnels, pass_on, read_to_end,
                             receive)

pytestmark = needs_tunnels

HAPROXY_DEFAULTS = "defaults\n mode tcp\n timeout connect 2s\n timeout client 2m\n timeout server 2m\n"


def start_haproxy(tunnels, background, folder, bind_options, rest):
    """Returns its address."""
    door = tunnels.listener()
    (folder / "haproxy.cfg").write_text(
        f"{HAPROXY_DEFAULTS}listen test\n bind fd@{door.socket.fileno()} {bind_options}\n{rest}")
    background("-db", "-f", folder / "haproxy.cfg", program="haproxy", pass_fds=[door.socket.fileno()])
    return door.address


def test_when_one_of_three_replicas_is_killed_under_load_only_its_own_connections_fail(tunnels, background, folder):
    web, first = tunnels.hosts.pair(suite=None)
    first.stop()
    daemons = [first, tunnels.hosts.make("bob", suite=None), tunnels.hosts.make("bob", suite=None)]
    for twin in daemons[1:]:
        shutil.copytree(first.state, twin.state)
    targets = [tunnels.listener().serve(lambda far, i=i: (far.sendall(bytes([i])), echo(far))) for i in range(3)]
    replicas = [tunnels.serve(daemon.start(), target.address) for daemon, target in zip(daemons, targets)]
    servers = "".join(f" server r{i} {replica.address}\n" for i, replica in enumerate(replicas))
    balancer = start_haproxy(tunnels, background, folder, "", " balance roundrobin\n option redispatch 1\n" + servers)
    client = tunnels.connect(web, balancer)

    def converse():
        """Names the replica that served it. A connection that no replica has greeted names none."""
        replica = None
        try:
            with client.dial() as near:
                replica = receive(near, 1)[0]
                assert all(echoes(near) for _ in range(5))
        except OSError as error:
            raise OSError(replica) from error
        return [replica]

    lasting = [(near := client.dial(), receive(near, 1)[0]) for _ in range(30)]
    assert {replica for _, replica in lasting} == {0, 1, 2}
    with Load(converse, threads=8) as load:
        load.await_more(200)
        assert not load.failures and [replica.metric("handshakes_total") for replica in replicas] == [1, 1, 1]
        replicas[1].kill()
        daemons[1].kill()
        load.await_more(200)
    assert {failure.args[0] for failure in load.failures} <= {1, None} and len(load.failures) <= 8
    assert load.done[-20:].count([1]) == 0
    for near, replica in lasting:
        assert echoes(near) if replica != 1 else assert_reset(near) == b""
    for survivor in replicas[0], replicas[2]:
        assert "cut" not in str(survivor.err) and survivor.metric("handshakes_total") == 1


def test_haproxy_reads_the_proxy_header(tunnels, background, folder):
    web, db = tunnels.hosts.pair()
    rule = ' mode http\n http-request return status 200 content-type text/plain lf-string "%[src] to %[dst_port]"\n'
    server = tunnels.serve(db, start_haproxy(tunnels, background, folder, "accept-proxy", rule), "--proxy-protocol")
    with tunnels.connect(web, server.address).dial() as near:
        near.sendall(b"GET / HTTP/1.0\r\n\r\n")
        assert read_to_end(near).decode().endswith("127.0.0.1 to " + server.address.split(":")[1])


# ---- The model's opening, and then the openssl command's TLS ----


def psk_flags(folder, key, greeting, secret=None):
    """OpenSSL's commands take a PSK for SHA-384 as a session in DER: here of TLS 1.3, with AES-256-GCM."""
    fields = bytes.fromhex("020101 02020304 04021302 0400 0430") + (secret or key.tls_psk(greeting))
    text = base64.encodebytes(bytes([0x30, len(fields)]) + fields).decode()
    label = "SSL SESSION PARAMETERS"
    (folder / "psk.pem").write_text(f"-----BEGIN {label}-----\n{text}-----END {label}-----\n")
    return "-psk_identity", key.tls_identity(greeting), "-psk_session", folder / "psk.pem"


def splice(one, other):
    def copy(source, sink):
        pass_on(source, sink)
        with contextlib.suppress(OSError):
            sink.shutdown(socket.SHUT_WR)

    back = in_background(copy, other, one)
    copy(one, other)
    back.join()


def s_client(tunnels, wire, *flags):
    door = tunnels.listener().serve(lambda near: splice(near, wire))
    return run("openssl", "s_client", "-connect", door.address, "-tls1_3", "-groups", "X25519", "-ign_eof", *flags,
               input="hello\n", status=None)


@pytest.fixture
def certificate(folder):
    run("openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=bob", "-keyout", folder / "both.pem",
        "-out", folder / "both.pem")
    return folder / "both.pem"


def s_server(background, *flags):
    server = background("s_server", "-accept", "127.0.0.1:0", "-tls1_3", *flags, program="openssl",
                        stdin=subprocess.PIPE)
    return server, server.out.wait_for("^ACCEPT").split()[1]


class ModelClient:
    def __init__(self, ends):
        self.server, model = ends.server, Model(ends.db, CHEAP_SUITE)
        with self.server.dial() as wire:
            self.key = tunnel.Opening(wire).initiate(model.me, model.peer)

    def offer(self):
        """Returns a connection on which TLS may begin, and its greeting."""
        opening = tunnel.Opening(self.server.dial())
        opening.send_frame(tunnel.OFFER, self.key.offer(opening.greeting))
        assert opening.receive_frame() == (tunnel.ACCEPTED, b"")
        return opening.connection, opening.greeting


def test_openssls_client_gets_in_with_the_documented_psk_and_gets_no_ticket(tunnels, folder):
    ends = tunnels.both(handle=lambda far: far.sendall(receive(far, 6).upper()))
    client = ModelClient(ends)
    wire, greeting = client.offer()
    done = s_client(tunnels, wire, *psk_flags(folder, client.key, greeting), "-sess_out", folder / "ticket", "-msg")
    assert "HELLO" in done.stdout and "TLS_AES_256_GCM_SHA384" in done.stdout and "X25519" in done.stdout
    assert "Finished" in done.stdout and "NewSessionTicket" not in done.stdout and not (folder / "ticket").exists()


def test_a_tls_client_with_a_ticket_or_another_psk_never_reaches_the_target(tunnels, background, folder, certificate):
    _, address = s_server(background, "-cert", certificate, "-rev")
    run("openssl", "s_client", "-connect", address, "-ign_eof", "-sess_out", folder / "ticket", input="CLOSE\n",
        status=None)
    assert (folder / "ticket").exists()
    ends = tunnels.both()
    client = ModelClient(ends)

    assert s_client(tunnels, ends.server.dial(), "-sess_in", folder / "ticket").returncode != 0
    ends.server.err.wait_for("does not speak")
    old_greeting = client.offer()[1]
    for flags in [lambda _: ["-sess_in", folder / "ticket"], lambda _: [],
                  lambda greeting: psk_flags(folder, client.key, greeting, client.key.tls_psk(old_greeting)),
                  lambda _: psk_flags(folder, client.key, old_greeting)]:
        wire, greeting = client.offer()
        assert s_client(tunnels, wire, *flags(greeting)).returncode != 0
        ends.server.err.wait_for("the TLS handshake failed")
    assert ends.server.metric("connections_opened_total") == 0 and ends.target.is_untouched()


@pytest.mark.parametrize("with_psk", [True, False], ids=["psk", "certificate"])
def test_the_client_takes_openssls_server_with_the_psk_and_not_with_a_certificate(
        tunnels, background, folder, certificate, with_psk):
    web, fake = tunnels.hosts.start("alice"), tunnels.listener()
    model, client = Model(web, CHEAP_SUITE, "bob"), tunnels.connect(web, fake.address)
    near, opening = client.dial(), tunnel.Opening(fake.accept(), tunnel.greeting_for(bytes(16)))
    fake.close()
    key, greeting = opening.respond(model.me, [model.peer]), opening.greeting
    assert opening.receive_frame()[0] == tunnel.OFFER
    psk = "-nocert", *psk_flags(folder, key, greeting)
    _, address = s_server(background, "-rev", *(psk if with_psk else ("-cert", certificate)))
    opening.send_frame(tunnel.ACCEPTED)
    in_background(splice, opening.connection, dial(address))
    if with_psk:
        near.sendall(b"hello\n")
        assert receive(near, 6) == b"olleh\n"
    else:
        assert assert_reset(near) == b"" and client.metric("connections_opened_total") == 0
