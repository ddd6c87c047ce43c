"""Prints the operation counts of the three 2019 methods beside those of their paper.

The paper is "Stronger and Faster Side-Channel Protections for CSIDH", by Cervantes-Vazquez, Chenu,
Chi-Dominguez, De Feo, Rodriguez-Henriquez and Smith. Its means are over 1,024 keys, and ours use its
bounds. Fails if any method needs more multiplications and squarings than it did there.
"""

import argparse
import re
import subprocess
import sys

# M, S and additions, in millions.
PAPER = {
    "mcr": (0.901, 0.309, 0.965),
    "oayt": (0.657, 0.210, 0.691),
    "dummy-free": (1.319, 0.423, 1.389),
}


def measure(program: str, space: str, keys: int) -> tuple[float, float, float]:
    output = subprocess.run([program, space, str(keys)], capture_output=True, text=True, check=True).stdout
    multiplications, squarings, _, additions = (int(n) / 1e6 for n in re.findall(r"\d+", output.split(":")[1]))
    return multiplications, squarings, additions


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the build's csidh_count")
    parser.add_argument("--keys", type=int, default=1024)
    arguments = parser.parse_args()

    print(f"Millions of field operations in one action: our mean over {arguments.keys} keys (the paper's)")
    print(f"{'method':12}" + "".join(f"{title:>16}" for title in ("M", "S", "additions", "M + S")))
    worse = False
    for space, theirs in PAPER.items():
        ours = measure(arguments.program, space, arguments.keys)
        columns = [*zip(ours, theirs), (ours[0] + ours[1], theirs[0] + theirs[1])]
        print(f"{space:12}" + "".join(f"{mine:8.3f} ({other:.3f})" for mine, other in columns), flush=True)
        worse |= columns[-1][0] > columns[-1][1]
    return int(worse)


if __name__ == "__main__":
    sys.exit(main())
