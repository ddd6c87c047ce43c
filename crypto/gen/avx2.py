"""Usage: avx2 PRIME. Prints the four-lane kernels of crypto/field/kernels.h for AVX2 with FMA.

lanes.py has the representation, and columns.py the multiplication. Three local routines do nearly all
the work: a product and a square of one block of limbs, and the reduction. The kernels join them.

All numbers are integers, or those over a power of two, so none is subnormal, infinite or NaN: the cases
in which these instructions take longer. Rounding must be to nearest, as the ABI leaves it.
"""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from crypto.gen.columns import GROUP, Column, Splitter, Term, add_rows, groups, product_terms, square_terms, sum_columns
from crypto.gen.exact import (
    EXACT_LIMIT, VECTOR_BYTES, Address, Inexact, Program, Value, add, integer, load, multiply_add, require, subtract,
)
from crypto.gen.field import DOT_MAX, load as load_field
from crypto.gen.lanes import Layout, layout_of
from crypto.gen.x86 import X86

Limbs = list[Value]

# The local routines leave the kernels' own arguments alone.
PRODUCT, LEFT, RIGHT, WIDE = "rax", "r9", "r10", "r11"


def bounds_of(limbs: Limbs) -> list[int]:
    return [limb.bound for limb in limbs]


class Body(Splitter):
    """Arithmetic on whole numbers in one function. It carries a number only where the bounds demand it."""

    def __init__(self, asm: X86, layout: Layout) -> None:
        super().__init__(Program(asm), layout.base)
        self.layout = layout
        # What the reduction accepts in a column, leaving room for its own rows.
        self.wide_limit = EXACT_LIMIT - (layout.block + 1) * layout.base

    def element(self, register: str, multiple: int, index: int = 0) -> Limbs:
        """An argument: tight for multiple 1, loose for 2."""
        return load(Address(register) + index * self.layout.limbs, self.layout.bounds(self.layout.tight, multiple))

    def constants(self, value: int) -> Limbs:
        return [self.program.constant(digit) for digit in self.layout.digits(value)]

    def stored(self, limbs: Limbs) -> Limbs:
        return load(self.program.in_memory(limbs), bounds_of(limbs))

    def with_room(self, operation: Callable[[Limbs, Limbs], Limbs], a: Limbs, b: Limbs) -> Limbs:
        for _ in range(2):
            try:
                return operation(a, b)
            except Inexact:
                a, b = (self.carry(a), b) if max(bounds_of(a)) >= max(bounds_of(b)) else (a, self.carry(b))
        return operation(a, b)

    def add(self, a: Limbs, b: Limbs, shift: int = 0) -> Limbs:
        """a + b base^shift, where b lies within a."""
        return self.with_room(lambda x, y: x[:shift] + list(map(add, x[shift:], y)) + x[shift + len(y):], a, b)

    def subtract(self, a: Limbs, b: Limbs) -> Limbs:
        return self.with_room(lambda x, y: list(map(subtract, x, y)), a, b)

    def call_block(self, routine: str, terms: Callable[..., list[dict[int, Term]]], *factors: Limbs) -> Limbs:
        """Runs the routine's steps on the factors' bounds, which proves this call exact, and then calls it."""
        bounds: list[int] = []
        trial = Splitter(Program(self.program.asm), self.base)
        stand_ins = [load(Address(LEFT), bounds_of(factor)) for factor in factors]
        sum_columns(trial, terms(*stand_ins), lambda _, total: bounds.append(total.bound))
        product = self.program.scratch(len(bounds))
        pointers = dict(zip([LEFT, RIGHT], map(self.program.in_memory, factors)))
        self.program.call(routine, {PRODUCT: product, **pointers})
        return load(product, bounds)

    def join_halves(self, low: Limbs, high: Limbs, middle: Limbs) -> Limbs:
        """Karatsuba, from the halves' products and that of their sums, with the shared term computed once."""
        half = len(low) // 2
        for _ in range(3):
            try:
                shared = list(map(subtract, low[half:], high[:half]))
                second = map(add, map(subtract, middle[:half], low[:half]), shared)
                third = map(subtract, map(subtract, middle[half:], high[half:]), shared)
                joined = low[:half] + list(second) + list(third) + high[half:]
            except Inexact:
                largest = max([low, high, middle], key=lambda limbs: max(bounds_of(limbs)))
                low, high, middle = (self.stored(self.carry(x)) if x is largest else x for x in [low, high, middle])
            else:
                return joined
        return self.join_halves(low, high, middle)

    def multiply(self, a: Limbs, b: Limbs) -> Limbs:
        if len(a) == self.layout.block:
            return self.with_room(lambda x, y: self.call_block("multiply_block", product_terms, x, y), a, b)
        h = len(a) // 2
        a, b = self.stored(a), self.stored(b)
        middle = self.multiply(self.add(a[:h], a[h:]), self.add(b[:h], b[h:]))
        return self.join_halves(self.multiply(a[:h], b[:h]), self.multiply(a[h:], b[h:]), middle)

    def square(self, a: Limbs) -> Limbs:
        if len(a) == self.layout.block:
            return self.with_room(lambda x, _: self.call_block("square_block", square_terms, x), a, a)
        h = len(a) // 2
        a = self.stored(a)
        middle = self.square(self.add(a[:h], a[h:]))
        return self.join_halves(self.square(a[:h]), self.square(a[h:]), middle)

    def reduce(self, wide: Limbs, index: int = 0) -> None:
        """Element `index` of [rdi] = wide / R mod p. Leaves rdi at that element."""
        if max(bounds_of(wide)) > self.wide_limit:
            wide = self.carry(wide)
        require(max(bounds_of(wide)) <= self.wide_limit)
        pointers = {"rdi": Address("rdi") + index * self.layout.limbs} if index else {}
        self.program.call("reduce", {WIDE: self.program.in_memory(wide), **pointers})

    def tighten(self, x: Limbs) -> Limbs:
        """x less the nearest multiple of p, which the top limbs give to within 1/16."""
        layout, constant = self.layout, self.program.constant
        rounder = estimate = constant(3 * 2**51)
        weights = [layout.base**i / layout.field.p for i in range(layout.limbs)]
        (top,) = [i for i, digit in enumerate(layout.digits(layout.field.p)) if digit][-1:]
        require(sum(limb.bound * weight for limb, weight in zip(x[:top], weights)) < 1 / 32)
        for limb, weight in zip(x[top:], weights[top:]):
            estimate = Value(0, "vfmadd", (limb, constant(weight), estimate))
        quotient = Value(int(x[top].bound * weights[top]) + 2, "vsubpd", (estimate, rounder))
        minus_p = self.constants(-layout.field.p)
        return self.carry([multiply_add(quotient, digit, limb) for digit, limb in zip(minus_p, x)])

    def fold_halves(self, wide: Limbs) -> Limbs:
        """Drops low limbs, half of the rest at a time, until one block of them is left."""
        while (count := (len(wide) - self.layout.limbs) // 2) >= self.layout.block:
            *low, carried = self.carry(wide[:count + 1])
            low, wide = self.stored(low), [carried, *wide[count + 1:]]
            digits = self.layout.digits(self.layout.fold(count))
            for start in range(0, self.layout.limbs, count):
                factor = self.program.table(digits[start:start + count])
                wide = self.add(wide, self.multiply(low, factor), start)
        return wide


def reduce_by_folding(body: Body, wide: Limbs) -> Limbs:
    """Montgomery's own rows would each wait for the one before. Instead every low limb but the last moves up to
    that last one's place, times a constant, all at once; and one Montgomery row then clears that place."""
    layout, program = body.layout, body.program
    wide = body.fold_halves(wide)
    last = layout.block - 1
    if max(bounds_of(wide)) > body.wide_limit:
        wide = body.carry(wide)
    *multipliers, carried = body.carry(wide[:last + 1])
    program.force(*multipliers)
    rows = [(limb, body.constants(layout.fold(last - i))) for i, limb in enumerate(multipliers)]
    columns = [Column(body, low) for low in [carried, *wide[last + 1:]]]
    p = body.constants(layout.field.p)
    totals = ResultWriter(body)
    factor = carried
    for group in groups(0, layout.limbs):
        add_rows(program, [[(columns[k], (limb, digits[k])) for k in group] for limb, digits in rows])
        if group.start == 0:
            rounded, remainder = body.split(columns[0].total(None))
            inverse = layout.digits(layout.field.negated_inverse(layout.width))[0]
            _, factor = body.product(remainder, program.constant(inverse), None)
            cleared = Value(factor.bound * p[0].bound + remainder.bound, "vfmadd", (factor, p[0], remainder))
            columns[1].low = body.add_shifted(cleared, body.add_shifted(rounded, columns[1].low))
        add_rows(program, [[(columns[k], (factor, p[k])) for k in group if k]])
        for k in group:
            if k:
                totals.put(columns[k].total(columns[k - 1]))
    totals.put(columns[-1].total(columns[-2]))
    return []


def reduce_by_shape(body: Body, wide: Limbs) -> Limbs:
    """p + 1 ends in zero limbs, so a low limb is its own Montgomery factor, and its row starts well above it."""
    layout, n = body.layout, body.layout.limbs
    digits = body.constants(layout.field.p + 1)
    columns = [Column(body, low) for low in wide]
    factors: Limbs = []
    totals = ResultWriter(body, factors)
    # A group is no longer than the run of zeros, so all of its factors come from earlier groups.
    middle = groups(layout.zero_limbs, 2 * n - 1, min(GROUP, layout.zero_limbs))
    for group in [range(layout.zero_limbs), *middle, range(2 * n - 1, 2 * n)]:
        add_rows(body.program, [
            [(columns[k], (factor, digits[k - i])) for k in group if layout.zero_limbs <= k - i < n]
            for i, factor in enumerate(factors)
        ])
        for k in group:
            totals.put(columns[k].total(columns[k - 1] if k else None))
    return []


class ResultWriter:
    """Carries column totals as they come, and stores them at [rdi]; the first go to `factors`, if there are any."""

    def __init__(self, body: Body, factors: Limbs | None = None) -> None:
        self.body, self.factors = body, factors
        self.rounded: Value | None = None
        self.index = 0 if factors is None else -body.layout.limbs

    def put(self, total: Value) -> None:
        body, incoming = self.body, self.rounded
        if self.index < body.layout.limbs - 1:
            self.rounded, total = body.split(total)
        if incoming is not None:
            total = body.add_shifted(incoming, total)
        if self.factors is not None and self.index < 0:
            self.factors.append(total)
            body.program.force(total)
        else:
            require(self.index == body.layout.limbs - 1 or total.bound <= body.layout.limb_bound)
            body.program.store(Address("rdi") + self.index, [total])
        self.index += 1


class Kernels:
    def __init__(self, asm: X86, layout: Layout) -> None:
        self.asm, self.layout = asm, layout

    @contextmanager
    def function(self, name: str, contract: str, exported: bool = True) -> Iterator[Body]:
        with self.asm.function(name, contract, exported, alignment=VECTOR_BYTES):
            body = Body(self.asm, self.layout)
            yield body
            body.program.emit()
            if exported:
                self.asm("vzeroupper")

    def emit_routines(self) -> None:
        layout = self.layout
        a, b = (load(Address(register), [layout.limb_bound] * layout.block) for register in [LEFT, RIGHT])
        for name, equation, terms in [
            ("multiply_block", "[rax] = [r9] * [r10]", product_terms(a, b)),
            ("square_block", "[rax] = [r9]^2", square_terms(a)),
        ]:
            with self.function(name, equation + ", not carried", exported=False) as body:
                sum_columns(body, terms, lambda k, total: body.program.store(Address(PRODUCT) + k, [total]))
        with self.function("reduce", "[rdi] = [r11] / R mod p", exported=False) as body:
            wide = load(Address(WIDE), [body.wide_limit] * (2 * layout.limbs))
            (reduce_by_shape if layout.zero_limbs else reduce_by_folding)(body, wide)

    def emit_products(self) -> None:
        with self.function("fp_mul", "[rdi] = [rsi] * [rdx] / R mod p") as body:
            body.reduce(body.multiply(body.element("rsi", 2), body.element("rdx", 2)))
        with self.function("fp_sqr", "[rdi] = [rsi]^2 / R mod p") as body:
            body.reduce(body.square(body.element("rsi", 2)))
        for name, sign, join in [("fp_mul_add", "+", Body.add), ("fp_mul_sub", "-", Body.subtract)]:
            with self.function(name, f"[rdi] = ([rsi] * [rdx] {sign} [rcx] * [r8]) / R mod p") as body:
                a, b, c, d = (body.element(register, 2) for register in ["rsi", "rdx", "rcx", "r8"])
                body.reduce(join(body, body.multiply(a, b), body.multiply(c, d)))

    def emit_dot(self) -> None:
        asm, layout = self.asm, self.layout
        with self.function("fp_dot", "[rdi] = (the sum of rcx products [rsi + i] * [rdx + i]) / R mod p") as body:
            a, b = body.element("rsi", 2), body.element("rdx", 2)
            running = body.program.scratch(2 * layout.limbs)
            body.program.store(running, [body.program.constant(0)] * (2 * layout.limbs))
            body.program.emit()
            next_term = asm.place(asm.new_label())
            term = body.multiply(a, b)
            # The top column is never carried out of, but it is small.
            bounds = [layout.limb_bound] * (2 * layout.limbs - 1) + [DOT_MAX * (term[-1].bound + layout.limb_bound)]
            total = body.carry(body.add(load(running, bounds), term))
            body.program.store(running, total)
            body.program.emit()
            asm("add", "rsi", VECTOR_BYTES * layout.limbs)
            asm("add", "rdx", VECTOR_BYTES * layout.limbs)
            asm("dec", "rcx")
            asm("jnz", next_term)
            body.reduce(load(running, bounds_of(total)))
            if (bound := layout.reduced_bound(DOT_MAX, 2 * layout.tight)) > layout.tight:
                body.program.store(Address("rdi"), body.tighten(load(Address("rdi"), layout.bounds(bound))))

    def emit_sums(self) -> None:
        for name, sign, operation in [("fp_add", "+", add), ("fp_sub", "-", subtract)]:
            for loose in [False, True]:
                with self.function(name + "_loose" * loose, f"[rdi] = [rsi] {sign} [rdx]") as body:
                    x = list(map(operation, body.element("rsi", 1), body.element("rdx", 1)))
                    body.program.store(Address("rdi"), x if loose else body.tighten(x))
        with self.function("fp_add_sub_loose", "([rdi], [rsi]) = ([rdx] + [rcx], [rdx] - [rcx])") as body:
            for i, (a, b) in enumerate(zip(body.element("rdx", 1), body.element("rcx", 1))):
                total, difference = add(a, b), subtract(a, b)
                body.program.force(total, difference)
                body.program.store(Address("rdi") + i, [total])
                body.program.store(Address("rsi") + i, [difference])

    def emit_fp2(self) -> None:
        with self.function("fp2_mul_kernel", "[rdi] = [rsi] * [rdx] / R in F_p(i)") as body:
            a, b, c, d = (body.element(register, 2, index) for register in ["rsi", "rdx"] for index in [0, 1])
            both, ac, bd = body.multiply(body.add(a, b), body.add(c, d)), body.multiply(a, c), body.multiply(b, d)
            body.reduce(body.subtract(ac, bd))
            body.reduce(body.subtract(body.subtract(both, ac), bd), index=1)
        with self.function("fp2_sqr_kernel", "[rdi] = [rsi]^2 / R in F_p(i)") as body:
            a, b = (body.element("rsi", 2, index) for index in [0, 1])
            real, imaginary = body.multiply(body.add(a, b), body.subtract(a, b)), body.multiply(body.add(a, a), b)
            body.reduce(real)
            body.reduce(imaginary, index=1)

    def emit_fp2_pairs(self) -> None:
        """The lanes are (real, imaginary) twice."""
        def permuted(limbs: Limbs, even: int, odd: int) -> Limbs:
            return [Value(limb.bound, "vpermilpd", (limb,), (even + 2 * odd) * 0b101) for limb in limbs]

        with self.function("fp2_pair_mul_kernel", "[rdi] = [rsi] * [rdx] / R, two elements of F_p(i) each") as body:
            x, y = body.element("rsi", 2), body.element("rdx", 2)
            first, second = body.multiply(permuted(x, 0, 0), y), body.multiply(permuted(x, 1, 1), permuted(y, 1, 0))
            body.reduce([integer(u.bound + v.bound, "vaddsubpd", u, v) for u, v in zip(first, second)])
        with self.function("fp2_pair_sqr_kernel", "[rdi] = [rsi]^2 / R, two elements of F_p(i) each") as body:
            x = body.element("rsi", 2)
            left = list(map(add, permuted(x, 0, 0), permuted(x, 1, 0)))  # (a + b, 2a)
            minus_even = body.program.constant(-1, 0)
            right = [multiply_add(u, minus_even, v) for u, v in zip(permuted(x, 1, 0), x)]  # (a - b, b)
            body.reduce(body.multiply(left, right))


def main(prime: str) -> None:
    asm = X86(f"{prime}_avx2")
    kernels = Kernels(asm, layout_of(load_field(prime)))
    kernels.emit_routines()
    kernels.emit_products()
    kernels.emit_dot()
    kernels.emit_sums()
    if kernels.layout.field.is_sike:
        kernels.emit_fp2()
        kernels.emit_fp2_pairs()
    print(asm.text())


if __name__ == "__main__":
    main(*sys.argv[1:])
