"""`isokex wg --peers` with real daemons and real WireGuard. The daemons link over the container's loopback."""

import base64
import json
import random
import re
import shlex
import shutil
import signal

import pytest

from support.contained import contained
from support.daemons import ISOKEX, introduce
from support.driver import BUILD
from support.links import Watch, listening
from support.machines import ENVIRONMENT, Network
from support.waiting import until

pytestmark = contained
SERVICE = "wireguard"

# The hub's `wg`. It logs each run, and refuses one whose arguments match a line of the file `refused`.
LOGGING_WG = """#!/bin/sh
echo "$*" >> runs
if [ -s refused ] && echo "$*" | grep -qFf refused; then echo "Refused" >&2; exit 1; fi
exec {} "$@"
"""


def encode(key):
    return base64.b64encode(key).decode()


def grant(peers):
    return f"[service {SERVICE}]\npeers = {peers}\n"


class Hub:
    """The machine `hub`. `public` has each spoke's WireGuard key, and `daemons` its daemon."""

    def __init__(self, hosts, network):
        self.hosts, self.network, self.machine, self.folder = hosts, network, network["hub"], network.folder
        self.daemon, self.daemons, self.public, self.job = listening(hosts, "hub", config=grant("*")), {}, {}, None
        self.rng = random.Random(1)
        self.own_key = self.make_interface(self.machine, 1)
        self.machine.write("./bin/wg", LOGGING_WG.format(shutil.which("wg", path=ENVIRONMENT["PATH"])))
        self.machine.run("chmod +x bin/wg")

    def make_interface(self, machine, number):
        machine.start("wireguard-go --foreground wg0")
        machine.await_wireguard()
        return machine.run("wg genkey | wg set wg0 listen-port 51820 private-key /dev/stdin"
                           f" && ip address add 10.9.0.{number}/24 dev wg0 && ip link set wg0 up"
                           " && wg show wg0 public-key").stdout.strip()

    def add_daemon(self, name):
        self.daemons[name] = self.hosts.start(name, "--workers", "1", "--stock", "0")
        introduce(self.daemon, self.daemons[name])
        return self.daemons[name]

    def add_machine(self, name):
        """A spoke with WireGuard and the single-peer form of `isokex wg`."""
        machine, number = self.network[name], list(self.network).index(name) + 1
        self.public[name] = self.make_interface(machine, number)
        placeholder = "wg genpsk | wg set wg0 peer {} preshared-key /dev/stdin allowed-ips 10.9.0.{}"
        self.machine.run(placeholder.format(self.public[name], number))
        machine.run(placeholder.format(self.own_key, 1) + " endpoint 192.0.2.1:51820")
        machine.start(f"isokex wg wg0 hub --wg-peer {self.own_key} --service {SERVICE}"
                      f" --socket {self.add_daemon(name).socket}")

    def add_peers(self, *names):
        """WireGuard peers with no machine behind them."""
        self.public |= {name: encode(self.rng.randbytes(32)) for name in names}
        self.machine.run("wg set wg0 " + " ".join(f"peer {self.public[name]}" for name in names))

    def write(self, *names, **other_keys):
        lines = {name: self.public[name] for name in names} | other_keys
        (self.folder / "peers").write_text("".join(f"{name} {key}\n" for name, key in lines.items()))

    def start(self, *flags):
        self.job = self.machine.start(f"PATH=$PWD/bin:$PATH exec isokex wg wg0 --peers peers --service {SERVICE}"
                                      f" --socket {self.daemon.socket} {' '.join(flags)}")

    def reload(self):
        self.job.process.send_signal(signal.SIGHUP)
        return self.job.output.wait_for("reloaded|reload failed")

    def show(self, what, machine=None):
        rows = (machine or self.machine).run(f"wg show wg0 {what}").stdout.splitlines()
        return dict(row.split("\t", 1) for row in rows)

    def keys(self, what="preshared-keys"):
        """By the spoke's name."""
        shown = self.show(what)
        return {name: shown[public] for name, public in self.public.items() if public in shown}

    def agrees(self, *names):
        return all(self.keys()[name] == self.show("preshared-keys", self.network[name])[self.own_key] for name in names)

    def reached_by(self, name, seconds=30):
        return self.network[name].run(f"ping -c 1 -i 0.2 -w {seconds} 10.9.0.1", check=False).returncode == 0

    def health(self):
        run = self.daemon.cli("health", status=None)
        return run.stdout + run.stderr if run.returncode else "ok"

    def runs(self):
        return (self.folder / "runs").read_text().splitlines()

    def forget_runs(self):
        (self.folder / "runs").write_text("")

    def await_checks(self, count):
        enough = self.runs().count("show wg0 preshared-keys") + count
        until(lambda: self.runs().count("show wg0 preshared-keys") >= enough)

    def refuse(self, words):
        (self.folder / "refused").write_text(words)

    def said(self, words):
        return sum(words in line for line in self.job.output.lines)


@pytest.fixture
def hub(hosts):
    """The spokes a, b and c, each with a session."""
    with Network(hosts.folder / "network", "hub", *"abc") as network:
        made = Hub(hosts, network)
        for name in "abc":
            made.add_machine(name)
        made.write(*"abc")
        made.start()
        until(lambda: made.agrees(*"abc"))
        assert all(map(made.reached_by, "abc"))
        yield made


@pytest.fixture
def bare_hub(hosts):
    with Network(hosts.folder / "network", "hub") as network:
        yield Hub(hosts, network)


def test_a_reload_touches_only_the_lines_that_changed(hub):
    keys, handshakes = hub.keys(), hub.keys("latest-handshakes")
    ping = hub.network["a"].start("ping -i 0.01 -w 60 10.9.0.1").output
    ping.wait_for("icmp_seq=1 ")
    for damage in "sed -i '2s/$/ x/' peers", "rm peers":
        hub.machine.run(damage)
        assert "reload failed" in hub.reload() and hub.keys() == keys
    assert hub.said('peers:2: more follows the key of "b"') == hub.said("cannot read peers") == 1

    # b is removed, and c gets another WireGuard key.
    hub.add_peers("c, anew")
    hub.write("a", c=hub.public["c, anew"])
    assert hub.reload().endswith("1 added, 2 removed, 2 in all")
    assert [hub.keys("latest-handshakes")[name] for name in "bc"] == ["0", "0"]
    assert not {hub.keys()[name] for name in "bc"} & {"(none)", *keys.values()}
    assert not hub.reached_by("b", 1)
    until(lambda: hub.keys()["c, anew"] == hub.show("preshared-keys", hub.network["c"])[hub.own_key])

    hub.write(*"abc")
    assert hub.reload().endswith("2 added, 1 removed, 3 in all")
    until(lambda: hub.agrees(*"abc"))
    assert hub.keys()["a"] == keys["a"] and hub.keys("latest-handshakes")["a"] == handshakes["a"]
    ping.wait_for(f"icmp_seq={len(ping.lines) + 5} ")
    answered = sorted(map(int, re.findall(r"icmp_seq=(\d+) ttl", str(ping))))
    assert answered == list(range(1, len(answered) + 1))

    # The sessions were made under the other name's key.
    hub.write("c", a=hub.public["b"], b=hub.public["a"])
    assert hub.reload().endswith("2 added, 2 removed, 3 in all")
    assert hub.keys("latest-handshakes")["a"] == "0"
    until(lambda: hub.keys()["b"] == hub.show("preshared-keys", hub.network["a"])[hub.own_key])


def test_a_revoked_spoke_is_cut_off_alone_and_resumes_when_it_is_added_back(hub):
    keys, handshakes = hub.keys(), hub.keys("latest-handshakes")
    hub.daemon.cli("peer", "remove", "b")
    hub.job.output.wait_for("^b revoked")
    assert not hub.reached_by("b", 1)
    hub.daemon.reconfigure(grant("a b"))
    hub.job.output.wait_for("^c revoked")
    assert not hub.reached_by("c", 1) and hub.reached_by("a") and hub.health() == "ok"

    hub.daemon.call("peer_add", card=hub.daemons["b"].card())
    hub.daemon.reconfigure(grant("*"))
    until(lambda: hub.agrees(*"abc"))
    assert hub.said("no keys for b") == hub.said("no keys for c") == 1
    assert hub.keys()["a"] == keys["a"] and hub.keys("latest-handshakes")["a"] == handshakes["a"]


def test_every_spoke_fails_closed_without_the_daemon_and_at_the_exit(hub):
    shared = set(hub.keys().values())
    hub.daemon.stop()
    until(lambda: hub.said(" expired ") == 3)
    assert len(set(hub.keys().values()) - shared - {"(none)"}) == 3

    # The daemon comes back without the grant for c, so no event says that c is revoked.
    hub.daemon.config.write_text(grant("a b"))
    hub.daemon.start()
    hub.job.output.wait_for("ended the session of wg0 with c")
    until(lambda: hub.agrees(*"ab"))
    shared |= {hub.keys()[name] for name in "ab"}
    assert hub.job.end(signal.SIGTERM) == 0
    assert len(set(hub.keys().values()) - shared - {"(none)"}) == 3
    assert not any(key in text for key in shared for text in (str(hub.job.output), *hub.runs()))


def test_a_session_that_cannot_be_ended_shows_in_health_and_spares_no_other(hub):
    hub.refuse(f"{hub.public['b']} remove")
    hub.write("a")
    hub.reload()
    hub.job.output.wait_for("ended the session of wg0 with c")
    until(lambda: "cannot cut off b: wg set exited with 1 (Refused)" in hub.health())
    hub.refuse("")
    hub.job.output.wait_for("ended the session of wg0 with b")
    until(lambda: hub.health() == "ok")


def test_a_spoke_in_trouble_is_reported_once_and_holds_up_no_other(bare_hub):
    hub = bare_hub
    hub.add_peers("unknown", "barred", "good", "unlisted")
    hub.public["absent"] = encode(bytes(range(32)))
    watches = {name: Watch(hub.add_daemon(name), "hub", service=SERVICE) for name in ("absent", "barred", "good")}
    hub.daemon.reconfigure(grant("unknown absent good"))
    hub.write("unknown", "barred", "absent", "good")
    hub.start("--json")

    def has_its_key(name):
        return hub.keys()[name] in map(encode, watches[name].keys().values())

    until(lambda: has_its_key("good") and "wg0 has no WireGuard peer" in hub.health())
    hub.await_checks(3)
    assert [hub.said(words) for words in ("no keys for unknown", "no keys for barred", "key for absent")] == [1, 1, 1]
    assert {name: key != "(none)" for name, key in hub.keys().items()} == {
        "unknown": True, "barred": True, "good": True, "unlisted": False}
    events = [json.loads(line) for line in hub.job.output.lines if line.startswith("{")]
    assert sorted((event["peer"], event["event"], "key" in event) for event in events) == [
        ("absent", "new", False), ("good", "new", False)]

    hub.machine.run(f"wg set wg0 peer {hub.public['absent']}")
    until(lambda: has_its_key("absent") and hub.health() == "ok")
    hub.refuse("show")
    hub.job.output.wait_for("cannot apply the key for unknown and 3 more: wg show exited with 1")
    until(lambda: "Refused" in hub.health())
    hub.refuse("")
    hub.machine.run(f"wg set wg0 peer {hub.public['absent']} remove")
    hub.job.output.wait_for("has no WireGuard peer")
    assert hub.job.end(signal.SIGTERM) == 0 and "absent" not in hub.keys()


def test_the_units_commands_serve_and_reload_with_only_the_files_that_it_shows(bare_hub):
    hub, unit = bare_hub, (BUILD / "deploy/isokex-wg-hub@.service").read_text().replace("%i", "wg0")

    def setting(name):
        return re.findall(f"^{name}=(.*)", unit, re.MULTILINE)

    (start,), (check, hang_up) = setting("ExecStart"), setting("ExecReload")
    shown, = (path for path in setting("BindReadOnlyPaths") if path.startswith("/etc/"))
    capabilities = ",".join(setting("AmbientCapabilities")[0].lower().replace("cap_", "+").split())

    def as_in_the_unit(command):
        script = (
            f"mount --bind {shown} /mnt && mount -t tmpfs none /etc && mkdir -p {shown} && mount --move /mnt {shown}"
            f" && export {setting('Environment')[0]} && exec setpriv --reuid=65534 --regid=65534 --clear-groups"
            f" --inh-caps={capabilities} --ambient-caps={capabilities} {ISOKEX} {command.split(' ', 1)[1]}"
        )
        return f"exec unshare --mount sh -c {shlex.quote(script)}"

    def install(*names):
        """By renaming, as editors do. A bind mount of only the file would miss that."""
        hub.write(*names)
        hub.machine.run("mkdir -p /etc/isokex/wg && install -m 600 peers /etc/new"
                        " && mv /etc/new /etc/isokex/wg/wg0.peers")

    hub.add_peers(*"ab")
    watches = {name: Watch(hub.add_daemon(name), "hub", service=SERVICE) for name in "ab"}
    hub.daemon.reconfigure(grant("*") + "users = 65534\n")
    hub.machine.run(f"mkdir /run/isokex && ln -s {hub.daemon.socket} /run/isokex/isokex.sock")
    install()
    hub.job = hub.machine.start(as_in_the_unit(start))
    hub.job.output.wait_for("lists no peer")
    install(*"ab")
    assert hub.machine.run(as_in_the_unit(check)).stdout.split() == ["peers", "2"]
    hub.machine.run(hang_up.replace("${MAINPID}", str(hub.job.process.pid)))
    until(lambda: all(key in map(encode, watches[name].keys().values()) for name, key in hub.keys().items()))


def test_three_hundred_spokes_get_their_keys_in_batches(bare_hub):
    hub, names = bare_hub, [f"spoke-{number}" for number in range(300)]
    hub.add_peers(*names)
    watches = {name: Watch(hub.add_daemon(name), "hub", service=SERVICE) for name in names}
    hub.write(*names)

    def shared():
        return {name: encode(key) for name, watch in watches.items() for key in watch.keys().values()}

    hub.start()
    until(lambda: hub.said(" new ") == 300 and hub.keys() == shared())
    assert len(hub.runs()) < 150 and len(set(hub.keys().values())) == 300 and hub.health() == "ok"

    hub.forget_runs()
    hub.await_checks(3)
    assert set(hub.runs()) == {"show wg0 preshared-keys"}
    hub.machine.run("wg set wg0 " + " ".join(f"peer {key} preshared-key /dev/null" for key in hub.public.values()))
    until(lambda: hub.keys() == shared())
    assert hub.job.end(signal.SIGTERM) == 0 and len(hub.runs()) < 30
    assert len(set(hub.keys().values()) - set(shared().values()) - {"(none)"}) == 300
