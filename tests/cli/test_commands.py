"""Every command against real daemons."""

import http.client
import json
import os
import pty
import signal
import socket
import subprocess
import textwrap

import pytest

from support.clients import linked_pair
from support.daemons import CHEAP_SUITE, DEFAULT_SUITE, ISOKEX, ISOKEXD, Lines, needs_root, run_isokex
from support.driver import BUILD, WRAPPER
from support.programs import PATIENCE


def test_status_id_and_health_describe_the_daemon(hosts):
    alice = hosts.start("alice", "--workers", "3")
    status, card = alice.json("status"), alice.json("id", "--address", "a.example:7440")
    assert (status["name"], status["workers"], status["csidh_actions"]) == ("alice", 3, 0) and status["backend"]
    assert card["fingerprint"] == status["identities"][0]["fingerprint"]
    assert card["card"] == alice.cli("id").stdout.strip() + " a.example:7440"
    assert card["fingerprint"] in alice.cli("status").stdout
    assert alice.json("health") == {"healthy": True, "problems": [], "warnings": []}


def test_a_card_is_added_however_it_arrives(hosts, folder):
    alice, bob = hosts.start("alice"), hosts.start("bob")
    card, fingerprint = bob.card(), bob.json("id")["fingerprint"]
    (folder / "notepad").write_bytes(f"\ufeff# bob's\r\n\r\n  {card}\t# the database\r\n".encode())
    (folder / "powershell").write_bytes(f"{card}\r\n".encode("utf-16"))
    wrapped = "\n".join(textwrap.wrap(card, 72))
    (folder / "mailed").write_text(f"{wrapped}\n", newline="\r\n")
    (folder / "quoted").write_text(f'"{card}"\n')
    (folder / "json").write_text(bob.cli("id", "--json").stdout)
    files = ([folder / name] for name in ("notepad", "powershell", "mailed", "quoted", "json"))
    for operands in ([card], card.split(), [wrapped], wrapped.split(), [f"'{card}'"], ["-"], *files):
        alice.cli("peer", "add", *operands, input=card)
        peers = alice.json("peer", "list")["peers"]
        assert [(p["name"], p["suite"], p["fingerprint"]) for p in peers] == [("bob", CHEAP_SUITE, fingerprint)]
        alice.cli("peer", "remove", "bob")
    assert alice.json("peer", "remove", "bob", status=1)["error"] == "not_found"

    (folder / "cards").write_text(f"{card}\n\n{card[:-40]}\n")
    assert f"{folder}/cards:3: " in alice.cli("peer", "add", folder / "cards", status=1).stderr
    assert "stdin:2-3: " in alice.cli("peer", "add", "-", input=f"\n{card}\nRegards, Bob\n", status=1).stderr
    assert "a card starts with" in alice.cli("peer", "add", card.removeprefix("isokex1 "), status=1).stderr


def test_a_file_of_every_hosts_card_suits_each_of_them(hosts):
    daemons = [hosts.start(name) for name in ("web", "web-2", "db")]
    cards = "".join(textwrap.fill(daemon.card(), 72, break_on_hyphens=False) + "\n" for daemon in daemons)
    for daemon in daemons:
        added = daemon.json("peer", "add", "-", input=cards)["peers"]
        assert [peer["name"] for peer in added] == [other.name for other in daemons if other is not daemon]
    assert "own key" in daemons[0].cli("peer", "add", daemons[0].card(), status=1).stderr


def handshake(background, alice, bob, *options, responder_options=None, status=0):
    responder = background("--socket", bob.socket, "--json", "respond", "127.0.0.1:0", *(responder_options or options))
    first = alice.json("initiate", "bob", responder.address(), *options, status=status)
    return first, responder.ends_with(status).next_json()


@pytest.mark.parametrize("flow, initiator, proven, forward, authentication", [
    ("fsxy", "alice", "both", True, "post-quantum"),
    ("bcnp", "alice", "both", False, "post-quantum"),
    ("optls", None, "responder", True, "post-quantum"),
    ("sigma-i", "alice", "both", True, "classical"),
])
def test_each_flow_gives_one_key_and_says_what_it_proves(hosts, background, flow, initiator, proven, forward,
                                                         authentication):
    first, second = handshake(background, *hosts.pair(), "--flow", flow, "--context", "été", "--length", 48)
    assert (first["key"], first["session"]) == (second["key"], second["session"]) and len(first["key"]) == 96
    assert (first["peer"], second["peer"], second["anonymous"]) == ("bob", initiator, initiator is None)
    for end in (first, second):
        assert (end["flow"], end["proven"], end["forward_secrecy"]) == (flow, proven, forward)
        assert (end["secrecy"], end["insecure"]) == ("post-quantum", False)
        assert end["authentication"] == (authentication if end["peer"] else "none")


def test_a_wrong_context_fails_both_ends_and_the_responder_says_why(hosts, background):
    first, second = handshake(background, *hosts.pair(), responder_options=["--context", "other"], status=1)
    assert first["error"] == "transport" and second["error"] == "handshake_failed" and "context" in second["message"]


def test_an_unknown_peer_is_named_before_anything_is_dialled(hosts):
    assert "carol" in hosts.start("alice").json("initiate", "carol", "127.0.0.1:1", status=1)["message"]


@pytest.mark.parametrize("options, error", [(["--from", "carol"], "not_found"), (["--service", "a b"], "invalid"),
                                            (["--context", "x" * 5000], "limit"),
                                            (["--service", "db", "--flow", "optls"], "denied")])
def test_respond_finds_its_own_fault_before_it_listens(hosts, options, error):
    bob = hosts.start("bob", config="[service db]\npeers = *\n")
    run = bob.cli("respond", "127.0.0.1:0", "--json", *options, status=1)
    assert json.loads(run.stdout)["error"] == error and "listening" not in run.stderr


def test_initiate_recognises_a_link_port(hosts):
    alice, bob = linked_pair(hosts)
    assert "link port" in alice.cli("initiate", "bob", bob.call("status").listen, status=1).stderr


@pytest.mark.parametrize("sent, error", [(b"GET / HTTP/1.1\r\n", "handshake_failed"), (b"\0\0\0\x10cut", "timeout")])
def test_a_stranger_on_the_port_gets_nothing(hosts, background, sent, error):
    responder = background("--socket", hosts.start("bob").socket, "--json", "respond", "-", "--out", os.devnull,
                           "--timeout", "1s", stdin=subprocess.PIPE)
    with responder.process.stdin as stranger:
        stranger.write(sent)
        stranger.flush()
        assert json.loads(responder.ends_with(1).err.wait_for("^{"))["error"] == error and responder.out.lines == []


def test_a_handshake_runs_over_stdin_and_stdout(hosts, folder):
    alice, bob = hosts.pair()
    there, back = os.pipe(), os.pipe()
    ends = [subprocess.Popen([*WRAPPER, ISOKEX, "--socket", daemon.socket, *line, "-", "--json", "--out", name],
                             cwd=folder, stdin=source[0], stdout=target[1], stderr=subprocess.PIPE, text=True)
            for daemon, line, name, source, target in [(alice, ["initiate", "bob"], "a", back, there),
                                                       (bob, ["respond", "--from", "alice"], "b", there, back)]]
    os.close(there[1]), os.close(back[1])
    reports = [json.loads(end.communicate(timeout=PATIENCE)[1]) for end in ends]
    assert (folder / "a").read_text() == (folder / "b").read_text() and len((folder / "a").read_text()) == 65
    assert [("key" in report, report["peer"]) for report in reports] == [(False, "bob"), (False, "alice")]
    assert os.read(there[0], 1) == os.read(back[0], 1) == b""
    os.close(there[0]), os.close(back[0])


def test_nike_gives_both_ends_one_key_for_each_context(hosts):
    alice, bob = hosts.pair(suite=DEFAULT_SUITE)
    first, second = alice.json("nike", "bob", "--context", "a"), bob.json("nike", "alice", "--context", "a")
    assert first["key"] == second["key"] != alice.json("nike", "bob", "--context", "b")["key"]
    assert (first["suite"], first["forward_secrecy"], first["secrecy"]) == ("x25519+csidh512", False, "disputed")
    assert alice.cli("nike", "bob", "--context", "a", "--format", "raw", text=False).stdout.hex() == first["key"]


@pytest.mark.parametrize("suite, flags", [("MLKEM768+x25519", []), ("sikep434", ["--allow-insecure"])])
def test_kem_agrees_through_files(hosts, folder, suite, flags):
    alice = hosts.start("alice")
    public = alice.json("kem", "keygen", suite, "--key", "key", "--public", "public", *flags, cwd=folder)["public"]
    assert (folder / "public").read_bytes().hex() == public
    made = alice.cli("kem", "encaps", suite, "--public", "public", "--json", *flags, cwd=folder)
    (folder / "ciphertext").write_text(json.loads(made.stdout)["ciphertext"])
    opened = alice.json("kem", "decaps", suite, "--key", "key", "--ciphertext", "ciphertext", *flags, cwd=folder)
    assert opened["secret"] == json.loads(made.stdout)["secret"]
    assert opened["insecure"] == ("is insecure" in made.stderr) == bool(flags)


def test_an_insecure_kem_needs_its_flag(hosts, folder):
    refusal = hosts.start("alice").json("kem", "keygen", "sikep434", "--key", folder / "key", status=1)
    assert refusal["error"] == "insecure" and not (folder / "key").exists()


def test_csidh_actions_commute(hosts, folder):
    alice = hosts.start("alice")
    for name in "ab":
        alice.cli("csidh", "csidh512", "--generate", "--key", name, "--out", f"{name}.pub", cwd=folder)
    shared = {alice.json("csidh", "csidh512", "--key", a, "--public", f"{b}.pub", cwd=folder)["curve"]
              for a, b in ("ab", "ba")}
    assert len(shared) == 1 and len((folder / "a").read_bytes()) == 74
    assert shared.isdisjoint((folder / f"{name}.pub").read_text().strip() for name in "ab")


def test_an_identity_is_added_rotated_and_retired(hosts, background):
    alice, bob = hosts.pair()
    old = bob.json("id")["fingerprint"]
    new = bob.json("identity", "rotate", "--address", "b.example:7440")
    assert new["card"].endswith(" b.example:7440")
    assert [identity["pending"] for identity in bob.json("identity", "list")["identities"]] == [False, True]
    assert alice.json("peer", "add", new["card"], status=1)["error"] == "exists"
    alice.cli("peer", "add", new["card"], "--second-card")
    assert bob.json("identity", "retire", "--address", "b.example:7440")["card"] == new["card"]
    alice.cli("peer", "remove", "bob", "--fingerprint", old)
    assert handshake(background, alice, bob)[0]["peer_fingerprint"] == new["fingerprint"]
    assert bob.cli("identity", "create", "mlkem768").stdout == bob.cli("id", "--suite", "mlkem768").stdout


def test_a_key_by_id_is_the_same_at_the_peer_until_released(hosts):
    alice, bob = linked_pair(hosts)
    assert alice.json("ping", "bob")["ok"]
    made = alice.json("new", "bob", "--length", 16, "--ttl", "1h")
    fetched = bob.json("get", made["id"].upper())
    assert (fetched["key"], fetched["peer"], len(made["key"])) == (made["key"], "alice", 32)
    assert (made["made_here"], fetched["made_here"], alice.json("get", made["id"])["made_here"]) == (True, False, True)
    assert bob.cli("get", made["id"]).stdout.split()[-2:] == ["made_here", "no"]
    bob.cli("release", made["id"])
    assert bob.json("get", made["id"], status=1)["error"] == "not_found"


def test_ping_names_the_step_that_fails(hosts):
    alice, bob = hosts.start("alice"), hosts.start("bob")
    with socket.socket() as closed_port:
        closed_port.bind(("127.0.0.1", 0))
        alice.cli("peer", "add", bob.card(), "--address", f"127.0.0.1:{closed_port.getsockname()[1]}")
        assert alice.json("ping", "bob", status=1)["failed"] == "connect"


def test_watchers_agree_again_after_a_restart_and_a_failing_sink_is_unhealthy(hosts, background, folder):
    alice, bob = linked_pair(hosts)
    ours = background("--socket", alice.socket, "--json", "watch", "bob", "--exec", "test -e works", cwd=folder)
    theirs = background("--socket", bob.socket, "--json", "watch", "alice")
    before = ours.next_json()
    assert before["key"] in theirs.out.wait_for(before["epoch"])
    while (health := alice.json("health", status=None))["healthy"]:
        pass
    assert "exited with 1" in health["problems"][0]
    (folder / "works").touch()
    ours.err.wait_for("applied again")

    alice.restart()
    ours.out.wait_for('"event": "expired"')
    after = ours.next_json()
    assert after["key"] != before["key"] and after["key"] in theirs.out.wait_for(after["epoch"])
    assert alice.json("health")["healthy"]
    alice.cli("peer", "remove", "bob")
    assert json.loads(ours.ends_with(1).out.lines[-1])["event"] == "revoked"
    theirs.stop()


@pytest.mark.skipif(os.environ.get("ISOKEX_HTTP") == "0", reason="built without libmicrohttpd")
def test_metrics_are_served_over_http_across_a_restart(hosts, background):
    alice = hosts.start("alice")
    server = background("--socket", alice.socket, "metrics", "--listen", "127.0.0.1:0")
    address = server.address()

    def fetch(path, method="GET"):
        connection = http.client.HTTPConnection(address, timeout=PATIENCE)
        connection.request(method, path)
        with connection.getresponse() as response:
            return response.status, [line for line in response.read().decode().splitlines() if line[0] == "#"]

    expected = [line for line in alice.cli("metrics").stdout.splitlines() if line[0] == "#"]
    assert expected and fetch("/metrics") == (200, expected)
    assert (fetch("/")[0], fetch("/metrics", "DELETE")[0]) == (404, 405)
    alice.stop()
    assert fetch("/metrics")[0] == 503
    alice.start()
    assert fetch("/metrics")[0] == 200
    server.stop()


@needs_root
@pytest.mark.parametrize("variable", ["XDG_RUNTIME_DIR", "HOME"])
def test_a_users_command_finds_that_users_daemon_with_no_flags(background, folder, variable):
    os.chown(folder, 4242, 4242)
    for program in (ISOKEX, ISOKEXD):  # The build folder may be closed to other users.
        (folder / f"{program.name}.copy").write_bytes(program.read_bytes())
        (folder / f"{program.name}.copy").chmod(0o755)
    user = {"user": 4242, "group": 4242, "env": {"HOME": str(folder), variable: str(folder)}}
    daemon = background("--name", "mine", "--suite", CHEAP_SUITE, program=folder / "isokexd.copy", **user)
    daemon.err.wait_for("ready on ")
    # A login session sets this, even if the daemon was started without it.
    user["env"]["XDG_RUNTIME_DIR"] = str(folder)
    status = background("status", "--json", program=folder / "isokex.copy", **user)
    assert status.ends_with(0).next_json()["name"] == "mine"
    daemon.stop()


def processes_using(folder):
    found = subprocess.run(["grep", "-lsF", "-f", "-", *(f"/proc/{pid}/cmdline" for pid in os.listdir("/proc"))],
                           input=str(folder), capture_output=True, text=True)
    return found.stdout.split()


@pytest.mark.parametrize("options", [[], ["--flow", "nike"], ["--suite", "sikep434", "--flow", "sigma-i"]])
def test_demo_shows_two_equal_keys_and_leaves_nothing(folder, options):
    run = run_isokex("demo", "--json", *options, env=os.environ | {"TMPDIR": str(folder)})
    result = json.loads(run.stdout)
    assert result["initiator_key"] == result["responder_key"] and len(result["initiator_key"]) == 64
    assert result["insecure"] == ("SIKE is broken" in run.stderr) == ("sikep434" in options)
    assert options or result["message_bytes"] == [2552, 2520, 56]
    assert list(folder.iterdir()) == [] == processes_using(folder)


def test_demo_passes_on_why_its_daemons_did_not_start(folder):
    run = run_isokex("demo", "--suite", "rot13", status=1, env=os.environ | {"TMPDIR": str(folder)})
    assert "rot13" in run.stderr and list(folder.iterdir()) == []


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGKILL])
def test_bench_shows_progress_on_a_terminal_and_cleans_up_when_killed(folder, signal_number):
    terminal, other_end = pty.openpty()
    bench = subprocess.Popen([*WRAPPER, ISOKEX, "bench", "--op", "noop", "--rate", "10", "--duration", "2m"],
                             stdout=subprocess.PIPE, stderr=other_end, env=os.environ | {"TMPDIR": str(folder)},
                             preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    os.close(other_end)
    try:
        assert b"[" in os.read(terminal, 100) and len(processes_using(folder)) == 1
    finally:
        bench.send_signal(signal_number)
    # The process that cleans up after the command holds this pipe open until it has finished.
    Lines(bench.stdout).wait_for_end()
    assert bench.wait() == -signal_number and list(folder.iterdir()) == [] == processes_using(folder)
    os.close(terminal)


def test_bench_clears_its_progress_bar_before_it_reports():
    terminal, other_end = pty.openpty()
    subprocess.run([*WRAPPER, ISOKEX, "bench", "--op", "noop", "--count", "9"], stdout=other_end, stderr=other_end,
                   check=True, timeout=PATIENCE)
    shown = b""
    while b"max" not in shown:
        shown += os.read(terminal, 4096)
    assert shown.startswith(b"\r[") and b"\r\033[Kop " in shown
    os.close(terminal), os.close(other_end)


@pytest.mark.parametrize("op, count, compared", [("handshake", 20, 20), ("keygen", 20, 0), ("encaps", 20, 0),
                                                 ("decaps", 20, 20), ("key", 600, 600), ("noop", 600, 0),
                                                 ("new", 600, 0), ("action", 2, 0)])
def test_bench_runs_each_operation_on_private_daemons(op, count, compared):
    suite = "csidh512" if op == "action" else CHEAP_SUITE
    result = json.loads(run_isokex("bench", "--op", op, "--suite", suite, "--count", count, "--concurrency", 300,
                                   "--workers", 1, "--json").stdout)
    assert [result[name] for name in ("completed", "compared", "failed", "mismatched")] == [count, compared, 0, 0]
    assert 0 < result["latency_ms"]["p50"] <= result["latency_ms"]["p99"] <= result["latency_ms"]["max"]
    assert result["workers"] == 1 and result["per_second"] > 0


def test_bench_drives_running_daemons_and_releases_its_keys(hosts):
    alice, bob = linked_pair(hosts)
    both = ("bench", "--peer-socket", bob.socket, "--count", 10)
    assert alice.json(*both, "--flow", "optls", "--rate", 200)["compared"] == 10
    assert "ms " in alice.cli(*both, "--op", "key").stdout and alice.counter("keys") == 0
    assert alice.json(*both, "--peer", "carol", status=1)["error"] == "not_found"


def start_example(background, name, daemon, *arguments, **popen):
    environment = os.environ | {"ISOKEX_SOCKET": str(daemon.socket)}
    return background(*arguments, program=BUILD / "examples" / name, env=environment, **popen)


def test_the_blocking_example_shares_a_key(hosts, background):
    alice, bob = linked_pair(hosts)
    _, key_id, key = start_example(background, "blocking", alice, "new", "bob").ends_with(0).out.lines[0].split()
    assert start_example(background, "blocking", bob, "get", key_id).ends_with(0).out.lines == [f"alice {key_id} {key}"]
    own = start_example(background, "blocking", alice, "get", key_id).ends_with(1)
    assert "this host made that key" in str(own.err) and own.out.lines == []
    assert "carol" in str(start_example(background, "blocking", alice, "new", "carol").ends_with(1).err)


def test_the_poll_loop_example_starts_before_its_daemon(hosts, background):
    alice, bob = linked_pair(hosts)
    alice.stop()
    example = start_example(background, "poll_loop", alice, "bob", stdin=subprocess.PIPE)
    alice.start()
    event = bob.json("watch", "alice", "--count", 1)
    example.out.wait_for(f"^bob {event['epoch']} {event['key']}$")
    example.process.stdin.close()
    example.ends_with(0)


def test_the_echo_examples_serve_a_peer_and_refuse_a_stranger(hosts, background):
    (alice, bob), stranger = hosts.pair(), hosts.start("mallory")
    stranger.call("peer_add", card=bob.card())
    server = start_example(background, "echo_server", bob, "127.0.0.1", 0)
    arguments = ("bob", "127.0.0.1", server.out.wait_for("listening").split()[-1])
    start_example(background, "echo_client", stranger, *arguments, stdin=subprocess.DEVNULL).ends_with(1)

    client = start_example(background, "echo_client", alice, *arguments, stdin=subprocess.PIPE)
    lines = [f"line {number}" for number in range(2000)]
    with client.process.stdin as source:
        source.write("\n".join(lines).encode())
    assert client.ends_with(0).out.lines == lines
    assert server.stop(-signal.SIGTERM).out.lines[1:] == ["serving alice"]
