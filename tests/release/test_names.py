"""No name that a release had has gone or changed its meaning. The lists are read from the release itself."""

import re

import pytest

import surface
from support.daemons import CHEAP_SUITE, settings
from support.links import LOOPBACK
from support.programs import run
from versions import TODAY, check_kept


def compare(release, facts_of):
    check_kept(facts_of(release), facts_of(TODAY))


def test_the_comparison_fails_when_a_fact_is_gone_or_there_are_none():
    check_kept({"a"}, {"a", "b"})
    for promised in {"a", "b"}, set():
        with pytest.raises(AssertionError):
            check_kept(promised, {"a"})


def test_each_command_keeps_its_flags(release):
    compare(release, lambda version: {f"{command} {flag}" for command, flags in
                                      surface.commands_and_flags(version).items() for flag in flags})


def edge_values(refusal):
    """The values that a refusal offers: each word of a list, or both ends of a range."""
    if words := re.search(r"one of (.*?)(, not |$)", refusal, re.MULTILINE):
        return [word for word in re.split("[, ]+", words[1]) if word != "and"]
    limits = re.search(r"from (\d\S*) (?:to (\d[\w.]*)|up)", refusal)
    return [limit for limit in limits.groups() if limit] if limits else []


def test_the_commands_flags_take_the_values_that_they_took(release):
    def complaint(version, flag, value):
        """The command checks its flags before its name, so an unknown name still gets a flag's value judged."""
        return run(version.isokex, "no-such-command", f"{flag}={value}", status=2).stderr

    flags = set().union(*surface.commands_and_flags(release).values())
    cases = [(flag, value) for flag in flags for value in edge_values(complaint(release, flag, "?"))]
    assert {("--length", "64"), ("--format", "raw"), ("--ttl", "1ms")} <= set(cases)
    assert all(flag in complaint(TODAY, flag, "?") for flag in dict(cases))
    compare(release, lambda version: {f"{flag} {value}" for flag, value in cases
                                      if flag not in complaint(version, flag, value)})


def test_both_programs_still_give_their_version(release):
    compare(release, lambda version: {re.sub(r"\d+", "N", run(program, "--version").stdout)
                                      for program in (version.isokex, version.isokexd)})


def test_the_daemon_keeps_its_flags_and_their_defaults(release):
    compare(release, lambda version: {f"--{name} {kind}" for name, kind in surface.daemon_flags(version).items()})
    compare(release, lambda version: {f"--{name} {value}" for name, value in surface.daemon_defaults(version).items()})
    compare(release, lambda version: {f"{key} = {value}" for key, value in surface.service_keys(version).items()})


class Checker:
    """Asks `isokexd --check` what it accepts."""

    def __init__(self, folder):
        self.folder = folder
        (folder / "roster").write_text("")

    def complaint(self, version, config="", *flags):
        """Returns the error message, or None if the config and flags were accepted."""
        (self.folder / "config").write_text(config)
        done = run(version.isokexd, "--check", "--config", "config", "--state", "state", "--socket", "socket", *flags,
                   status=None, cwd=self.folder)
        return done.stderr if done.returncode else None

    def values(self, release, name, kind):
        """Values for a key of [daemon]. The release itself supplies those of numbers, times and lists."""
        if kind == "":
            return ["yes", "no", "true", "false", "on", "off", "1", "0"]
        return TEXT_VALUES.get(name) or edge_values(self.complaint(release, "", f"--{name}=9999999999"))


TEXT_VALUES = {
    "state": ["state", "other"],
    "socket": ["socket", "other"],
    "roster": ["roster", "/dev/null"],
    "listen": [f"{LOOPBACK}:0", "127.0.0.1:0", "[::1]:0", "localhost:0"],
    "name": ["alice", "A-z_0.9"],
    "suite": [CHEAP_SUITE, "mlkem768", "MLKEM768+csidh2048", "csidh1024"],
    "sign": ["ed25519"],
    "key-space": ["ctidh", "ctidh220", "original", "oayt", "mcr", "dummy-free", "oayt-2020", "MCR-2020"],
    "one-time-key-space": ["ctidh", "dummy-free-2020"],
    "backend": ["portable"],
}


def config_values(release, checker):
    values = {name: checker.values(release, name, kind) for name, kind in surface.daemon_keys(release).items()}
    assert values and all(values.values()), "a key has no values to try; add it to TEXT_VALUES"
    return values


def test_every_daemon_key_takes_the_values_that_it_took_in_the_config_and_as_a_flag(release, tmp_path):
    checker = Checker(tmp_path)
    cases = [(name, value) for name, values in config_values(release, checker).items() for value in values]

    def accepted(version):
        in_config = {f"{name} = {value}" for name, value in cases
                     if not checker.complaint(version, f"[daemon]\n{name} = {value}\n")}
        return in_config | {f"--{name}={value}" for name, value in cases
                            if not checker.complaint(version, "", f"--{name}={value}")}

    promised = accepted(release)
    assert all(any(fact.startswith(f"{name} = ") for fact in promised) for name, _ in cases)
    assert checker.complaint(TODAY, "[daemon]\nno-such-key = 1\n")
    check_kept(promised, accepted(TODAY))


def test_every_service_key_is_still_taken_in_its_section(release, tmp_path):
    checker, keys = Checker(tmp_path), surface.service_keys(release)
    assert "peers" in keys
    for version in release, TODAY:
        assert checker.complaint(version, "[service s]\npeers = *\nno-such-key = 0\n")
        assert checker.complaint(version, "[service s]\n" + "".join(f"{key} = 0\n" for key in keys)) is None


def test_a_key_that_took_effect_on_reload_still_does(release, hosts):
    """The daemon names each key whose change has to wait for a restart."""
    defaults, values = surface.daemon_defaults(release), config_values(release, Checker(hosts.folder))
    changed = {name: next((value for value in choices if value != defaults.get(name)), choices[0])
               for name, choices in values.items()}
    changed |= {"log-level": "debug", "roster": hosts.folder / "roster", "key-ttl": "10ms", "log-rate": "0"}
    for set_by_flag in "state", "socket", "name", "suite":
        del changed[set_by_flag]

    def reloaded(version):
        daemon = version.start(hosts, "alice", config=settings(log_rate=0), suite="csidh512")
        assert "reloaded" in daemon.reconfigure(settings(**changed))
        waiting = {word for line in daemon.log.lines if "restart" in line for word in line.split()} & changed.keys()
        assert "max-frame" in waiting, daemon.log
        return {f"{name} takes effect on reload" for name in changed.keys() - waiting}

    compare(release, reloaded)


@pytest.fixture
def running(hosts):
    def start(version):
        return version.start(hosts, "alice", "--listen", f"{LOOPBACK}:0")

    return start


def test_status_keeps_its_counters(release, running):
    compare(release, lambda version: {counter.name for counter in running(version).call("status").counters})


def test_metrics_keep_their_names_types_and_labels(release, running):
    compare(release, lambda version: surface.metrics(running(version).call("metrics").text))


def test_the_socket_keeps_its_version_and_limits(release, running):
    def limits(version):
        hello = running(version).call("hello", version=1)
        return {f"{field.name} = {value}" for field, value in hello.ListFields() if field.name != "daemon_version"}

    compare(release, limits)


@pytest.mark.skipif(not TODAY.library.exists(), reason="a static build")
def test_the_library_keeps_its_name_symbols_constants_and_layouts(release, tmp_path):
    compare(release, surface.soname)
    compare(release, surface.symbols)
    compare(release, lambda version: surface.header_layout(version, tmp_path))


def test_the_python_client_keeps_its_names_and_arguments(release, python_site):
    then, now = (surface.python_names(python_site(version)) for version in (release, TODAY))
    check_kept(then["facts"], now["facts"])
    newly_required = {path: set(now["required"][path]) - set(names) for path, names in then["required"].items()}
    assert {path: names for path, names in newly_required.items() if names} == {}


@pytest.mark.parametrize("name", ["isokex.proto", "records.proto"])
def test_the_schemas_keep_their_fields(release, name, tmp_path):
    compare(release, lambda version: surface.schema(version, name, tmp_path))


def test_the_same_files_are_installed(release):
    compare(release, surface.installed_files)
