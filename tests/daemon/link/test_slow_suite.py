"""The default deadlines leave room for the slowest suite, on the slowest back end."""

from support.daemons import settings
from support.links import Watch, await_common_epoch, linked, new_key
from support.waiting import until


def test_a_link_is_made_renewed_and_gives_fresh_keys_over_csidh2048(hosts):
    flags = "--backend", "portable", "--workers", 1
    alice, bob = linked(hosts, *flags, suite="x25519+csidh2048+mlkem768", config=settings(link_renew="5s"))
    new_key(alice, bob, timeout_ms=0)
    new_key(bob, alice, timeout_ms=0, fresh=True)
    await_common_epoch(Watch(alice, "bob", every_ms=1000), Watch(bob, "alice"))
    until(lambda: alice.counter("renewals") and bob.counter("renewals"))
    new_key(alice, bob, timeout_ms=0)
    assert (alice.counter("links_made"), alice.counter("links_failed")) == (1, 0)
