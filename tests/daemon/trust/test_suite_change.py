"""Five hosts change their suite one at a time. After each command, every kind of key is made with that host."""

import contextlib
import itertools
import random

import pytest

from support.daemons import CHEAP_SUITE, DEFAULT_SUITE, introduce, settings
from support.links import EXPIRED, FOREVER, REVOKED, Watch, address_of, check_agreement, listening
from support.pki import Pki
from support.trust import fingerprint, peers
from support.tunnels import Load, echo, echoes, needs_tunnels
from support.waiting import until
from support.wire import Refused, relay

pytestmark = needs_tunnels
OLD, CHEAP_NEW = CHEAP_SUITE, "mlkem768"


def by_link(near, far, peer, fresh=False):
    key = near.call("key_new", peer=peer, fresh=fresh, timeout_ms=FOREVER)
    return key, far.call("key_get", id=key.id)


def fresh(near, far, peer):
    return by_link(near, far, peer, fresh=True)


def sealed(near, far, peer):
    made = near.call("seal", peer=peer)
    return made.key, far.call("open", envelope=made.envelope)


class Fleet:
    """Five hosts, with watches between each two, and a tunnel each way between the first and the last."""

    def __init__(self, hosts, tunnels, new, kinds, has_roster=True):
        self.new, self.kinds, self.has_roster = new, kinds, has_roster
        self.roster, self.config = hosts.folder / "roster", settings(**{"roster": "../roster"} if has_roster else {})
        self.roster.touch()
        self.hosts = [listening(hosts, f"host-{i}", "--stock", "0", config=self.config) for i in range(5)]
        self.pairs = list(itertools.permutations(self.hosts, 2))
        self.cards = [host.card(address=address_of(host)) for host in self.hosts]
        if has_roster:
            self.write_roster()
            for host in self.hosts:
                host.call("reload")
        else:
            introduce(*self.hosts)
        self.watches = {(near, far): Watch(near, far.name, every_ms=3000) for near, far in self.pairs}
        target, ends = tunnels.listener().serve(echo), (self.hosts[0], self.hosts[-1])
        self.tunnels = [tunnels.connect(near, tunnels.serve(far, target.address, "--key-life", "1s").address,
                                        peer=far.name) for near, far in (ends, ends[::-1])]
        self.lasting = [tunnels.enter_context(tunnel.dial()) for tunnel in self.tunnels]
        assert self.check(*self.hosts) == {OLD}

    def write_roster(self):
        self.roster.write_text("".join(card + "\n" for card in self.cards))

    def suites_between(self, near, far, peer):
        keys = [kind(near, far, peer) for kind in self.kinds]
        assert all(ours.key == theirs.key for ours, theirs in keys)
        return {ours.suite for ours, _ in keys}

    def check(self, *hosts):
        """Gets each kind of key between these hosts and every other, both ways. Returns the suites of the keys."""
        assert all(map(echoes, self.lasting))
        assert relay not in self.kinds or all(tunnel.echoes() for tunnel in self.tunnels)
        return set().union(*(self.suites_between(near.wire, far.wire, far.name)
                             for near, far in self.pairs if near in hosts or far in hosts))

    def step(self, host, kind, **fields):
        answer = host.call(kind, **fields)
        self.check(host)
        return answer

    @contextlib.contextmanager
    def under_traffic(self):
        """Meanwhile another thread makes keys too, so that some handshakes span each command."""
        wires, turns = {host: host.connect() for host in self.hosts}, itertools.cycle(self.pairs)

        def attempt():
            near, far = next(turns)
            try:
                return self.suites_between(wires[near], wires[far], far.name)
            except Refused as refused:
                raise AssertionError(f"{near.name} to {far.name}: {refused}") from None

        with Load(attempt, threads=1) as load:
            yield
        assert load.done and not load.failures

    @contextlib.contextmanager
    def held_to_the_old_suite(self):
        for host in self.hosts:
            host.config.write_text(f"{self.config}prefer-suite = {OLD}\n")
            host.call("reload")
        yield
        assert self.check(*self.hosts) == {OLD}
        for host in self.hosts:
            host.config.write_text(self.config)
            self.step(host, "reload")

    def add_by_roster(self, order):
        """`order(hosts, host)` gives the hosts as they are to reload when that one has a new card."""
        for host in self.hosts:
            self.cards.append(f"{self.step(host, 'identity_create', suite=self.new).card} {address_of(host)}")
            self.write_roster()
            for reader in order(self.hosts, host):
                self.step(reader, "reload")

    def add_by_command(self):
        for count, host in enumerate(self.hosts):
            card = self.step(host, "identity_create", suite=self.new).card
            for other in self.hosts[:count]:
                self.step(other, "peer_add", card=card, second_card=True)
                self.step(host, "peer_add", card=other.card(suite=self.new), second_card=True)

    def drop_the_old_suite(self):
        until(lambda: self.check(*self.hosts) == {self.new})
        for host in self.hosts:
            old = self.cards.pop(0)
            self.write_roster()
            for other in self.hosts:
                if self.has_roster:
                    other.call("reload")
                elif other is not host:
                    other.call("peer_remove", name=host.name, fingerprint=fingerprint(old))
            self.check(host)
            self.step(host, "identity_remove", suite=OLD)
        assert {peer.suite for host in self.hosts for peer in peers(host)} == {self.new}

    def check_watches(self):
        for (near, far), watch in self.watches.items():
            until(lambda: watch.events and watch.events[-1].key.suite == self.new, lambda: watch.events)
            check_agreement(watch, self.watches[far, near])
            assert not {EXPIRED, REVOKED} & set(watch.kinds())


def that_host_last(hosts, host):
    return sorted(hosts, key=lambda reader: reader is host)


def that_host_first(hosts, host):
    return that_host_last(hosts, host)[::-1]


def any_order(hosts, host):
    return random.Random(host.name).sample(hosts, len(hosts))


def test_no_key_fails_when_each_host_reloads_last(hosts, tunnels):
    fleet = Fleet(hosts, tunnels, CHEAP_NEW, [by_link, fresh, relay])
    fleet.add_by_roster(that_host_last)
    fleet.drop_the_old_suite()
    fleet.check_watches()


@pytest.mark.parametrize("procedure", ["reload last", "prefer-suite and a roster", "prefer-suite and peer add"])
def test_long_no_key_of_any_kind_fails_under_traffic(hosts, tunnels, procedure):
    fleet = Fleet(hosts, tunnels, DEFAULT_SUITE, [by_link, fresh, relay, sealed], "peer add" not in procedure)
    with fleet.under_traffic():
        if procedure == "reload last":
            fleet.add_by_roster(that_host_last)
        else:
            with fleet.held_to_the_old_suite():
                fleet.add_by_roster(any_order) if fleet.has_roster else fleet.add_by_command()
    with fleet.under_traffic():
        fleet.drop_the_old_suite()
    fleet.check_watches()


@pytest.mark.parametrize("order", [that_host_first, any_order, None])
def test_long_links_need_no_care_about_the_order(hosts, tunnels, order):
    fleet = Fleet(hosts, tunnels, CHEAP_NEW, [by_link, fresh], has_roster=order is not None)
    with fleet.under_traffic():
        fleet.add_by_roster(order) if order else fleet.add_by_command()
    fleet.kinds.append(relay)
    until(lambda: fleet.check(*fleet.hosts) == {CHEAP_NEW})
    for host in fleet.hosts:  # While its peers still hold its old card.
        fleet.step(host, "identity_remove", suite=OLD)
    fleet.check_watches()


def test_long_hosts_under_an_authority_change_suite_by_endorsing_again(hosts):
    root = Pki(hosts.folder).root()
    fleet = [listening(hosts, f"host-{i}", "--stock", "0") for i in range(3)]
    for host in fleet:
        host.reconfigure("".join(root.section(other.name, other.name, address=address_of(other)) for other in fleet))
        root.endorse(host)

    def suites():
        keys = [kind(near.wire, far.wire, far.name)
                for near, far in itertools.permutations(fleet, 2) for kind in (by_link, fresh)]
        assert all(ours.key == theirs.key for ours, theirs in keys)
        return {ours.suite for ours, _ in keys}

    assert suites() == {OLD}
    for host in fleet:
        host.call("identity_create", suite=DEFAULT_SUITE)
        suites()
        root.endorse(host)
        suites()
    until(lambda: suites() == {DEFAULT_SUITE})
    for host in fleet:
        host.call("identity_remove", suite=OLD)
        assert suites() == {DEFAULT_SUITE}
