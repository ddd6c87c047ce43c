"""The clock that deadlines and the lives of keys are measured on."""

import time


def now() -> float:
    """Seconds on a clock that keeps running while the machine is suspended, since a key expires then too."""
    return time.clock_gettime(time.CLOCK_BOOTTIME)


def time_left(deadline: float) -> float:
    return max(deadline - now(), 0)
