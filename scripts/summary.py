"""Usage: summary.py LOG...

Adds up meson's JSON test logs case by case, gives the reason for each skip, and ends with the totals.
"""

import collections
import json
import pathlib
import re
import sys
from dataclasses import dataclass, field


@dataclass
class Tally:
    passed: int = 0
    failed: int = 0
    skips: collections.Counter[str] = field(default_factory=collections.Counter)

    def add(self, name: str, result: str, output: str) -> None:
        succeeded, failed = result in ("OK", "EXPECTEDFAIL"), 0
        if from_pytest := re.search(r"^cases: (.*)", output, re.MULTILINE):
            cases = json.loads(from_pytest[1])
            self.passed += cases["passed"]
            self.skips.update(cases["skipped"])
            failed = cases["failed"]
        elif "[ RUN      ]" in output:  # cmocka
            self.passed += output.count("[       OK ]")
        else:
            self.passed += succeeded
        self.skips.update(re.findall(r"^skipped: (.*)", output, re.MULTILINE))  # A C test left out a part.
        if result == "SKIP":
            self.skips[name] += 1
        elif not succeeded:
            print(f"failed: {name}")
            self.failed += max(failed, 1)


def main() -> int:
    tally = Tally()
    for log in sys.argv[1:]:
        for line in pathlib.Path(log).read_text().splitlines():
            test = json.loads(line)
            tally.add(test["name"], test["result"], test.get("stdout", ""))
    for reason, count in tally.skips.items():
        print(f"skipped {count}: {reason}")
    print(f"{tally.passed} passed, {tally.failed} failed, {tally.skips.total()} skipped")
    return 1 if tally.failed or not tally.passed else 0


if __name__ == "__main__":
    sys.exit(main())
