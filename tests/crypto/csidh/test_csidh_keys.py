import collections
import itertools
import math

import pytest

from csidh_support import MODELS, SETS, Status, batches

SPACES = [(name, space) for name in SETS for space in MODELS[name].key_spaces]


def is_in_space(name, space, key):
    for indices, bound in batches(name, space):
        total = sum(abs(key[i]) for i in indices)
        if total > bound or space.startswith("dummy-free") and (total - bound) % 2:
            return False
    return not space.startswith("mcr") or min(key) >= 0


@pytest.mark.parametrize("name", SETS)
def test_every_space_is_there_with_its_size_and_ctidh_comes_first(fastest, name):
    reply = fastest("spaces", name)
    found = {space.decode(): int.from_bytes(bits, "little") for space, bits in zip(reply[::2], reply[1::2])}
    assert found == {space: round(entry["log2_size"]) for space, entry in MODELS[name].key_spaces.items()}
    assert reply[0] == b"ctidh"


@pytest.mark.parametrize("name, space", SPACES)
def test_sampled_keys_are_in_their_space_and_follow_the_seed(fastest, name, space):
    seeds = [fastest.seed() for _ in range(40)]
    keys = [fastest.sample(name, space, seed) for seed in seeds]
    assert all(is_in_space(name, space, key) and fastest.check(name, space, key) == Status.OK for key in keys)
    assert len(set(map(tuple, keys))) == len(keys)
    assert fastest.sample(name, space, seeds[0]) == keys[0]


def is_uniform(counts, cells):
    """Pearson's statistic is within five standard deviations of its mean, and exactly these cells occur."""
    expected = counts.total() / len(cells)
    statistic = sum((counts[cell] - expected) ** 2 / expected for cell in cells)
    return set(counts) == set(cells) and abs(statistic - len(cells) + 1) < 5 * math.sqrt(2 * len(cells) - 2)


@pytest.mark.parametrize("space", MODELS["toy"].key_spaces)
def test_sampling_is_uniform_on_a_small_space(fastest, space):
    keys = [key for key in itertools.product(range(-7, 8), repeat=3) if is_in_space("toy", space, key)]
    counts = collections.Counter(tuple(fastest.sample("toy", space)) for _ in range(16 * len(keys) + 2000))
    assert is_uniform(counts, keys)
    # The check must catch the classic mistake, in which +0 and -0 make zero twice as likely.
    assert not is_uniform(counts + collections.Counter({k: n for k, n in counts.items() if 0 in k}), keys)


def test_sampling_is_uniform_on_a_longer_batch(fastest):
    indices, bound = batches("csidh1024", "ctidh")[1]
    cells = [e for e in itertools.product(range(-bound, bound + 1), repeat=len(indices)) if sum(map(abs, e)) <= bound]
    keys = (fastest.sample("csidh1024", "ctidh") for _ in range(20 * len(cells)))
    assert is_uniform(collections.Counter(tuple(key[i] for i in indices) for key in keys), cells)


@pytest.mark.parametrize("name, space", SPACES)
def test_the_check_agrees_with_the_definition_at_every_bound(fastest, name, space):
    key = fastest.sample(name, space)
    for indices, bound in batches(name, space):
        for first, last in [(0, bound), (0, bound + 1), (0, -bound), (0, bound - 1), (-1, bound), (127, -128)]:
            changed = [0 if i in indices else e for i, e in enumerate(key)]
            changed[indices[0]], changed[indices[-1]] = first, last
            expected = Status.OK if is_in_space(name, space, changed) else Status.KEY_OUTSIDE_SPACE
            assert fastest.check(name, space, changed) == expected
    for wrong in ([], key[:-1], [*key, 0]):
        assert fastest.check(name, space, wrong) == Status.WRONG_LENGTH


def test_circl_keys_are_signed_nibbles_with_the_high_one_first(fastest):
    assert fastest("circl", bytes.fromhex("5bf0" + "00" * 34 + "87"))[0].hex() == "05fbff00" + "00" * 68 + "f807"
