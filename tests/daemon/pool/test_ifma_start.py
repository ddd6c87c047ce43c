"""The daemon's choice of back end on processors that bochs emulates. An instruction that one lacks stops it."""

import pytest
from support.daemons import ISOKEXD
from support.driver import BOCHS
from support.programs import run

WITHOUT_IFMA = {
    "AVX-512 without IFMA": ["--cpu", "corei7_skylake_x"],
    "a system that saves only AVX": ["--xcr0", "0x7"],
}


def check(tmp_path, machine, *options, status=0):
    """`--check` chooses the back end as a start does."""
    command = [ISOKEXD, "--check", "--config", "/dev/null", "--state", tmp_path / "absent", *options]
    return run(*BOCHS, *machine, *command, status=status).stderr


@pytest.mark.parametrize("cpu", ["tigerlake", "corei7_icelake_u"])
def test_ifma_passes_its_self_test_and_wins_where_time_is_the_count_of_instructions(tmp_path, cpu):
    assert "using the ifma back end: a sample of work took" in check(tmp_path, ["--cpu", cpu])


@pytest.mark.parametrize("name", ["ifma", "avx2"])
def test_a_back_end_that_is_named_is_not_timed(tmp_path, name):
    assert "sample" not in check(tmp_path, [], "--backend", name)


@pytest.mark.parametrize("machine", WITHOUT_IFMA.values(), ids=WITHOUT_IFMA)
def test_without_usable_ifma_there_is_no_trial_and_its_name_is_refused(tmp_path, machine):
    assert "back end" not in check(tmp_path, machine)
    assert check(tmp_path, machine, "--backend", "ifma", status=2).endswith("choose from: portable adx avx2\n")


def test_the_emulators_limit_on_the_stack_can_fail():
    assert "bytes of stack" in run(*BOCHS, "--stack-limit", 100, ISOKEXD, "--version", status=1).stderr
