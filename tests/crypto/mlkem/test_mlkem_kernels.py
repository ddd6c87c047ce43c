"""Each set of kernels against the contracts of crypto/mlkem/kernels.h and sponges.h, at their bounds."""

import array
import hashlib
import random

import mlkem as model
import pytest
from support.driver import Driver

Q, R = 3329, 2**16
FUNCTIONS = ["shake_128", "shake_256", "sha3_256", "sha3_512"]


@pytest.fixture(scope="module")
def driver(kernels):
    with Driver(f"tests/crypto/mlkem/kernel_driver_{kernels}") as running:
        yield running


def packed(*polynomials):
    return b"".join(array.array("h", coefficients).tobytes() for coefficients in polynomials)


def unpacked(data):
    return list(array.array("h", data))


def transform(driver, name, coefficients, *arguments):
    return unpacked(driver("poly", name, packed(coefficients), *arguments)[0])


def assert_congruent_within(bound, values, expected):
    assert max(map(abs, values)) < bound and [x % Q for x in values] == [x % Q for x in expected]


def extremes(low, high):
    """Polynomials at the ends of a range: constant, with each period of the transform's layers, and at random."""
    rng = random.Random(high)
    waves = [[ends[i >> bit & 1] for i in range(256)] for bit in range(9) for ends in ((low, high), (high, low))]
    return waves + [rng.choices([low, high], k=256) for _ in range(20)]


def test_reduction_and_scaling_are_exact_for_every_input(driver):
    for start in range(-(2**15), 2**15, 256):
        values = range(start, start + 256)
        assert transform(driver, "reduce", values) == [x % Q for x in values]
        assert_congruent_within(Q, transform(driver, "scale", values), [x * R for x in values])


@pytest.mark.parametrize("bits", [1, 4, 5, 10, 11])
def test_compression_and_decompression_are_exact_for_every_input(driver, bits):
    for start in range(0, Q, 256):
        values = [x % Q for x in range(start, start + 256)]
        assert transform(driver, "compress", values, bits) == [((x << bits) + Q // 2) // Q % 2**bits for x in values]
        values = [x % 2**bits for x in values]
        assert transform(driver, "decompress", values, bits) == model.expand(values, bits)


@pytest.mark.parametrize("bits", [1, 4, 5, 10, 11, 12])
def test_bytes_decode_and_encode_again_with_nothing_written_past_them(driver, bits):
    for data in b"\xff" * 32 * bits, random.Random(bits).randbytes(32 * bits):
        assert driver("recode", bits, data) == [packed(model.unpack(data, bits)), data + bytes(16)]


def test_the_lazy_transform_keeps_its_bound(driver):
    for values in extremes(1 - Q, Q - 1):
        assert_congruent_within(7 * Q, transform(driver, "ntt", values), model.ntt(values))


def test_the_lazy_inverse_keeps_its_bound_on_any_input(driver):
    # The scaling comes first, so the sums grow most from the inputs that it makes largest.
    unscale = 128 * pow(R, -1, Q)
    largest = [x * unscale % Q + lift * Q for x in (Q // 2, Q // 2 + 1, Q // 2 + 700) for lift in (-9, 8)]
    for values in extremes(-(2**15), 2**15 - 1) + [[x] * 256 for x in largest]:
        expected = [x * R for x in model.inverse_ntt(values)]
        assert_congruent_within(2 * Q, transform(driver, "inverse", values), expected)


@pytest.mark.parametrize("rank", [3, 4])
def test_the_product_keeps_its_bound(driver, rank):
    for values in extremes(1 - 7 * Q, 7 * Q - 1):
        a, b = [[2**12 - 1] * 256] * rank, [values] * rank
        result = unpacked(driver("product", rank, packed(*a), packed(*b))[0])
        assert_congruent_within(4 * Q, result, [x * pow(R, -1, Q) for x in model.dot(a, b)])


def test_every_pattern_of_rejections_leaves_the_rest_in_order(driver):
    for mask in range(256):
        values = [Q - 1 - i // 2 if mask >> i % 8 & 1 else Q + i // 2 for i in range(112)]
        block = model.pack(values, 12)[:168]
        assert unpacked(driver("accept", block)[0]) == [x for x in values if x < Q]


def hash_sponge(name, data):
    state = hashlib.new(name, data)
    digest = state.digest(32) if name.startswith("shake") else state.digest()
    return ["hash", FUNCTIONS.index(name), data], unpacked(digest.ljust(512, b"\0"))


def uniform_sponge(data):
    return ["uniform", data], model.uniform(data[:32], data[33], data[32])


def noise_sponge(seed):
    return ["noise", seed], [(x + 2) % Q - 2 for x in model.noise(seed, 0)]


def assert_queue_runs(driver, sponges):
    reply = driver("sponges", len(sponges), *(word for words, _ in sponges for word in words))
    assert [unpacked(output) for output in reply] == [expected for _, expected in sponges]


@pytest.mark.parametrize("name", FUNCTIONS)
def test_hashes_that_share_permutations_agree_with_hashlib_across_block_edges(driver, name):
    rng = random.Random(name)
    for start in range(32, 2 * 168 + 2, 5):
        assert_queue_runs(driver, [hash_sponge(name, rng.randbytes(size)) for size in range(start, start + 5)])


@pytest.mark.parametrize("count", range(25))
def test_sponges_of_any_kinds_and_lengths_run_side_by_side(driver, count):
    rng = random.Random(count)
    kinds = [
        lambda: hash_sponge(rng.choice(FUNCTIONS), rng.randbytes(rng.randrange(32, 1200))),
        lambda: uniform_sponge(rng.randbytes(34)),
        lambda: noise_sponge(rng.randbytes(32)),
    ]
    assert_queue_runs(driver, [rng.choice(kinds)() for _ in range(count)])


def test_a_seed_that_needs_a_fourth_block_is_sampled_alone_and_beside_others(driver):
    def is_unlucky(seed):
        return sum(x < Q for x in model.unpack(hashlib.shake_128(seed).digest(3 * 168), 12)) < 256

    unlucky = uniform_sponge(next(filter(is_unlucky, (i.to_bytes(34, "little") for i in range(10000)))))
    for queue in [unlucky], [unlucky] * 2, [uniform_sponge(bytes(range(34))), unlucky]:
        assert_queue_runs(driver, queue)
