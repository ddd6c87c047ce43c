"""Flags and the config file."""

import os
import re
import stat

import pytest

from support.daemons import CHEAP_SUITE, needs_root, run_isokexd
from support.driver import SOURCE, WRAPPER
from support.pki import Pki

CLEAN = "[daemon]\nmax-context = 77\nmax-requests = 9\n\n[service db]\nusers = root\npeers = web-* db-1\n"


def check(tmp_path, content, *flags):
    path = tmp_path / "isokex.conf"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return run_isokexd("--check", "--config", path, "--state", tmp_path / "state", "--socket", "s", *flags)


def help_entries():
    """Maps each flag in --help to its default, or to None if it has no fixed one."""
    entries = re.findall(r"^  --(\S+).*?(?:\((\w+)\))?$", run_isokexd("--help").stdout, re.M)
    return {flag: default or None for flag, default in entries}


def test_the_shipped_config_passes_and_so_do_its_examples(tmp_path):
    shipped = (SOURCE / "deploy" / "isokex.conf").read_text()
    assert check(tmp_path, shipped).returncode == 0
    (tmp_path / "roster").touch()
    (tmp_path / "corp-ca.pem").write_text(Pki(tmp_path).root().pem)
    examples = re.sub(r"(?m)^#(?=\S)", "", shipped).replace("/etc/isokex/", "")
    run = check(tmp_path, re.sub(r"(?m)^(users|groups) = .*", r"\1 = 0", examples))
    assert run.returncode == 0 and "1 services" in run.stderr, run.stderr
    assert not (tmp_path / "state").exists()


def test_the_manual_lists_exactly_the_flags_with_their_defaults():
    manual = (SOURCE / "docs" / "configuration.md").read_text()
    keys = manual[manual.index("## Flags and keys"):manual.index("## Services")]
    documented = dict(re.findall(r"^\| `-*([a-z-]+)[^`]*` \| ([^|]*)\|", keys, re.M))
    assert documented.keys() == help_entries().keys()
    for flag, default in help_entries().items():
        assert default is None or f"`{default}`" in documented[flag], flag


def test_every_flag_with_a_default_is_a_key(tmp_path):
    lines = [f"{flag} = {default}\n" for flag, default in help_entries().items() if default]
    assert len(lines) > 20
    run = check(tmp_path, "[daemon]\n" + "".join(lines))
    assert run.returncode == 0, run.stderr


SAVED_AS = {
    "clean": CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "bom": "\ufeff" + CLEAN,
    "utf-16-le": ("\ufeff# caf\xe9 \U0001f511\n" + CLEAN).encode("utf-16-le"),
    "utf-16-be": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "latin-1 comment": ("; caf\xe9\n" + CLEAN).encode("latin-1"),
    "no final newline": CLEAN.rstrip(),
    "indented": CLEAN.replace("\n", " \t\n    "),
    "no-break spaces": CLEAN.replace(" ", "\xa0"),
    "comments": "# one\n; two\n" + CLEAN.replace("77", "77 # why").replace("db-1", "db-1 ; web").replace("]", "] # x"),
    "case and underscores": CLEAN.replace("max-context", "Max_Context").replace("[daemon]", "[ DAEMON ]"),
    "colons": CLEAN.replace(" =", ":"),
    "quotes": CLEAN.replace("77", '"77"').replace("web-* db-1", "\u201cweb-* db-1\u201d").replace(" db]", ' "db"]'),
    "commas": CLEAN.replace("web-* db-1", "web-*, db-1,"),
    "continued list": CLEAN.replace("web-* db-1", "\n  web-*\n\tdb-1"),
    "repeated list": CLEAN.replace("web-* db-1", "web-*\npeers = db-1"),
    "long line": CLEAN.replace("web-*", "web-* " + " ".join(f"filler-{i}" for i in range(100))),
    "daemon twice": CLEAN.replace("max-requests = 9\n", "") + "[daemon]\nmax-requests = 9\n",
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_config_means_the_same_however_it_was_saved(hosts, form):
    daemon, content = hosts.make("alice"), SAVED_AS[form]
    daemon.config.write_bytes(content.encode() if isinstance(content, str) else content)
    hello = daemon.start().call("hello", version=1)
    assert (hello.max_context, hello.max_in_flight) == (77, 9)
    codes = [daemon.wire.refusal("initiate", peer=peer, terms={"service": "db"}).code for peer in ("web-2", "db-1")]
    assert codes == ["NOT_FOUND"] * 2
    assert daemon.wire.refusal("initiate", peer="db-2", terms={"service": "db"}).code == "DENIED"


MISTAKES = [
    ("[daemon]\n\nlisen = [::]:1", 3, 'unknown key "lisen"; did you mean "listen"?'),
    ("[daemon]\ninsecure-allow = yes", 2, "unknown key"),
    ("[daemon]\nworker = 2", 2, 'did you mean "workers"?'),
    ("[service a]\npeer = x", 2, 'did you mean "peers"?'),
    ("[daemon]\npeers = x", 2, "peers belongs in a [service NAME] section"),
    ("[service a]\nlisten = x:1", 2, "listen belongs in a [daemon] section"),
    ("[daemon]\ncheck = yes", 2, "check is a flag"),
    ("workers = 2", 1, "put [daemon] above it"),
    ("[deamon]", 1, "did you mean [daemon]?"),
    ("[services a]", 1, "did you mean [service NAME]?"),
    ("[service]", 1, "write [service NAME]"),
    ("[service a b]", 1, "write [service NAME]"),
    (f"[service {'a' * 64}]", 1, "1 to 63"),
    ("[daemon", 1, "must end with ]"),
    ("[daemon] workers = 2", 1, "be alone on its line"),
    ("[daemon]\nworkers 2\nstock = 1", 2, "expected KEY = VALUE"),
    ("[daemon]\nallow-insecure", 2, "expected KEY = VALUE"),
    ("[daemon]\nworkers = 1\n  2", 3, "expected KEY = VALUE"),
    ("[daemon]\nworkers = 1\nworkers = 2", 3, "already set on line 2"),
    ("[daemon]\nworkers =", 2, "workers: the value is empty"),
    ("[daemon]\nworkers = 0", 2, "from 1 to 256"),
    ("[daemon]\nworkers = -1", 2, "from 1 to 256"),
    ("[daemon]\nworkers = 18446744073709551617", 2, "from 1 to 256"),
    ("[daemon]\nmax-peers = 10,000", 2, "plain digits"),
    ("[daemon]\nkey-ttl = 5 parsecs", 2, "not a time"),
    ("[daemon]\nkey-ttl = 1,5m", 2, "not a time"),
    ("[daemon]\nkey-ttl = 1m30", 2, "not a time"),
    ("[daemon]\nkey-ttl = 99999999999999999999d", 2, "from 10ms to 30d"),
    ("[daemon]\nseccomp = maybe", 2, "neither yes nor no"),
    ("[daemon]\nlog-level = loud", 2, "error, warning, info and debug"),
    ("[daemon]\nlisten = 7440", 2, "no port"),
    ("[daemon]\nlisten = ::1:7440", 2, "needs brackets"),
    ("[daemon]\nlisten = [::1]:65536", 2, "up to 65535"),
    ("[daemon]\nname = two words", 2, "not a name"),
    ("[daemon]\nname = \x1b[2Jx", 2, r"\x1b[2Jx"),
    ('[daemon]\nname = "open', 2, "quotes"),
    ("[daemon]\nsuite = rsa", 2, "rsa"),
    ("[daemon]\nkey-space = huge", 2, "ctidh"),
    ("[daemon]\nbackend = abacus", 2, "portable"),
    ("[daemon]\nroster = ~/roster", 2, "not expanded"),
    ("[daemon]\n\nname = a\0b", 3, "NUL"),
    ("[daemon]\nname = " + "x" * 20000, 2, "longer than"),
    ("[daemon]\n[service a]\n[service b]\npeers = *", 2, "[service a] names no peers"),
    ("[service a]\npeers = *\n[service a]\npeers = *", 3, "is already defined on line 1"),
    ("[service a]\npeers = web;db", 2, "not a peer's name"),
    ("[service a]\npeers = *\nusers = root no-such-user", 3, 'no user named "no-such-user"'),
    ("[service a]\npeers = *\ngroups = no-such-group", 3, 'no group named "no-such-group"'),
    ("[service a]\npeers = *\nusers = 4294967295", 3, "no user named"),
]


@pytest.mark.parametrize("content, line, cause", MISTAKES, ids=range(len(MISTAKES)))
def test_a_mistake_gets_its_file_line_and_cause(tmp_path, content, line, cause):
    run = check(tmp_path, content)
    assert run.returncode == 1
    assert f"{tmp_path}/isokex.conf:{line}: " in run.stderr and cause in run.stderr


@pytest.mark.parametrize("time", ["90", "90s", "90 S", "1.5m", "1m 30s", "90000ms", "0.025 hours", ".025h"])
def test_times_are_read_to_the_millisecond(tmp_path, time):
    assert check(tmp_path, f"[daemon]\nkey-ttl = {time}\nmax-key-ttl = 90000ms").returncode == 0
    assert "longer than" in check(tmp_path, f"[daemon]\nkey-ttl = {time}\nmax-key-ttl = 89999ms").stderr


def test_service_names_of_full_length_stay_apart(tmp_path):
    run = check(tmp_path, "".join(f"[service {'a' * 62}{last}]\npeers = *\n" for last in "xy"))
    assert "2 services" in run.stderr


@pytest.mark.parametrize("flags, cause", [
    (["--sute", "x25519"], "did you mean --suite?"),
    (["--insecure"], "did you mean --allow-insecure?"),
    (["-workers=2"], "did you mean --workers?"),
    (["--workers"], "needs a value"),
    (["--name", "--check"], "needs a value"),
    (["--workers=many"], "--workers: "),
    (["start"], "unexpected argument"),
])
def test_a_bad_flag_is_a_usage_error(flags, cause):
    run = run_isokexd(*flags)
    assert run.returncode == 2 and cause in run.stderr


def test_settings_that_clash_are_refused(tmp_path):
    assert "--allow-insecure" in check(tmp_path, "", "--suite", "sikep434").stderr
    assert check(tmp_path, "[daemon]\nallow-insecure = on", "--suite", "SIKEp434").returncode == 0
    assert check(tmp_path, "", "--suite", "csidh1024", "--key-space", "mcr").returncode == 1
    assert "too long" in check(tmp_path, "", "--socket", "s" * 108).stderr


def test_a_config_that_is_no_file_is_refused(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for name, cause in ("absent", "No such file"), (".", "a folder"), ("pipe", "a pipe"):
        run = run_isokexd("--check", "--config", tmp_path / name)
        assert run.returncode == 1 and cause in run.stderr


def test_a_flag_wins_over_the_file(hosts):
    assert hosts.start("alice", "--max_context=5", config=CLEAN).call("hello", version=1).max_context == 5


@needs_root
@pytest.mark.parametrize("runtime, socket", [("run", "run/isokex"), (None, ".local/state/isokex")])
def test_an_ordinary_user_needs_no_flags(hosts, runtime, socket):
    daemon = hosts.make_as(4242, "alice")
    home = daemon.folder
    (home / ".config/isokex").mkdir(parents=True)
    (home / ".config/isokex/isokex.conf").write_text(f"[daemon]\nsuite = {CHEAP_SUITE}\n")
    daemon.popen["env"] = {"HOME": str(home)} | ({"XDG_RUNTIME_DIR": str(home / runtime)} if runtime else {})
    daemon.command = lambda: [*WRAPPER, daemon.program]
    daemon.socket = home / socket / "isokex.sock"
    daemon.start()
    identity = daemon.call("card")
    assert (identity.name, identity.suite) == (os.uname().nodename[:63], CHEAP_SUITE)
    assert "created a new identity" in str(daemon.log)
    assert stat.S_IMODE((home / ".local/state/isokex").stat().st_mode) == 0o700

    (home / ".config/isokex/isokex.conf").unlink()
    assert "isokex.conf is gone" in daemon.reload()
