"""Sums of limb products, exact in doubles.

A product of two limbs has up to 96 bits, and takes four instructions. With h a running sum so large
that its last bit weighs one base:

    h' = fma(a, b, h)        rounds the product to a multiple of the base
    l += fma(a, b, h - h')   is exactly what the rounding dropped

That is two multiplications and two additions, which fills the four vector pipes of a Zen core evenly.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from crypto.gen.lanes.double_bounds import EXACT_LIMIT, add, integer, multiply_add
from crypto.gen.lanes.program import Limbs, Program, Value, require

Term = tuple[Value, Value]

# Pairs of an index and that column's total, in the order in which they become ready.
Totals = Iterator[tuple[int, Value]]

# How many columns are summed side by side, to hide the four cycles that each h waits for the one before.
GROUP = 6


def groups(start: int, stop: int, longest: int = GROUP) -> list[range]:
    """Runs of nearly equal length."""
    count = -(-(stop - start) // longest)
    edges = [start + (stop - start) * i // count for i in range(count + 1)]
    return list(map(range, edges, edges[1:]))


class Splitter:
    """Splits numbers at one base. A high part is the h above: its bound leaves out the offset that makes h large."""

    def __init__(self, program: Program, base: int) -> None:
        self.program, self.base = program, base
        self.offset = program.constant(3 * 2**51 * base)
        self.shift = program.constant(1 / base)

    def high(self, bound: int, mnemonic: str, *sources: Value) -> Value:
        require(bound < 2**51 * self.base)  # This close to the offset, the last bit weighs one base.
        return Value(bound, mnemonic, sources)

    def product(self, a: Value, b: Value, high: Value | None) -> tuple[Value, Value]:
        """(high + a b rounded to the base, the remainder)"""
        before = high or self.offset
        bound = (high.bound if high else 0) + a.bound * b.bound + self.base // 2
        after = self.high(bound, "vfmadd", a, b, before)
        return after, Value(self.base // 2, "vfmadd", (a, b, Value(2 * bound, "vsubpd", (before, after))))

    def without_offset(self, high: Value) -> Value:
        return Value(high.bound, "vsubpd", (high, self.offset))

    def add_shifted(self, multiple: Value, low: Value | None) -> Value:
        """low + multiple / base, for a multiple of the base."""
        if low is None:
            return integer(multiple.bound // self.base, "vmulpd", multiple, self.shift)
        return integer(multiple.bound // self.base + low.bound, "vfmadd", multiple, self.shift, low)

    def split(self, x: Value) -> tuple[Value, Value]:
        """(x rounded to a multiple of the base, the remainder)"""
        rounded = self.without_offset(self.high(x.bound + self.base // 2, "vaddpd", x, self.offset))
        return rounded, Value(min(x.bound, self.base // 2), "vsubpd", (x, rounded))

    def carry(self, limbs: Limbs) -> Limbs:
        """The same number after one parallel carry. The top limb keeps its own excess."""
        parts = [self.split(limb) for limb in limbs[:-1]]
        lows = [low for _, low in parts] + limbs[-1:]
        return lows[:1] + [self.add_shifted(rounded, low) for (rounded, _), low in zip(parts, lows[1:])]


@dataclass
class Column:
    splitter: Splitter
    low: Value | None = None
    high: Value | None = None

    def add_product(self, a: Value, b: Value) -> None:
        """Emits its instructions at once, so the order of calls is the schedule."""
        if self.low is not None and b.lanes and a.bound * b.bound <= EXACT_LIMIT // 16:
            self.low = multiply_add(a, b, self.low)  # A short constant needs no split.
        else:
            self.high, remainder = self.splitter.product(a, b, self.high)
            self.low = remainder if self.low is None else add(self.low, remainder)
        self.splitter.program.force(self.low)

    def total(self, below: "Column | None") -> Value:
        """This column's low parts, plus the high parts of the one below."""
        if below is not None and below.high is not None:
            return self.splitter.add_shifted(self.splitter.without_offset(below.high), self.low)
        assert self.low is not None
        return self.low


def sum_columns(splitter: Splitter, terms: list[dict[int, Term]]) -> Totals:
    """Sums 2n columns, where terms[k] maps each step to the term that column k adds in it. Column k + n starts
    when column k ends, so that every step has the same number of independent terms."""
    n = len(terms) // 2
    columns = [Column(splitter) for _ in terms]
    remaining = [len(column) for column in terms]
    unfinished = list(range(2 * n))
    for group in groups(0, n):
        for step in range(n):
            for k in [k + half for k in group for half in [0, n] if step in terms[k + half]]:
                columns[k].add_product(*terms[k][step])
                remaining[k] -= 1
            for k in [k for k in unfinished if not any(remaining[max(k - 1, 0):k + 1])]:
                unfinished.remove(k)
                yield k, columns[k].total(columns[k - 1] if k else None)


def schoolbook(splitter: Splitter, factors: list[Limbs]) -> Totals:
    """The product of two factors, or the square of one."""
    a, b, n = factors[0], factors[-1], len(factors[0])
    if len(factors) == 2:
        return sum_columns(splitter, [{i: (a[i], b[k - i]) for i in range(n) if 0 <= k - i < n} for k in range(2 * n)])
    twice = [add(limb, limb) for limb in a]

    def term(i: int, j: int) -> Term:
        return (a[i] if i == j else twice[i], a[j])

    # A step doubles one low limb for the low columns, and one high limb for the high ones.
    low = [{i: term(i, k - i) for i in range(k // 2 + 1)} for k in range(n)]
    high = [{i - (n - 1) // 2: term(i, k - i) for i in range((k + 1) // 2, n)} for k in range(n, 2 * n)]
    return sum_columns(splitter, low + high)
