"""Prints the constants of one set of ML-KEM's kernels as a C header.

A twiddle (FIPS 203, appendix A) is held times R = 2^16 and centred, and beside it times 1/q mod R, which saves
Montgomery's product a multiplication.
"""

Q = 3329
ROOT = 17  # A primitive 256th root of unity.
R = 2**16


def centred(value: int, modulus: int = Q) -> int:
    return (value + modulus // 2) % modulus - modulus // 2


def bit_reversed(index: int) -> int:
    return int(f"{index:07b}"[::-1], 2)


ZETAS = [ROOT ** bit_reversed(i) for i in range(128)]
GAMMAS = [ROOT ** (2 * bit_reversed(i) + 1) for i in range(128)]  # Pair i of an NTT lives modulo X^2 - GAMMAS[i].


def listed(values: list[int] | list[str]) -> str:
    return "{" + ", ".join(map(str, values)) + "}"


def twiddle(value: int) -> tuple[int, int]:
    scaled = centred(value * R)
    return scaled, centred(scaled * pow(Q, -1, R), R)


def lane_twiddles(values: list[int]) -> str:
    """A twiddle for each lane: all their values, and then all their values over q."""
    return listed([listed(list(column)) for column in zip(*map(twiddle, values))])


def print_table(declaration: str, rows: list[str]) -> None:
    print(f"static const {declaration} = {listed(rows)};")


def print_portable() -> None:
    print_table("struct twiddle zetas[128]", [listed(list(twiddle(zeta))) for zeta in ZETAS])
    print_table("struct twiddle gammas[128]", [listed(list(twiddle(gamma))) for gamma in GAMMAS])


def narrow_layers(group: int, inverse: bool) -> str:
    """The twiddles of layers 4 to 6 on one group of 32 coefficients, in the order of ntt_avx2.c's shuffles."""
    layers = []
    for layer, low_pairs in (4, [0, 1, 2, 3]), (5, [0, 4, 1, 5]), (6, [0, 2, 4, 6]):
        blocks = [(16 * group + 8 * half + pair) >> (7 - layer) for half in (0, 1) for pair in low_pairs]
        indices = [2 ** (layer + 1) - 1 - block if inverse else 2**layer + block for block in blocks]
        layers.append(lane_twiddles([ZETAS[index] for index in indices for _ in range(2)]))
    return listed(layers)


def print_avx2() -> None:
    print("struct lane_twiddles { _Alignas(32) int16_t value[16], over_q[16]; };")
    print_table("struct lane_twiddles wide_zetas[16]", [lane_twiddles([zeta] * 16) for zeta in ZETAS[:16]])
    for name, inverse in ("narrow_zetas", False), ("narrow_inverse_zetas", True):
        print_table(f"struct lane_twiddles {name}[8][3]", [narrow_layers(group, inverse) for group in range(8)])
    factors = [factor for gamma in GAMMAS for factor in (1, gamma)]
    vectors = [lane_twiddles(factors[i:i + 16]) for i in range(0, 256, 16)]
    print_table("struct lane_twiddles ones_and_gammas[16]", vectors)
    # For each mask of eight coefficients, the byte shuffle that moves those of its set bits to the front.
    shuffles = [[2 * i + byte for i in range(8) if mask >> i & 1 for byte in (0, 1)] for mask in range(256)]
    print_table("_Alignas(16) uint8_t gathers[256][16]", [listed(shuffle or [0]) for shuffle in shuffles])


def main(kernel_set: str) -> None:
    print("#include <stdint.h>")
    print(f"#define Q_INVERSE ({centred(pow(Q, -1, R), R)})")
    print(f"#define R_SQUARED ({centred(R**2)})")
    print(f"#define R_SQUARED_OVER_128 ({centred(R**2 * pow(128, -1, Q))})")
    if kernel_set == "avx2":
        print_avx2()
    else:
        print("struct twiddle { int16_t value, over_q; };")
        print_portable()
