"""F_p^2 products for the SIKE primes on x86-64 with BMI2 and ADX.

Each part of a result is a sum of products whose rows alternate with those of the Montgomery reduction
(Longa, "Efficient Algorithms for Large Prime Characteristic Fields", 2022), so the sum never leaves the
registers. p = -1 mod 2^64, so the reduction's factor is the low word itself; and it multiplies p + 1,
whose low words are zero. Sums and differences of the factors are left unreduced.
"""

from collections.abc import Callable

from crypto.gen.field import Field
from crypto.gen.x86.assembler import X86, Number, in_memory, registers_except, words_at

# The two factors of a product: a function that loads word i of one into rdx, and the words of the other.
Product = tuple[Callable[[int], None], Number]


def accumulate(asm: X86, total: Number, a: Number, high: str) -> None:
    """total += a * rdx, which must fit. Only total[0] may be in memory."""
    asm.clear_flags()
    for word, lower, upper in zip(a, total[:-1], total[1:], strict=True):
        asm("mulx", high, "rax", word)
        if in_memory(lower):
            asm("adcx", "rax", lower)
            asm("mov", lower, "rax")
        else:
            asm("adcx", lower, "rax")
        asm("adox", upper, high)
    asm("adc", total[-1], 0)


def sum_of_products(asm: X86, field: Field, products: list[Product]) -> Number:
    """Returns registers that hold the sum / R mod p, which is below sum / R + p."""
    n, zeros = field.words, field.zero_words
    registers = registers_except("rdx")
    window, low, unused = registers[:n], registers[n], registers[n + 1:]
    reducer = asm.number(field.to_words(field.p + 1)[zeros:])
    (load_first, first), *others = products
    # At twelve words no register is left for high halves, so the low word is parked on the stack to free one.
    parked = asm.stack(1)[0] if others and not unused else None
    for i in range(n):
        load_first(i)
        if i == 0:
            asm.first_row(window, low, first)
        else:
            low = asm.row(window, low, first)
        asm.move([parked or low], [low])
        for load, other in others:
            load(i)
            accumulate(asm, [parked or low, *window], other, low if parked else unused[0])
        asm("mov", "rdx", parked or low)
        accumulate(asm, window[zeros - 1:], reducer, low)
    return window


def parts(base: str, field: Field) -> tuple[Number, Number]:
    return words_at(base, field.words), words_at(base, field.words, 8 * field.words)


def loose_bound(asm: X86, field: Field) -> Number:
    return asm.number(field.to_words(field.loose * field.p))


def emit_product(asm: X86, field: Field) -> None:
    """Both parts are x[1] * b.re + x[0] * b.im, where x slides along (-a.im, a.re, a.im). One loop body
    for the two keeps the largest prime's kernels within the decoded-instruction cache."""
    n = field.words
    with asm.function("fp2_mul_kernel", "[rdi] = [rsi] * [rdx] / R in F_p(i)"):
        b, multipliers = asm.stack(2 * n), asm.stack(3 * n)
        asm.move(b, words_at("rdx", 2 * n))
        asm.move(multipliers[n:], words_at("rsi", 2 * n))
        asm.subtract(multipliers[:n], loose_bound(asm, field), parts("rsi", field)[1])
        out = asm.spill("rdi")
        asm("lea", "rax", multipliers[0])
        x = asm.spill("rax")

        def loader(index: int) -> Callable[[int], None]:
            def load(i: int) -> None:
                asm("mov", "rdx", x)
                asm("mov", "rdx", parts("rdx", field)[index][i])
            return load

        next_part = asm.place(asm.new_label())
        result = sum_of_products(asm, field, [(loader(1), b[:n]), (loader(0), b[n:])])
        asm("mov", "rdx", out)
        asm.move(words_at("rdx", n), result)
        asm("add", out, 8 * n)
        asm("add", x, 8 * n)
        asm("lea", "rax", multipliers[n])
        asm("cmp", "rax", x)
        asm("je", next_part)


def emit_square(asm: X86, field: Field) -> None:
    """(re + im)(re - im) + 2 re im i"""
    n = field.words
    with asm.function("fp2_sqr_kernel", "[rdi] = [rsi]^2 / R in F_p(i)"):
        re, im = parts("rsi", field)
        total, difference, doubled, imaginary = (asm.stack(n) for _ in range(4))
        out = asm.spill("rdi")
        asm.add(total, re, im)
        held = asm.places(n, registers_except("rsi")[:n])
        asm.add(held, re, loose_bound(asm, field))
        asm.subtract(difference, held, im)
        asm.add(doubled, re, re)
        asm.move(imaginary, im)

        def loader(number: Number) -> Callable[[int], None]:
            return lambda i: asm("mov", "rdx", number[i])

        for target, left, right in zip(parts("rdx", field), [total, doubled], [difference, imaginary]):
            result = sum_of_products(asm, field, [(loader(left), right)])
            asm("mov", "rdx", out)
            asm.move(target, result)


def emit(asm: X86, field: Field) -> None:
    # A square's factors are below twice the loose bound, and its parts must still come out tight.
    assert (2 * field.loose) ** 2 * field.p <= (field.tight - 1) * field.radix and field.zero_words
    emit_product(asm, field)
    emit_square(asm, field)
