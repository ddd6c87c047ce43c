"""Who may ask for what, with real uids and groups, and what the audit lines say."""

import grp
import os
import pwd
import re
import shutil
import signal

import pytest

from support.contained import contained
from support.daemons import ISOKEX, introduce, needs_root
from support.driver import WRAPPER
from support.handshakes import agree
from support.programs import run
from support.trust import metric, renamed
from support.waiting import until
from support.wire import Refused, relay

BILLING, DBA, OUTSIDER = 4242, 4300, 4243
POLICY = f"""
[service orders]
users = {BILLING} nobody
groups = {DBA} daemon
peers = ali?e b*
[service public]
peers = *
anonymous = yes
insecure = yes
[service elsewhere]
users = {BILLING}
peers = carol
"""


def audit_lines(daemon):
    daemon.stop()
    return [line.removeprefix("isokexd: audit: ") for line in daemon.log.lines if line.startswith("isokexd: audit: ")]


def outcome(wire, kind, **fields):
    try:
        wire.call(kind, **fields)
    except Refused as refused:
        return refused.code
    return "OK"


@needs_root
def test_a_section_grants_its_service_to_its_users_and_groups_only(hosts):
    alice, bob = hosts.pair("--allow-insecure", config=POLICY.replace("b*", "b*\ninsecure = yes"))
    for credentials, granted in [
        ((BILLING,), True), ((pwd.getpwnam("nobody").pw_uid,), True), ((OUTSIDER, DBA), True),
        ((OUTSIDER, None, [*range(5000, 5300), grp.getgrnam("daemon").gr_gid]), True),
        ((OUTSIDER,), False), ((DBA, BILLING), False), ((OUTSIDER, 0, [0]), False),
    ]:
        wire = alice.connect_as(*credentials)
        for kind in "initiate", "nike":
            assert outcome(wire, kind, peer="bob", terms={"service": "orders"}) == ("OK" if granted else "DENIED")
            for service in "", "default", "public", "Orders":
                assert outcome(wire, kind, peer="bob", terms={"service": service}) == "DENIED"
        assert outcome(wire, "kem_keygen", suite="mlkem768") == ("OK" if granted else "DENIED")
    near, far = relay(alice.connect_as(BILLING), bob.connect_as(OUTSIDER, DBA), "bob", service="orders")
    assert near.key == far.key
    with pytest.raises(Refused, match="DENIED"):
        relay(alice.wire, bob.connect_as(OUTSIDER), "bob", service="orders")


@needs_root
def test_an_outsider_learns_nothing_of_services_or_peers(hosts):
    wire = hosts.pair(config=POLICY)[0].connect_as(OUTSIDER)
    answers = {wire.refusal("initiate", peer=peer, terms={"service": service}).message.replace(service, "S")
               for peer in ("bob", "nobody") for service in ("orders", "absent")}
    assert len(answers) == 1


@needs_root
def test_only_the_owner_manages_peers_and_identities(hosts):
    alice, bob = hosts.pair(config=POLICY)
    wire = alice.connect_as(BILLING)
    for kind in "card", "status", "health", "metrics":
        assert outcome(wire, kind) == "OK"
    requests = {"peer_add": {"card": renamed(bob.card(), "eve")}, "peer_remove": {"name": "bob"}, "peer_list": {},
                "identity_create": {}, "identity_list": {}, "identity_rotate": {}, "identity_retire": {}}
    for kind, fields in requests.items():
        assert outcome(wire, kind, **fields) == "DENIED"
    assert [line for line in audit_lines(alice) if line.startswith("deny")] == [
        f"deny action={kind.replace('_', '-')} uid={BILLING} cause=owner" for kind in requests]


def test_the_keys_of_a_section_bind_the_owner_too(hosts):
    alice, bob = hosts.pair(config=POLICY)
    agree(alice, bob, service="unlisted")
    agree(alice, bob, service="unlisted", flow="OPTLS")
    agree(alice, bob, service="public", flow="OPTLS")
    assert "add it to peers" in alice.wire.refusal("initiate", peer="bob", terms={"service": "elsewhere"}).message
    with pytest.raises(Refused, match="DENIED.*anonymous = yes"):
        agree(alice, bob, service="orders", flow="OPTLS")


def test_services_without_a_section_can_be_closed_to_the_owner_and_to_peers(hosts):
    alice, bob = hosts.pair("--listen", "127.0.0.1:0", config=POLICY)
    assert alice.call("key_new", peer="bob", service="unlisted").key
    bob.reconfigure("[daemon]\nallow-unlisted-services = no\n" + POLICY)
    for service in "unlisted", "":
        assert outcome(alice.wire, "key_new", peer="bob", service=service) == "DENIED"
        refusal = bob.wire.refusal("initiate", peer="alice", terms={"service": service})
        assert refusal.code == "DENIED" and f"[service {service or 'default'}]" in refusal.message
    key = alice.call("key_new", peer="bob", service="public")
    assert bob.call("key_get", id=key.id, service="public").key == key.key
    assert any(re.fullmatch(r'deny action=\S+ service="unlisted" peer="alice" cause=service', line)
               for line in audit_lines(bob))


@pytest.mark.parametrize("flow", ["FSXY", "BCNP", "SIGMA_I"])
def test_a_responder_applies_its_own_list_of_peers(hosts, flow):
    alice, bob = hosts.start("alice"), hosts.start("bob", config=POLICY)
    introduce(alice, bob)
    with pytest.raises(Refused, match="DENIED|HANDSHAKE_FAILED"):
        agree(alice, bob, service="elsewhere", flow=flow)


def test_an_insecure_suite_needs_the_flag_and_the_section(hosts):
    alice, bob = hosts.pair("--allow-insecure", suite="x25519", config=POLICY)
    assert agree(alice, bob, service="public").insecure
    refusal = alice.wire.refusal("initiate", peer="bob", terms={"service": "orders"})
    assert refusal.code == "INSECURE" and "insecure = yes" in refusal.message


@needs_root
def test_a_reload_takes_a_grant_from_an_open_connection_and_an_open_handshake(hosts):
    alice, bob = hosts.pair(config=POLICY)
    wire, terms = alice.connect_as(BILLING), {"service": "orders"}
    first = wire.call("initiate", peer="bob", terms=terms)
    second = bob.call("respond", message=first.message, terms=terms)
    alice.reconfigure(POLICY.replace(f"{BILLING} nobody", ""))
    assert outcome(wire, "advance", handle=first.handle, message=second.message) in ("DENIED", "REVOKED")
    assert outcome(wire, "initiate", peer="bob", terms=terms) == "DENIED"


@contained
def test_the_policy_holds_for_a_client_in_another_pid_namespace(hosts):
    container = ["unshare", "--pid", "--fork", "--kill-child"]
    alice, bob = hosts.pair("--stock", "0", suite="csidh512", config=POLICY)
    program = shutil.copy(ISOKEX, hosts.folder)  # Those users may have no way to the build folder.
    environment = os.environ | {"ASAN_OPTIONS": "detect_leaks=0"}
    key = bob.call("nike", peer="alice", terms={"service": "orders"}).key.hex()
    for uid in BILLING, OUTSIDER:
        done = run(*container, "setpriv", f"--reuid={uid}", f"--regid={uid}", "--clear-groups", *WRAPPER, program,
                   "--socket", alice.socket, "nike", "bob", "--service", "orders", env=environment, status=None)
        assert (done.returncode, key in done.stdout) == ((0, True) if uid == BILLING else (1, False)), done.stderr


@needs_root
def test_each_user_has_a_quota_of_connections(hosts):
    alice = hosts.start("alice", "--max-connections-per-user", "2")
    wires = [alice.connect_as(BILLING) for _ in range(2)]
    assert [outcome(wire, "noop") for wire in wires] == ["OK", "OK"]
    assert "max-connections-per-user" in alice.connect_as(BILLING).receive().error.message
    assert outcome(alice.connect_as(OUTSIDER), "noop") == "OK"
    assert [outcome(alice.connect(), "noop") for _ in range(3)] == ["OK"] * 3
    connections = metric(alice, "connections")
    wires[0].close()
    until(lambda: metric(alice, "connections") < connections)
    assert outcome(alice.connect_as(BILLING), "noop") == "OK"


@needs_root
def test_each_user_has_a_rate_of_its_own(hosts):
    config = f"[service s]\nusers = {BILLING}\npeers = *\nrate = 5\ninsecure = yes"
    alice, _ = hosts.pair("--allow-insecure", config=config)
    wire, fields = alice.connect_as(BILLING), {"peer": "bob", "terms": {"service": "s"}}
    wire.socket.sendall(b"".join(wire.encode("nike", **fields)[1] for _ in range(50)))
    answers = [wire.receive() for _ in range(50)]
    assert sum(answer.HasField("key") for answer in answers) == 5 and "raise rate" in answers[-1].error.message
    assert outcome(alice.wire, "nike", **fields) == "OK"
    alice.log.wait_for("cause=rate repeats=44")
    assert outcome(wire, "nike", **fields) == "OK"


def test_every_grant_is_accounted_for_and_no_secret_is_logged(hosts):
    alice, bob = hosts.pair("--log-level", "debug", "--log-rate", "1")
    keys = [agree(alice, bob, service=f"s{i % 5}").key for i in range(20)]
    for daemon, action, peer in (alice, "initiate", "bob"), (bob, "respond", "alice"):
        counts = dict.fromkeys("01234", 0)
        pattern = rf'grant action={action} uid={os.geteuid()} service="s(\d)" peer="{peer}"(?: repeats=(\d+))?'
        for line in audit_lines(daemon):
            if match := re.fullmatch(pattern, line):
                counts[match[1]] += int(match[2] or 1)
        assert counts == dict.fromkeys("01234", 4)
        assert not any(key.hex() in str(daemon.log) for key in keys)


def test_grants_can_go_unlogged_but_denials_cannot(hosts):
    alice, bob = hosts.pair(config=POLICY)
    alice.config.write_text(POLICY + "[daemon]\naudit-grants = no\nlog-level = error\nlog-rate = 0")
    alice.process.send_signal(signal.SIGHUP)
    until(lambda: metric(alice, "reloads_total"))
    agree(alice, bob)
    alice.wire.refusal("initiate", peer="bob", terms={"service": "elsewhere"})
    assert [line.split()[0] for line in audit_lines(alice)] == ["change", "deny"]


def test_hostile_names_stay_inside_their_field(hosts):
    alice = hosts.start("alice")
    forged = 'x" peer="bob\nisokexd: audit: grant action=new\r\x1b[2J\u202e\u2028\\ %s%n'
    for service in forged, "\n" * 5000:
        assert alice.wire.refusal("initiate", peer=forged, terms={"service": service}).code == "INVALID"
    lines = audit_lines(alice)
    quoted = r'"(?:[ !#-\[\]-~]|\\["\\]|\\x[0-9a-f]{2})*"'
    assert len(lines) == 2
    for line in lines:
        assert re.fullmatch(rf"deny action=initiate uid=\d+ service={quoted}(?: peer={quoted})? cause=name", line)
    assert all(line.startswith("isokexd: ") for line in alice.log.lines)


def test_a_flood_of_denials_is_limited_and_counted(hosts):
    alice = hosts.start("alice", "--log-rate", "5")
    requests = (alice.wire.encode("nike", peer="bob", terms={"service": f"bad {i}"})[1] for i in range(200))
    alice.wire.socket.sendall(b"".join(requests))
    assert all(alice.wire.receive().HasField("error") for _ in range(200))
    dropped = metric(alice, "log_lines_dropped_total")
    lines = audit_lines(alice)
    assert dropped >= 150 and dropped + sum(line.startswith("deny") for line in lines) == 200
    assert sum(int(line.split()[2]) for line in lines if line.startswith("log-rate dropped")) == dropped


def test_a_peer_cannot_flood_the_log_by_making_up_services(hosts):
    alice, bob = hosts.pair("--listen", "127.0.0.1:0", "--log-rate", "5", config=POLICY)
    for batch in range(10):
        services = (f"s{batch}-{i}" for i in range(200))
        alice.wire.socket.sendall(b"".join(alice.wire.encode("ping", peer="bob", service=s)[1] for s in services))
        assert not any(alice.wire.receive().ping.failed for _ in range(200))
    assert metric(bob, "log_lines_dropped_total") > 0
    alice.call("ping", peer="bob", service="orders")
    bob.log.wait_for('grant action=\\w+ service="orders" peer="alice"')
