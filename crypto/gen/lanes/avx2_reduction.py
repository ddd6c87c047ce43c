"""Montgomery reduction in lanes: [rdi] = [r11] / R mod p. DoubleLimbs.growth bounds the result."""

from crypto.gen.lanes.avx2_numbers import WIDE, Body, Module
from crypto.gen.lanes.double_bounds import add, subtract
from crypto.gen.lanes.double_products import GROUP, GROUP_OF_SUMS, Column, groups
from crypto.gen.lanes.program import Address, Limbs, Value, bounds_of, load, require
from crypto.gen.lanes.stagger import stagger


class Carrier:
    """Carries column totals as they come, lowest first."""

    def __init__(self, body: Body) -> None:
        self.body = body
        self.rounded: Value | None = None

    def limb(self, total: Value, top: bool = False) -> Value:
        incoming = self.rounded
        if not top:
            self.rounded, total = self.body.split(total)
        return total if incoming is None else self.body.add_shifted(incoming, total)

    def store(self, index: int, total: Value) -> None:
        """Stores one limb of the result. The top one is bounded by the result's value."""
        top = index == self.body.form.limbs - 1
        limb = self.limb(total, top)
        require(top or limb.bound <= self.body.form.limb_bound)
        self.body.program.store(Address("rdi") + index, [limb])


def reduce_by_shape(body: Body, wide: Limbs) -> None:
    """p + 1 ends in zero limbs, so a low limb is its own Montgomery factor, and its row starts well above it."""
    n, zeros = body.form.limbs, body.form.zero_limbs
    digits = body.constants(body.form.field.p + 1)
    columns = [Column(body, low) for low in wide]
    carrier = Carrier(body)
    factors: Limbs = []
    # A group is no longer than the run of zeros, so all of its factors come from earlier groups.
    for group in [range(zeros), *groups(zeros, 2 * n - 1, min(GROUP, zeros)), range(2 * n - 1, 2 * n)]:
        for i, factor in enumerate(factors):
            for k in group:
                if zeros <= k - i < n:
                    columns[k].add_product(factor, digits[k - i])
        for k in group:
            total = columns[k].total(columns[k - 1] if k else None)
            if k < n:
                factors.append(carrier.limb(total))
                body.program.force(factors[-1])
            else:
                carrier.store(k - n, total)


def fold_halves(body: Body, wide: Limbs) -> Limbs:
    """Moves the lower half of the surplus limbs up (see DoubleLimbs.fold), until the surplus is one block."""
    form = body.form
    while (count := (len(wide) - form.limbs) // 2) >= form.block:
        *low, carried = body.carry(wide[:count + 1])
        low, wide = body.stored(low), [carried, *wide[count + 1:]]
        digits = form.digits(form.fold(count))
        for start in range(0, form.limbs, count):
            wide = body.add(wide, body.multiply(low, body.program.table(digits[start:start + count])), start)
    return body.carry(wide) if max(bounds_of(wide)) > body.wide_limit else wide


def clear_column(body: Body, column: Column, above: Column) -> Value:
    """Returns the factor m for which m p makes the column a multiple of the base, and carries that up."""
    form = body.form
    rounded, remainder = body.split(column.total(None))
    inverse = form.digits(form.field.negated_inverse(form.width))[0]
    factor = body.product_mod_base(remainder, body.program.constant(inverse))
    lowest = body.constants(form.field.p)[0]
    # Exact, since its low `width` bits are zero.
    cleared = Value(factor.bound * lowest.bound + remainder.bound, "vfmadd", (factor, lowest, remainder))
    above.rest = body.add_shifted(cleared, body.add_shifted(rounded, above.rest))
    body.program.force(factor)
    return factor


def paired_columns(body: Body, wide: Limbs, low: Limbs, folds: list[list[int]]) -> list[Column]:
    """Columns that hold `wide`, less the terms by which add_rows exceeds the rows that it stands for."""
    n, pairs = body.form.limbs, range(0, len(low) - 1, 2)
    of_limbs = Column(body)
    for i in pairs:
        of_limbs.add_product(low[i], low[i + 1])
    rests = list(wide)
    if pairs:
        excess = [of_limbs.total(None), *[of_limbs.total(of_limbs)] * (n - 1), Column(body).total(of_limbs)]
        rests = list(map(subtract, wide, excess))
    of_constants = sum(folds[i][k] * folds[i + 1][k] * body.base**k for i in pairs for k in range(n))
    lowest, *starts = body.form.digits(-of_constants, n + 1)
    rests[0] = add(rests[0], body.program.constant(lowest))
    return [Column(body, rest, start) for rest, start in zip(rests, [*starts, 0], strict=True)]


def add_rows(body: Body, column: Column, limbs: Limbs, digits: list[int]) -> None:
    """Adds x c for one limb. For two, adds (x + d)(y + c) = x c + y d + x y + c d, which is Winograd's trick: every
    column has the same x y, and c d is a constant."""
    constants = [body.program.constant(digit) for digit in digits]
    if len(limbs) == 1:
        column.add_product(limbs[0], constants[0])
    else:
        column.add_product(add(limbs[0], constants[1]), add(limbs[1], constants[0]))


def reduce_by_folding(body: Body, wide: Limbs) -> None:
    """Montgomery's own rows would each wait for the one before. Instead every low limb but the last moves up to
    that last one's place, times a constant, all at once; and one Montgomery row then clears that place."""
    form, n, last = body.form, body.form.limbs, body.form.block - 1
    wide = fold_halves(body, wide)
    *low, carried = body.carry(wide[:last + 1])
    body.program.force(*low)
    folds = [form.digits(form.fold(last - i)) for i in range(last)]
    columns = paired_columns(body, [carried, *wide[last + 1:]], low, folds)
    carrier, p = Carrier(body), body.constants(form.field.p)

    def add_folds(group: range) -> None:
        for i in range(0, last, 2):
            for k in group:
                add_rows(body, columns[k], low[i:i + 2], [digits[k] for digits in folds[i:i + 2]])

    def finish(group: range) -> None:
        for k in group:
            columns[k].add_product(factor, p[k])
        for k in group:
            carrier.store(k - 1, columns[k].total(columns[k - 1]))

    first, *others = groups(0, n, GROUP_OF_SUMS)
    add_folds(first)
    factor = clear_column(body, columns[0], columns[1])
    # The factor takes long, so the second group's folds come before anything that needs it.
    for group in others[:1]:
        add_folds(group)
    for group in [first[1:], *others[:1]]:
        finish(group)
    for group in others[1:]:
        add_folds(group)
        finish(group)
    carrier.store(n - 1, columns[n].total(columns[n - 1]))
    stagger(body.program)


def emit(module: Module) -> None:
    form = module.form
    with module.function("reduce", "[rdi] = [r11] / R mod p", exported=False) as body:
        wide = load(Address(WIDE), [body.wide_limit] * (2 * form.limbs))
        (reduce_by_shape if form.zero_limbs else reduce_by_folding)(body, wide)
