"""Functions, frames and multi-word arithmetic for AArch64.

A number is a sequence of operands, lowest word first. Each is a register or a word in memory.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from crypto.gen.assembly import Assembly

# x0 to x4 hold arguments, and x18 belongs to the platform. The ones that need no saving come first.
SCRATCH = ["x5", "x6"]
CALLEE_SAVED = [f"x{i}" for i in range(19, 29)]
POOL = [f"x{i}" for i in range(7, 18)] + CALLEE_SAVED

# The property note for -mbranch-protection. No function here makes a call, so return addresses stay in x30: as in the
# compiler's own leaf functions, there is nothing to sign (PAC) or to push on a guarded stack (GCS).
PRELUDE = """\
#ifdef __ARM_FEATURE_BTI_DEFAULT
#define LANDING_PAD hint 34 /* bti c */
#define BTI 1
#else
#define LANDING_PAD
#define BTI 0
#endif
#ifdef __ARM_FEATURE_PAC_DEFAULT
#define PAC 2
#else
#define PAC 0
#endif
#ifdef __ARM_FEATURE_GCS_DEFAULT
#define GCS 4
#else
#define GCS 0
#endif
#if BTI | PAC | GCS
.section .note.gnu.property, "a", %note
.p2align 3
.long 4, 16, 5 /* The sizes of the name and of the property; NT_GNU_PROPERTY_TYPE_0 */
.asciz "GNU"
.long 0xc0000000, 4, BTI | PAC | GCS, 0 /* GNU_PROPERTY_AARCH64_FEATURE_1_AND, size, value, padding */
#endif"""


@dataclass(frozen=True)
class Memory:
    base: str
    offset: int

    def __str__(self) -> str:
        return f"[{self.base}, {self.offset}]"


Number = Sequence[str | Memory]


def words_at(base: str, count: int, offset: int = 0) -> list[Memory]:
    return [Memory(base, offset + 8 * i) for i in range(count)]


class ARM64(Assembly):
    def __init__(self, instance: str) -> None:
        super().__init__(instance, PRELUDE)

    @contextmanager
    def function(self, name: str, contract: str) -> Iterator[None]:
        """Wraps a body that makes no calls in a frame, and saves the registers that it names."""
        with self.symbol_scope(name, contract, exported=True):
            outer, self.lines, self.frame_size = self.lines, [], 0
            yield
            body, self.lines = self.lines, outer
            saved = [register for register in CALLEE_SAVED if re.search(rf"\b{register}\b", " ".join(body))]
            slots = self.stack(len(saved))
            size = self.frame_size + self.frame_size % 16
            if size:
                self("sub", "sp", "sp", size)
                self(".cfi_def_cfa_offset", size)
            self.move(slots, saved)
            for register, slot in zip(saved, slots):
                self(".cfi_rel_offset", register, slot.offset)
            self.lines += body
            self.move(saved, slots)
            if size:
                self("add", "sp", "sp", size)
                self(".cfi_def_cfa_offset", 0)
            self("ret")

    def stack(self, count: int) -> list[Memory]:
        """Fresh words in the current function's frame."""
        return words_at("sp", count, self.reserve(8 * count))

    def places(self, count: int, registers: list[str]) -> Number:
        """Room for a number: these registers, then the stack."""
        return [*registers[:count], *self.stack(max(0, count - len(registers)))]

    def number(self, base: str, words: list[int]) -> list[Memory]:
        """A constant, which lasts as long as `base` is left alone."""
        label = self.constant(words)
        self("adrp", base, label)
        self("add", base, base, ":lo12:" + label)
        return words_at(base, len(words))

    def address(self, register: str, word: Memory) -> None:
        self("add", register, word.base, word.offset)

    def _in_register(self, word: str | Memory, scratch: str) -> str:
        if isinstance(word, str):
            return word
        self("ldr", scratch, word)
        return scratch

    def move(self, target: Number, source: Number) -> None:
        for to, word in zip(target, source, strict=True):
            if isinstance(to, Memory):
                self("str", self._in_register(word, SCRATCH[0]), to)
            elif to != word:
                self("ldr" if isinstance(word, Memory) else "mov", to, word)

    def clear(self, target: Number) -> None:
        self.move(target, ["xzr"] * len(target))

    def chain(self, first: str, rest: str, target: Number, a: Number, b: Number, mask: str | None = None) -> None:
        """target = a OP (b & mask) word by word, with instruction `first` and then `rest`."""
        for i, (to, *words) in enumerate(zip(target, a, b, strict=True)):
            left, right = map(self._in_register, words, SCRATCH)
            if mask is not None:
                self("and", SCRATCH[1], right, mask)
                right = SCRATCH[1]
            result = SCRATCH[0] if isinstance(to, Memory) else to
            self(rest if i else first, result, left, right)
            self.move([to], [result])

    def add(self, target: Number, a: Number, b: Number) -> None:
        self.chain("adds", "adcs", target, a, b)

    def subtract(self, target: Number, a: Number, b: Number) -> None:
        self.chain("subs", "sbcs", target, a, b)
