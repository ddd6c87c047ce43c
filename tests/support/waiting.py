"""Polling, for conditions that no event or log line announces."""

import itertools
import time

from support.programs import PATIENCE


def until(condition, complaint=lambda: "it never happened"):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + PATIENCE
    for pause in itertools.count(1):
        if value := condition():
            return value
        assert time.monotonic() < deadline, complaint()
        time.sleep(min(pause * 0.002, 0.05))
