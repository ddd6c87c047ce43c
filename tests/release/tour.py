"""A script that uses every command and flag, and notes what a caller could rely on in each answer."""

import base64
import json
import os
import re
import urllib.request

from support.clients import Background
from support.daemons import CHEAP_SUITE, DEFAULT_SUITE
from support.links import LOOPBACK, address_of
from support.programs import PATIENCE, run

# These strings are for people, or differ from run to run. Every other string must keep its value.
FREE_TEXT = {"message", "detail", "problems", "version", "card", "address", "listen", "metrics", "backend"}


def describe(value, path, field=""):
    """One fact for each field of a JSON value: its type and, where that is fixed, its value."""
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from describe(inner, f"{path}.{name}", name)
    elif isinstance(value, list):
        yield f"{path} is a list"
        for inner in value:
            yield from describe(inner, f"{path}[]", field)
    elif type(value) in (int, float) or (isinstance(value, str) and field in FREE_TEXT):
        yield f"{path} is of type {type(value).__name__}"
    elif isinstance(value, str) and re.fullmatch("([0-9a-f]{2}){16,}", value):
        yield f"{path} is {len(value) // 2} bytes in hex"
    else:
        yield f"{path} is {json.dumps(value)}"


class Tour:
    """Runs one version's command against another's daemons. `used` records the flags that each command was given."""

    def __init__(self, hosts, command, daemons):
        self.hosts, self.program, self.folder = hosts, command.isokex, hosts.folder
        self.facts, self.used, self._running, self._notes = set(), {}, [], 0
        flags = "--stock", "0", "--allow-insecure"  # nike in the cheap suite needs --allow-insecure.
        self.alice = daemons.start(hosts, "alice", *flags)
        self.bob = daemons.start(hosts, "bob", *flags, "--listen", f"{LOOPBACK}:0",
                                 config="[service closed]\npeers = nobody\n")
        try:
            for part in (self.peers, self.handshakes, self.keys_by_id, self.rotating_keys, self.primitives, self.load,
                         self.daemon, self.identities, self.failures):
                part()
        finally:
            for running in self._running:
                running.kill()

    def words(self, daemon, command, arguments):
        words = [*command.split(), *map(str, arguments), "--json", "--allow-insecure", "--timeout", f"{PATIENCE}s"]
        if daemon:
            words += ["--socket", str(daemon.socket), "--wait", "1m"]
        self.used.setdefault(command, set()).update(word for word in words if word.startswith("--"))
        return words

    def note(self, command, answer):
        self._notes += 1
        self.facts.update(describe(answer, f"answer {self._notes}, of `{command}`: "))
        return answer

    def ask(self, daemon, command, *arguments, status=0, **options):
        done = run(self.program, *self.words(daemon, command, arguments), status=status, cwd=self.folder, **options)
        return self.note(command, json.loads(done.stdout))

    def start(self, daemon, command, *arguments, **popen):
        words = self.words(daemon, command, arguments)
        self._running.append(Background(*words, program=self.program, cwd=self.folder, **popen))
        return self._running[-1]

    def out(self, form):
        """The flags that write a key to a new file, and a function that reads it back as hex."""
        path = self.folder / f"out-{self._notes}-{len(self._running)}"
        decode = {"raw": bytes, "hex": lambda text: bytes.fromhex(text.decode()), "base64": base64.b64decode}[form]
        return ("--out", path, "--format", form), lambda: decode(path.read_bytes()).hex()

    def key(self, daemon, command, *arguments, form="raw", field="key"):
        flags, written = self.out(form)
        answer = self.ask(daemon, command, *arguments, *flags)
        assert written() == answer[field]
        return answer

    def peers(self):
        alice, bob = self.alice, self.bob
        self.ask(alice, "peer list")
        self.ask(bob, "peer add", "-", input=self.ask(alice, "id", "--suite", CHEAP_SUITE)["card"])
        card = self.ask(bob, "id", "--address", f"{LOOPBACK}:1")["card"]
        self.ask(alice, "peer add", card, "--address", address_of(bob))
        assert [peer["address"] for peer in self.ask(alice, "peer list")["peers"]] == [address_of(bob)]

    def handshakes(self):
        terms = "--service", "orders", "--context", "some text", "--length", 48
        for flow in "fsxy", "bcnp", "optls", "sigma-i":
            flags, written = self.out("hex")
            only_alice = () if flow == "optls" else ("--from", "alice")
            responder = self.start(self.bob, "respond", f"{LOOPBACK}:0", "--flow", flow, *terms, *only_alice, *flags)
            ours = self.key(self.alice, "initiate", "bob", responder.address(), "--flow", flow, *terms)
            assert ours["key"] == self.note("respond", responder.ends_with(0).next_json())["key"] == written()
        ours = self.key(self.alice, "nike", "bob", "--flow", "nike", *terms, form="base64")
        assert ours["key"] == self.ask(self.bob, "nike", "alice", *terms)["key"]

    def keys_by_id(self):
        service = "--service", "orders"
        self.ask(self.alice, "ping", "bob", *service)
        for flags in (), ("--fresh", "--length", 64, "--ttl", "1m30s"):
            made = self.key(self.alice, "new", "bob", *service, *flags)
            assert self.ask(self.alice, "get", made["id"], *service)["key"] == made["key"]
            assert self.key(self.bob, "get", made["id"], *service, form="hex")["key"] == made["key"]
            self.ask(self.bob, "release", made["id"], *service)

    def rotating_keys(self):
        wg_peer = base64.b64encode(bytes(range(32))).decode()
        (self.folder / "wg").write_text(WG_STAND_IN.format(peer=wg_peer))
        (self.folder / "wg").chmod(0o755)
        terms = "--service", "vpn", "--every", "10m"
        wg = self.start(self.bob, "wg", "wg0", "alice", "--wg-peer", wg_peer, *terms,
                        env=os.environ | {"PATH": f"{self.folder}:{os.environ['PATH']}"})
        hook = 'echo "$ISOKEX_EVENT $ISOKEX_EPOCH $ISOKEX_PEER $(cat)" > heard'
        event = self.key(self.alice, "watch", "bob", *terms, "--count", 1, "--exec", hook, form="hex")
        assert (self.folder / "heard").read_text().split() == ["new", event["epoch"], "bob", event["key"]]
        assert self.note("wg", wg.next_json())["epoch"] == event["epoch"]
        assert base64.b64decode((self.folder / "psk").read_text()).hex() == event["key"]
        wg.stop()

    def primitives(self):
        alice, files = self.alice, ("--key", "kem.key", "--public", "kem.pub")
        self.ask(alice, "kem keygen", "sikep434", *files)
        self.ask(alice, "kem keygen", DEFAULT_SUITE, *files, "--force", "--key-space", "ctidh220", "--format", "hex")
        sent = self.key(alice, "kem encaps", DEFAULT_SUITE, *files[2:], "--ciphertext", "kem.ct", field="secret")
        got = self.key(self.bob, "kem decaps", DEFAULT_SUITE, *files[:2], "--ciphertext", "kem.ct", field="secret")
        assert sent["secret"] == got["secret"]
        self.ask(alice, "csidh", "csidh512", "--generate", "--force", "--key", "a.key", "--out", "a.pub")
        self.key(alice, "csidh", "csidh512", "--key", "a.key", "--public", "a.pub", "--key-space", "ctidh",
                 field="curve")

    def load(self):
        private = "--suite", "csidh512", "--key-space", "ctidh220", "--workers", 1, "--backend", "portable"
        self.ask(None, "demo", *private, "--flow", "nike")
        self.ask(None, "demo", "--suite", CHEAP_SUITE)
        self.ask(None, "bench", *private, "--op", "noop", "--rate", 100, "--duration", "50ms")
        far = "--peer", "bob", "--peer-socket", self.bob.socket, "--service", "orders", "--count", 2
        self.ask(self.alice, "bench", "--op", "handshake", "--flow", "bcnp", "--concurrency", 1, *far)
        self.ask(self.alice, "bench", "--op", "key", "--fresh", "--ttl", "1m", "--compare-every", 2, *far)

    def daemon(self):
        for command in "status", "health", "metrics":
            self.ask(self.bob, command)
        if b"libmicrohttpd" in self.program.read_bytes():
            server = self.start(self.bob, "metrics", "--listen", f"{LOOPBACK}:0")
            url = "http://%s/metrics" % re.search(rf"{LOOPBACK}:\d+", server.err.wait_for("listening on "))[0]
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=PATIENCE) as page:
                assert b"isokex_build_info" in page.read()
            server.stop()
        else:
            self.ask(self.bob, "metrics", "--listen", f"{LOOPBACK}:0", status=None)

    def identities(self):
        alice, bob, suite = self.alice, self.bob, ("--suite", CHEAP_SUITE)
        self.ask(alice, "identity create", "--suite", "csidh512", "--sign", "ed25519", "--key-space", "ctidh220")
        self.ask(alice, "identity create", "mlkem768")
        old = self.ask(alice, "id")["fingerprint"]
        self.ask(bob, "peer add", self.ask(alice, "identity rotate", *suite)["card"], "--second-card")
        self.ask(alice, "identity list")
        self.ask(alice, "identity retire", *suite)
        self.ask(bob, "peer remove", "alice", "--fingerprint", old)

    def failures(self):
        alice, bob = self.alice, self.bob
        self.ask(alice, "new", "bob", "--service", "closed", status=1)
        self.ask(alice, "ping", "bob", "--service", "closed", status=1)
        self.ask(alice, "new", "nobody", status=1)
        self.ask(alice, "get", "00" * 16, status=1)
        self.ask(alice, "identity create", CHEAP_SUITE, status=1)
        self.ask(alice, "peer add", "isokex1 carol mlkem768 AAAA", status=1)
        self.ask(alice, "kem decaps", "mlkem768", "--key", "absent", "--ciphertext", "kem.ct", status=1)
        self.ask(alice, "new", "bob", "--length", 15, status=2)
        self.ask(None, "status", "--socket", "absent", status=3)

        theirs, ours = (self.start(near, "watch", far.name, "--every", "10m") for near, far in
                        ((alice, bob), (bob, alice)))
        for watcher in theirs, ours:
            self.note("watch", watcher.next_json())
        self.ask(bob, "peer remove", "alice")
        self.note("watch", ours.ends_with(1).next_json())
        alice.stop()
        self.note("watch", theirs.next_json())


# A stand-in for wg. It knows one peer of one interface, and keeps that peer's preshared key in a file.
WG_STAND_IN = """#!/bin/sh
case "$1 $3" in
"show peers") echo "{peer}" ;;
"show preshared-keys") printf '%s\\t%s\\n' "{peer}" "$(cat psk 2>/dev/null || echo '(none)')" ;;
"show dump") printf 'interface\\n%s\\t%s\\t(none)\\t(none)\\t0\\t0\\t0\\toff\\n' "{peer}" "$(cat psk)" ;;
"set peer") cat "$6" > psk ;;
*) exit 1 ;;
esac
"""
