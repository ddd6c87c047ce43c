"""Labels, endorsements and upgrades, which a released daemon lacks, do not keep it from linking with today's."""

import itertools

import pytest

from support.daemons import introduce, settings
from support.links import EXPIRED, FOREVER, LOOPBACK, Watch, await_common_epoch
from support.pki import Pki
from support.waiting import until
from versions import TODAY, new_key

CONFIG = settings(stock=0, link_renew="300ms")


@pytest.fixture(params=["today-dials", "release-dials"])
def ends(request, hosts, release):
    """(today's, the released one), which know each other's cards. Only one of them can dial."""
    listen = "--listen", f"{LOOPBACK}:0"
    new = TODAY.start(hosts, "alice", *listen * (request.param == "release-dials"), config=CONFIG)
    old = release.start(hosts, "bob", *listen * (request.param == "today-dials"), config=CONFIG)
    introduce(new, old)
    return new, old


def watch_each_other(ends):
    watches = [Watch(near, far.name, every_ms=200) for near, far in itertools.permutations(ends)]
    await_common_epoch(*watches)
    return watches


def check_keys(ends):
    for (maker, taker), fresh in itertools.product(itertools.permutations(ends), (False, True)):
        new_key(maker, taker, fresh=fresh)


def test_a_label_is_refused_and_nothing_is_stored(ends):
    new, old = ends
    watch_each_other(ends)
    each = {"peer": old.name, "label": "x", "timeout_ms": FOREVER}
    fresh, batch = each | {"fresh": True}, {"each": each, "count": 3}
    for kind, fields in ("key_new", each), ("key_new", fresh), ("keys_new", batch):
        refusal = new.wire.refusal(kind, **fields)
        assert refusal.code == "UNSUPPORTED" and "too old for keys with a label" in refusal.message
    key = new_key(old, new)
    assert [end.counter("keys") for end in ends] == [1, 1]
    assert new.call("key_take", id=key.id).key == old.call("key_get", id=key.id).key


def test_a_host_with_an_authority_and_endorsements_links_as_before(ends, hosts):
    new, root = ends[0], Pki(hosts.folder).root()
    new.reconfigure(CONFIG + root.section())
    root.endorse(new)
    watches = watch_each_other(ends)
    check_keys(ends)

    root.endorse(new, "--ttl", "1h")
    goal = new.counter("renewals") + 2
    until(lambda: new.counter("renewals") >= goal)
    check_keys(ends)
    assert [end.counter("links_made") for end in ends] == [1, 1]
    assert EXPIRED not in watches[0].kinds() + watches[1].kinds()


def test_a_released_listener_that_is_not_pinned_is_reported(hosts, release):
    old = release.start(hosts, "bob", "--listen", f"{LOOPBACK}:0")
    new = TODAY.start(hosts, "alice", config=Pki(hosts.folder).root().section(address=old.call("status").listen))
    assert "its daemon is too old" in new.call("ping", peer="bob", timeout_ms=FOREVER).detail
