import hashlib
import json
import random

import mlkem as model
import pytest
from support.driver import Driver, vector_text

Q = 3329
OK = b"\0"
PUBLIC_BYTES, CIPHERTEXT_BYTES = {768: 1184, 1024: 1568}, {768: 1088, 1024: 1568}


@pytest.fixture(scope="module", params=[768, 1024])
def size(request):
    return request.param


@pytest.fixture(scope="module")
def driver(size, kernels):
    """Also demands that each key gives the same reply in its expanded form."""

    def call(command, *arguments):
        reply = running(command, *arguments)
        if command == "keygen":
            return reply
        from_bytes, from_expanded = reply[: len(reply) // 2], reply[len(reply) // 2:]
        assert from_bytes == from_expanded
        return from_bytes

    with Driver("tests/crypto/mlkem/mlkem_driver", str(size), kernels) as running:
        yield call


def test_every_acvp_case_passes(driver, size):
    """mlkem768-acvp.json and mlkem1024-acvp.json are each {"testGroups": [...]}. The groups are that size's in
    internalProjection.json of ML-KEM-keyGen-FIPS203 and ML-KEM-encapDecap-FIPS203, under gen-val/json-files in
    github.com/usnistgov/ACVP-Server. Those of the former also get "function": "keyGen".
    ../suite/test_provider.py runs the groups that check keys, since some of their keys have a wrong length."""
    seen = set()
    for group in json.loads(vector_text(f"mlkem{size}-acvp.json"))["testGroups"]:
        if group["function"].endswith("KeyCheck"):
            continue
        for case in group["tests"]:
            v = {k: bytes.fromhex(x) for k, x in (group | case).items() if k in ("d", "z", "ek", "dk", "c", "k", "m")}
            seen.add(group["function"])
            if group["function"] == "keyGen":
                assert driver("keygen", v["d"] + v["z"]) == [v["dk"], v["ek"]]
            elif group["function"] == "encapsulation":
                assert driver("encaps", v["ek"], v["m"]) == [OK, v["c"], v["k"]]
            else:
                assert driver("decaps", v["dk"], v["c"]) == [OK, v["k"]]
    assert len(seen) == 3


@pytest.mark.parametrize("seed", range(3))
def test_agrees_with_the_model_also_on_rejection(driver, size, seed):
    rng = random.Random(seed)
    coins, message, garbage = rng.randbytes(64), rng.randbytes(32), rng.randbytes(CIPHERTEXT_BYTES[size])
    secret, public = model.keygen(coins, size // 256)
    ciphertext, shared = model.encaps(public, message)
    assert driver("keygen", coins) == [secret, public]
    assert driver("encaps", public, message) == [OK, ciphertext, shared]
    assert driver("decaps", secret, ciphertext) == [OK, shared]
    for bad in (garbage, ciphertext[:-1] + bytes([ciphertext[-1] ^ 1])):
        assert driver("decaps", secret, bad) == [OK, model.decaps(secret, bad)]


@pytest.mark.parametrize("position", [0, 255, 256, 767, -1])
def test_a_coefficient_of_q_is_refused_and_q_minus_one_is_not(driver, size, position):
    def key_with(value):
        return (value << 12 * (position % size)).to_bytes(PUBLIC_BYTES[size], "little")

    status, ciphertext, shared = driver("encaps", key_with(Q), bytes(32))
    assert status != OK and not any(ciphertext + shared)
    assert driver("encaps", key_with(Q - 1), bytes(32))[0] == OK


def test_a_secret_key_with_a_wrong_hash_is_refused(driver, size):
    secret = bytearray(driver("keygen", bytes(64))[0])
    secret[PUBLIC_BYTES[size] + 16] ^= 1
    status, shared = driver("decaps", secret, bytes(CIPHERTEXT_BYTES[size]))
    assert status != OK and not any(shared)


def test_a_secret_key_whose_vectors_are_not_reduced_is_not_refused(driver, size):
    """FIPS 203 checks the modulus only before encapsulating."""
    rng = random.Random(size)
    s = t = b"\xff" * (PUBLIC_BYTES[size] - 32)
    public, z, ciphertext = t + rng.randbytes(32), rng.randbytes(32), rng.randbytes(CIPHERTEXT_BYTES[size])
    secret = s + public + hashlib.sha3_256(public).digest() + z
    assert driver("decaps", secret, ciphertext) == [OK, hashlib.shake_256(z + ciphertext).digest(32)]


def test_a_change_anywhere_in_a_ciphertext_is_rejected(driver):
    secret, public = driver("keygen", bytes(range(64)))
    ciphertext = driver("encaps", public, bytes(32))[1]
    for position in range(0, len(ciphertext), 7):
        bad = bytearray(ciphertext)
        bad[position] ^= 1
        assert driver("decaps", secret, bad) == [OK, hashlib.shake_256(secret[-32:] + bad).digest(32)]
