"""`new --count`, `get` and `release` with several ids, and `bench --batch`."""

import base64

import pytest

from support.clients import linked_pair
from support.daemons import Hosts, run_isokex
from support.waiting import until

A, B = "0a" * 16, "0b" * 16


@pytest.fixture(scope="module")
def pair():
    with Hosts() as hosts:
        yield linked_pair(hosts)


def rows_of(text):
    return [line.split(" ") for line in text.splitlines()]


@pytest.mark.parametrize("count, length", [(1, 32), (3, 16), (128, 64)])
def test_the_lines_of_new_can_be_piped_to_get_and_release(pair, count, length):
    alice, bob = pair
    held = alice.counter("keys")
    made = alice.cli("new", "bob", "--count", count, "--length", length).stdout
    rows = rows_of(made)
    assert len({row[1] for row in rows}) == count
    assert {(len(row[1]), *row[2:]) for row in rows} == {(2 * length, "bob", "made_here")}
    fetched = bob.cli("get", "-", input=made).stdout
    assert rows_of(fetched) == [[*row[:2], "alice", "made_by_peer"] for row in rows]
    assert bob.cli("release", "-", input=fetched).stdout.split()[1::2] == [row[0] for row in rows]
    until(lambda: alice.counter("keys") == held)


def test_json_lists_what_single_keys_give(pair):
    alice, bob = pair
    made = alice.json("new", "bob", "--count", 3, "--service", "s")["keys"]
    ids = [key["id"] for key in made]
    single, fetched = bob.json("get", ids[2], "--service", "s"), bob.json("get", *ids[::-1], "--service", "s")["keys"]
    assert [key["key"] for key in fetched] == [key["key"] for key in made[::-1]]
    assert fetched[0] | {"expires_in_ms": 0} == single | {"expires_in_ms": 0} and made[0].keys() == single.keys()
    assert alice.json("release", ids[0], "--service", "s") == {"released": ids[0]}
    assert alice.json("release", *ids[1:], "--service", "s") == {"released": ids[1:]}


def test_with_out_only_the_file_has_the_keys(pair, folder):
    alice, bob = pair
    shown = alice.cli("new", "bob", "--count", 2, "--out", folder / "made", "--format", "base64").stdout
    saved = rows_of((folder / "made").read_text())
    assert rows_of(shown) == [[row[0], "-", *row[2:]] for row in saved]
    assert (folder / "made").stat().st_mode & 0o777 == 0o600
    for text in shown, (folder / "made").read_text():
        run = bob.cli("get", "-", "--out", "-", input=text)
        assert [row[1] for row in rows_of(run.stdout)] == [base64.b64decode(row[1]).hex() for row in saved]
        assert [row[1] for row in rows_of(run.stderr)] == ["-", "-"]


@pytest.mark.parametrize("text", [
    f"{A} {B}".encode(),
    f"{A};{B}\r".encode(),
    f'\ufeff# ids\r\n\r\n "{A.upper()}",\r\n\t0x{B} # last\r\n'.encode(),
    f"{A}\r\n{B}\r\n".encode("utf-16"),
    f"{A} {'0c' * 16} db-1.example made_here\n{B}\n".encode(),
])
def test_ids_are_read_however_they_were_saved(mock, background, folder, text):
    (folder / "ids").write_bytes(text)
    with open(folder / "ids") as ids:
        command = background("release", "-", "--socket", mock.path, stdin=ids)
    assert [key_id.hex() for key_id in mock.serve("keys_release", done={}).keys_release.ids] == [A, B]
    command.ends_with(0)


def test_a_bad_id_is_named_and_the_other_keys_are_kept(pair):
    alice, bob = pair
    first, second = (row[0] for row in rows_of(alice.cli("new", "bob", "--count", 2).stdout))
    for command in "get", "release":
        for operands, text, status, words in [
            ([first, A, second], "", 1, f"id 2 of 3 ({A}): "),
            ([first, second, first], "", 1, "repeats id 1"),
            ([first, second[:-2]], "", 2, "id 2 of 2: an id is 32 hex digits, not 30"),
            ([first, "-"], "", 2, "either ids or -"),
            ([first] * 129, "", 2, "at most 128"),
            (["-"], f"{first}\n" * 129, 1, "at most 128"),
            (["-"], f"{first}\n\n{second} {'5e' * 32}\n", 1, "word 2 on line 3"),
            (["-"], "# nothing\n", 1, "no ids"),
        ]:
            run = bob.cli(command, *operands, input=text, status=status)
            assert words in run.stderr and not run.stdout and "5e5e5e" not in run.stderr
    assert len(bob.json("get", first, second)["keys"]) == 2


@pytest.mark.parametrize("line, words", [
    ("new bob --count 129", "at most 128 keys, not 129"),
    ("new bob --count 0", "--count needs"),
    ("new bob --count 2 --fresh", "one at a time"),
    ("new bob --count 2 --format raw", "hex or base64"),
    ("bench --op key --batch 129", "from 1 to 128"),
    ("bench --op noop --batch 2", "--op key"),
    ("bench --op key --batch 2 --fresh", "--fresh"),
])
def test_a_batch_that_cannot_work_is_refused_without_a_daemon(line, words):
    assert words in run_isokex(*line.split(), status=2).stderr


def run_of(count=2, **fields):
    return {"common": {"peer": "bob"}, "ids": [bytes(16)] * count, "keys": [bytes(32)] * count} | fields


@pytest.mark.parametrize("body", [
    {"key": {"key": bytes(32), "id": bytes(16)}},
    *({"keys": {"runs": runs}} for runs in [
        [], [run_of(1)], [run_of(), run_of(1)], [run_of(common=None)], [run_of(keys=[bytes(32)])],
        [run_of(ids=[bytes(16), bytes(15)])], [run_of(keys=[bytes(32), bytes(16)])],
    ]),
])
def test_an_answer_without_the_keys_that_were_asked_for_is_an_error(mock, background, body):
    command = background("new", "bob", "--count", 2, "--json", "--socket", mock.path)
    mock.serve("keys_new", **body)
    assert command.ends_with(1).next_json()["error"] == "protocol"


@pytest.mark.parametrize("op, compared", [("key", 1000), ("new", 0)])
def test_bench_counts_the_keys_of_its_batches(pair, op, compared):
    alice, bob = pair
    before = alice.counter("keys_made"), alice.counter("requests")
    result = alice.json("bench", "--op", op, "--batch", 64, "--count", 1000, "--peer-socket", bob.socket)
    assert (result["batch"], result["unit"], result["completed"], result["compared"]) == (64, "keys", 1000, compared)
    assert alice.counter("keys_made") - before[0] == 1000 and alice.counter("requests") - before[1] < 100
