import hashlib
import itertools
import random

import pytest
from support.driver import Driver

FUNCTIONS = ["shake_128", "shake_256", "sha3_256", "sha3_512"]


@pytest.fixture(scope="module")
def driver():
    with Driver("tests/crypto/base/base_driver") as running:
        yield running


@pytest.mark.parametrize("name", FUNCTIONS)
def test_sponges_agree_with_hashlib_across_block_edges(driver, name):
    rng = random.Random(name)
    for size in range(2 * 168 + 2):
        data = rng.randbytes(size)
        model = hashlib.new(name, data)
        expected = model.digest(size) if name.startswith("shake") else model.digest()
        assert driver("sponge", FUNCTIONS.index(name), len(expected), rng.randrange(size + 1), data) == [expected]


def test_masks_are_right_at_every_sign_and_carry_edge(driver):
    ones = 2**64 - 1
    edges = [0, 1, 2**32 - 1, 2**32, 2**63 - 1, 2**63, 2**63 + 1, ones - 1, ones]
    for a, b in itertools.product(edges, edges):
        reply = driver("compare", a.to_bytes(8, "little"), b.to_bytes(8, "little"))
        expected = [ones * (a < b), ones * (a == b), ones * (a == b), min(a, b)]
        assert [int.from_bytes(field, "little") for field in reply] == expected


def test_the_portable_back_end_is_always_there_and_an_unknown_one_never(driver):
    assert driver("backend", "portable") == [b"portable", b"\1"]
    assert driver("backend", "avx1024") == []
