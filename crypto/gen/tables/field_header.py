"""The sizes and constants of one field instance, as C macros."""

import importlib
from dataclasses import dataclass
from typing import Protocol

from crypto.gen.field import DOT_MAX, Field, braces, load, split

GCD_DIGIT_BITS = 29


class Representation(Protocol):
    """How a back end holds an element x in one lane: as the residue x * radix mod p, cut into limbs."""

    @property
    def radix(self) -> int:
        """Montgomery's R."""

    def encode(self, residue: int) -> list[int]:
        """The bits of each limb of a tight element with this residue."""

    def macros(self) -> dict[str, object]:
        """What the back end's own C files need, and FP_ZERO_LIMBS: how many low limbs of p + 1 its reduction skips."""


@dataclass(frozen=True)
class Words:
    """The representation of crypto/field/limbs_scalar.h."""

    field: Field
    bits: int

    @property
    def radix(self) -> int:
        return self.field.radix

    def encode(self, residue: int) -> list[int]:
        return split(residue, self.bits, self.field.words * 64 // self.bits)

    def macros(self) -> dict[str, object]:
        field = self.field
        return {
            "FP_WORD_BITS": self.bits,
            "FP_TIGHT": field.tight,
            "FP_LOOSE": field.loose,
            "FP_ZERO_LIMBS": field.zero_words * 64 // self.bits,
            "FP_MODULUS": braces(self.encode(field.p)),
            "FP_TIGHT_BOUND": braces(self.encode(field.tight * field.p)),
            "FP_REDUCER": braces(self.encode(field.p + 1 if field.zero_words else field.p)),
        }


def macros(field: Field, lanes: int, representation: Representation) -> dict[str, object]:
    radix, digits = representation.radix, max(3, -(-(field.bits + 2) // GCD_DIGIT_BITS))

    def element(residue: int) -> str:
        """The initializer of an fp with this residue in every lane."""
        limbs = representation.encode(residue % field.p)
        return "{{" + ", ".join(braces([limb] * lanes) if lanes > 1 else hex(limb) for limb in limbs) + "}}"

    return {
        "FP_BITS": field.bits,
        "FP_BYTES": field.size,
        "FP_WORDS": field.words,
        "FP_LANES": lanes,
        "FP_EACH_LANE(f)": ", ".join(f"f({lane})" for lane in range(lanes)),
        "FP_LIMBS": len(representation.encode(0)),
        "FP_DOT_MAX": DOT_MAX,
        "FP_MODULUS_WORDS": braces(field.to_words(field.p)),
        "FP_GCD_DIGITS": digits,
        "FP_GCD_MODULUS": braces(split(field.p, GCD_DIGIT_BITS, digits)),
        "FP_NEGATED_INVERSE": hex(field.negated_inverse(64)),
        "FP_R_IS_SQUARE": int(pow(radix, field.p // 2, field.p) == 1),
        "FP_ONE": element(radix),
        "FP_RESIDUE_1": element(1),
        "FP_RESIDUE_R2": element(radix**2),
        "FP_RESIDUE_R3": element(radix**3),
        "FP_PACK_FACTOR": element(field.radix),
        "FP_UNPACK_FACTOR": element(radix**2 * pow(field.radix, -1, field.p)),
        **representation.macros(),
    }


def main(prime: str, lanes: str, limbs: str) -> None:
    """`limbs` is the bits of a word, or a module of crypto.gen whose representation_of(field) is a Representation."""
    field = load(prime)
    if limbs.isdigit():
        representation: Representation = Words(field, int(limbs))
    else:
        representation = importlib.import_module("crypto.gen." + limbs).representation_of(field)
    for name, value in macros(field, int(lanes), representation).items():
        print(f"#define {name} {value}")
