"""Montgomery reduction in lanes: [rdi] = [r11] / R mod p. DoubleLimbs.growth bounds the result."""

from crypto.gen.lanes.avx2_numbers import WIDE, Body, Module
from crypto.gen.lanes.double_products import GROUP, Column, Term, groups
from crypto.gen.lanes.program import Address, Limbs, Value, bounds_of, load, require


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
    _, factor = body.product(remainder, body.program.constant(inverse), None)
    lowest = body.constants(form.field.p)[0]
    # Exact, since its low `width` bits are zero.
    cleared = Value(factor.bound * lowest.bound + remainder.bound, "vfmadd", (factor, lowest, remainder))
    above.low = body.add_shifted(cleared, body.add_shifted(rounded, above.low))
    body.program.force(factor)
    return factor


def reduce_by_folding(body: Body, wide: Limbs) -> None:
    """Montgomery's own rows would each wait for the one before. Instead every low limb but the last moves up to
    that last one's place, times a constant, all at once; and one Montgomery row then clears that place."""
    form, n, last = body.form, body.form.limbs, body.form.block - 1
    wide = fold_halves(body, wide)
    *low, carried = body.carry(wide[:last + 1])
    body.program.force(*low)
    rows = [(limb, body.constants(form.fold(last - i))) for i, limb in enumerate(low)]
    columns = [Column(body, limb) for limb in [carried, *wide[last + 1:]]]
    carrier = Carrier(body)
    # The column to be cleared takes two terms a row, so that its factor is ready for the others' last row.
    ahead = [(limb, digits[0]) for limb, digits in rows]
    last_row: list[Term] = []
    for group in groups(1, n, GROUP - 1):
        for index, (limb, digits) in enumerate(rows):
            for k in group:
                if ahead and k in (group[0], group[len(group) // 2]):
                    columns[0].add_product(*ahead.pop(0))
                columns[k].add_product(limb, digits[k])
            if not last_row and index == 2 * len(rows) // 3:
                factor = clear_column(body, columns[0], columns[1])
                last_row = [(factor, digit) for digit in body.constants(form.field.p)]
        for k in group:
            columns[k].add_product(*last_row[k])
        for k in group:
            carrier.store(k - 1, columns[k].total(columns[k - 1]))
    carrier.store(n - 1, columns[n].total(columns[n - 1]))


def emit(module: Module) -> None:
    form = module.form
    with module.function("reduce", "[rdi] = [r11] / R mod p", exported=False) as body:
        wide = load(Address(WIDE), [body.wide_limit] * (2 * form.limbs))
        (reduce_by_shape if form.zero_limbs else reduce_by_folding)(body, wide)
