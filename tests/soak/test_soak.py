"""Mixed flows, rude clients and reloads, for $ISOKEX_SOAK_SECONDS (600). No key may differ between its two ends, and
memory and descriptors must end within 5% of what they were after the first tenth. It rests between rounds."""

import contextlib
import os
import random
import socket
import time

from support.daemons import CHEAP_SUITE, DEFAULT_SUITE, SANITIZED, settings
from support.handshakes import EVERY_FLOW, kem_round_trip
from support.links import Watch, address_of, check_agreement, endpoint, listening, new_key
from support.waiting import until
from support.wire import Wire, frame, relay

SECONDS = float(os.environ.get("ISOKEX_SOAK_SECONDS", 600))
REST = 0.25
ROUNDS_PER_SLOW_STEP = 8


class Soak:
    """Three daemons. `hub` talks to `quick` in the cheap suite, and to `slow` in the default suite."""

    def __init__(self, hosts):
        self.coins, self.compared, self.roster = random.Random(1), 0, hosts.folder / "roster"
        self.roster.write_text("")
        config = settings(roster=self.roster, link_renew="20s", handshake_timeout="1m", key_ttl="2s")
        self.daemons = self.hub, self.quick, self.slow = [
            listening(hosts, name, suite=suite, config=config)
            for name, suite in (("hub", DEFAULT_SUITE), ("quick", CHEAP_SUITE), ("slow", DEFAULT_SUITE))
        ]
        self.hub.call("identity_create", suite=CHEAP_SUITE)
        for other, suite in (self.quick, CHEAP_SUITE), (self.slow, DEFAULT_SUITE):
            self.hub.call("peer_add", card=other.card(), address=address_of(other))
            other.call("peer_add", card=self.hub.card(suite=suite), address=address_of(self.hub))
        self.visitor = hosts.start("visitor").card()
        self.watches = [
            (Watch(self.hub, other.name, every_ms=500), Watch(other, "hub")) for other in (self.quick, self.slow)
        ]

    def compare(self, first, second):
        assert first and first == second, "the two ends have different keys"
        self.compared += 1

    def work(self, other, flows):
        near, far = self.coins.sample([self.hub, other], 2)
        context = self.coins.randbytes(self.coins.randrange(200))
        for flow in flows:
            self.compare(*(key.key for key in relay(near.wire, far.wire, far.name, flow=flow, context=context)))
        if other is self.slow:  # Without CSIDH, nike is insecure.
            ends = (near, far), (far, near)
            self.compare(*(end.call("nike", peer=peer.name, terms={"context": context}).key for end, peer in ends))
        for i in range(20):  # Half are released, and half expire.
            key = new_key(near, far, fresh=i == 0 and other is self.quick, ttl_ms=60_000 if i % 2 else 5000)
            self.compared += 1
            if i % 2:
                self.coins.choice((near, far)).call("key_release", id=key.id)
        _, sealed, opened = kem_round_trip(near, far, suite=CHEAP_SUITE)
        self.compare(sealed.secret, opened.secret)

    def be_rude(self, daemon, peer):
        noise = self.coins.randbytes(self.coins.randrange(1, 3000))
        for deed in [
            lambda wire: wire.socket.sendall(noise),
            lambda wire: wire.socket.sendall(frame(noise)),
            lambda wire: wire.socket.sendall(frame(noise)[:-1]),
            lambda wire: wire.send("initiate", peer=peer),
            lambda wire: wire.call("initiate", peer=peer),
            lambda wire: wire.refusal("respond", message=noise),
            lambda wire: [wire.send("key_new", peer=peer, fresh=fresh) for fresh in (False, True)],
            lambda wire: wire.call("watch", peer=peer, service="fickle"),
            lambda wire: [wire.send("metrics") for _ in range(50)],
        ]:
            with Wire(daemon.socket) as wire, contextlib.suppress(ConnectionError):
                deed(wire)
        for payload in b"", noise, frame(noise):
            with socket.create_connection(endpoint(address_of(daemon))) as stranger:
                stranger.sendall(payload)

    def reload(self, number):
        self.roster.write_text(("", self.visitor, "not a card")[number % 3])
        for daemon in self.hub, self.quick:
            assert ("reload failed" in daemon.reload()) == (number % 3 == 2)

    def run_until(self, end):
        while time.monotonic() < end:
            for number in range(ROUNDS_PER_SLOW_STEP):
                self.work(self.quick, EVERY_FLOW)
                self.be_rude(*((self.hub, "quick"), (self.quick, "hub"))[number % 2])
                self.reload(number)
                time.sleep(REST)
            self.work(self.slow, [self.coins.choice(EVERY_FLOW)])

    def measure(self):
        """(KiB resident, descriptors) of each daemon, once the misbehaving clients have gone."""

        def at_rest(daemon):
            links = 2 if daemon is self.hub else 1
            wanted = {"strangers": 0, "links": links, "watchers": links, "connections": 1 + links}
            return all(daemon.counter(name) == value for name, value in wanted.items())

        until(lambda: all(map(at_rest, self.daemons)))
        return [(d.resident_kib(), len(os.listdir(f"/proc/{d.process.pid}/fd"))) for d in self.daemons]


def test_a_long_mixed_load_mismatches_no_key_and_leaks_nothing(hosts):
    soak, start = Soak(hosts), time.monotonic()
    soak.run_until(start + SECONDS / 10)
    early = soak.measure()
    soak.run_until(start + SECONDS)
    late = soak.measure()

    for watches in soak.watches:
        check_agreement(*watches)
        common = len(watches[0].keys().keys() & watches[1].keys().keys())
        assert common >= SECONDS / 2
        soak.compared += common
    print(f"\n{soak.compared} keys compared; (KiB, descriptors) went from {early} to {late}")
    for (early_kib, early_descriptors), (kib, descriptors) in zip(early, late):
        assert descriptors <= 1.05 * early_descriptors
        assert SANITIZED or kib <= 1.05 * early_kib
