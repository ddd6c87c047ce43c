"""Messages that were cut, altered, replayed or misdirected. Most are given to a copy of the open handshake, so that the
original can be used again."""

import itertools
import random

import handshake
import pytest
from suite import GROUPS, SIKES
from support.driver import LONG
from support.protocol_hosts import (CHEAP, DEFAULT, FLOWS, Code, Context, Forger, Hosts, Refused, Toward, complete,
                                    fields_of, flipped, number, refusal)

SUITES = [DEFAULT, "sikep434", "x25519+csidh512+mlkem768+sikep434"] if LONG else [DEFAULT]
HEADER = {"version", "flow", "number", "reserved", "suite"}


class Scene:
    """Alice awaits the second message and Bob the third. The test holds both messages, and has delivered neither."""

    def __init__(self, alice, bob, suite, flow):
        self.alice, self.bob, self.suite, self.flow = alice, bob, suite, flow
        self.forger = Forger(flow, alice, bob)
        first = alice.initiate(flow)
        second = bob.respond(flow, first)
        self.messages = {1: first, 2: second, 3: alice.attempt(second)}
        alice.counts(), bob.counts()

    def deliver(self, position, message):
        if position == 1:
            return self.bob.respond(self.flow, message, slot=1)
        return (self.alice if position == 2 else self.bob).attempt(message)

    def forge(self, position, message):
        """Delivers a message with a valid MAC, and carries on as far as a forger can."""
        first = self.messages[1]
        if position == 1:
            position, message = 2, self.deliver(1, self.forger.regate(message))
        return self.deliver(position, self.forger.regate(message, first))

    def fields(self, position):
        return fields_of(self.flow, self.suite, self.messages[position])

    def replaced(self, position, field, value):
        message, start = self.messages[position], self.fields(position)[field].start
        return message[:start] + value + message[start + len(value):]

    def counts(self):
        return [a + b for a, b in zip(self.alice.counts(), self.bob.counts())]


@pytest.fixture(scope="module", params=[(suite, flow) for suite in SUITES for flow in FLOWS], ids="-".join)
def scene(request):
    with Hosts() as running:
        scene = Scene(*running.pair(request.param[0]), *request.param)
        yield scene
        scene.bob.receive(scene.alice.receive(scene.messages[2]))
        assert scene.alice.result.key == scene.bob.result.key, "the original did not survive its copies"


def test_every_truncation_and_extension_is_refused_without_a_job(scene):
    scene.counts()
    for position, message in scene.messages.items():
        for size in range(len(message)):
            refused = refusal(scene.deliver, position, message[:size])
            assert refused.code == Code.BAD_MESSAGE and "cut short" in refused.text
        for extra in (1, 16, 3309, 8000):
            assert refusal(scene.deliver, position, message + bytes(extra)).code in (Code.BAD_MESSAGE, Code.GATE)
    assert scene.counts()[0] == 0


def test_a_flipped_bit_in_any_field_is_refused_without_a_job(scene):
    scene.counts()
    for position, message in scene.messages.items():
        for name, place in scene.fields(position).items():
            for index, bit in itertools.product({place[0], place[len(place) // 2], place[-1]}, range(8)):
                refused = refusal(scene.deliver, position, flipped(message, index, bit))
                assert refused.code == Code.GATE or name in HEADER
    assert scene.counts()[0] == 0


def test_a_flipped_bit_in_any_field_is_noticed_behind_a_recomputed_gate(scene):
    rng = random.Random(scene.flow)
    for position, message in scene.messages.items():
        for name, place in scene.fields(position).items():
            # The top bit is one that X25519 ignores, and the last byte of a CSIDH ciphertext is its tag's.
            flips = [(place[-1], 7)] + [(rng.choice(place), rng.randrange(8))] * (LONG or "x25519" not in name)
            for index, bit in flips if name != "mac" else []:
                refused = refusal(scene.forge, position, flipped(message, index, bit))
                assert name in HEADER or refused.code in (Code.AUTHENTICATION, Code.BAD_MESSAGE), (name, refused)


def test_a_message_cut_short_behind_a_recomputed_gate_is_refused(scene):
    for position, message in scene.messages.items():
        for place in list(scene.fields(position).values())[4:-1]:
            assert refusal(scene.forge, position, message[:place[-1]] + bytes(16)).code != Code.GATE


def test_replayed_reflected_and_reordered_messages_are_refused_without_a_job(scene):
    scene.counts()
    assert refusal(scene.deliver, 1, scene.messages[1]).code == Code.REPLAY
    for position, other in itertools.permutations(scene.messages, 2):
        assert "reflected or is out of order" in refusal(scene.deliver, position, scene.messages[other]).text
    assert scene.counts()[0] == 0


def bad_curves():
    group = GROUPS["csidh512"]
    return [
        (group.encode(0), "starting curve"),
        (group.encode(2), "singular"),
        (group.encode(group.p - 2), "singular"),
        (group.p.to_bytes(64, "little"), "not below"),
        (group.encode(1), "not supersingular"),
    ]


@pytest.mark.parametrize("position", [1, 2])
def test_an_invalid_curve_is_named_and_never_acted_on(scene, position):
    curve_fields = [name for name in scene.fields(position) if "csidh" in name]
    cases = bad_curves() if LONG or scene.flow == "fsxy" else bad_curves()[-1:]
    for field, (curve, cause) in itertools.product(curve_fields, cases):
        scene.counts()
        refused = refusal(scene.forge, position, scene.replaced(position, field, curve))
        assert refused.code == Code.BAD_MESSAGE and "csidh512" in refused.text and cause in refused.text
        usual = {"fsxy": (5, 2), "bcnp": (3, 1), "optls": (3, 1), "sigma-i": (2, 1)}[scene.flow][position - 1]
        assert scene.counts()[1] == usual - 1


def staged(drivers, suite, flow):
    return Scene(*drivers.pair(suite), suite, flow)


@pytest.mark.parametrize("position", [1, 2])
@pytest.mark.parametrize("form", ["one-time", "static"])
def test_malformed_keys_and_ciphertexts_of_the_other_components_are_refused(drivers, position, form):
    scene = staged(drivers, "x25519+mlkem768+sikep434", "fsxy")
    cases = [
        ("x25519", bytes(32), "degenerate"),
        ("x25519", b"\1" + bytes(31), "degenerate"),
        ("sikep434", SIKES["sikep434"].p.to_bytes(55, "little"), "not below"),
        ("sikep434", bytes(330), ""),
        ("mlkem768", b"\xff" * 3, "not below" if (position, form) == (1, "one-time") else "confirmation is wrong"),
    ]
    for component, value, cause in cases:
        assert cause in refusal(scene.forge, position, scene.replaced(position, f"{form} {component}", value)).text


@pytest.mark.parametrize("flow", FLOWS)
def test_messages_and_fields_of_another_session_are_refused(drivers, flow):
    alice, bob = drivers.pair(CHEAP)
    old = dict(enumerate(complete(alice, bob, flow), 1))
    scene = Scene(alice, bob, CHEAP, flow)
    for position in (2, 3):
        assert refusal(scene.deliver, position, old[position]).code == Code.GATE
        assert refusal(scene.forge, position, old[position]).code == Code.AUTHENTICATION
    for position in (1, 2, 3):
        for name, place in scene.fields(position).items():
            if name not in HEADER | {"mac"}:
                spliced = scene.replaced(position, name, old[position][place.start:place.stop])
                assert refusal(scene.forge, position, spliced).code == Code.AUTHENTICATION


@pytest.mark.parametrize("flow, other", list(itertools.permutations(FLOWS, 2)))
def test_messages_of_another_flow_are_refused_also_when_refitted(drivers, flow, other):
    alice, bob = drivers.pair(CHEAP)
    foreign = dict(enumerate(complete(alice, bob, other), 1))
    scene = Scene(alice, bob, CHEAP, flow)
    for position, message in foreign.items():
        refused = refusal(scene.deliver, position, message)
        assert refused.code == Code.WRONG_FLOW and flow in refused.text and other in refused.text
        refitted = bytearray(scene.messages[position])
        for name, source in fields_of(other, CHEAP, message).items():
            target = scene.fields(position).get(name, ())
            if name not in HEADER and target:
                size = min(len(source), len(target))
                refitted[target.start:target.start + size] = message[source.start:source.start + size]
        assert refusal(scene.forge, position, bytes(refitted)).code == Code.AUTHENTICATION


@pytest.mark.parametrize("flow", FLOWS)
def test_a_message_reflected_with_its_number_changed_is_refused(drivers, flow):
    scene = staged(drivers, CHEAP, flow)
    auth = scene.fields(2)["auth"]
    own_auth = scene.messages[3][:8] + scene.messages[2][auth.start:]
    assert refusal(scene.forge, 3, own_auth).code == Code.AUTHENTICATION
    if flow != "sigma-i":
        assert refusal(scene.alice.respond, flow, scene.messages[1], slot=1).code == Code.GATE
    else:
        own_second = scene.alice.respond(flow, scene.messages[1], slot=1)
        assert refusal(scene.alice.attempt, own_second).code == Code.UNKNOWN_PEER


@pytest.mark.parametrize("flow", FLOWS)
@pytest.mark.parametrize("change", [{"service": "other"}, {"text": b"x"}, {"purpose": "link"}], ids=str)
def test_a_wrong_service_context_or_purpose_stops_at_the_gate(drivers, flow, change):
    alice, bob = drivers.pair(CHEAP)
    first, other = alice.initiate(flow), Context(**change)
    refused = refusal(bob.respond, flow, first, other)
    assert refused.code == Code.GATE and all(cause in refused.text for cause in ("peer", "service", "context"))
    assert bob.counts().jobs == 0
    second = bob.respond(flow, Forger(flow, alice, bob, other).regate(first), other)
    assert refusal(alice.receive, Forger(flow, alice, bob).regate(second, first)).code == Code.AUTHENTICATION


@pytest.mark.parametrize("flow", FLOWS)
def test_a_wrong_suite_is_refused(drivers, flow):
    scene, (carol, dave) = staged(drivers, CHEAP, flow), drivers.pair("mlkem768")
    first, second, third = complete(carol, dave, flow)
    assert refusal(scene.deliver, 1, first).code == Code.GATE
    for position, message in ((2, second), (3, third)):
        refused = refusal(scene.deliver, position, message)
        assert refused.code == Code.WRONG_SUITE and f"mlkem768, not {CHEAP}" in refused.text
    carol.add(scene.bob.card)
    assert refusal(carol.initiate, flow).code == Code.WRONG_SUITE


@pytest.mark.parametrize("flow", ["fsxy", "bcnp"])
def test_a_strangers_first_message_costs_no_job(drivers, flow):
    _, bob = drivers.pair(DEFAULT)
    stranger = drivers.start("stranger", DEFAULT)
    stranger.add(bob.card)
    assert refusal(bob.respond, flow, stranger.initiate(flow)).code == Code.GATE
    assert bob.counts().jobs == 0


@pytest.mark.parametrize("flow", FLOWS)
def test_another_known_host_cannot_answer_and_learns_nothing_of_the_initiator(drivers, flow):
    (alice, _), carol = drivers.pair(CHEAP), drivers.start("carol", CHEAP)
    carol.add(alice.card), alice.add(carol.card, slot=1)
    refused = refusal(complete, alice, carol, flow)
    if flow == "sigma-i":
        assert refused.code == Code.UNKNOWN_PEER and '"carol", not "bob"' in refused.text
    else:
        assert refused.code == Code.GATE


def test_a_sigma_responder_refuses_a_stranger_and_anyone_but_the_name_it_wants(drivers):
    (alice, bob), stranger = drivers.pair(CHEAP), drivers.start("stranger", CHEAP)
    stranger.add(bob.card)
    assert stranger.card.fingerprint.hex() in refusal(complete, stranger, bob, "sigma-i").text
    third = alice.receive(bob.respond("sigma-i", alice.initiate("sigma-i"), only_from="carol"))
    assert refusal(bob.receive, third).code == Code.UNKNOWN_PEER
    bob.receive(alice.receive(bob.respond("sigma-i", alice.initiate("sigma-i"), only_from="alice")))
    assert bob.result.peer == "alice"


def test_sigma_hides_both_fingerprints_on_the_wire(drivers):
    alice, bob = drivers.pair(CHEAP)
    wire = b"".join(complete(alice, bob, "sigma-i"))
    assert alice.card.fingerprint not in wire and bob.card.fingerprint not in wire


@pytest.mark.parametrize("flow", FLOWS)
@pytest.mark.parametrize("suite", [CHEAP, "mlkem768"])
def test_registering_anothers_keys_under_a_new_name_gives_no_unknown_key_share(drivers, flow, suite):
    """Mallory's card holds Bob's keys. Alice calls Mallory, who passes the messages on to Bob."""
    alice, bob = drivers.pair(suite)
    mallory = drivers.start("mallory")
    mallory.cards[0] = handshake.Card("mallory", bob.card.suite, bob.card.kem_key, bob.card.signing_key)
    to_bob = Forger(flow, alice, bob)
    alice.pair_secret = alice.add(mallory.card, slot=1)
    first = alice.initiate(flow, peer=1)
    second = Forger(flow, alice, mallory).regate(bob.respond(flow, to_bob.regate(first)), first)
    assert refusal(alice.receive, second).code in (Code.AUTHENTICATION, Code.UNKNOWN_PEER)


@pytest.mark.parametrize("flow, initiating", sorted(set(itertools.product(FLOWS, [False, True])) - {("optls", False)}))
def test_an_impostor_who_knows_the_pair_secret_but_no_secret_key_is_refused(drivers, flow, initiating):
    ours, victim, impostor = drivers.start("ours", CHEAP), *(handshake.Identity("victim", CHEAP) for _ in "ab")
    pair = ours.add(victim.card)
    impostor.card, impostor.pair = victim.card, lambda _: pair
    arguments = (flow, impostor, [ours.card] if initiating else ours.card, handshake.context_for())
    with pytest.MonkeyPatch.context() as patch, pytest.raises(Refused) as refused:
        if flow != "sigma-i":
            patch.setattr(handshake, "_check", lambda _flow, _role, _hs, th, *_: (None, th))
        (handshake.respond if initiating else handshake.initiate)(Toward(ours, flow, initiating=initiating), *arguments)
    assert refused.value.code == Code.AUTHENTICATION


def test_the_replay_cache_holds_exactly_its_capacity_and_strangers_cannot_flush_it(host):
    def admitted(gate_is_open, first, end):
        return number(host("admit", int(gate_is_open), first, end)[0])

    assert admitted(False, 0, 1) == 1
    assert admitted(True, 0, 65536) == 65536 and admitted(True, 0, 2) == 0
    assert admitted(True, 65536, 65537) == 1
    assert admitted(True, 1, 2) == 0 and admitted(True, 0, 1) == 1
    assert admitted(False, 0, 1) == 0
