"""Which ML-KEM keys a daemon keeps in their expanded form."""

import pytest
from support.daemons import introduce
from support.handshakes import FLOWS, agree, kem_round_trip


def figures(daemon):
    return tuple(daemon.counter(name) for name in ("mlkem_keys", "mlkem_key_hits", "mlkem_key_misses"))


@pytest.mark.parametrize("suite", ["x25519+mlkem768", "mlkem1024"])
def test_the_identity_and_the_peer_are_expanded_once_and_one_time_keys_never(hosts, suite):
    alice, bob = hosts.start("alice", suite=suite), hosts.start("bob", "--backend", "portable", suite=suite)
    introduce(alice, bob)
    assert figures(alice) == figures(bob) == (0, 0, 0)
    for done, (initiator, responder) in enumerate([(alice, bob), (bob, alice), (alice, bob)]):
        agree(initiator, responder)
        assert figures(alice) == figures(bob) == (2, 2 * done, 2)
    agree(alice, bob, flow=FLOWS["sigma-i"])
    assert figures(alice) == figures(bob) == (2, 4, 2)
    assert "isokex_mlkem_key_hits_total 4\n" in alice.call("metrics").text


def test_callers_own_keys_neither_enter_the_cache_nor_search_it(hosts):
    alice = hosts.start("alice")
    kem_round_trip(alice, alice, suite="mlkem768")
    assert figures(alice) == (0, 0, 0)
