"""The help, the man page, commands.md and bash's completion agree with each other, and with what the command does."""

import functools
import re
import shlex

import pytest

from support.clients import commands, flags_of, help_of, linked_pair, output_of
from support.daemons import ISOKEX, run_isokex
from support.driver import SOURCE

PAGES = ["docs/commands.md", "cli/isokex.1.scd"]


@functools.cache
def plain(page):
    """Either page without its markup, and with a table's cells split by tabs."""
    text = (SOURCE / page).read_text()
    if page.endswith(".md"):
        return re.sub(r"^\| |`|\\", "", text.replace(" | ", "\t").replace(" |\n", "\n"), flags=re.MULTILINE)
    return re.sub(r"^\*isokex |\*|\\|(?<![\w\\])_|_(?!\w)|\+\+$", "", text, flags=re.MULTILINE)


def own_options(command):
    """The command's options, each with the name of its value, without those that all commands share."""
    options = re.findall(r"^  (--[a-z-]+)( [A-Z][A-Z:=]*)? ", help_of(ISOKEX, *command.split()), re.MULTILINE)
    return {flag + value for flag, value in options if flag not in flags_of(ISOKEX)}


@pytest.mark.parametrize("page", PAGES)
def test_each_synopsis_has_exactly_the_operands_and_options_of_its_command(page):
    groups = dict(re.findall(r"([A-Z]+) stands for (.*)", plain(page)))
    for command in commands():
        synopsis = " ".join(re.findall(rf"^{command}(?=$|\t| [-A-Z[]).*?(?=\t|$)", plain(page), re.MULTILINE))
        usage = re.match(r"Usage: isokex (.*) \[OPTION", help_of(ISOKEX, *command.split()))[1]
        assert synopsis.startswith(usage)
        synopsis = re.sub(r"\[([A-Z]+)\]", lambda group: groups.get(group[1], ""), synopsis)
        assert set(re.findall(r"--[a-z-]+(?: [A-Z][A-Z:=]*)?", synopsis)) == own_options(command), command


def defaults_in_help(command):
    return dict(re.findall(r"^  (--[a-z-]+) .*\(default: (.*)\)$", help_of(ISOKEX, *command.split()), re.MULTILINE))


@pytest.mark.parametrize("page", PAGES)
def test_each_default_is_the_one_in_the_help(page):
    section = re.split(r"^#+ ", re.split(r"(?im)^#+ defaults$", plain(page))[1], flags=re.MULTILINE)[0]
    rows = re.findall(r"^(--[a-z-]+)(?: of ([a-z0-9 ]+))?(?:\t|: )(.*)", section, re.MULTILINE)
    for command in commands():
        general = {flag: value for flag, scope, value in rows if not scope}
        stated = general | {flag: value for flag, scope, value in rows if scope == command}
        flags = flags_of(ISOKEX, *command.split())
        assert {flag: stated[flag] for flag in flags & stated.keys()} == defaults_in_help(command), command


def test_the_help_states_the_defaults_that_are_in_force(hosts, background, folder):
    alice, bob = linked_pair(hosts)
    background("--socket", bob.socket, "watch", "alice")

    def minutes(result):
        return round(result["expires_in_ms"] / 60_000)

    for line, flag, effect in [
        ("new bob", "--ttl", minutes),
        ("new bob", "--length", lambda result: len(result["key"])),
        ("new bob", "--service", lambda result: bob.json("get", result["id"])["peer"]),
        ("csidh csidh512 --generate --force --key k", "--key-space", lambda result: result["key_space"]),
        ("kem keygen mlkem768 --force --key k", "--format", lambda _: (folder / "k").stat().st_size),
        ("new bob --out k", "--format", lambda _: (folder / "k").stat().st_size),
        ("bench --op noop --count 1", "--concurrency", lambda result: result["concurrency"]),
        (f"bench --peer-socket {bob.socket} --count 1", "--op", lambda result: result["op"]),
        (f"bench --peer-socket {bob.socket} --count 1", "--flow", lambda result: result["flow"]),
        (f"bench --peer-socket {bob.socket} --count 4 --op key", "--compare-every", lambda result: result["compared"]),
    ]:
        command = next(name for name in commands() if line.startswith(name + " "))
        spelt_out = alice.json(*line.split(), flag, defaults_in_help(command)[flag], cwd=folder)
        assert effect(spelt_out) == effect(alice.json(*line.split(), cwd=folder)), (line, flag)
    assert alice.json("id")["sign"] == defaults_in_help("identity create")["--sign"]
    period = int(defaults_in_help("watch")["--every"].removesuffix("m"))
    assert minutes(alice.json("watch", "bob", "--count", 1)) == 1.5 * period


def test_bench_gives_unreleased_keys_the_life_that_its_help_states(mock, background):
    background("bench", "--op", "new", "--peer", "bob", "--count", 1, "--socket", mock.path)
    mock.greet()
    while not (request := mock.expect()) or not request.HasField("key_new"):
        if request:
            mock.answer(request, **{request.WhichOneof("body"): {}})
        else:
            mock.greet()
    assert defaults_in_help("bench")["--ttl"].startswith(f"{request.key_new.ttl_ms}ms with --op new")


def completions(line):
    words = shlex.join([str(ISOKEX), *line.split(" ")])
    script = f'source "$0"; COMP_WORDS=({words}); COMP_CWORD={line.count(" ") + 1}; _isokex; echo "${{COMPREPLY[*]}}"'
    return output_of("bash", "-c", script, SOURCE / "cli/isokex.bash").split()


def test_completion_offers_every_option_of_every_command():
    for command in commands():
        assert set(completions(f"{command} --")) == flags_of(ISOKEX, *command.split())


@pytest.mark.parametrize("command, flag", [("demo", "--flow"), ("new", "--format"), ("bench", "--op")])
def test_the_words_that_an_option_takes_are_offered_and_described(command, flag):
    accepted = set(re.search("one of (.*), not", run_isokex(command, flag, "?", status=2).stderr)[1].split())
    assert set(completions(f"{command} {flag} ")) == accepted
    for text in re.search(f"^  {flag} .*", help_of(ISOKEX, command), re.MULTILINE)[0], *map(plain, PAGES):
        assert accepted <= set(re.findall(r"[\w-]+", text))


@pytest.mark.parametrize("line, offered", [
    ("id", "id identity"),
    ("--json peer ", "add list remove block unblock introduce"),
    ("--socket status kem e", "encaps"),
    ("new bob --f", "--fresh --format"),
    ("demo --flow s", "sigma-i"),
    ("bench --op k", "keygen key"),
])
def test_bash_completes_commands_options_and_values(line, offered):
    assert completions(line) == offered.split()
