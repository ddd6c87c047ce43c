"""The KEM and CSIDH calls."""

import suite as model
from support.daemons import DEFAULT_SUITE
from support.driver import backend_lanes
from support.handshakes import kem_round_trip
from support.requests import burst

CSIDH512 = model.GROUPS["csidh512"]


def test_a_kem_round_trip_in_each_family(hosts):
    alice = hosts.start("alice")
    for given, name in [("", DEFAULT_SUITE), ("MLKEM768 + x25519", "x25519+mlkem768"), ("sikep434", "sikep434")]:
        replies = kem_round_trip(alice, alice, suite=given, allow_insecure=True)
        assert {(reply.suite, reply.insecure) for reply in replies} == {(name, name == "sikep434")}


def test_the_kem_agrees_with_the_model_both_ways(hosts):
    alice, name = hosts.start("alice"), "x25519+mlkem768+sikep434"
    kem = model.Suite(name)
    secret_key, public_key = kem.keygen()
    sent = alice.call("kem_encaps", suite=name, public_key=public_key)
    assert kem.decaps(secret_key, sent.ciphertext) == sent.secret
    keys = alice.call("kem_keygen", suite=name)
    ciphertext, secret = kem.encaps(keys.public_key)
    assert alice.call("kem_decaps", suite=name, secret_key=keys.secret_key, ciphertext=ciphertext).secret == secret


def test_an_insecure_kem_needs_the_calls_or_the_daemons_permission(hosts):
    strict, lenient = hosts.start("alice"), hosts.start("bob", "--allow-insecure")
    for kind in ("kem_keygen", "kem_encaps", "kem_decaps"):
        refused = strict.wire.refusal(kind, suite="sikep434")
        assert refused.code == "INSECURE" and "broken" in refused.message
    assert lenient.call("kem_keygen", suite="sikep434").insecure


def test_actions_commute_alone_and_in_batches(hosts):
    alice = hosts.start("alice", "--workers", 1)
    ours = alice.call("csidh", generate=True)
    assert (ours.set, ours.key_space, len(ours.secret_key), alice.counter("batches")) == ("csidh512", "ctidh", 74, 0)
    theirs = [alice.wire.answer(i) for i in burst(alice.wire, 6, "csidh", generate=True, public_key=ours.curve)]
    assert len({reply.curve for reply in theirs}) == 6
    for reply in theirs[0], theirs[2]:
        public = alice.call("csidh", secret_key=reply.secret_key)
        assert public.secret_key == b""
        assert alice.call("csidh", secret_key=ours.secret_key, public_key=public.curve).curve == reply.curve
    assert (alice.counter("batches") > 0) == (backend_lanes()[alice.call("status").backend] > 1)


def test_bad_curves_and_keys_name_their_cause_and_cost_no_action(hosts):
    alice = hosts.start("alice")
    for curve, cause in [
        (bytes(64), "starting curve"),
        (CSIDH512.encode(2), "singular"),
        (CSIDH512.encode(CSIDH512.p - 2), "singular"),
        (CSIDH512.p.to_bytes(64, "little"), "p"),
        (CSIDH512.encode(1), "supersingular"),
        (bytes(63), "63"),
    ]:
        refused = alice.wire.refusal("csidh", generate=True, public_key=curve)
        assert refused.code == "INVALID" and cause in refused.message, refused
    for kind, fields, cause in [
        ("csidh", {}, "secret key"),
        ("csidh", {"secret_key": b"\x7f" * 74}, "key space"),
        ("csidh", {"secret_key": bytes(74), "generate": True}, "not both"),
        ("csidh", {"set": "csidh513", "generate": True}, "csidh513"),
        ("csidh", {"key_space": "tiny", "generate": True}, "tiny"),
        ("kem_keygen", {"suite": "rsa"}, "rsa"),
        ("kem_encaps", {"public_key": b"x"}, "1280"),
        ("kem_decaps", {"secret_key": b"x"}, "key"),
    ]:
        refused = alice.wire.refusal(kind, **fields)
        assert refused.code == "INVALID" and cause in refused.message.replace(",", ""), refused
    assert alice.counter("csidh_actions") == 0
