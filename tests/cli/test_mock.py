"""The command line and the library beneath it, against a daemon that misbehaves on cue."""

import base64
import os
import random
import subprocess

import pytest

from support.clients import new_key_event
from support.daemons import MovableClock
from support.wire import frame, pb

KEY = bytes(range(32))


def response(request_id=2, **body):
    return frame(pb.Response(id=request_id, **body).SerializeToString())


GARBAGE = {
    "text": b"HTTP/1.1 400 Bad Request\r\n\r\n",
    "empty frame": frame(b""),
    "oversized": (65537).to_bytes(4, "big"),
    "not protobuf": frame(b"\xff" * 40),
    "no body": response(),
    "another request's body": response(done={}),
    "an id that was never used": response(99, key={"key": KEY}),
    "no key": response(key={"peer": "bob"}),
    "short key": response(key={"key": KEY[:15]}),
    "another length than asked": response(key={"key": KEY[:16]}),
    "a NUL in the peer's name": response(key={"key": KEY, "peer": "bob\0by"}),
    "a flood of list entries": response(peers={"peers": [{}] * 32000}),
}


@pytest.mark.parametrize("name", GARBAGE)
@pytest.mark.parametrize("greeted", [False, True])
def test_garbage_is_an_error_and_never_a_key(mock, background, name, greeted):
    command = background("new", "bob", "--json", "--socket", mock.path)
    if greeted:
        mock.greet()
        mock.expect("key_new")
    else:
        mock.accept()
    mock.connection.sendall(GARBAGE[name])
    assert command.ends_with(1).next_json()["error"] == "protocol"


def test_damaged_answers_never_crash_it(mock, background):
    rng = random.Random(1)
    identity = {"name": "a", "suite": "x25519", "fingerprint": KEY, "card": "isokex1"}
    answers = [
        ("status", {"status": {"identities": [identity], "counters": [{"name": "n", "value": 1}]}}),
        ("id", {"identity": identity}),
        ("ping bob", {"ping": {"failed": 2, "detail": "no"}}),
        ("new bob", {"key": {"key": KEY, "flow": 1, "secrecy": 4, "authentication": 3, "insecure": True}}),
    ]
    for line, body in answers * 15:
        command = background(*line.split(), "--json", "--socket", mock.path)
        mock.greet()
        damaged = bytearray(response(mock.expect().id, **body))
        damaged[rng.randrange(4, len(damaged))] ^= 1 << rng.randrange(8)
        mock.connection.sendall(damaged)
        mock.hang_up()
        assert command.next_json() and command.process.wait() in (0, 1, 3)
        command.err.wait_for_end()
        assert all(line.startswith("isokex: ") for line in command.err.lines)


def test_values_from_a_later_daemon_are_tolerated_a_byte_at_a_time(mock, background):
    command = background("new", "bob", "--json", "--socket", mock.path)
    mock.greet()
    body = pb.Response(id=mock.expect().id, key={"key": KEY, "flow": 77, "secrecy": 77}).SerializeToString()
    for byte in frame(body + b"\xf8\x07\x01"):
        mock.connection.send(bytes([byte]))
    result = command.ends_with(0).next_json()
    assert (result["key"], result["flow"], result["secrecy"]) == (KEY.hex(), "unknown", "unknown")


@pytest.mark.parametrize("name, number", [*pb.Error.Code.items(), ("INTERNAL", 999)])
def test_each_error_code_keeps_its_name(mock, background, name, number):
    command = background("new", "bob", "--json", "--socket", mock.path)
    mock.serve("key_new", error={"code": number, "message": "the cause"})
    assert command.ends_with(1).next_json() == {"error": name.lower(), "message": "the cause"}


def test_a_refused_connection_gives_the_daemons_reason(mock, background):
    command = background("status", "--socket", mock.path)
    mock.accept()
    mock.connection.sendall(response(0, error={"code": "BUSY", "message": "too many clients"}))
    assert "too many clients" in str(command.ends_with(1).err)


def test_a_silent_daemon_times_out(mock, background):
    command = background("status", "--timeout", "50ms", "--json", "--socket", mock.path)
    assert command.ends_with(1).next_json()["error"] == "timeout"


def test_a_daemon_that_dies_mid_request_is_status_three(mock, background):
    command = background("status", "--json", "--socket", mock.path)
    mock.greet()
    mock.expect("status")
    mock.hang_up()
    assert command.ends_with(3).next_json()["error"] == "disconnected"


def test_peer_list_joins_full_pages(mock, background):
    command = background("peer", "list", "--json", "--socket", mock.path)
    page = [{"name": f"{i:x}", "suite": "x25519", "fingerprint": KEY} for i in range(1330)]
    mock.serve("peer_list", peers={"peers": page, "cursor": b"more"})
    request = mock.expect("peer_list")
    mock.answer(request, peers={"peers": [{"name": "last"}]})
    assert request.peer_list.cursor == b"more"
    assert [peer["name"] for peer in command.ends_with(0).next_json()["peers"]] == [p["name"] for p in page] + ["last"]


@pytest.mark.parametrize("problems, status", [([], 0), (["the disk is full"], 1)])
def test_warnings_are_shown_and_leave_the_exit_status_alone(mock, background, problems, status):
    health = {"healthy": not problems, "problems": problems, "warnings": ["a reload failed"]}
    as_json = background("health", "--json", "--socket", mock.path)
    mock.serve("health", health=health)
    assert as_json.ends_with(status).next_json() == health
    plain = background("health", "--socket", mock.path)
    mock.serve("health", health=health)
    assert plain.ends_with(status).out.lines[-1].split(maxsplit=1) == ["warning", "a reload failed"]


def test_a_new_key_is_made_here_even_if_an_older_daemon_does_not_say_so(mock, background):
    command = background("new", "bob", "--json", "--socket", mock.path)
    mock.serve("key_new", key={"key": KEY, "id": KEY[:16]})
    assert command.ends_with(0).next_json()["made_here"] is True


def next_event(command):
    event = command.next_json()
    return event["event"], int(event["epoch"][:2], 16)


def test_a_watch_starts_first_outlives_a_restart_and_gives_each_epoch_once(mock, background):
    mock.close()
    command = background("watch", "bob", "--every", "1m", "--json", "--socket", mock.path)
    command.err.wait_for("waiting for the daemon")
    mock.listen()
    watch = mock.serve("watch", done={})
    for number in (1, 1, 2):
        mock.answer(watch, event=new_key_event(number))
    assert [next_event(command), next_event(command)] == [("new", 1), ("new", 2)]
    mock.hang_up()
    assert next_event(command) == ("expired", 2)

    assert mock.serve("watch", done={}).watch == watch.watch
    for event in (new_key_event(2), {"kind": 9}, new_key_event(3), {"kind": "REVOKED", "epoch": b"\3" * 16}):
        mock.answer(watch, event=event)
    assert [next_event(command), next_event(command)] == [("new", 3), ("revoked", 3)]
    assert len(command.ends_with(1).out.lines) == 5


def test_a_key_expires_even_if_the_daemon_has_frozen(mock, background):
    command = background("watch", "bob", "--json", "--socket", mock.path)
    mock.answer(mock.serve("watch", done={}), event=new_key_event(1, life_ms=1))
    assert [next_event(command), next_event(command)] == [("new", 1), ("expired", 1)]
    command.stop()


def test_a_key_expires_while_the_machine_sleeps(mock, background, folder):
    clock = MovableClock(folder)
    command = background("watch", "bob", "--json", "--socket", mock.path, **clock.for_command())
    mock.answer(mock.serve("watch", done={}), event=new_key_event(1, life_ms=3_600_000))
    assert next_event(command) == ("new", 1)
    clock.advance(7200)
    assert next_event(command) == ("expired", 1)
    command.stop()


def test_a_watch_says_what_it_waits_for(mock, background):
    command = background("watch", "bob", "--service", "vpn", "--socket", mock.path)
    mock.serve("watch", done={})
    command.err.wait_for('no key yet: bob must watch this host too, with the service "vpn".*ping bob --service vpn')
    command.stop()


def test_a_watch_ends_with_its_reader_and_not_a_period_later(mock, background):
    reader, writer = os.pipe()
    command = background("watch", "bob", "--socket", mock.path, preexec_fn=lambda: os.dup2(writer, 1))
    os.close(writer)
    mock.answer(mock.serve("watch", done={}), event=new_key_event(1))
    assert os.read(reader, 200).startswith(b"new ")
    os.close(reader)
    assert command.ends_with(0).err.lines == []


def test_a_reader_that_left_early_is_not_worth_a_message(mock, background):
    reader, writer = os.pipe()
    os.close(reader)
    command = background("status", "--socket", mock.path, preexec_fn=lambda: os.dup2(writer, 1))
    os.close(writer)
    mock.serve("status", status={})
    assert command.ends_with(1).err.lines == []


@pytest.mark.parametrize("stream", [0, 1])
def test_nothing_takes_the_place_of_a_closed_stream(mock, background, stream):
    command = background("initiate", "bob", "-", "--out", os.devnull, "--socket", mock.path,
                         stdin=subprocess.DEVNULL, preexec_fn=lambda: os.close(stream))
    mock.serve("initiate", step={"handle": 1, "message": b"M1"})
    assert "Bad file descriptor" in str(command.ends_with(1).err)


def test_a_cancelled_watch_asks_again_but_a_denied_one_ends(mock, background):
    command = background("watch", "bob", "--json", "--socket", mock.path)
    mock.answer(mock.serve("watch", done={}), error={"code": "CANCELLED"})
    mock.answer(mock.expect("watch"), error={"code": "DENIED", "message": "not yours"})
    assert command.ends_with(1).next_json()["error"] == "denied"


def test_a_failing_sink_is_retried_and_reported_until_it_works(mock, background, folder):
    script = 'test -e works && echo "$ISOKEX_EVENT $ISOKEX_PEER $ISOKEX_EPOCH $(cat)"'
    command = background("watch", "bob", "--exec", script, "--out", "key", "--socket", mock.path, cwd=folder)
    watch = mock.serve("watch", done={})
    mock.answer(watch, event=new_key_event(1))
    assert mock.expect("watch_report").watch_report.problem == "the --exec command exited with 1"
    (folder / "works").touch()
    assert mock.expect("watch_report").watch_report.problem == ""
    command.out.wait_for(f"^new bob {'01' * 16} {'01' * 32}$")
    assert (folder / "key").read_text() == "01" * 32 + "\n"

    mock.answer(watch, event={"kind": "EXPIRED", "epoch": b"\1" * 16})
    stand_in = command.out.wait_for("^expired bob ").split()[-1]
    assert len(set(bytes.fromhex(stand_in))) > 16 and not (folder / "key").exists()
    command.stop()


def test_a_hanging_sink_is_killed_and_a_new_daemon_is_told(mock, background):
    command = background("watch", "bob", "--exec", "sleep 100", "--timeout", "50ms", "--socket", mock.path)
    mock.answer(mock.serve("watch", done={}), event=new_key_event(1))
    assert "timed out" in mock.expect("watch_report").watch_report.problem
    mock.serve("watch", done={})
    assert "timed out" in mock.expect("watch_report").watch_report.problem
    command.stop(1)


WG_PEER = base64.b64encode(KEY).decode()


# A stand-in for wg, with two peers. It keeps one key in a file, and prints what it is told to set.
WG = rf"""#!/bin/sh
[ -e down ] && echo "No such device" >&2 && exit 1
case "$1 $3" in
"show preshared-keys") printf '%s\t%s\n' {"A" * 43}= '(none)' {WG_PEER} "$(cat psk)" ;;
"show dump")
    printf 'private\tpublic\t1\toff\n'
    printf '%s\tpsk\t(none)\t10.0.0.2/32\t0\t%s\t0\t25\n' {WG_PEER} "$(cat received)" ;;
*) cat > psk && echo "$* $(cat psk)" ;;
esac
"""


def start_wg(background, mock, folder, wg_peer):
    for name, text in {"wg": WG, "psk": "(none)", "received": "0"}.items():
        (folder / name).write_text(text)
    (folder / "wg").chmod(0o755)
    return background("wg", "wg0", "bob", "--wg-peer", wg_peer, "--socket", mock.path, cwd=folder,
                      env=os.environ | {"PATH": f"{folder}:{os.environ['PATH']}"})


def test_wg_holds_a_random_key_whenever_it_has_no_shared_one(mock, background, folder):
    command = start_wg(background, mock, folder, WG_PEER)

    def next_psk():
        *arguments, psk = command.out.wait_for("^set ").split()
        assert arguments == ["set", "wg0", "peer", WG_PEER, "preshared-key", "/dev/stdin"]
        return base64.b64decode(psk)

    stand_ins = [next_psk()]
    watch = mock.serve("watch", done={})
    endings = [lambda: mock.answer(watch, event={"kind": "EXPIRED"}), lambda: mock.serve("watch", done={}),
               command.process.terminate]
    for number, end_key in enumerate(endings, 1):
        mock.answer(watch, event=new_key_event(number))
        assert next_psk() == bytes([number]) * 32
        end_key()
        stand_ins.append(next_psk())
    command.ends_with(0)
    assert len(set(stand_ins)) == 4 and all(len(psk) == 32 and len(set(psk)) > 16 for psk in stand_ins)


def test_wg_puts_a_lost_key_back_and_is_unhealthy_while_it_cannot(mock, background, folder):
    command = start_wg(background, mock, folder, WG_PEER)
    mock.answer(mock.serve("watch", done={}), event=new_key_event(1))
    command.out.wait_for("^new ")
    key = (folder / "psk").read_text()
    (folder / "down").touch()
    assert mock.expect("watch_report").watch_report.problem == "wg show exited with 1 (No such device)"
    (folder / "psk").write_text("(none)")
    (folder / "received").write_text("148")
    (folder / "down").unlink()
    assert mock.expect("watch_report").watch_report.problem == ""
    assert command.out.wait_for("remove") == (f"set wg0 peer {WG_PEER} remove peer {WG_PEER} preshared-key /dev/stdin "
                                              f"persistent-keepalive 25 allowed-ips 10.0.0.2/32 {key}")
    assert key not in str(command.stop().err)


def test_wg_does_not_invent_a_mistyped_peer(mock, background, folder):
    command = start_wg(background, mock, folder, base64.b64encode(KEY[::-1]).decode())
    mock.serve("watch", done={})
    assert "wg0 has no WireGuard peer" in mock.expect("watch_report").watch_report.problem
    assert command.stop(1).out.lines == []


def start_bench(background, mock, *arguments):
    command = background("bench", *arguments, "--json", "--socket", mock.path)
    mock.greet()
    while request := mock.expect():
        kind = request.WhichOneof("body")
        mock.answer(request, **({"status": {}} if kind == "status" else {"kem": {"suite": "x", "secret": KEY}}))
    mock.greet()
    return command


def test_bench_tells_busy_failed_and_mismatched_apart(mock, background):
    command = start_bench(background, mock, "--op", "decaps", "--count", 10, "--concurrency", 1)
    for answer in ([{"kem": {"secret": KEY}}] * 4 + [{"error": {"code": "BUSY"}}] * 3
                   + [{"error": {"code": "INTERNAL"}}] * 2 + [{"kem": {"secret": KEY[::-1]}}]):
        mock.answer(mock.expect("kem_decaps"), **answer)
    result = command.ends_with(1).next_json()
    assert [result[name] for name in ("completed", "busy", "failed", "mismatched")] == [4, 3, 2, 1]


def test_an_open_loop_keeps_sending_to_a_stalled_daemon_and_counts_the_stall(mock, background):
    command = start_bench(background, mock, "--op", "noop", "--rate", 100, "--duration", "210ms")
    for request in [mock.expect("noop") for _ in range(21)]:
        mock.answer(request, done={})
    result = command.ends_with(0).next_json()
    assert result["completed"] == 21 and result["latency_ms"]["max"] >= 200 and result["latency_ms"]["p50"] >= 100


def test_bench_stops_with_its_figures_when_the_daemon_goes(mock, background):
    command = start_bench(background, mock, "--op", "noop", "--duration", "1h", "--concurrency", 1)
    mock.answer(mock.expect("noop"), done={})
    mock.expect("noop")
    mock.close()
    result = command.ends_with(3).next_json()
    assert (result["completed"], result["error"]) == (1, "disconnected")
