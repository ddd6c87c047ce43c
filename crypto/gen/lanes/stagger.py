"""Puts some distance between an instruction and the ones whose results it needs.

A core looks for work among only a few dozen waiting vector instructions, and long chains fill those places. Waiting
out the whole latency would keep more values alive than there are registers. The share below measured best on Zen 3.
"""

from crypto.gen.lanes.program import Call, Program, Value

INSTRUCTIONS_PER_CYCLE = 4
SHARE_OF_LATENCY = 0.2


def latency(value: Value) -> int:
    return 3 if value.mnemonic in ("vaddpd", "vsubpd") else 4


def stagger(program: Program) -> None:
    """Reorders the steps since the last call. None of them may read or write memory that another writes."""
    start = max((i + 1 for i, step in enumerate(program.steps) if isinstance(step, Call)), default=0)
    ready: dict[Value, float] = {}
    timed = []
    for index, step in enumerate(program.steps[start:]):
        time = max([index / INSTRUCTIONS_PER_CYCLE, *(ready.get(source, 0) for source in step.sources)])
        timed.append((time, step))
        if isinstance(step, Value):
            ready[step] = time + SHARE_OF_LATENCY * latency(step)
    program.steps[start:] = [step for _, step in sorted(timed, key=lambda pair: pair[0])]
