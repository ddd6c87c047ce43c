"""The local routines that do nearly all the work: a block's product, its square, and Montgomery's reduction.

Each maps numbers to the limbs of its result, lowest first. The limbs of a product are columns: sums of the halves
of limb products, not carried. No routine's code depends on the bounds of its operands.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from crypto.gen.lanes.integer_bounds import BASE, WIDTH, add, add_high_product, add_low_product, shifted_down
from crypto.gen.lanes.program import Limbs, Value

if TYPE_CHECKING:
    from crypto.gen.lanes.ifma_numbers import Body


@dataclass(frozen=True)
class Routine:
    name: str
    contract: str
    result: str  # The register that points to it.
    operands: list[str]
    compute: Callable[..., Iterator[Value]]


def add_row(body: "Body", columns: Limbs, start: int, factor: Value, limbs: Limbs, mod_base: bool = False) -> None:
    """columns += factor limbs BASE^start. Emits its instructions at once, so the order of calls is the schedule."""
    for k, limb in enumerate(limbs, start):
        columns[k] = add_low_product(columns[k], factor, limb)
        body.program.force(columns[k])
    for k, limb in enumerate(limbs, start + 1):
        columns[k] = add_high_product(columns[k], factor, limb, mod_base)
        body.program.force(columns[k])


def multiply_block(body: "Body", columns: Limbs, a: Limbs, b: Limbs) -> Iterator[Value]:
    for i, limb in enumerate(a):
        add_row(body, columns, i, limb, b)
        yield columns[i]
    yield from columns[len(a):]


def square_block(body: "Body", a: Limbs) -> Iterator[Value]:
    """Sums the products below the diagonal, doubles them, and adds the diagonal."""
    columns = [body.program.constant(0)] * (2 * len(a))
    for i, limb in enumerate(a):
        add_row(body, columns, 2 * i + 1, limb, a[i + 1:])
        columns[2 * i:2 * i + 2] = [add(column, column) for column in columns[2 * i:2 * i + 2]]
        add_row(body, columns, 2 * i, limb, [limb])
        yield from columns[2 * i:2 * i + 2]


def clear_by_shape(body: "Body", columns: Limbs) -> None:
    """p + 1 ends in zero limbs, so a low column is its own Montgomery factor, and its row starts well above it."""
    form = body.form
    digits = body.constants(form.field.p + 1)[form.zero_limbs:]
    for i in range(form.limbs):
        add_row(body, columns, i + form.zero_limbs, columns[i], digits, mod_base=True)
        columns[i + 1] = add(columns[i + 1], shifted_down(columns[i]))
        body.program.force(columns[i + 1])


def clear_block(body: "Body", columns: Limbs, start: int) -> Limbs:
    """Returns the factors m for which m p clears a block of columns. Adds only m times the lowest block of p.

    Each factor waits for the one before, so the few instructions that lead to the next come ahead of a row's others.
    """
    constant, block = body.program.constant, body.form.block
    lowest, *higher = body.constants(body.form.field.p)[:block]
    inverse = constant(body.form.field.negated_inverse(WIDTH))
    factors = [add_low_product(constant(0), columns[start], inverse)]
    for i in range(start, start + block):
        factor = factors[-1]
        # The low half of factor * lowest rounds the column up to a multiple of the base, so it need not be computed.
        carry = add_high_product(shifted_down(add(columns[i], constant(BASE - 1))), factor, lowest)
        for digit in higher[:1]:
            columns[i + 1] = add_low_product(columns[i + 1], factor, digit)
            columns[i + 2] = add_high_product(columns[i + 2], factor, digit)
        columns[i + 1] = add(columns[i + 1], carry)
        if len(factors) < block:
            factors.append(add_low_product(constant(0), columns[i + 1], inverse))
        body.program.force(factors[-1], columns[i + 1])
        add_row(body, columns, i + 2, factor, higher[1:])
    return factors


def reduce(body: "Body", columns: Limbs) -> Iterator[Value]:
    """With more than one block, the rest of m p is added by block products, in the operand's own memory."""
    form, block, home = body.form, body.form.block, body.program.in_memory(columns)
    if form.zero_limbs:
        clear_by_shape(body, columns)
    else:
        for start in range(0, form.limbs, block):
            factors = clear_block(body, columns, start)
            for j in range(block, form.limbs, block):
                window = slice(start + j, start + j + 2 * block)
                digits = body.program.table(form.encode(form.field.p)[j:j + block])
                addend = body.placed(home + window.start, columns[window])
                columns[window] = body.call(MULTIPLY, addend, factors, digits, into=home + window.start)
    yield from body.carry(columns[form.limbs:])


# A product leaves the kernels' own arguments in their registers.
MULTIPLY = Routine("multiply_block", "[rax] = [r11] + [r9] * [r10], not carried", "rax", ["r11", "r9", "r10"],
                   multiply_block)
SQUARE = Routine("square_block", "[rax] = [r9]^2, not carried", "rax", ["r9"], square_block)
REDUCE = Routine("reduce", "[rdi] = [rsi] / R mod p, and [rsi] may change", "rdi", ["rsi"], reduce)
