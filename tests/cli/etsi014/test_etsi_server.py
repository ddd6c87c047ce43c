"""The process of `isokex etsi014`: starting, limits, troubles, renewal and stopping."""

import base64
import contextlib
import os
import resource
import signal
import socket
import ssl
import uuid

import pytest

from support.daemons import MovableClock, frozen, needs_plain_build, run_isokex
from support.etsi014 import SERVICE, Client, Site, ids_of, read_answer, route
from support.links import endpoint, linked
from support.memory import pages_of
from support.pki import openssl
from support.programs import PATIENCE
from support.waiting import until

ENC = route("b1", "enc_keys")


@pytest.fixture(scope="module")
def site():
    with Site() as made:
        yield made


def dial(server):
    return socket.create_connection(endpoint(server.address), PATIENCE)


def descriptors(process):
    return len(os.listdir(f"/proc/{process.pid}/fd"))


@contextlib.contextmanager
def waiting_for_carol(site, server, count=1):
    """Yields connections whose requests have reached alice's daemon, and which stay unanswered until `thaw.close()`."""
    client = server.client("a1")
    client.new_keys("c1")
    with contextlib.ExitStack() as opened, contextlib.ExitStack() as thaw:
        thaw.enter_context(frozen(site.carol))
        connections = [opened.enter_context(client.connect()) for _ in range(count)]
        until(lambda: site.alice.counter("connections") == 1)
        for connection in connections:
            connection.request("GET", route("c1", "enc_keys"))
        until(lambda: site.alice.counter("connections") == 1 + count)
        yield connections, thaw


# ---- Starting ----


def test_a_bad_start_names_its_cause(site, folder):
    def failure(*flags, status=1):
        return run_isokex(*site.arguments(site.alice), *flags, status=status).stderr

    assert "ID=HOST" in failure("--sae", "a9", status=2)
    assert "100 bytes" in failure("--sae", "x" * 101 + "=bob", status=2)
    assert "no port" in failure("--sae", "x=bob:7440", status=2)
    assert "twice" in failure("--sae", "a1=bob", status=2)
    assert "add --sae ID=dave" in failure("--socket", site.hosts.start("dave").socket)
    assert "isokexd" in failure("--socket", folder / "none", "--wait", "0", status=3)
    assert "service" in failure("--service", "no such")
    assert "in use" in failure("--listen", site.near.address)
    assert "No such file" in failure("--cert", folder / "none")
    assert "BEGIN CERTIFICATE" in failure("--cert", site.own.key)
    assert "BEGIN CERTIFICATE" in failure("--client-ca", site.pki.file(""))
    assert "DER" in failure("--client-ca", site.pki.file(site.root.der))
    assert "holds a CRL" in failure("--client-ca", site.pki.file(site.root.pem + site.root.crl()))
    assert "not the key of the first" in failure("--key", site.root.key)
    locked = openssl("pkey", "-in", site.own.key, "-aes128", "-passout", "pass:secret")
    assert "without a password" in failure("--key", site.pki.file(locked))


def test_check_reads_the_files_and_needs_no_daemon(site, folder):
    arguments = *site.arguments(site.alice), "--check", "--socket", folder / "none"
    assert run_isokex(*arguments).stderr == ""
    assert "not the key" in run_isokex(*arguments, "--key", site.root.key, status=1).stderr
    old = site.root.issue("old", lasts=-1)
    assert "warning: certificate 1" in run_isokex(*arguments, "--cert", old.path, "--key", old.key).stderr


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_one_file_from_windows_may_hold_the_key_and_the_certificate(site, encoding):
    def saved(text):
        return site.pki.file(text.replace("\n", "\r\n").encode(encoding))

    both = saved(f"Bag Attributes\n{site.own.key.read_text()}subject=kme\n{site.own.pem}")
    server = site.serve(site.alice, "--cert", both, "--key", both, "--client-ca", saved(site.root.pem))
    assert server.client("a1").new_keys("b1")
    server.stop()


@pytest.mark.skipif(os.environ.get("ISOKEX_HAVE_SYSTEMD") != "true", reason="built without libsystemd")
def test_systemd_is_told_of_the_start_and_the_stop(site, folder):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as notices:
        notices.settimeout(PATIENCE)
        notices.bind(str(folder / "notify"))
        server = site.serve(site.alice, env=os.environ | {"NOTIFY_SOCKET": str(folder / "notify")})
        assert notices.recv(100) == b"READY=1"
        server.stop()
        assert notices.recv(100) == b"STOPPING=1"


# ---- Running ----


def test_ttl_sets_a_keys_life_up_to_the_daemons_limit(site):
    brief, long = site.serve(site.alice, "--ttl", "90s"), site.serve(site.alice, "--ttl", "2h")
    key_id = uuid.UUID(brief.client("a1").new_keys("b1")[0]["key_ID"])
    assert 0 < site.bob.call("key_get", id=key_id.bytes, service=SERVICE).expires_in_ms <= 90_000
    assert "max-key-ttl" in long.client("a1").refusal(503, ENC)
    brief.stop(), long.stop()


def test_keys_outlive_the_servers(site):
    near, far = site.serve(site.alice), site.serve(site.bob)
    keys = near.client("a1").new_keys("b1", number=2)
    assert far.client("b1").fetch("a1", ids_of(keys[:1]))[0] == 200
    near.kill(), far.kill()
    assert site.far.client("b1").fetch("a1", ids_of(keys[:1]))[0] == 400
    assert site.far.client("b1").fetch("a1", ids_of(keys[1:])) == (200, {"keys": keys[1:]})


def test_an_absent_peer_or_daemon_is_503_until_it_is_back(site):
    server = site.serve(site.carol, "--wait", "0")
    client = server.client("c1")
    site.bob.stop()
    assert client.get(route("b1", "status"))["stored_key_count"] == 0
    assert "bob" in client.refusal(503, ENC)
    site.bob.start(), site.carol.stop()
    assert "isokexd" in client.refusal(503, route("b1", "dec_keys?key_ID=" + str(uuid.UUID(int=1))))
    site.carol.start()
    until(lambda: client.send(ENC)[0] == 200)
    server.stop()


def test_keys_of_an_insecure_suite_need_the_flag_here_too(site):
    config = f"[service {SERVICE}]\npeers = *\ninsecure = yes\n"
    alice, bob = linked(site.hosts, "--allow-insecure", suite="x25519", config=config)
    assert "--allow-insecure" in site.serve(alice).client("a1").refusal(503, ENC)
    assert alice.counter("keys") == 0
    keys = site.serve(alice, "--allow-insecure").client("a1").new_keys("b1")
    assert site.serve(bob).client("b1").fetch("a1", ids_of(keys))[0] == 503
    assert site.serve(bob, "--allow-insecure").client("b1").fetch("a1", ids_of(keys)) == (200, {"keys": keys})


def test_the_log_has_causes_as_text_and_no_keys(site):
    clock = MovableClock(site.hosts.folder)
    server = site.serve(site.alice, **clock.for_command())
    client = server.client("a1")
    key, = client.new_keys("b1")
    client.refusal(400, route('x"\u202e', "status"))
    assert r'"x\"\xe2\x80\xae"' in server.err.wait_for(r'^isokex: 127\.0\.0\.1:\d+ "a1": refused with 400: ')
    with client.connect() as connection:
        def refuse_and_look():
            client.refusal(404, "/", over=connection)
            return "were left out" in str(server.err)

        for _ in range(100):
            client.refusal(404, "/", over=connection)
        clock.advance(1)
        until(refuse_and_look)
    server.stop()
    assert key["key"] not in f"{server.err}{server.out}"


def test_slow_and_idle_connections_are_dropped(site):
    clock = MovableClock(site.hosts.folder)
    server = site.serve(site.alice, **clock.for_command())
    client, at_rest = server.client("a1"), descriptors(server.process)
    with dial(server) as silent, client.connect() as slow, client.connect() as idle:
        slow.request("POST", ENC, "{", headers={"Content-Length": "2"})
        client.get(ENC, over=idle)
        clock.advance(10)
        assert silent.recv(1) == b""
        with pytest.raises((ConnectionError, ssl.SSLError)):
            slow.getresponse()
        client.get(ENC, over=idle)
        until(lambda: clock.advance(60) or descriptors(server.process) == at_rest)
        assert idle.sock.recv(1) == b""
    server.err.wait_for("dropped: it sent no whole request in time")
    server.stop()


def test_extra_a_certificate_expires_on_an_open_connection(site):
    leaf = site.root.issue("a1", lasts=4)
    client = Client(site.near, leaf.chain, leaf.key)
    with client.connect() as connection:
        client.get(route("b1", "status"), over=connection)
        until(lambda: client.send(route("b1", "status"), over=connection)[0] == 401)
        assert connection.sock is None


def test_a_slow_peer_holds_up_no_other_and_a_stop_waits_for_it(site):
    server = site.serve(site.alice)
    with waiting_for_carol(site, server) as ([connection], thaw), server.client("a1").connect() as idle:
        server.client("a1").get(ENC, over=idle)
        server.process.terminate()
        server.err.wait_for("stopping")
        assert idle.sock.recv(1) == b""
        thaw.close()
        assert read_answer(connection)[0] == 200
    server.ends_with(0)


def test_sighup_renews_the_certificates_and_cuts_no_request(site):
    own, roots = site.pki.file(site.own.pem + site.own.key.read_text()), site.pki.file(site.root.pem)
    server = site.serve(site.alice, "--cert", own, "--key", own, "--client-ca", roots)
    renewed, leaf = site.issue_to_server(), site.pki.root("another").issue("a1")
    at_rest = descriptors(server.process)

    def reload():
        server.process.send_signal(signal.SIGHUP)
        return server.err.wait_for("reloaded|reload failed")

    own.write_text(renewed.pem + site.own.key.read_text())
    assert "failed" in reload()
    with waiting_for_carol(site, server) as ([connection], thaw):
        own.write_text(renewed.pem + renewed.key.read_text())
        roots.write_text(leaf.issuer.pem)
        assert "reloaded" in reload()
        server.client("a1").refusal(401, ENC)
        newcomer = Client(server, leaf.chain, leaf.key)
        with newcomer.connect() as fresh:
            newcomer.get(ENC, over=fresh)
            assert fresh.sock.getpeercert(binary_form=True) == renewed.der
        thaw.close()
        assert read_answer(connection)[0] == 200 and connection.sock is None
    until(lambda: descriptors(server.process) == at_rest)
    assert newcomer.new_keys("b1")
    server.stop()


# ---- Many at once ----


def test_extra_at_most_64_requests_wait_for_one_host(site):
    with waiting_for_carol(site, site.near, 64) as (connections, thaw):
        client = site.near.client("a1")
        assert "already waiting for the host carol" in client.refusal(503, route("c1", "enc_keys"))
        assert client.new_keys("b1")
        thaw.close()
        assert [read_answer(connection)[0] for connection in connections] == [200] * 64


def test_extra_strangers_give_way_to_clients(site):
    resource.setrlimit(resource.RLIMIT_NOFILE, [resource.getrlimit(resource.RLIMIT_NOFILE)[1]] * 2)
    server = site.serve(site.alice)
    client, at_rest = server.client("a1"), descriptors(server.process)
    with client.connect() as known, contextlib.ExitStack() as opened:
        client.get(ENC, over=known)
        for _ in range(600):
            opened.enter_context(dial(server))
        server.err.wait_for("dropped: the server has too many connections")
        assert client.new_keys("b1") and client.get(ENC, over=known)
    until(lambda: descriptors(server.process) == at_rest)
    server.stop()


@needs_plain_build
@pytest.mark.parametrize("version", [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3], ids=lambda v: v.name)
def test_no_key_stays_in_the_servers_memory(site, version):
    near, far = site.serve(site.alice), site.serve(site.bob)
    at_rest = descriptors(near.process)
    master, slave = near.client("a1"), far.client("b1")
    master.context.maximum_version = slave.context.maximum_version = version
    keys = master.new_keys("b1", number=3, size=1024)
    secrets = [site.bob.call("key_get", id=uuid.UUID(key_id).bytes, service=SERVICE).key for key_id in ids_of(keys)]
    secrets += [form for key in keys for form in (key["key"].encode(), base64.b64decode(key["key"]))]
    assert slave.fetch("a1", ids_of(keys))[0] == 200
    for server in near, far:
        until(lambda: descriptors(server.process) == at_rest)
        memory = pages_of(server.process)
        assert SERVICE.encode() in memory
        assert not [secret for secret in secrets if secret[:16] in memory or secret[-16:] in memory]
        server.stop()
