"""Real daemons whose frames are lost, repeated, altered or cut off, and which are killed on the way."""

import concurrent.futures
import json
import threading

import pytest

from support.daemons import Hosts, frozen, settings
from support.links import EXPIRED, FOREVER, Watch, await_common_epoch, check_agreement, linked, new_key, proxied
from support.waiting import until
from support.wire import Refused

QUICK = settings(link_timeout="600ms", link_renew="150ms")
FRAMES = 26  # So many frames cover a link's handshake, a fresh key, an epoch and a renewal.
MISHAPS = {
    "lost": lambda body: [],
    "repeated": lambda body: [body, body],
    "altered": lambda body: [body[:-1] + bytes([body[-1] ^ 1])],
    "cut": lambda body: None,
}


def strike(proxy, number, mishap):
    """Cuts the link, and applies the mishap to frame `number` of the next one. Returns an event that is set then."""
    struck, opened = threading.Event(), threading.Event()

    def meddle(current, body):
        if current == 0:
            opened.set()
        if current != number or not opened.is_set():
            return [body]
        proxy.meddle = None
        try:
            return mishap(body)
        finally:
            struck.set()

    proxy.meddle = meddle
    proxy.cut()
    return struck


def ask_for_keys(daemon, peer):
    wire = daemon.connect()
    return wire, [wire.send("key_new", peer=peer, fresh=fresh, timeout_ms=FOREVER) for fresh in (False, True)]


def spoil_each_frame(mishap, *names):
    with Hosts() as hosts, proxied(hosts, *names, config=QUICK) as (near, far, proxy):
        watches, ids = (Watch(near, far.name, every_ms=100), Watch(far, near.name)), set()
        for number in range(2 * FRAMES):  # On a slow machine, more epochs come before the renewal.
            struck = strike(proxy, number, MISHAPS[mishap])
            wire, requests = ask_for_keys(near, far.name)
            for key in map(wire.answer, requests):
                assert far.call("key_get", id=key.id).key == key.key
                ids.add(key.id)
            until(struck.is_set)
            await_common_epoch(*watches)
            if number + 1 >= FRAMES and near.counter("renewals") > 0:
                break
        assert len(ids) == 2 * (number + 1) and near.counter("renewals") > 0


def kill_at_each_frame(victim):
    with Hosts() as hosts, proxied(hosts, config=QUICK) as (near, far, proxy):
        doomed, survivor = (near, far) if victim == "dialler" else (far, near)
        watches = [Watch(survivor, doomed.name, every_ms=100), Watch(doomed, survivor.name)]
        for number in range(FRAMES):
            with frozen(far):
                wire, requests = ask_for_keys(near, far.name)
                struck = strike(proxy, number, lambda body: doomed.process.kill() or [body])
            until(struck.is_set)
            doomed.wait()
            watches.append(Watch(doomed.start(), survivor.name))
            for key in map(wire.answer, requests if survivor is near else []):
                try:
                    assert far.call("key_get", id=key.id).key == key.key
                except Refused as refused:
                    assert refused.code == "NOT_FOUND"  # The peer accepted the key, and lost it when it was killed.
            new_key(near, far)
            await_common_epoch(watches[0], watches[-1])
        check_agreement(*watches)


CAMPAIGNS = {
    "lost": (spoil_each_frame, "lost", "alice", "bob"),
    "repeated": (spoil_each_frame, "repeated", "bob", "alice"),
    "altered": (spoil_each_frame, "altered", "alice", "bob"),
    "cut": (spoil_each_frame, "cut", "bob", "alice"),
    "the dialler is killed": (kill_at_each_frame, "dialler"),
    "the listener is killed": (kill_at_each_frame, "listener"),
}


@pytest.fixture(scope="module")
def campaigns():
    """Starts all campaigns at once, since they spend most of their time waiting for timeouts."""
    with concurrent.futures.ThreadPoolExecutor(len(CAMPAIGNS)) as pool:
        yield {name: pool.submit(*campaign) for name, campaign in CAMPAIGNS.items()}


@pytest.mark.parametrize("name", CAMPAIGNS)
def test_a_fault_at_each_frame_in_turn_is_survived(campaigns, name):
    campaigns[name].result()


def test_frames_may_come_a_byte_at_a_time_and_hold_no_key_or_name(hosts):
    with proxied(hosts) as (near, far, proxy):
        proxy.byte_by_byte = True
        keys = [new_key(near, far, service="orders", fresh=fresh) for fresh in (False, True)]
        traffic = b"".join(proxy.frames)
        assert not any(secret in traffic for key in keys for secret in (key.key, key.id, b"orders", b"alice"))


def test_a_black_hole_expires_the_key_and_heals_unaided(hosts):
    with proxied(hosts, config=QUICK) as (near, far, proxy):
        watches = Watch(near, far.name, every_ms=100), Watch(far, near.name)
        await_common_epoch(*watches)
        proxy.meddle = lambda number, body: []
        until(lambda: near.counter("links") == far.counter("links") == 0)
        until(lambda: all(watch.kinds()[-1] == EXPIRED for watch in watches))
        assert near.wire.refusal("key_new", peer=far.name, timeout_ms=100).code in ("TIMEOUT", "UNREACHABLE")
        proxy.meddle = None
        await_common_epoch(*watches)


def test_the_watch_command_outlives_restarts_of_either_daemon(hosts, background):
    daemons = alice, bob = linked(hosts, config=QUICK)
    outputs = [background("--socket", a.socket, "--json", "watch", b.name).out for a, b in ((alice, bob), (bob, alice))]

    def common():
        events = [[json.loads(line) for line in output.lines] for output in outputs]
        keys = [{event["epoch"]: event["key"] for event in own if event["event"] == "new"} for own in events]
        assert all(keys[0][epoch] == keys[1][epoch] for epoch in keys[0].keys() & keys[1].keys())
        return len(keys[0].keys() & keys[1].keys())

    for daemon in daemons:
        before = until(common)
        daemon.kill()
        daemon.start()
        until(lambda: common() > before)
