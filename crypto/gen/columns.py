"""Sums of limb products, exact in doubles.

A product of two limbs has up to 96 bits, and takes four instructions. With h a running sum so large
that its last bit weighs one base:

    h' = fma(a, b, h)        rounds the product to a multiple of the base
    l += fma(a, b, h - h')   is exactly what the rounding dropped

That is two multiplications and two additions, which fills the four vector pipes of a Zen core evenly.
"""

from collections.abc import Callable

from crypto.gen.exact import EXACT_LIMIT, Program, Value, add, integer, multiply_add, require

Term = tuple[Value, Value]

# Columns summed side by side, to hide the four cycles between one h and the next.
GROUP = 6


class Splitter:
    """Splits numbers at one base. A high part is a Value whose bound leaves out the offset."""

    def __init__(self, program: Program, base: int) -> None:
        self.program, self.base = program, base
        self.offset = program.constant(3 * 2**51 * base)
        self.high_limit = 2**51 * base  # Within this of the offset, the last bit weighs one base.
        self.shift = program.constant(1 / base)

    def high(self, bound: int, mnemonic: str, *sources: Value) -> Value:
        require(bound < self.high_limit)
        return Value(bound, mnemonic, sources)

    def product(self, a: Value, b: Value, high: Value | None) -> tuple[Value, Value]:
        """(high + a b rounded to the base, the remainder)"""
        before = high or self.offset
        after = self.high((high.bound if high else 0) + a.bound * b.bound + self.base // 2, "vfmadd", a, b, before)
        return after, Value(self.base // 2, "vfmadd", (a, b, Value(after.bound, "vsubpd", (before, after))))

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

    def carry(self, limbs: list[Value]) -> list[Value]:
        """The same number after one parallel carry. The top limb keeps its own excess."""
        parts = [self.split(limb) for limb in limbs[:-1]]
        lows = [low for _, low in parts] + limbs[-1:]
        return lows[:1] + [self.add_shifted(rounded, low) for (rounded, _), low in zip(parts, lows[1:])]


class Column:
    def __init__(self, splitter: Splitter, low: Value | None = None) -> None:
        self.splitter = splitter
        self.low = low
        self.high: Value | None = None

    def add_product(self, a: Value, b: Value) -> None:
        if self.low is not None and b.is_constant and a.bound * b.bound <= EXACT_LIMIT // 16:
            self.low = multiply_add(a, b, self.low)
        else:
            self.high, remainder = self.splitter.product(a, b, self.high)
            self.low = remainder if self.low is None else add(self.low, remainder)

    def total(self, below: "Column | None") -> Value:
        """This column's low parts, plus the high parts of the one below."""
        if below is not None and below.high is not None:
            return self.splitter.add_shifted(self.splitter.without_offset(below.high), self.low)
        assert self.low is not None
        return self.low


def add_rows(program: Program, rows: list[list[tuple[Column, Term]]]) -> None:
    """Emits a group of columns row by row. The terms of a row go to different columns."""
    for row in rows:
        for column, term in row:
            column.add_product(*term)
        columns = [column for column, _ in row]
        program.force(*(c.low for c in columns if c.low))


def groups(start: int, stop: int, longest: int = GROUP) -> list[range]:
    """Runs of nearly equal length."""
    count = -(-(stop - start) // longest)
    edges = [start + (stop - start) * i // count for i in range(count + 1)]
    return [range(low, high) for low, high in zip(edges, edges[1:])]


def sum_columns(
    splitter: Splitter, terms: list[dict[int, Term]], finish: Callable[[int, Value], None]
) -> None:
    """terms[k] maps a row to its term in column k. Calls finish(k, total) in order, once more for the top."""
    columns = [Column(splitter) for _ in range(len(terms) + 1)]
    for group in groups(0, len(terms)):
        rows = sorted({row for k in group for row in terms[k]})
        add_rows(splitter.program, [[(columns[k], terms[k][row]) for k in group if row in terms[k]] for row in rows])
        for k in group:
            finish(k, columns[k].total(columns[k - 1] if k else None))
    finish(len(terms), columns[-1].total(columns[-2]))


def product_terms(a: list[Value], b: list[Value]) -> list[dict[int, Term]]:
    n = len(a)
    return [{i: (a[i], b[k - i]) for i in range(n) if 0 <= k - i < n} for k in range(2 * n - 1)]


def square_terms(a: list[Value]) -> list[dict[int, Term]]:
    n = len(a)
    twice = [add(limb, limb) for limb in a]
    return [
        {i: (a[i] if 2 * i == k else twice[i], a[k - i]) for i in range(n) if i <= k - i < n}
        for k in range(2 * n - 1)
    ]
