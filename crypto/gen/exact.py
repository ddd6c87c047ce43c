"""Exact integer arithmetic in vectors of four doubles, with its proof and its register allocation.

Every Value carries a bound on its magnitude, and every operation checks from the bounds that it
cannot round. So a kernel that generates at all is exact for all inputs within its contract.
Values are lazy: an instruction is emitted when a store or `force` first needs its result.
"""

import struct
from bisect import bisect_left
from collections import defaultdict
from dataclasses import dataclass, field

from crypto.gen.x86 import X86

# Doubles hold every integer up to this.
EXACT_LIMIT = 2**53

VECTOR_BYTES = 32
VECTOR_REGISTERS = [f"ymm{i}" for i in range(16)]

# A value in memory is worth a register if this many of the next so many instructions read it.
LOAD_USES, LOAD_HORIZON = 3, 40


class Inexact(Exception):
    """The bounds allow a result that a double cannot hold."""


def require(condition: bool) -> None:
    if not condition:
        raise Inexact


def double_bits(value: float) -> int:
    return int.from_bytes(struct.pack("<d", value), "little")


@dataclass(frozen=True)
class Address:
    base: str
    offset: int = 0

    def __add__(self, vectors: int) -> "Address":
        return Address(self.base, self.offset + VECTOR_BYTES * vectors)

    def __str__(self) -> str:
        return f"[{self.base} + {self.offset}]"


@dataclass(eq=False)
class Value:
    bound: int
    mnemonic: str = ""
    sources: tuple["Value", ...] = ()
    immediate: int | None = None
    home: Address | None = None  # Where memory holds it.
    is_constant: bool = False
    scheduled: bool = False


@dataclass
class Store:
    sources: tuple[Value]
    address: Address


@dataclass
class Call:
    routine: str
    pointers: dict[str, Address]
    sources: tuple[()] = ()


@dataclass
class Program:
    """Straight-line code for the body of asm's current function."""

    asm: X86
    steps: list[Value | Store | Call] = field(default_factory=list)
    constants: dict[tuple[float, ...], Value] = field(default_factory=dict)

    def constant(self, *lanes: float) -> Value:
        """One number for all lanes, or a pattern that repeats."""
        if lanes not in self.constants:
            label = self.asm.constant([double_bits(lane) for lane in lanes] * (4 // len(lanes)))
            bound = int(max(map(abs, lanes)))
            self.constants[lanes] = Value(bound, home=Address("rip + " + label), is_constant=True)
        return self.constants[lanes]

    def table(self, numbers: list[int]) -> list[Value]:
        """Constants that lie side by side."""
        label = self.asm.constant([double_bits(number) for number in numbers for _ in range(4)])
        return load(Address("rip + " + label), [abs(number) for number in numbers])

    def scratch(self, vectors: int) -> Address:
        return Address("rsp", self.asm.reserve(VECTOR_BYTES * vectors))

    def force(self, *values: Value) -> None:
        for value in values:
            if value.mnemonic and not value.scheduled:
                self.force(*value.sources)
                value.scheduled = True
                self.steps.append(value)

    def store(self, address: Address, values: list[Value]) -> None:
        for i, value in enumerate(values):
            self.force(value)
            self.steps.append(Store((value,), address + i))

    def in_memory(self, values: list[Value]) -> Address:
        """Where these values lie side by side, after storing them if need be."""
        start = values[0].home
        if start is None or any(value.home != start + i for i, value in enumerate(values)):
            start = self.scratch(len(values))
            self.store(start, values)
        return start

    def call(self, routine: str, pointers: dict[str, Address]) -> None:
        self.steps.append(Call(routine, pointers))

    def emit(self) -> None:
        Allocator(self).run()
        self.steps = []


def load(address: Address, bounds: list[int]) -> list[Value]:
    return [Value(bound, home=address + i) for i, bound in enumerate(bounds)]


def integer(bound: int, mnemonic: str, *sources: Value) -> Value:
    require(bound <= EXACT_LIMIT)
    return Value(bound, mnemonic, sources)


def add(a: Value, b: Value) -> Value:
    return integer(a.bound + b.bound, "vaddpd", a, b)


def subtract(a: Value, b: Value) -> Value:
    return integer(a.bound + b.bound, "vsubpd", a, b)


def multiply_add(a: Value, b: Value, c: Value) -> Value:
    return integer(a.bound * b.bound + c.bound, "vfmadd", a, b, c)


class Allocator:
    """Assigns registers in one pass, evicting the value whose next use is farthest."""

    def __init__(self, program: Program) -> None:
        self.program, self.asm = program, program.asm
        self.uses: dict[Value, list[int]] = defaultdict(list)
        for time, step in enumerate(program.steps):
            for source in step.sources:
                self.uses[source].append(time)
        self.registers: dict[Value, str] = {}
        self.homes: dict[Value, Address] = {}
        self.time = 0

    def uses_from(self, value: Value, time: int) -> list[int]:
        return self.uses[value][bisect_left(self.uses[value], time):]

    def operand(self, value: Value) -> str:
        return self.registers.get(value) or f"ymmword ptr {value.home or self.homes[value]}"

    def evict(self, value: Value) -> str:
        if value.home is None and value not in self.homes:
            self.homes[value] = self.program.scratch(1)
            self.asm("vmovapd", f"ymmword ptr {self.homes[value]}", self.registers[value])
        return self.registers.pop(value)

    def free_register(self, keep: tuple[Value, ...]) -> str:
        for register in VECTOR_REGISTERS:
            if register not in self.registers.values():
                return register

        def cheapness(value: Value) -> int:
            wait = self.uses_from(value, self.time)[0] - self.time
            return wait * (3 if value.home or value in self.homes else 1)

        return self.evict(max((value for value in self.registers if value not in keep), key=cheapness))

    def load(self, value: Value, keep: tuple[Value, ...]) -> None:
        if value not in self.registers:
            register = self.free_register(keep)
            self.asm("vmovapd", register, self.operand(value))
            self.registers[value] = register

    def popularity(self, value: Value) -> int:
        return sum(time < self.time + LOAD_HORIZON for time in self.uses_from(value, self.time))

    def is_last_use(self, value: Value) -> bool:
        return value in self.registers and self.uses[value][-1] == self.time

    def fused(self, result: Value) -> str:
        """a * b + c overwrites one of the three: one that dies here, or else a copy of c."""
        a, b, c = sources = result.sources
        a, b = sorted([a, b], key=lambda value: (not self.is_last_use(value), value not in self.registers,
                                                 -self.popularity(value)))
        self.load(a, sources)
        if self.is_last_use(a) and not self.is_last_use(c):
            if b not in self.registers and c not in self.registers:
                self.load(b, sources)
            order, second, third = ("213", b, c) if b in self.registers else ("132", c, b)
            self.asm(f"{result.mnemonic}{order}pd", self.registers[a], self.operand(second), self.operand(third))
            return self.registers[a]
        target = self.registers[c] if self.is_last_use(c) else self.free_register(sources)
        if target != self.operand(c):
            self.asm("vmovapd", target, self.operand(c))
        self.asm(f"{result.mnemonic}231pd", target, self.operand(a), self.operand(b))
        return target

    def plain(self, result: Value) -> str:
        sources = result.sources
        if result.mnemonic in ("vaddpd", "vmulpd") and sources[0] not in self.registers:
            sources = sources[::-1]
        for source in sources[:-1]:
            self.load(source, sources)
        dying = [self.registers[source] for source in sources if self.is_last_use(source)]
        target = dying[0] if dying else self.free_register(sources)
        immediate = [] if result.immediate is None else [result.immediate]
        self.asm(result.mnemonic, target, *map(self.operand, sources), *immediate)
        return target

    def compute(self, result: Value) -> str:
        for source in result.sources:
            if self.popularity(source) >= LOAD_USES:
                self.load(source, result.sources)
        return self.fused(result) if len(result.sources) == 3 else self.plain(result)

    def store(self, step: Store) -> None:
        (value,) = step.sources
        self.load(value, ())
        self.asm("vmovapd", f"ymmword ptr {step.address}", self.registers[value])
        if step.address.base == "rsp":
            self.homes[value] = step.address

    def call(self, step: Call) -> None:
        for value in list(self.registers):
            self.evict(value)
        for register, address in step.pointers.items():
            self.asm("lea", register, address)
        self.asm("call", self.asm.symbol(step.routine))

    def run(self) -> None:
        for self.time, step in enumerate(self.program.steps):
            if isinstance(step, Store):
                self.store(step)
            elif isinstance(step, Call):
                self.call(step)
            else:
                self.registers[step] = self.compute(step)
            for source in step.sources:
                if self.is_last_use(source):
                    del self.registers[source]
