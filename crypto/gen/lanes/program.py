"""Straight-line programs on vectors of four lanes, in which every value carries a bound.

Each operation checks from its operands' bounds that it cannot lose a bit. So a kernel that generates at all is
exact for all inputs within its contract. Values are lazy: an instruction is emitted when a store or `force` first
needs its result.
"""

from dataclasses import dataclass, field

from crypto.gen.x86.assembler import X86

VECTOR_BYTES = 32


class Inexact(Exception):
    """The bounds allow a result that a lane cannot hold."""


def require(condition: bool) -> None:
    if not condition:
        raise Inexact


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
    lanes: tuple[float, ...] = ()  # The value in each lane, if it is a constant.
    scheduled: bool = False


Limbs = list[Value]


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

    def bits(self, number: float) -> int:
        """How a lane holds the number."""
        return int(number)

    def constant(self, *lanes: float) -> Value:
        """One number for all lanes, or a pattern that repeats."""
        bound = int(max(abs(lane) for lane in lanes))
        return self.constants.setdefault(lanes, Value(bound, lanes=lanes * (4 // len(lanes))))

    def table(self, numbers: list[int]) -> list[Value]:
        """Constants in consecutive vectors of memory, so that a routine can take them as a number."""
        label = self.asm.constant([self.bits(number) for number in numbers for _ in range(4)])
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


def load(address: Address, bounds: list[int]) -> list[Value]:
    return [Value(bound, home=address + i) for i, bound in enumerate(bounds)]


def bounds_of(limbs: Limbs) -> list[int]:
    return [limb.bound for limb in limbs]
