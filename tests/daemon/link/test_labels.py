"""Labels on keys by id, and taking a key so that nobody else on this host gets it."""

import pytest

from link_model import HELLO, Closed, Link, derive, known_to
from support.daemons import Hosts, frozen, needs_root, settings
from support.links import FOREVER, batch_keys, linked, new_key, new_keys
from support.wire import Refused

ACCEPTED = 0
KEYS_PER_LABEL = 4
LONGEST = "é" * 128
OFFER = {"number": 1, "service": "orders", "length": 32, "ttl_ms": 60_000}


@pytest.fixture(scope="module")
def ends():
    with Hosts() as hosts:
        yield linked(hosts, names=("a" * 63, "b" * 63), config=settings(link_timeout="10m", log_rate=0))


@pytest.fixture(scope="module")
def zoe(ends):
    return known_to(ends[1], "zoe")


@pytest.mark.parametrize("label", ["", "order 7\n\"", LONGEST])
def test_both_ends_give_the_label_with_the_key(ends, label):
    alice, bob = ends
    keys = [new_key(alice, bob, label=label, fresh=fresh) for fresh in (False, True)]
    keys += new_keys(bob, alice, 128, label=label, length=64)[-3:]
    for key in keys:
        assert [key.label] + [end.call("key_get", id=key.id).label for end in ends] == [label] * 3


def test_requests_that_differ_only_in_their_labels_keep_them_apart(ends):
    alice, bob = ends
    new_key(alice, bob)
    with frozen(alice):
        requests = {label: alice.wire.send("key_new", peer=bob.name, label=label) for label in ("a", "b", "", "ab")}
    for label, request in requests.items():
        key = alice.wire.answer(request)
        theirs = bob.call("key_get", id=key.id)
        assert (theirs.key, theirs.label, key.label) == (key.key, label, label)


def test_a_longer_label_is_refused(ends):
    refusal = ends[0].wire.refusal("key_new", peer=ends[1].name, label=LONGEST + "x")
    assert refusal.code == "LIMIT" and "at most 256 bytes, not 257" in refusal.message


def test_the_label_is_bound_into_the_key_as_specified(ends, zoe):
    bob, link = ends[1], Link(zoe, ends[1])
    for number, fresh in (1, False), (2, True):
        link.send(offer=OFFER | {"number": number, "label": LONGEST, "fresh": fresh})
        secret = link.shake_afresh(number) if fresh else link.secret
        assert link.expect("answer").verdict == ACCEPTED
        key_id, key = derive(secret, zoe.card, number, "new", "orders", 32, LONGEST)
        assert bob.call("key_get", id=key_id, service="orders").key == key
        assert key != derive(secret, zoe.card, number, "new", "orders", 32)[1]


@pytest.mark.parametrize("version, label", [(1, "x"), (2, LONGEST + "x")])
def test_an_offer_with_a_label_out_of_range_closes_the_link(ends, zoe, version, label):
    link = Link(zoe, ends[1], hello=HELLO | {"version": version})
    link.send(offer=OFFER | {"label": label})
    with pytest.raises(Closed):
        link.receive()


def test_a_peer_that_speaks_version_1_is_offered_no_label(ends, zoe):
    bob, link = ends[1], Link(zoe, ends[1], hello=HELLO | {"version": 1})
    before = bob.counter("keys")
    for fresh in False, True:
        refusal = bob.wire.refusal("key_new", peer="zoe", label="x", fresh=fresh)
        assert refusal.code == "UNSUPPORTED" and "too old for keys with a label" in refusal.message
    link.send(probe={"number": 1, "service": "orders"})
    assert link.expect("answer").number == 1 and bob.counter("keys") == before


def test_each_label_counts_against_the_limits_until_its_last_key_goes(hosts):
    alice, bob = linked(hosts, config=settings(max_keys_per_peer=2 * KEYS_PER_LABEL + 3))
    keys = new_keys(alice, bob, 2, label="a") + new_keys(alice, bob, 1, label="b")
    assert alice.wire.refusal("key_new", peer="bob").code == "BUSY"
    bob.call("key_take", id=keys[0].id)
    assert alice.wire.refusal("key_new", peer="bob", label="c").code == "BUSY"
    bob.call("key_take", id=keys[1].id)
    new_keys(alice, bob, 2, label="c")


def test_a_batch_too_long_for_a_frame_is_refused_whole(ends):
    alice, bob = ends
    requests = [alice.wire.send("key_new", peer=bob.name, length=64, label=f"{i:256}", timeout_ms=FOREVER)
                for i in range(64)]
    ids = [alice.wire.answer(request).id for request in requests]
    ids += [bob.call("key_new", peer=alice.name, length=64, label=f"{i:256}").id for i in range(64)]
    before = bob.counter("keys")
    for kind in "keys_get", "keys_take":
        refusal = bob.wire.refusal(kind, ids=ids)
        assert (refusal.code, refusal.position) == ("LIMIT", 0) and "ask for fewer" in refusal.message
    assert bob.counter("keys") == before
    assert [key.label for key in batch_keys(bob.call("keys_take", ids=ids[:64]))] == [f"{i:256}" for i in range(64)]
    alice.call("keys_release", ids=ids)


def test_exactly_one_of_several_callers_takes_a_key_and_the_peer_keeps_its_copy(ends):
    alice, bob = ends
    key, wires, taken = new_key(alice, bob, label="x"), [bob.connect() for _ in range(8)], []
    with frozen(bob):
        requests = [wire.send("key_take", id=key.id) for wire in wires]
    for wire, request in zip(wires, requests):
        try:
            taken.append(wire.answer(request))
        except Refused as refusal:
            assert refusal.code == "NOT_FOUND"
    assert [(each.key, each.label) for each in taken] == [(key.key, "x")]
    new_key(bob, alice)  # A release would have arrived before this.
    assert alice.call("key_take", id=key.id).key == key.key


def test_a_batch_is_taken_whole_or_not_at_all(ends):
    alice, bob = ends
    keys = new_keys(alice, bob, 5)
    ids = [key.id for key in keys]
    bob.call("key_take", id=ids[3])
    refusal = bob.wire.refusal("keys_take", ids=ids)
    assert (refusal.code, refusal.position) == ("NOT_FOUND", 4)
    assert [key.key for key in batch_keys(bob.call("keys_take", ids=ids[:3]))] == [key.key for key in keys[:3]]
    assert {bob.wire.refusal("key_get", id=key_id).code for key_id in ids[:4]} == {"NOT_FOUND"}
    assert bob.call("key_get", id=ids[4]).key == keys[4].key


@needs_root
def test_a_caller_whom_the_policy_refuses_erases_nothing(hosts):
    alice, bob = linked(hosts)
    key = new_key(alice, bob)
    assert bob.connect_as(61001).refusal("key_take", id=key.id).code == "DENIED"
    bob.reconfigure("[service default]\npeers = nobody\n")
    assert bob.wire.refusal("key_take", id=key.id).code == bob.wire.refusal("keys_take", ids=[key.id]).code == "DENIED"
    bob.reconfigure("")
    assert bob.call("key_take", id=key.id).key == key.key
