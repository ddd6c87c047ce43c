"""The manual's commands run, and every command and flag that it names exists."""

import contextlib
import functools
import os
import re
import signal
import socket
import subprocess

import pytest

from support.daemons import ISOKEX, ISOKEXD, introduce
from support.driver import SOURCE
from support.wire import PATIENCE

PAGES = [page for kind in ("*.md", "docs/*.md", "cli/*.scd", "deploy/**/*.service*") for page in SOURCE.glob(kind)]
FLAG = r"--[a-z][a-z-]+"


@functools.cache
def help_of(*command):
    return subprocess.run([*command, "--help"], check=True, capture_output=True, text=True).stdout


def commands():
    return re.findall(r"^  ([a-z]+(?: [a-z]+\b)?) ", help_of(ISOKEX), re.MULTILINE)


def flags_of(*command):
    return set(re.findall(f"^ +({FLAG})", help_of(*command), re.MULTILINE))


@pytest.mark.parametrize("page", ["docs/commands.md", "cli/isokex.1.scd"])
def test_the_reference_has_exactly_the_commands_and_options_that_exist(page):
    text = (SOURCE / page).read_text()
    assert set(re.findall(FLAG, text)) == flags_of(ISOKEX).union(*(flags_of(ISOKEX, *c.split()) for c in commands()))
    listed = re.findall(r"^(?:\| `|\*isokex )([a-z]+(?: [a-z]+\b)?)", text, re.MULTILINE)
    assert sorted(listed) == sorted(commands())


def test_the_daemons_man_page_names_only_its_flags():
    assert set(re.findall(FLAG, (SOURCE / "cli/isokexd.8.scd").read_text())) <= flags_of(ISOKEXD)


def stale_words(text):
    """The commands and flags, in a page's code, that the programs do not have."""
    code = re.findall(r"```.*?```|`[^`]+`|^(?:    |Exec|\*isokex)[^\n]*", text.replace("\\\n", ""), re.S | re.M)
    for program, rest in re.findall(r"(?:^|[`*=$(|&;] ?|sudo |bin/|cli/|daemon/| {4})(isokexd?) ([^\n`|;&#)]*)",
                                    "\n".join(code), re.MULTILINE):
        words = re.sub(r"--(socket|wait|timeout) \S+|--json|(?<=\w)\*", "", rest).split()
        command = next((c.split() for c in commands() if words[:len(c.split())] == c.split()), [])
        if program == "isokex" and words and words[0].isalpha() and words[0].islower() and not command:
            if len(words) > 1 and words[1].islower() or not any(c.startswith(words[0] + " ") for c in commands()):
                yield " ".join(words[:2])
        known = flags_of(ISOKEXD) if program == "isokexd" else flags_of(ISOKEX, *command)
        yield from (flag for flag in re.findall(FLAG, re.sub("'.*?'", "", rest)) if flag not in known)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_names_only_commands_and_flags_that_exist(page):
    assert list(stale_words(page.read_text())) == []


def test_a_stale_page_would_be_caught():
    page = "`isokex peer drop x`, `isokex new a --tll 5`\n```\n$ isokexd --lsten :1\nisokex get 1 --json\n```"
    assert list(stale_words(page)) == ["peer drop", "--tll", "--lsten"]


def blocks(page, language):
    return "".join(re.findall(f"^```{language}\n(.*?)^```", (SOURCE / page).read_text(), re.DOTALL | re.MULTILINE))


def with_free_ports(script):
    with contextlib.ExitStack() as held:
        for address in set(re.findall(r"127\.0\.0\.1:\d+", script)):
            probe = held.enter_context(socket.create_server(("127.0.0.1", 0)))
            script = script.replace(address, f"127.0.0.1:{probe.getsockname()[1]}")
    return script


def run_script(script, folder, **variables):
    assert script
    path = f"{ISOKEX.parent}:{ISOKEXD.parent}:{os.environ['PATH']}"
    script = 'isokexd() { exec isokexd --config /dev/null "$@"; }\n' + with_free_ports(script)
    with open(folder / "log", "w+") as log:
        shell = subprocess.Popen(["bash", "-exo", "pipefail", "-c", script], cwd=folder, stdout=log, stderr=log,
                                 env=os.environ | {"PATH": path} | variables, start_new_session=True)
        try:
            assert shell.wait(PATIENCE) == 0, (folder / "log").read_text()
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)
    return (folder / "log").read_text()


def test_getting_started_runs_as_written(folder):
    run_script(blocks("docs/getting-started.md", "sh"), folder)


def test_the_command_reference_runs_as_written(hosts, folder):
    run_script(blocks("docs/commands.md", "sh"), folder, ISOKEX_SOCKET=hosts.start("alice").socket)


@pytest.fixture
def web_socket(hosts):
    web = hosts.start("web-1")
    introduce(web, hosts.start("db-1", "--listen", "127.0.0.1:0"))
    return web.socket


def test_the_c_program_of_the_embedding_guide_runs(prefix, web_socket, folder):
    (folder / "first.c").write_text(blocks("docs/embedding.md", "c"))
    log = run_script(blocks("docs/embedding.md", "sh"), folder, ISOKEX_SOCKET=web_socket,
                     PKG_CONFIG_PATH=prefix / "lib/pkgconfig", LD_LIBRARY_PATH=prefix / "lib")
    assert "32 bytes shared with db-1" in log


def test_the_python_program_of_the_embedding_guide_runs(isokex, web_socket, monkeypatch, capsys):
    monkeypatch.setenv("ISOKEX_SOCKET", str(web_socket))
    exec(blocks("docs/embedding.md", "python"), {})
    assert "32 bytes shared with db-1" in capsys.readouterr().out
