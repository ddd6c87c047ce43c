"""Live exchanges with CIRCL from Debian's golang-github-cloudflare-circl-dev, which has no p610."""

import pathlib
import random

import pytest
from sike_support import DECAPS, ENCAPS, KEYGEN, MODELS, OK, SIDH_DECAPS, SIDH_ENCAPS, SIDH_KEYGEN, Backend, backends
from support.circl import build_with_circl
from support.driver import Driver

BACKENDS = backends()
ROUNDS = 3

pytestmark = pytest.mark.parametrize("prime", ["sikep434", "sikep503", "sikep751"])


@pytest.fixture(scope="module")
def program():
    return build_with_circl(pathlib.Path(__file__).with_name("circl_peer.go"))


@pytest.fixture
def circl(program, prime):
    with Driver(program, prime) as driver:
        yield driver


@pytest.fixture(params=BACKENDS)
def ours(request, prime):
    """Runs an operation that must succeed. An integer stands for that many coins."""
    draw = random.Random(prime).randbytes

    def run(operation, public, secret):
        status, *outputs = backend.one(prime, operation, public, draw(secret) if isinstance(secret, int) else secret)
        assert status == OK
        return outputs

    with Backend(BACKENDS[request.param]) as backend:
        yield run


def test_circl_encapsulates_to_our_key(ours, circl, prime):
    for _ in range(ROUNDS):
        public_key, secret_key = ours(KEYGEN, b"", MODELS[prime].message_bytes + MODELS[prime].secret_bytes(3))
        ciphertext, shared = circl("encaps", "sike", public_key)
        assert ours(DECAPS, ciphertext, secret_key) == [b"", shared]


def test_we_encapsulate_to_circls_key(ours, circl, prime):
    for _ in range(ROUNDS):
        ciphertext, shared = ours(ENCAPS, *circl("keygen", "sike"), MODELS[prime].message_bytes)
        assert circl("decaps", "sike", ciphertext) == [shared]


def test_plain_sidh_agrees_in_both_roles(ours, circl, prime):
    public_key, secret_key = ours(SIDH_KEYGEN, b"", MODELS[prime].secret_bytes(3))
    _, j = ours(SIDH_DECAPS, *circl("keygen", "two"), secret_key)
    assert circl("agree", "three", public_key) == [j]
    ciphertext, j = ours(SIDH_ENCAPS, *circl("keygen", "three"), MODELS[prime].secret_bytes(2))
    assert circl("agree", "two", ciphertext) == [j]
