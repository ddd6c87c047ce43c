"""A scheme's table of engines, which has a row for each back end."""

from collections.abc import Sequence


def engine_table(struct: str, prime: str, backends: Sequence[str]) -> tuple[str, str]:
    """Returns a declaration of the engines, and the table's initializer.

    Each back end is given as ALONE,STACKED, such as "avx2_spread,avx2": the middle of its engines' symbols.
    """
    rows = [[f"{prime}_{engine}_engine" for engine in backend.split(",")] for backend in backends]
    symbols = dict.fromkeys(symbol for row in rows for symbol in row)
    initializer = ", ".join(f"{{&{alone}, &{stacked}}}" for alone, stacked in rows)
    return f"extern const struct {struct} {', '.join(symbols)};", f"{{{initializer}}}"
