"""The daemon against a model of docs/protocol.md: first as the page says, then in every way that it forbids."""

import itertools
import random
import socket

import pytest

from link_model import HELLO, TAG_FINAL, TAG_REKEY, Closed, Link, derive, known_to, records
from suite import F
from support.daemons import Hosts, needs_plain_build, needs_root, settings
from support.links import Watch, listening
from support.memory import traces, writable_memory
from support.waiting import until
from support.wire import pb

ACCEPTED, DENIED, FULL, TTL_TOO_LONG = range(4)
OFFER = {"number": 1, "service": "orders", "length": 32, "ttl_ms": 60_000}
SUBSCRIBE = {"service": "vpn", "length": 32, "period_ms": 600_000}
PREPARE = {"number": 1, **SUBSCRIBE}
CONFIG = settings(link_timeout="10m", log_rate=0) + "[service closed]\npeers = nobody\n"


@pytest.fixture(scope="module")
def bob():
    with Hosts() as hosts:
        yield listening(hosts, "bob", config=CONFIG)


@pytest.fixture(scope="module")
def zoe(bob):
    """A peer whose name sorts after bob's, so the daemon is the leader of their links."""
    return known_to(bob, "zoe")


@pytest.fixture(scope="module")
def amy(bob):
    """A peer whose name sorts before bob's, so the daemon is the follower on their links."""
    return known_to(bob, "amy")


def offer(link, **changes):
    link.send(offer=OFFER | changes)
    answer = link.expect("answer")
    assert answer.number == (OFFER | changes)["number"]
    return answer.verdict


def served(bob, key_id, service="orders"):
    return key_id, bob.call("key_get", id=key_id, service=service).key


@pytest.mark.parametrize("version", [1, 2])
def test_offers_give_the_specified_keys_across_a_renewal(bob, zoe, version):
    link = Link(zoe, bob, hello=HELLO | {"version": version})
    assert link.peer_hello.version == 2 and link.peer_hello.serial > 0
    for number, length in enumerate((16, 33, 64), 1):
        assert offer(link, number=number, length=length) == ACCEPTED
        expected = derive(link.secret, zoe.card, number, "new", "orders", length)
        assert served(bob, expected[0]) == expected
        link.renew()


def test_one_record_stands_for_a_run(bob, zoe):
    link = Link(zoe, bob)
    link.send(offer=OFFER | {"more": 63})
    assert link.expect("answer") == records.Answer(number=1, more=63)
    expected = [derive(link.secret, zoe.card, number, "new", "orders", 32) for number in range(1, 65)]
    assert [served(bob, key_id) for key_id, _ in expected] == expected
    keys = bob.counter("keys")
    link.send(release={"ids": b"".join(key_id for key_id, _ in expected), "service": "orders"})
    assert offer(link, number=65) == ACCEPTED and bob.counter("keys") == keys - 63


def test_offers_far_beyond_the_window_close_the_link(bob, zoe):
    link, taken = Link(zoe, bob), bob.counter("keys_taken")
    link.send(*({"offer": OFFER | {"number": 1 + 64 * i, "more": 63}} for i in range(300)))
    link.await_close()
    assert bob.counter("keys_taken") - taken <= 2 * 4096


@pytest.mark.parametrize("version", [1, 2])
def test_a_fresh_key_comes_from_its_own_handshake(bob, zoe, version):
    link = Link(zoe, bob, hello=HELLO | {"version": version})
    link.send(offer=OFFER | {"fresh": True})
    expected = derive(link.shake_afresh(1), zoe.card, 1, "new", "orders", 32)
    assert link.expect("answer").verdict == ACCEPTED
    assert served(bob, expected[0]) == expected


@pytest.mark.parametrize("change, verdict", [({"service": "closed"}, DENIED), ({"ttl_ms": 2**40}, TTL_TOO_LONG)])
def test_a_fresh_offer_is_refused_at_once_and_the_message_behind_it_is_dropped(bob, zoe, change, verdict):
    link, refused = Link(zoe, bob), OFFER | {"fresh": True} | change
    link.send(probe={name: refused[name] for name in ("number", "service", "ttl_ms")})
    assert link.expect("answer") == records.Answer(number=1, verdict=verdict)
    link.send({"offer": refused | {"number": 2}}, {"fresh_initiator": b"not even looked at"})
    assert link.expect("answer") == records.Answer(number=2, verdict=verdict)
    assert offer(link, **refused | {"number": 3}) == verdict  # This time no handshake message follows the offer.

    link.send(offer=OFFER | {"number": 4, "fresh": True})
    link.shake_afresh(4)
    assert link.expect("answer") == records.Answer(number=4, verdict=ACCEPTED)


def test_version_1_gets_a_refusal_only_after_its_handshake(bob, zoe):
    link = Link(zoe, bob, hello=HELLO | {"version": 1})
    link.send(offer=OFFER | {"fresh": True, "service": "closed"})
    link.shake_afresh(1)
    assert link.expect("answer").verdict == DENIED
    assert offer(link, number=2) == ACCEPTED


@pytest.mark.parametrize("version", [1, 2])
def test_a_fresh_key_is_offered_only_once_its_probe_is_accepted(bob, zoe, version):
    link, wire = Link(zoe, bob, hello=HELLO | {"version": version}), bob.connect()
    for number, verdict in (1, DENIED), (2, ACCEPTED):
        wire.send("key_new", peer="zoe", service="orders", ttl_ms=777, fresh=True)
        assert link.expect("probe") == records.Probe(number=number, service="orders", ttl_ms=777)
        link.send(answer={"number": number, "verdict": verdict})
    assert pb.Error.Code.Name(wire.receive().error.code) == "DENIED"
    assert link.expect("offer").fresh and link.expect("fresh_initiator")

    link.send(answer={"number": 3, "verdict": FULL})
    if version == 1:
        link.await_close()
    else:
        assert pb.Error.Code.Name(wire.receive().error.code) == "BUSY" and offer(link) == ACCEPTED
    wire.close()


@needs_root
def test_users_take_turns_at_fresh_keys(hosts):
    sections = "".join(f"[service {name}]\nusers = {uid}\npeers = *\n" for name, uid in (("a", 61001), ("b", 61002)))
    daemon = listening(hosts, "bob", config=CONFIG + sections)
    link, order = Link(known_to(daemon, "zoe"), daemon), ""
    for service, uid, count in ("a", 61001, 6), ("b", 61002, 2):
        wire = daemon.connect_as(uid)
        for _ in range(count):
            wire.send("key_new", peer="zoe", service=service, fresh=True)
        wire.call("noop")
    for _ in range(8):
        probe = link.expect("probe")
        order += probe.service
        link.send(answer={"number": probe.number, "verdict": DENIED})
    assert order == "aababaaa"


@needs_plain_build
def test_a_release_a_renewal_and_a_close_each_erase_their_secrets(hosts):
    daemon = listening(hosts, "bob", "--debuggable", config=CONFIG)
    link = Link(known_to(daemon, "zoe"), daemon)
    assert offer(link) == ACCEPTED
    key_id, key = served(daemon, derive(link.secret, link.me.card, 1, "new", "orders", 32)[0])
    link.send(offer=OFFER | {"number": 2, "fresh": True})
    secrets = {"key": key, "first": link.secret.master[:32], "fresh": link.shake_afresh(2).master[:32]}
    secrets |= {label: F(link.secret.master, label)[:32] for label in ("link-i2r", "link-r2i")}
    link.expect("answer")
    assert traces(writable_memory(daemon), secrets) == ["key", "first"]

    daemon.call("key_release", id=key_id, service="orders")
    link.expect("release")
    link.renew()
    assert offer(link, number=3) == ACCEPTED
    secrets["second"] = link.secret.master[:32]
    assert traces(writable_memory(daemon), secrets) == ["second"]
    link.close()
    assert traces(writable_memory(daemon), secrets) == []


def test_new_is_answered_only_once_the_peer_has_accepted(bob, zoe):
    link, wire = Link(zoe, bob), bob.connect()
    request = wire.send("key_new", peer="zoe", service="orders", length=48)
    record = link.expect("offer")
    noop = wire.send("noop")
    assert wire.receive().id == noop
    link.send(answer={"number": record.number})
    key = wire.answer(request)
    assert (key.id, key.key) == derive(link.secret, link.peer, record.number, "new", "orders", 48)
    wire.call("key_release", id=key.id, service="orders")
    assert link.expect("release").ids == key.id


def test_the_leader_emits_an_epoch_once_it_is_acknowledged(bob, zoe):
    link, watch = Link(zoe, bob), Watch(bob, "zoe", service="vpn")
    assert link.expect("subscribe").period_ms == 120_000
    link.send(subscribe=SUBSCRIBE)
    number = link.expect("prepare").number
    assert offer(link) == ACCEPTED and not watch.events
    link.send({"acknowledge": number}, {"acknowledge": number})
    assert link.expect("activate") == number
    assert offer(link, number=2) == ACCEPTED
    assert list(until(watch.keys).items()) == [derive(link.secret, link.peer, number, "watch", "vpn", 32)]
    watch.leave()
    assert link.expect("subscribe").period_ms == 0


def test_the_follower_emits_an_epoch_once_it_is_activated(bob, amy):
    link, watch = Link(amy, bob), Watch(bob, "amy", service="vpn")
    link.expect("subscribe")
    link.send({"subscribe": SUBSCRIBE}, {"prepare": PREPARE})
    assert link.expect("acknowledge") == 1
    link.renew()  # The epoch keeps the secret of the stream that carried its Prepare.
    assert not watch.events
    link.send({"activate": 1}, {"activate": 1}, {"prepare": PREPARE | {"number": 2}}, {"activate": 2})
    until(lambda: len(watch.keys()) == 2)
    assert list(watch.keys().items())[1] == derive(link.secret, amy.card, 2, "watch", "vpn", 32)
    watch.leave()
    until(lambda: bob.counter("watchers") == 0)


def test_a_leader_can_neither_hurry_our_epochs_nor_lengthen_them(bob, amy):
    link, watch = Link(amy, bob), Watch(bob, "amy", service="vpn", every_ms=60_000)
    link.expect("subscribe")
    epochs = [({"prepare": PREPARE | {"number": number}}, {"activate": number}) for number in range(1, 201)]
    link.send({"subscribe": SUBSCRIBE}, *itertools.chain(*epochs))
    acknowledged = list(iter(lambda: link.expect("acknowledge"), 200))
    assert 10 <= len(acknowledged) < 100
    link.send(activate=200)
    until(lambda: derive(link.secret, amy.card, 200, "watch", "vpn", 32)[0] in watch.keys())
    assert len(watch.keys()) == len(acknowledged) + 1 and watch.events[-1].key.expires_in_ms <= 90_000
    watch.leave()
    until(lambda: bob.counter("watchers") == 0)


def test_a_refused_offer_leaves_the_link_up(bob, zoe):
    link = Link(zoe, bob)
    assert offer(link, service="closed") == DENIED
    bob.log.wait_for('deny action=offer service="closed" peer="zoe"')
    assert offer(link, number=2, ttl_ms=3_600_001) == TTL_TOO_LONG
    assert offer(link, number=3, ttl_ms=3_600_000) == ACCEPTED


def test_a_peer_releases_only_keys_that_it_shares(bob, zoe, amy):
    owner, other = Link(zoe, bob), Link(amy, bob)
    assert offer(owner) == ACCEPTED
    key_id, key = derive(owner.secret, zoe.card, 1, "new", "orders", 32)
    other.send(release={"ids": key_id, "service": "orders"})
    owner.send(release={"ids": key_id, "service": "other"})
    assert offer(other) == offer(owner, number=2) == ACCEPTED
    assert served(bob, key_id)[1] == key
    owner.send(release={"ids": key_id, "service": "orders"})
    assert offer(owner, number=3) == ACCEPTED
    assert bob.wire.refusal("key_get", id=key_id, service="orders").code == "NOT_FOUND"


def test_a_later_version_and_unknown_fields_are_tolerated(bob, zoe):
    link = Link(zoe, bob, hello=HELLO | {"version": 7})
    link.send_plain(b"\xf8\x07\x01")
    assert offer(link) == ACCEPTED


BAD_SERVICES = ["", "s" * 64, "a b", "a\nb", "orders\0x", "é"]
BAD_RECORDS = [
    {},
    {"hello": HELLO},
    *({"offer": OFFER | {"number": number}} for number in (0, 2, 2**64 - 1)),
    *({"offer": OFFER | {"length": length}} for length in (0, 15, 65, 2**32 - 1)),
    *({"offer": OFFER | {"ttl_ms": ttl}} for ttl in (0, 2**64 - 1)),
    *({"offer": OFFER | {"service": service}} for service in BAD_SERVICES),
    *({"offer": OFFER | change} for change in ({"more": 64}, {"more": 2**32 - 1}, {"more": 1, "fresh": True})),
    {"probe": {"number": 2, "service": "orders"}},
    {"probe": {"number": 1, "service": "orders", "ttl_ms": 2**64 - 1}},
    {"probe": {"number": 1, "service": "s" * 4000}},
    *({"answer": {"number": number}} for number in (0, 1)),
    *({"release": {"ids": bytes(size), "service": "orders"}} for size in (0, 15, 17, 65 * 16)),
    {"release": {"ids": bytes(16), "service": "s" * 64}},
    *({"subscribe": SUBSCRIBE | change} for change in ({"period_ms": 99}, {"period_ms": 2**63}, {"length": 65})),
    {"subscribe": SUBSCRIBE | {"service": "s" * 64}},
    *({"prepare": PREPARE | change} for change in ({"number": 2}, {"period_ms": 0}, {"length": 65}, {"service": ""})),
    *({step: number} for step in ("acknowledge", "activate") for number in (0, 1)),
    *({kind: body} for kind in ("renewal", "fresh_initiator", "fresh_responder") for body in (b"", bytes(100))),
    {"renewal": bytes(8000)},
]
MISDEEDS = {
    "a number twice": lambda link: link.send({"probe": {"number": 1, "service": "a"}}, {"offer": OFFER}),
    "two fresh offers": lambda link: link.send(*({"offer": OFFER | {"number": n, "fresh": True}} for n in (1, 2))),
    "not protobuf": lambda link: link.send_plain(b"\xff" * 20),
    "a record of the future": lambda link: link.send_plain(b"\x0a\x03\xf8\x07\x01"),
    "an end without a renewal": lambda link: link.send_plain(b"", TAG_FINAL),
    "another tag": lambda link: link.send_plain(b"", TAG_REKEY),
    "a batch too long": lambda link: link.send(*[{"keepalive": True}] * 2049),
    "a frame too short": lambda link: link.socket.sendall(b"\0\0\0\1x"),
    "an empty frame": lambda link: link.socket.sendall(bytes(4)),
    "too many subjects": lambda link: [link.send(subscribe=SUBSCRIBE | {"service": f"s{i}"}) for i in range(1025)],
}


def assert_expelled(bob, link, misdeed):
    keys = bob.counter("keys_taken")
    misdeed(link)
    link.await_close()
    assert bob.counter("keys_taken") == keys


def test_a_record_out_of_range_or_out_of_turn_closes_the_link(bob, zoe, amy):
    for i, record in enumerate(BAD_RECORDS):
        for identity in (zoe, amy) if record.keys() & {"prepare", "acknowledge", "activate"} else [(zoe, amy)[i % 2]]:
            assert_expelled(bob, Link(identity, bob), lambda link: link.send(record))
    assert_expelled(bob, Link(zoe, bob), lambda link: link.send(prepare=PREPARE))
    assert offer(Link(zoe, bob)) == ACCEPTED


@pytest.mark.parametrize("misdeed", MISDEEDS)
def test_a_broken_stream_closes_the_link(bob, zoe, misdeed):
    assert_expelled(bob, Link(zoe, bob), MISDEEDS[misdeed])


@pytest.mark.parametrize(
    "first",
    [{"offer": OFFER}, *({"hello": HELLO | {field: 0}} for field in HELLO), {"hello": HELLO | {"renew_ms": 2**64 - 1}}],
)
def test_a_link_starts_with_a_valid_hello(bob, zoe, first):
    assert_expelled(bob, Link(zoe, bob, hello=None), lambda link: link.send(first))


def test_a_peer_that_never_says_hello_holds_eight_connections_at_most(bob, zoe):
    mute = []
    for _ in range(12):
        zoe.link = None
        mute.append(Link(zoe, bob, hello=None))
    for link in mute[:4]:
        link.await_close()
    mute[4].send(hello=HELLO)
    assert mute[4].expect("hello").version == 2
    for link in mute:
        link.close()


@pytest.mark.parametrize(
    "answers", [[(2, 0, 0)], [(3, 0, 0)], [(1, 9, 0)], [(1, -1, 0)], [(1, 1, 2)], [(1, 0, 64)], [(1, 1, 0), (1, 0, 0)]]
)
def test_answers_come_once_and_in_order(bob, zoe, answers):
    link, wire = Link(zoe, bob), bob.connect()
    for _ in range(2):
        wire.send("key_new", peer="zoe")
        link.expect("offer")
    link.send(*({"answer": dict(zip(("number", "verdict", "more"), answer))} for answer in answers))
    link.await_close()
    assert all(wire.receive().HasField("error") for _ in range(2))


def test_every_truncation_and_random_damage_of_a_batch_is_survived(bob, amy):
    coins = random.Random(1)
    whole = records.Batch(
        records=[{"offer": OFFER}, {"subscribe": SUBSCRIBE}, {"prepare": PREPARE | {"number": 2}}, {"activate": 2}]
    ).SerializeToString()
    damaged = [bytes(byte ^ (coins.random() < 0.03) << coins.randrange(8) for byte in whole) for _ in range(20)]
    for plain in [whole[:size] for size in range(len(whole))] + damaged:
        Link(amy, bob).send_plain(plain)
    assert offer(Link(amy, bob)) == ACCEPTED


def test_a_renewal_must_prove_the_same_peer_and_the_same_link(bob, zoe, amy):
    for impostor in {"identity": amy}, {"context": bytes(32)}:
        with pytest.raises(Closed):
            Link(zoe, bob).renew(**impostor)


@pytest.mark.parametrize("version, label", [(2, ""), (1, "renewal")])
def test_a_renewal_has_a_label_of_its_own_from_version_2(bob, zoe, version, label):
    with pytest.raises(Closed):
        Link(zoe, bob, hello=HELLO | {"version": version}).renew(label=label)


def test_a_relayed_handshake_cannot_open_a_link(bob, zoe):
    with pytest.raises(ValueError, match="hung up"):
        Link(zoe, bob, purpose="relay")


def test_a_link_that_is_not_renewed_closes_however_lively(bob, zoe):
    link = Link(zoe, bob, hello=HELLO | {"renew_ms": 100, "timeout_ms": 1000})
    with pytest.raises((Closed, ConnectionError)):
        while True:
            link.frame()
            link.send(keepalive=True)
    bob.log.wait_for("was not renewed in time")


def test_a_peer_that_never_reads_is_dropped(hosts):
    daemon = listening(hosts, "bob", config=settings(link_timeout="10m") + "[service b]\npeers = nobody\n")
    link = Link(known_to(daemon, "zoe"), daemon)
    link.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 65536)

    def probe(number):
        """A batch of one Probe, encoded by hand for speed. Verdicts alternate, so the daemon cannot merge its
        answers."""
        varint = bytes(number >> shift & 127 | 128 for shift in (0, 7, 14, 21)) + b"\0"
        return b"\x0a\x0b\x22\x09\x08" + varint + b"\x12\1" + (b"a", b"b")[number % 2]

    with pytest.raises(ConnectionError):
        for first in range(1, 5_000_000, 600):
            link.send_plain(b"".join(map(probe, range(first, first + 600))))
    daemon.log.wait_for("does not read what it is sent")
