"""Exact integer arithmetic in vectors of four doubles, with its proof.

A Value's bound is on its magnitude, and every operation checks from the bounds that it cannot round.
"""

import struct

from crypto.gen.lanes.program import Program, Value, require

# Doubles hold every integer up to this.
EXACT_LIMIT = 2**53


def double_bits(value: float) -> int:
    return int.from_bytes(struct.pack("<d", value), "little")


class DoubleProgram(Program):
    def bits(self, number: float) -> int:
        return double_bits(number)


def integer(bound: int, mnemonic: str, *sources: Value) -> Value:
    require(bound <= EXACT_LIMIT)
    return Value(bound, mnemonic, sources)


def add(a: Value, b: Value) -> Value:
    return integer(a.bound + b.bound, "vaddpd", a, b)


def subtract(a: Value, b: Value) -> Value:
    return integer(a.bound + b.bound, "vsubpd", a, b)


def multiply_add(a: Value, b: Value, c: Value) -> Value:
    return integer(a.bound * b.bound + c.bound, "vfmadd", a, b, c)
