"""The file of `isokex wg --peers`, as people save it and as they get it wrong."""

import base64
import json
import os
import random
import re

import pytest

from support.daemons import run_isokex


def public_key(number):
    return base64.b64encode(random.Random(number).randbytes(32)).decode()


A, B = public_key(1), public_key(2)
CLEAN = f"alice {A}\nbob {B}\n"


def run_wg(folder, content, *flags, status):
    if content is not None:
        (folder / "peers").write_bytes(content if isinstance(content, bytes) else content.encode())
    return run_isokex("wg", "wg0", "--peers", "peers", "--socket", "absent", *flags, status=status, cwd=folder)


def count(folder, content):
    return json.loads(run_wg(folder, content, "--check", "--json", status=0).stdout)["peers"]


SAVED = {
    "clean": CLEAN,
    "no final newline": CLEAN.strip(),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "BOM": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16, big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "tabs": CLEAN.replace(" ", "\t\t"),
    "no-break spaces": CLEAN.replace(" ", "\xa0"),
    "comments and blanks": f"# carol {public_key(3)}\n\n  alice {A} # caf\xe9\n \t\n; x\nbob {B} ;".encode("latin-1"),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_file_is_read_however_it_was_saved(folder, form):
    assert count(folder, SAVED[form]) == 2


@pytest.mark.parametrize("content", ["", "# none yet\n"])
def test_a_file_may_list_no_peer(folder, content):
    assert count(folder, content) == 0


FAULTS = {
    "no key": (f"alice {A}\r\nbob\r\n", "peers:2: the line has only one word; a line is"),
    "a comma": (f"alice,{A}", "peers:1: the line has only one word"),
    "swapped": (f"{A} alice", "peers:1: the line starts with a key"),
    "a WireGuard config": (f"PrivateKey = {A}", 'peers:1: "PrivateKey" needs a public key'),
    "a short key": (f"alice {A[1:]}", 'peers:1: "alice" needs .* 44 characters'),
    "a long key": (f"alice AAAA{A}", 'peers:1: "alice" needs .* 44 characters'),
    "a third word": (f"alice {A} 10.0.0.2", 'peers:1: more follows the key of "alice"'),
    "a bad name": (f"a\x1b[2J {A}", r'peers:1: "a\\x1b\[2J" is not a name: use 1 to 63'),
    "a long name": (f"{'a' * 64} {A}", "peers:1: .* is not a name"),
    "a name twice": (f"alice {A}\n\nalice {B}", 'peers:3: "alice" is on line 1 too'),
    "a key twice": (f"alice {A}\nbob {A}", 'peers:2: "bob" has the same key as "alice" on line 1'),
    "UTF-16 without a BOM": (CLEAN.encode("utf-16-le"), "peers:1: .*save the file as UTF-8"),
    "absent": (None, "cannot read peers: No such file"),
}


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("flags", [(), ("--check",)])
def test_a_fault_is_named_with_its_line_and_shows_no_key(folder, fault, flags):
    content, message = FAULTS[fault]
    run = run_wg(folder, content, *flags, status=1)
    assert re.fullmatch(f"isokex: {message}.*\n", run.stderr) and A[4:-4] not in run.stderr and run.stdout == ""


def test_the_limits_are_exact(folder):
    lines = [f"{number:063} {public_key(number)}\n" for number in range(1025)]
    assert count(folder, "".join(lines[:-1])) == 1024
    assert "peers:1025: more than the limit of 1024 peers" in run_wg(folder, "".join(lines), status=1).stderr
    assert count(folder, CLEAN.ljust(1 << 20)) == 2
    assert "limit of 1024 KiB" in run_wg(folder, CLEAN.ljust((1 << 20) + 1), status=1).stderr


def test_a_pipe_is_refused_without_waiting_for_a_writer(folder):
    os.mkfifo(folder / "peers")
    assert "peers is not a plain file" in run_wg(folder, None, status=1).stderr


def test_a_damaged_file_is_read_or_refused_in_one_line(folder):
    rng = random.Random(1)
    for _ in range(60):
        damaged = bytearray(CLEAN.encode(rng.choice(["utf-8", "utf-16"])))
        for _ in range(rng.randrange(1, 4)):
            damaged[rng.randrange(len(damaged))] = rng.choice(b"\0\n\r #;=A\xe2\xff")
        run = run_wg(folder, bytes(damaged), "--check", status=None)
        assert (run.returncode, run.stderr) == (0, "") or re.fullmatch(r"isokex: peers:\d+: .*\n", run.stderr)


def test_a_flag_that_the_daemon_refuses_for_every_peer_ends_the_command(hosts, folder):
    run = run_wg(folder, CLEAN, "--socket", hosts.start("hub").socket, "--service", "no name", status=1)
    assert run.stderr.count("is not a service's name") == 1
