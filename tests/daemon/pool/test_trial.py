"""The trial of a back end at the start, on any CPU. test_ifma_start.py has the daemon's own trial of ifma."""

import pytest
from support.driver import BUILD, WRAPPER
from support.programs import run

WRONG_ANSWERS = {"dot": "csidh2048", "product": "sikep751", "validation": "a CSIDH validation", "key": "an SIDH key"}


def trial(*arguments, status=0):
    return run(*WRAPPER, BUILD / "tests/daemon/trial_driver", *arguments, status=status)


@pytest.mark.parametrize("flaw, winner", [("slow-candidate", "fallback"), ("slow-fallback", "candidate")])
def test_the_faster_one_wins_and_the_log_has_both_times(flaw, winner):
    done = trial(flaw)
    assert done.stdout.split() == [winner]
    assert f"using the {winner} back end" in done.stderr
    assert " ms on candidate and " in done.stderr and " ms on fallback" in done.stderr


def test_a_forced_back_end_may_be_slower():
    assert trial("slow-candidate", "forced").stdout.split() == ["candidate"]


@pytest.mark.parametrize("flaw, place", WRONG_ANSWERS.items())
def test_one_wrong_bit_brings_the_fallback_or_stops_a_forced_start(flaw, place):
    done = trial(flaw)
    assert done.stdout.split() == ["fallback"]
    assert f"candidate failed its self-test on this CPU, at {place}" in done.stderr
    assert f"at {place}; leave the setting out to get fallback" in trial(flaw, "forced", status=1).stdout
