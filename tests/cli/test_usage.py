"""The command line itself: help, options, exit statuses and files."""

import codecs
import json
import os
import re
import stat

import pytest

from support.daemons import run_isokex

ID = "00" * 16
KEY = bytes(range(32))


@pytest.mark.parametrize("line, cause", [
    ("frobnicate", 'unknown command "frobnicate"'),
    ("peer drop bob", 'unknown command "peer drop"'),
    ("status --jso", "unknown option --jso"),
    ("status --ttl 5", "status takes no --ttl"),
    ("status now", 'unexpected "now"'),
    ("new", "new needs PEER"),
    ("new bob --length", "needs its N"),
    ("new bob --length 15", "from 16 to 64"),
    ("new bob --length 32x", "from 16 to 64"),
    ("new bob --fresh=no", "takes no value"),
    ("new bob --ttl 1m30", "a time such as"),
    ("new bob --ttl -5", "a time such as"),
    ("new bob --ttl 1e3", "a time such as"),
    ("new bob --ttl 0", "a time such as"),
    ("new bob --service=", "needs a value"),
    ("new bob --format pem", "one of hex base64 raw"),
    ("get 12zz", "not a hex digit"),
    ("get 1234", "32 hex digits, not 4"),
    ("initiate bob ::1:7000", r"\[IPv6\]:PORT"),
    ("initiate bob host:70000", "HOST:PORT"),
    ("initiate bob -", "needs --out"),
    ("respond - --out /dev/stdout", "stdout carries the handshake"),
    ("respond :0 --flow optls --from bob", "anonymous"),
    ("respond :0 --flow nike", "no messages"),
    ("kem decaps x25519 --key k", "needs --ciphertext"),
    ("csidh csidh512 --key k --out k", "the same file"),
    ("wg wg0 bob --wg-peer short", "44 characters"),
    ("wg wg0 bob", "wg needs --wg-peer"),
    ("wg wg0 bob --wg-peer k --check", "--check needs --peers"),
    ("wg --peers f", "wg --peers needs IFACE;"),
    ("wg wg0 bob --peers f", 'unexpected "bob"'),
    ("wg wg0 --peers f --wg-peer k", "wg --peers takes no --wg-peer"),
    ("bench --rate 5 --concurrency 5", "choose"),
    ("bench --count 5 --duration 5", "choose"),
    ("bench --rate 0%", "a share from"),
    ("bench --rate 1001%", "a share from"),
    ("bench --rate 5%%", "a share from"),
    ("bench --for 50%", "a number from"),
    ("bench --warm-up -1", "a time such as"),
    ("bench --sweep --rate 50%", "choose --rate or --sweep"),
    ("bench --op noop --csv --sweep --plot -", "--plot needs a file"),
    ("bench --op noop --plot f.svg", "steps of --sweep"),
    ("bench --serve 127.0.0.1:0 --to 127.0.0.1:1", "choose --serve"),
    ("bench --serve 127.0.0.1:0 --rate 5", "--serve takes no --rate"),
    ("bench --to 127.0.0.1:1 --op key", "only --op handshake"),
    ("bench --to 127.0.0.1:1 --peer-socket s", "choose --to or"),
    ("bench --to 127.0.0.1:1 --concurrency 4097", "at most 4096"),
    ("bench --to 127.0.0.1", "HOST:PORT"),
    ("bench", "give --peer-socket"),
])
def test_a_usage_error_names_its_cause(folder, line, cause):
    run = run_isokex("--socket", folder / "absent", *line.split(), status=2, cwd=folder)
    assert re.search(cause, run.stderr) and "--help" in run.stderr and run.stdout == ""


@pytest.mark.parametrize("line", ["status", "id", "health", "metrics", "peer list", "new bob", f"get {ID}", "ping bob",
                                  "initiate bob 127.0.0.1:1", "respond 127.0.0.1:0", "bench --op noop",
                                  "watch bob --wait 0", "nike bob --allow-insecure"])
def test_without_a_daemon_the_status_is_three(folder, line):
    run = run_isokex(*line.split(), "--json", "--socket", folder / "absent", status=3)
    assert f"no daemon at {folder}/absent" in run.stderr and json.loads(run.stdout)["error"] == "no_daemon"


def test_a_socket_path_is_never_cut_short(folder):
    assert "at most 107 bytes" in run_isokex("status", "--socket", folder / ("s" * 120), status=3).stderr


def test_hostile_text_stays_text():
    run = run_isokex("--json", os.fsdecode(b'a"\x1b[2J\n\xff\xc2\x9b'), status=2)
    assert json.loads(run.stdout)["message"] == 'unknown command "a"\x1b[2J\n?\x9b"'
    assert run.stderr.count("\n") == 1 and r"\x1b[2J\x0a?\xc2\x9b" in run.stderr


@pytest.mark.parametrize("ttl, ms", [("90", 90_000), ("90s", 90_000), ("2m", 120_000), ("1.5h", 5_400_000),
                                     ("250ms", 250), ("1m30s", 90_000), (" 2 MIN\r", 120_000),
                                     ("5 minutes", 300_000), ("1 hour 2secs", 3_602_000)])
def test_options_stand_anywhere_and_times_are_read_as_people_write_them(mock, background, ttl, ms):
    command = background("--ttl", ttl, "new", "--service=db", "bob", "--fresh", "--json",
                         env=os.environ | {"ISOKEX_SOCKET": str(mock.path)})
    request = mock.serve("key_new", key={"key": KEY}).key_new
    assert (request.peer, request.service, request.ttl_ms, request.fresh) == ("bob", "db", ms, True)
    assert command.ends_with(0).next_json()["key"] == KEY.hex()


def test_wait_outlasts_a_daemon_that_is_still_starting(mock, background):
    command = background("health", "--wait", "2m", "--socket", mock.path)
    mock.accept()
    mock.close()
    mock.listen()
    mock.serve("health", health={"healthy": True})
    command.ends_with(0)


@pytest.mark.parametrize("form, content", [("hex", KEY.hex().encode() + b"\n"), ("raw", KEY),
                                           ("base64", codecs.encode(KEY, "base64"))])
def test_out_replaces_the_file_in_one_step_and_keeps_it_private(mock, background, folder, form, content):
    path = folder / "key"
    path.write_text("old")
    path.chmod(0o666)
    with path.open() as old:
        command = background("get", ID, "--out", path, "--format", form, "--socket", mock.path)
        mock.serve("key_get", key={"key": KEY})
        assert "key " not in str(command.ends_with(0).out) and old.read() == "old"
    assert path.read_bytes() == content and stat.S_IMODE(path.stat().st_mode) == 0o600
    assert sorted(entry.name for entry in folder.iterdir()) == ["key", "mock"]


@pytest.mark.parametrize("path", ["absent/key", "absent/", "."])
def test_an_unwritable_out_is_found_before_a_key_is_made(folder, path):
    assert "cannot write" in run_isokex("new", "bob", "--out", path, "--socket", "absent", status=1, cwd=folder).stderr


HEX = KEY.hex()
SAVED = {
    "raw": KEY,
    "no final newline": HEX.encode(),
    "upper case and CRLF": HEX.upper().encode() + b"\r\n\r\n",
    "BOM and comments": f"\ufeff# clé\n\n  {HEX[:20]} ; more\n\t{HEX[20:]}\u00a0\n".encode(),
    "old Mac": f"# key\r{HEX}\r".encode(),
    "openssl": KEY.hex(":").encode(),
    "prefixed": b"0x" + HEX.encode(),
    "PowerShell": f"{HEX}\r\n".encode("utf-16"),
    "UTF-16BE": f"\ufeff{HEX}\n".encode("utf-16-be"),
}
RAW_THAT_RESEMBLES_TEXT = [b"\xff\xfe" + bytes(72), b"\xff\xfe\x01\x00" * 18, b"#" + b"\xf3" * 31, b"\r\n\x00\x01" * 8,
                           b"1#" + b"\xf3" * 35]


@pytest.mark.parametrize("content, key", [pytest.param(saved, KEY, id=name) for name, saved in SAVED.items()]
                         + [(raw, raw) for raw in RAW_THAT_RESEMBLES_TEXT])
def test_key_files_are_read_as_people_save_them(mock, background, folder, content, key):
    (folder / "key").write_bytes(content)
    command = background("csidh", "csidh512", "--key", folder / "key", "--socket", mock.path)
    assert mock.serve("csidh", csidh={"curve": b"A"}).csidh.secret_key == key
    command.ends_with(0)


@pytest.mark.parametrize("content, cause", [(b"", "is empty"), (b"# only this\n", "key:1: there are no hex digits"),
                                            (b"00\n\n0g\n", "key:3: a character is not a hex digit"),
                                            (b"00\n001\n", "key:2: the number of hex digits is odd"),
                                            pytest.param(bytes(300_000), "too large", id="huge")])
def test_a_damaged_key_file_gets_its_line_and_cause(folder, content, cause):
    (folder / "key").write_bytes(content)
    assert cause in run_isokex("csidh", "csidh512", "--key", folder / "key", "--socket", folder / "s", status=1).stderr


def test_a_secret_key_is_not_overwritten_by_accident(folder):
    (folder / "key").write_bytes(KEY)
    for line in ("kem keygen mlkem768", "csidh csidh512 --generate"):
        run = run_isokex(*line.split(), "--key", folder / "key", "--socket", folder / "absent", status=1)
        assert "--force" in run.stderr and (folder / "key").read_bytes() == KEY
