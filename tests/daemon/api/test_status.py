"""status, health and metrics."""

import re
import shutil
import subprocess

import pytest
from support.daemons import CHEAP_SUITE
from support.driver import SOURCE
from support.wire import pb, relay

ALERTS = SOURCE / "deploy" / "alerts.yml"


def samples(daemon):
    lines = [line.rsplit(" ", 1) for line in daemon.call("metrics").text.splitlines() if not line.startswith("#")]
    assert len(dict(lines)) == len(lines)
    return {name.removeprefix("isokex_"): float(value) for name, value in lines}


def test_status_describes_the_daemon(hosts):
    alice = hosts.start("alice", "--workers", 3, "--backend", "portable")
    status = alice.call("status")
    assert (status.name, status.backend, status.workers, status.listen) == ("alice", "portable", 3, "")
    assert [(identity.suite, identity.card) for identity in status.identities] == [(CHEAP_SUITE, "")]
    names = [counter.name for counter in status.counters] + list(pb.Status.DESCRIPTOR.fields_by_name)
    assert len(set(names)) == len(names)
    assert alice.call("health") == pb.Health(healthy=True)


def test_status_counts_a_peer_with_two_cards_once(hosts):
    alice, bob = hosts.pair()
    alice.call("peer_add", card=bob.call("identity_rotate").card, second_card=True)
    assert len(alice.call("peer_list").peers) == 2
    assert alice.counter("peers") == samples(alice)["peers"] == 1


def test_uptime_counts_time_asleep(hosts):
    alice = hosts.make("alice").allow_suspend().start()
    alice.suspend(3600)
    assert 3600 <= alice.call("status").uptime_ms / 1000 <= samples(alice)["uptime_seconds"] < 4000


def test_metrics_count_handshakes_by_flow_and_outcome(hosts):
    alice, bob = hosts.pair()
    for flow in (pb.FSXY, pb.FSXY, pb.OPTLS):
        relay(alice.wire, bob.wire, "bob", flow=flow)
    alice.wire.refusal("respond", message=b"junk", terms={"flow": pb.BCNP})
    alice.call("cancel", handle=alice.call("initiate", peer="bob").handle)
    seen = samples(alice)
    assert {name: value for name, value in seen.items() if name.startswith("handshakes_total") and value} == {
        'handshakes_total{flow="fsxy",outcome="established"}': 2,
        'handshakes_total{flow="fsxy",outcome="abandoned"}': 1,
        'handshakes_total{flow="bcnp",outcome="failed"}': 1,
        'handshakes_total{flow="optls",outcome="established"}': 1,
    }
    buckets = [value for name, value in seen.items() if name.startswith("handshake_duration_seconds_bucket")]
    assert buckets == sorted(buckets) and buckets[-1] == seen["handshake_duration_seconds_count"] == 3
    assert seen["queue_wait_seconds_count"] > 0 == seen["queued_jobs"]


@pytest.mark.skipif(not shutil.which("promtool"), reason="needs promtool, from the package prometheus")
def test_extra_metrics_and_alerts_pass_promtool(hosts):
    alice, bob = hosts.pair("--listen", "127.0.0.1:0")
    relay(alice.wire, bob.wire, "bob")
    alice.call("key_new", peer="bob")
    subprocess.run(["promtool", "check", "metrics"], input=alice.call("metrics").text, text=True, check=True)
    subprocess.run(["promtool", "check", "rules", ALERTS], check=True)


def test_the_manual_lists_every_metric_and_the_alerts_use_no_other(hosts):
    families = set(re.findall(r"^# TYPE isokex_(\w+)", hosts.start("alice").call("metrics").text, re.MULTILINE))
    manual, alerts = (SOURCE / "docs" / "operations.md").read_text(), ALERTS.read_text()
    table = manual.split("| Metric, after `isokex_` |")[1].split("\n\n")[0]
    assert set(re.findall(r"`(\w+)`", "".join(row.split("|")[1] for row in table.splitlines()[2:]))) == families
    assert set() < set(re.findall(r"isokex_(\w+?)(?:_bucket)?\b", alerts)) <= families
    assert set(re.findall(r"alert: (\w+)", alerts)) == set(re.findall(r"`(Isokex\w+)`", manual))
