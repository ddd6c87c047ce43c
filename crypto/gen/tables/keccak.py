"""Prints the constants of Keccak-f[1600] (FIPS 202, section 3.2) as a C header."""

from crypto.gen.field import braces


def round_constants() -> list[int]:
    """Algorithms 5 and 6: each has seven bits of an LFSR, at the positions 2^j - 1."""
    constants, lfsr = [0] * 24, 1
    for index in range(24):
        for j in range(7):
            constants[index] |= (lfsr & 1) << (2**j - 1)
            lfsr = (lfsr << 1) ^ (lfsr >> 7) * 0x171
    return constants


def rotations() -> list[int]:
    """Algorithm 2: how far rho rotates the word at x + 5y."""
    offsets, x, y = [0] * 25, 1, 0
    for t in range(24):
        offsets[x + 5 * y] = (t + 1) * (t + 2) // 2 % 64
        x, y = y, (2 * x + 3 * y) % 5
    return offsets


def main() -> None:
    # Algorithm 3: which word pi moves to x + 5y.
    sources = [(x + 3 * y) % 5 + 5 * x for y in range(5) for x in range(5)]
    print(f"static const uint64_t round_constants[24] = {braces(round_constants())};")
    print(f"static const uint8_t rho_offsets[25] = {braces(rotations())};")
    print(f"static const uint8_t pi_sources[25] = {braces(sources)};")
    print(f"static const uint8_t mod5[25] = {braces([i % 5 for i in range(25)])};")
