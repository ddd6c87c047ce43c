"""SIDH against the model, batches against single calls, and malformed input."""

import functools
import random

import pytest
from curve import add, double, multiply
from sike import ONE, Fp2, shake
from sike_support import (DAMAGED_SECRET_KEY, DECAPS, DEGENERATE_KEY, ENCAPS, KEYGEN, MODELS, NOT_REDUCED, OK, PRIMES,
                          SIDH_DECAPS, SIDH_ENCAPS, SIDH_KEYGEN, Backend, backends)
from support.driver import every_backend, largest_batch

BATCH = largest_batch()
BACKENDS = backends()
FASTEST = list(BACKENDS.values())[-1]

pytestmark = pytest.mark.parametrize("prime", PRIMES)


@pytest.fixture(scope="module", params=every_backend(BACKENDS))
def backend(request):
    with Backend(BACKENDS[request.param]) as driver:
        yield driver


@pytest.fixture(scope="module")
def fastest():
    with Backend(FASTEST) as driver:
        yield driver


class Exchange:
    """One honest run of SIKE and one of SIDH. jobs[operation] is its input, and results[operation] its output."""

    def __init__(self, backend, prime, seed):
        model, draw = MODELS[prime], random.Random(f"{prime} {seed}").randbytes
        self.jobs, self.results = {}, {}

        def run(operation, public, secret):
            self.jobs[operation] = public, secret
            status, *outputs = self.results[operation] = backend.one(prime, operation, public, secret)
            assert status == OK
            return outputs

        sike_coins = draw(model.message_bytes + model.secret_bytes(3)), draw(model.message_bytes)
        sidh_coins = draw(model.secret_bytes(3)), draw(model.secret_bytes(2))
        for keygen, (first, second) in [(KEYGEN, sike_coins), (SIDH_KEYGEN, sidh_coins)]:
            public_key, secret_key = run(keygen, b"", first)
            ciphertext, sent = run(keygen + 1, public_key, second)
            assert run(keygen + 2, ciphertext, secret_key) == [b"", sent]


@functools.cache
def exchange(prime, seed=0):
    with Backend(FASTEST) as driver:
        return Exchange(driver, prime, seed)


def with_element(prime, data, index, value):
    size = MODELS[prime].size
    return data[:index * size] + value.to_bytes(size, "little") + data[(index + 1) * size:]


def failure(status, honest_result):
    return status, bytes(len(honest_result[1])), bytes(len(honest_result[2]))


def rejection(prime, ciphertext, secret_key):
    size = MODELS[prime].message_bytes
    return OK, b"", shake(secret_key[:size] + ciphertext, size)


def encode(model, *points):
    return b"".join(model._encode(model._divide(x, z)) for x, z in points)


@functools.cache
def degenerate_keys(prime):
    """Reduced triples that name no curve, or a singular one."""
    model, x = MODELS[prime], (Fp2(5, 7), ONE)
    honest = exchange(prime).jobs[SIDH_DECAPS][0]
    return {
        "all zeros": bytes(len(honest)),
        "x(P - Q) = 0": honest[:4 * model.size] + bytes(2 * model.size),
        "A = 2": encode(model, x, double(x, ONE, model.p), x),
        "A = -2": encode(model, x, double(x, Fp2(0), model.p), x),
    }


@functools.cache
def wrong_bases(prime):
    """Triples on a smooth curve that are no basis of its 3^e-torsion. Each of the first five fails one check only."""
    model = MODELS[prime]
    p, q, difference = [(x, ONE) for x in model._decode(exchange(prime).jobs[SIDH_DECAPS][0])]

    def plus_thrice(start, step, start_minus_step):
        for _ in range(3):
            start, start_minus_step = add(start, step, start_minus_step, model.p), start
        return start

    top = ONE - p[0] * q[0] - p[0] * difference[0] - q[0] * difference[0]
    a24 = model._a24(model._divide(top * top, p[0] * q[0] * difference[0] * 4) - p[0] - q[0] - difference[0])
    p3, q3 = (multiply(point, 3, a24, model.p) for point in (p, q))
    p_minus_q3, q_minus_p3 = (plus_thrice(a, b, add(p, q, difference, model.p)) for a, b in [(p, q), (q, p)])
    # Adding (0, 0) inverts x.
    return {
        "P's order is too small": encode(model, p3, q, q_minus_p3),
        "Q's order is too small": encode(model, p, q3, p_minus_q3),
        "P's order is even": encode(model, p[::-1], q, difference[::-1]),
        "Q's order is even": encode(model, p, q[::-1], difference[::-1]),
        "dependent points": encode(model, p, p_minus_q3, q3),
        "the 2^e-torsion": exchange(prime).jobs[SIDH_ENCAPS][0],
        "all ones": encode(model, (ONE, ONE), (ONE, ONE), (ONE, ONE)),
        "all p - 1": (model.p - 1).to_bytes(model.size, "little") * 6,
    }


@functools.cache
def model_sidh(prime, coins3, coins2):
    model = MODELS[prime]
    three, two = model.scalar(3, coins3), model.scalar(2, coins2)
    public_key = model.public_key(3, three)
    secret_key = three.to_bytes(len(coins3), "little")
    return public_key, secret_key, model.public_key(2, two), model.shared(2, two, public_key)


@pytest.mark.parametrize("fill", [b"\x00", b"\xff", None], ids=["zeros", "ones", "random"])
def test_sidh_agrees_with_the_model(backend, prime, fill):
    coins = [exchange(prime).jobs[operation][1] for operation in (SIDH_KEYGEN, SIDH_ENCAPS)]
    coins3, coins2 = (fill * len(c) if fill else c for c in coins)
    public_key, secret_key, ciphertext, j = model_sidh(prime, coins3, coins2)
    assert backend.one(prime, SIDH_KEYGEN, b"", coins3) == (OK, public_key, secret_key)
    assert backend.one(prime, SIDH_ENCAPS, public_key, coins2) == (OK, ciphertext, j)
    assert backend.one(prime, SIDH_DECAPS, ciphertext, secret_key) == (OK, b"", j)


@pytest.mark.parametrize("count", [0, *range(2, BATCH + 1)])
def test_a_batch_gives_what_single_calls_give(fastest, prime, count):
    exchanges = [exchange(prime, seed) for seed in range(count)]
    for operation in range(6):
        jobs = [e.jobs[operation] for e in exchanges]
        assert fastest.batch(prime, operation, jobs) == [e.results[operation] for e in exchanges]


@pytest.mark.parametrize("operation", [ENCAPS, DECAPS, SIDH_ENCAPS, SIDH_DECAPS])
def test_a_malformed_job_leaves_the_rest_of_its_batch_alone(fastest, prime, operation):
    exchanges = [exchange(prime, seed) for seed in range(BATCH)]
    public, secret = exchanges[0].jobs[operation]
    malformed = [b"\xff" * len(public), *degenerate_keys(prime).values(), wrong_bases(prime)["dependent points"]]
    for number, points in enumerate(malformed):
        jobs, results = [e.jobs[operation] for e in exchanges], [e.results[operation] for e in exchanges]
        lane = (number + operation) % BATCH
        jobs[lane] = points + public[len(points):], secret
        results[lane] = fastest.one(prime, operation, *jobs[lane])
        assert fastest.batch(prime, operation, jobs) == results


@pytest.mark.parametrize("operation", [ENCAPS, DECAPS, SIDH_ENCAPS, SIDH_DECAPS])
def test_unreduced_elements_are_refused(fastest, prime, operation):
    model, honest = MODELS[prime], exchange(prime)
    public, secret = honest.jobs[operation]
    for index in range(6):
        for value in [model.p, model.p + 1, 256**model.size - 1]:
            result = fastest.one(prime, operation, with_element(prime, public, index, value), secret)
            assert result == failure(NOT_REDUCED, honest.results[operation])


def test_damaged_secret_keys_are_refused(fastest, prime):
    model, honest = MODELS[prime], exchange(prime)
    ciphertext, secret_key = honest.jobs[DECAPS]
    scalar_too_large = bytearray(secret_key)
    scalar_too_large[model.message_bytes + model.secret_bits[3] // 8] |= 1 << model.secret_bits[3] % 8
    damaged = [secret_key[:-model.size] + b"\xff" * model.size]
    if model.secret_bits[3] % 8:
        damaged.append(scalar_too_large)
    for key in damaged:
        assert fastest.one(prime, DECAPS, ciphertext, key) == failure(DAMAGED_SECRET_KEY, honest.results[DECAPS])


def test_degenerate_keys_are_refused(fastest, prime):
    honest = exchange(prime)
    for points in degenerate_keys(prime).values():
        for operation in [ENCAPS, SIDH_ENCAPS, SIDH_DECAPS]:
            result = fastest.one(prime, operation, points, honest.jobs[operation][1])
            assert result == failure(DEGENERATE_KEY, honest.results[operation])


def test_points_of_the_wrong_order_give_the_same_useless_secret_everywhere(backend, fastest, prime):
    for operation in [ENCAPS, SIDH_DECAPS]:
        job = wrong_bases(prime)["P's order is even"], exchange(prime).jobs[operation][1]
        result = backend.one(prime, operation, *job)
        assert result[0] == OK and result == fastest.one(prime, operation, *job)


def test_bad_ciphertexts_give_the_rejection_secret(fastest, prime):
    ciphertext, secret_key = exchange(prime).jobs[DECAPS]
    flipped = [ciphertext[:i] + bytes([ciphertext[i] ^ 1]) + ciphertext[i + 1:] for i in (0, len(ciphertext) - 1)]
    points = [*degenerate_keys(prime).values(), *wrong_bases(prime).values(), exchange(prime).jobs[SIDH_DECAPS][0]]
    for bad in flipped + [p + ciphertext[len(p):] for p in points]:
        assert fastest.one(prime, DECAPS, bad, secret_key) == rejection(prime, bad, secret_key)


def test_the_key_meets_no_points_but_a_basis_of_the_3_torsion(backend, prime):
    model = MODELS[prime]
    start = encode(model, *((x, ONE) for x in model.basis[3]))
    accepted, j_from_start = backend("basis", PRIMES.index(prime), start)
    assert accepted == b"\x01"
    assert backend("basis", PRIMES.index(prime), exchange(prime).jobs[SIDH_DECAPS][0])[0] == b"\x01"
    for name, points in (degenerate_keys(prime) | wrong_bases(prime)).items():
        assert backend("basis", PRIMES.index(prime), points) == [b"\x00", j_from_start], name
