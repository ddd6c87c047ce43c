"""Live exchanges with CIRCL from Debian's golang-github-cloudflare-circl-dev."""

import pathlib
from array import array

import pytest

from csidh_support import MODELS, Status
from support.circl import build_with_circl
from support.driver import Driver


@pytest.fixture(scope="module")
def circl():
    with Driver(build_with_circl(pathlib.Path(__file__).with_name("circl_peer.go"))) as driver:
        yield driver


@pytest.mark.parametrize("space", MODELS["csidh512"].key_spaces)
def test_a_key_of_any_space_agrees_with_one_of_circls(fastest, circl, space):
    ours, (packed, their_curve) = fastest.sample("csidh512", space), circl("keygen")
    assert fastest.validate("csidh512", their_curve) == Status.OK
    theirs = circl("derive", packed, fastest.act("csidh512", space, ours))
    assert theirs == [fastest.act("csidh512", space, ours, their_curve)]


def test_circls_key_gives_the_same_curve_here(library, circl):
    packed, curve = circl("keygen")
    key = list(array("b", library("circl", packed)[0]))
    assert library.check("csidh512", "original", key) == Status.OK
    assert library.act("csidh512", "original", key) == curve


def test_our_key_gives_the_same_secret_in_circl(fastest, circl):
    key, (_, curve) = fastest.sample("csidh512", "original"), circl("keygen")
    packed = bytes(high % 16 << 4 | low % 16 for high, low in zip(key[::2], key[1::2]))
    assert circl("derive", packed, curve) == [fastest.act("csidh512", "original", key, curve)]
