"""The tunnel's guide, and real programs through it, on machines of their own."""

import configparser
import re
import shlex
import signal

import pytest
from support.contained import contained
from support.driver import BUILD, SOURCE
from support.machines import Network
from support.waiting import until

pytestmark = contained


def start_daemons(*machines):
    for machine in machines:
        machine.start("isokexd").output.wait_for("ready on ")


@pytest.fixture
def network(hosts):
    with Network(hosts.folder / "network", "web-1", "db-1") as made:
        start_daemons(*made.values())
        made.follow("tunnel.md", "Swap cards")
        yield made


def start_redis(machine):
    machine.start("redis-server --bind 127.0.0.1 --save ''").output.wait_for("Ready to accept")


class Capture:
    """What passes one of a machine's interfaces."""

    def __init__(self, machine, interface):
        self.machine, self.interface, self.file = machine, interface, machine.folder / f"{interface}.pcap"
        job = machine.start(f"exec tcpdump -Z root --immediate-mode -U -s 0 -B 32768 -i {interface} -w {self.file}")
        job.output.wait_for("listening on")

    def finish(self):
        """Its bytes, once a last datagram shows that it has caught up."""
        host = "127.0.0.1" if self.interface == "lo" else "web-1"
        self.machine.run(f"echo end-of-capture > /dev/udp/{host}/9")
        return until(lambda: b"end-of-capture" in (data := self.file.read_bytes()) and data)


class Captures:
    """The wire at db-1, and its loopback, which shows that a capture would hold plain text if there were any."""

    def __init__(self, network):
        self.both = Capture(network["db-1"], "eth0"), Capture(network["db-1"], "lo")

    def assert_hidden(self, *words):
        wire, plain = (capture.finish() for capture in self.both)
        assert b"isokex-tunnel" in wire
        assert [(word, word in wire, word in plain) for word in words] == [(word, False, True) for word in words]


def test_the_guide_protects_redis_until_the_peer_is_removed(network):
    web, db = network.values()
    start_redis(db)
    captures = Captures(network)
    assert network.follow("tunnel.md", "Start the tunnel") == "PONG\n"
    assert web.run("redis-cli set password open-sesame && redis-cli get password").stdout == "OK\nopen-sesame\n"
    for flags in "-n 5000 -c 50 -P 4", "-n 300 -c 10 -k 0":
        report = web.run(f"redis-benchmark -t set,get --csv {flags}").stdout
        assert re.findall(r'^"(SET|GET)","[1-9]', report, re.M) == ["SET", "GET"]
    assert re.search(r"cmdstat_get:calls=53\d\d,", db.run("redis-cli info commandstats").stdout)
    captures.assert_hidden(b"open-sesame", b"password", b"key:__rand_int__", b"+PONG")

    monitor = web.start("redis-cli monitor")
    monitor.output.wait_for("OK")
    network.follow("tunnel.md", "Remove a peer")
    monitor.output.wait_for("Connection reset by peer")
    assert web.run("redis-cli ping", check=False).returncode == 1


def test_psql_reaches_postgresql_and_ssh_runs_through_proxycommand(network):
    web, db = network.values()
    not_root = "unshare --map-user=1000 --map-group=1000"  # PostgreSQL refuses to run as root.
    db.run("useradd --system sshd; useradd --non-unique --uid 1000 sql; usermod --password '*' root; mkdir /run/sshd")
    db.run(f"LC_ALL=C {not_root} initdb --no-sync --username postgres --auth trust /var/lib/sql")
    db.start(f"LC_ALL=C {not_root} postgres -D /var/lib/sql -k /run -h 127.0.0.1").output.wait_for("ready to accept")
    db.run("ssh-keygen -q -t ed25519 -N '' -f host_key && ssh-keygen -q -t ed25519 -N '' -f user_key")
    db.start('"$(command -v sshd)" -De -f /dev/null -h "$PWD/host_key" -o ListenAddress=127.0.0.1 -o StrictModes=no'
             ' -o AuthorizedKeysFile="$PWD/user_key.pub"').output.wait_for("Server listening")
    web.write("/etc/ssh/ssh_config", f"IdentityFile {network.folder}/user_key\nStrictHostKeyChecking accept-new\n"
                                     f"UserKnownHostsFile {network.folder}/known\n")
    captures = Captures(network)

    printed = network.follow("tunnel.md", "Other services")
    assert " it works\n" in printed and printed.endswith("\ndb-1\n")
    query = "select repeat('ledger', 99) from generate_series(1, 9)"
    assert web.run("psql -h /run -U postgres -At", stdin=query).stdout == f"{'ledger' * 99}\n" * 9
    proxy = "-o ProxyCommand='isokex tunnel connect db-1 db-1:2222 --listen - --service ssh'"
    assert web.run(f"head -c 3000000 /dev/zero | ssh {proxy} db-1 wc -c").stdout == "3000000\n"
    captures.assert_hidden(b"it works", b"ledger", b"generate_series", b"SSH-2.0-OpenSSH", b"ssh-ed25519")


def test_the_units_commands_run_with_the_guides_files(network):
    """No systemd runs here, so this does what it would: it reads the files, and runs ExecStart as the unit's user."""
    start_redis(network["db-1"])
    for machine in network.values():
        machine.run(f"systemd-sysusers {SOURCE}/deploy/systemd/isokex.sysusers"
                    f" && install {BUILD}/cli/isokex /tmp/isokex")
    network.follow("tunnel.md", "Keep it running")
    for name, end in ("db-1", "serve"), ("web-1", "connect"):
        machine, unit = network[name], configparser.ConfigParser(strict=False, interpolation=None)
        machine.job("isokexd").send_signal(signal.SIGHUP)
        machine.job("isokexd").output.wait_for("reloaded")
        unit.read_string((BUILD / f"deploy/isokex-tunnel-{end}@.service").read_text().replace("%i", "cache"))
        service = unit["Service"]
        command = f"{service['Environment']}; . {service['EnvironmentFile']}; set -f; exec /tmp/isokex "
        job = machine.start(f"setpriv --reuid={service['User']} --no-new-privs bash -c "
                            + shlex.quote(command + service["ExecStart"].split(maxsplit=1)[1]))
        job.output.wait_for("listening on")
    assert network["web-1"].run("redis-cli ping").stdout == "PONG\n"


def test_a_target_on_another_host_needs_unsafe_plain_and_a_name_is_looked_up_again(network):
    web, db = network.values()
    web.start("redis-server --bind 192.0.2.1 --port 7000 --save '' --protected-mode no").output.wait_for("Ready to")
    serve = "isokex tunnel serve --listen [::]:6380 --to web-1:7000"
    assert "--unsafe-plain" in db.run(serve, check=False).stderr
    db.start(serve + " --unsafe-plain").output.wait_for("listening on")

    client = web.start("isokex tunnel connect db-1 moving:6380 --listen 0.0.0.0:6379 --unsafe-plain --timeout 2s")
    client.output.wait_for("listening on")
    assert web.run("redis-cli ping", check=False).returncode == 1 and client.output.wait_for("cannot connect to moving")
    # Its first address refuses, and its second never answers.
    web.run("ip neighbour add 192.0.2.99 lladdr 02:00:00:00:00:99 dev eth0; echo 'multi on' > /etc/host.conf")
    web.write("/etc/hosts", "127.0.0.1 moving\n192.0.2.99 moving\n192.0.2.2 moving\n")
    assert web.run("redis-cli ping").stdout == "PONG\n"
