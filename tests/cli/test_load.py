"""What `isokex bench` measures and prints. No test here asks for a speed: each compares two accounts of one run."""

import csv
import json
import re
import time
from xml.etree import ElementTree

import pytest

from support.clients import linked_pair
from support.daemons import CHEAP_SUITE, run_isokex, settings

SVG = "{http://www.w3.org/2000/svg}"
NOOP = ("bench", "--op", "noop")
NO_STOCK = settings(stock=0)  # So that bench waits for no keys that are made ahead.


def bench(*arguments, **options):
    return json.loads(run_isokex(*NOOP, "--json", *arguments, **options).stdout)


def cpu_ms(daemon):
    """The kernel's own count. The clock's id is what clock_getcpuclockid gives."""
    return time.clock_gettime(~daemon.process.pid << 3 | 2) * 1000


def play_daemon(mock, readings, **status):
    """Answers one noop, and each status around it with the next reading of (cpu_us, stock, uptime_ms). Of
    the stock, a third counts as encapsulations, which are worth two keys each."""
    def answer_status():
        cpu_us, stock, uptime_ms = readings.pop(0)
        counters = [{"name": "cpu_us", "value": cpu_us}, {"name": "stock", "value": stock - stock // 6 * 2},
                    {"name": "stock_encapsulations", "value": stock // 6}]
        mock.answer(mock.expect("status"), status={"counters": counters, "uptime_ms": uptime_ms, **status})

    mock.greet()
    readings[:0] = readings[:1] * 2
    for _ in range(3):
        answer_status()
    with mock.set_aside():
        mock.serve("noop", done={})
    while readings:
        answer_status()


def test_each_side_gets_the_cpu_time_that_the_kernel_counts_for_it(hosts):
    alice, bob = hosts.pair(config=NO_STOCK)
    before = cpu_ms(alice), cpu_ms(bob)
    cost = alice.json("bench", "--peer-socket", bob.socket, "--count", 200)["cpu_ms"]
    for side, daemon, start in zip(("initiator", "responder"), (alice, bob), before):
        assert 0.8 * (cpu_ms(daemon) - start) < 200 * cost[side] <= cpu_ms(daemon) - start
    assert cost["total"] == pytest.approx(cost["initiator"] + cost["responder"], abs=1e-5)


@pytest.mark.parametrize("readings, expected", [
    # Ten keys were paid for before the run. Making them again costs 20 ms, and answering us 1 ms.
    ([(0, 16, 0), (5000, 6, 9000), (26000, 16, 9000), (27000, 16, 9000)], 25),
    # The run paid for twelve keys that it did not use, at 2 ms each.
    ([(0, 0, 0), (30000, 12, 9000), (38000, 16, 9000), (38000, 16, 9000)], 6),
    # The count went back, so the daemon has restarted.
    ([(7000, 0, 0), (5000, 0, 0)], None),
])
def test_keys_made_ahead_are_charged_to_the_run_that_uses_them(mock, background, readings, expected):
    command = background(*NOOP, "--count", 1, "--json", "--socket", mock.path)
    play_daemon(mock, readings)
    assert command.ends_with(0).next_json()["cpu_ms"] == {"initiator": expected, "responder": 0, "total": expected}


def test_a_side_out_of_reach_is_unknown_and_so_is_the_total(hosts):
    alice, _ = linked_pair(hosts, config=NO_STOCK)
    result = alice.json("bench", "--op", "key", "--peer", "bob", "--count", 10, "--for", 100)
    for figures in result["cpu_ms"], result["cores"]:
        assert figures["initiator"] > 0 and figures["responder"] is None is figures["total"]


def test_a_warm_up_is_run_but_not_counted_and_there_is_none_by_default(hosts):
    alice, bob = hosts.pair(config=NO_STOCK)
    load = ("bench", "--peer-socket", bob.socket, "--count", 5, "--rate", 200)
    assert alice.json(*load)["completed"] == 5 == bob.counter("handshakes")
    result = alice.json(*load, "--warm-up", "50ms")
    assert (result["completed"], result["compared"], bob.counter("handshakes")) == (5, 5, 5 + 10 + 5)
    assert "warm-up" in alice.cli(*load, "--warm-up", "1h", "--peer", "carol", status=1).stderr


@pytest.mark.parametrize("count, too_few", [(1, "p50 p90 p99 p999"), (99, "p99 p999"), (100, "p999"), (1000, "")])
def test_a_percentile_needs_a_sample_above_it(alice, count, too_few):
    result = alice.json(*NOOP, "--count", count)
    assert result["too_few_samples"] == too_few.split() and all(result["latency_ms"].values())
    shown = re.findall(r"^ +(p\d+|max) ", alice.cli(*NOOP, "--count", count).stdout, re.MULTILINE)
    assert shown == [name for name in ("p50", "p90", "p99", "p999", "max") if name not in too_few.split()]
    heading, row = csv.reader(alice.cli(*NOOP, "--count", count, "--csv").stdout.splitlines())
    assert len(row) == len(heading) and row[heading.index("too_few_samples")] == too_few


def test_the_histogram_holds_every_sample_and_gives_the_percentiles(alice):
    result = alice.json(*NOOP, "--count", 3000)
    bounds = [bar["le_ms"] for bar in result["histogram"]]
    samples = [bar["le_ms"] for bar in result["histogram"] for _ in range(bar["count"])]
    assert bounds == sorted(set(bounds)) == sorted(set(samples)) and len(samples) == 3000
    for name, rank in ("p50", 1500), ("p99", 2970), ("max", 3000):
        assert samples[rank - 1] == pytest.approx(result["latency_ms"][name], abs=0.0011)


def test_a_rate_may_be_a_share_of_the_capacity():
    result = bench("--rate", "2.5%", "--duration", "40ms", "--concurrency", 2)
    assert result["load_percent"] == 2.5 and result["rate"] == pytest.approx(result["capacity"] / 40, abs=0.001)
    assert result["completed"] == pytest.approx(result["rate"] * 0.04, abs=1)


def test_a_sweep_steps_up_to_the_capacity_and_sizes_a_rate(hosts, folder):
    alice, bob = hosts.pair(config=NO_STOCK)
    result = alice.json("bench", "--peer-socket", bob.socket, "--sweep", "--duration", "40ms", "--for", 5000,
                        "--plot", folder / "load.svg")
    steps = result["steps"]
    assert [step["load_percent"] for step in steps] == [10, 25, 50, 70, 80, 90, 100]
    for step in steps:
        assert step["rate"] == pytest.approx(result["capacity"] * step["load_percent"] / 100, abs=0.002)
        assert step["completed"] == step["compared"] > 0
    assert result["cores"] == pytest.approx({side: 5 * ms for side, ms in result["cpu_ms"].items()}, rel=1e-3)

    plot = ElementTree.parse(folder / "load.svg").getroot()
    curves = {group.get("id"): [(float(dot.get("cx")), float(dot.get("cy"))) for dot in group.iter(SVG + "circle")]
              for group in plot.iter(SVG + "g")}
    for name in steps[0]["latency_ms"].keys() - {"mean"}:
        assert len(curves.get(name, [])) == sum(name not in step["too_few_samples"] for step in steps)
    assert all(0 < x < int(plot.get("width")) and 0 < y < int(plot.get("height")) for x, y in sum(curves.values(), []))
    heights = [-y for _, y in sorted(zip((step["latency_ms"]["max"] for step in steps), (y for _, y in curves["max"])))]
    assert heights == sorted(heights) and CHEAP_SUITE in "".join(plot.itertext())


def test_a_sweep_prints_a_table_or_csv_even_if_its_plot_cannot_be_written(alice):
    sweep = (*NOOP, "--sweep", "--duration", "10ms", "--concurrency", 1, "--for", 1000)
    run = alice.cli(*sweep, "--plot", "/dev/full", status=1)
    assert len(re.findall(r"^ *\d+% ", run.stdout, re.MULTILINE)) == 7 and "\ncores " in run.stdout
    assert "No space" in run.stderr
    rows = list(csv.DictReader(alice.cli(*sweep, "--csv").stdout.splitlines()))
    assert len(rows) == 7 and rows[-1]["rate"] == rows[-1]["capacity"]
    assert all(row["cores_total"] == row["cpu_ms_total"] for row in rows)


def test_a_sweep_that_cannot_start_says_why_and_leaves_the_plot_alone(hosts, folder):
    alice, bob = hosts.start("alice"), hosts.start("bob")
    (folder / "old.svg").write_text("old")
    sweep = ("bench", "--peer-socket", bob.socket, "--sweep", "--duration", "1h", "--plot")
    assert alice.json(*sweep, folder / "old.svg", status=1)["error"] == "not_found"
    assert (folder / "old.svg").read_text() == "old"
    for path in folder, folder / "absent" / "load.svg", folder / "old.svg" / "load.svg":
        assert "cannot write" in alice.cli(*sweep, path, status=1).stderr


def test_a_daemons_text_stays_text_in_csv(mock, background):
    command = background(*NOOP, "--count", 1, "--csv", "--socket", mock.path)
    play_daemon(mock, [(0, 0, 0), (1, 0, 9000)], backend='=1,"a"\n')
    row, = csv.DictReader(command.ends_with(0).out.lines)
    assert row["backend"] == "'=1,\"a\"\\x0a"
