#!/usr/bin/env python3
"""Usage: through_socket.py {action,keygen,encaps,decaps}-BITS COUNT

Prints the nanoseconds of one operation on a loaded daemon with one worker, for compare.py.
compare.py pins this process, so the daemon and `isokex bench` share one core, and the time covers both.
$ISOKEX_BUILD_DIR names the build.
"""

import json
import os
import pathlib
import subprocess
import sys

CONCURRENCY = 16


def main() -> None:
    operation, bits = sys.argv[1].split("-")
    suite = ("csidh" if operation == "action" else "sikep") + bits
    # A short run would mostly time its first and last jobs, which find no others to share lanes with.
    count = max(4 * int(sys.argv[2]), CONCURRENCY)
    isokex = pathlib.Path(os.environ["ISOKEX_BUILD_DIR"], "cli", "isokex")
    options = f"--op {operation} --suite {suite} --count {count} --concurrency {CONCURRENCY} --workers 1"
    run = subprocess.run([str(isokex), "bench", "--json", *options.split()], capture_output=True, text=True)
    if run.returncode != 0:
        sys.exit(run.stderr or run.stdout)
    print(round(1e9 / json.loads(run.stdout)["per_second"]))


if __name__ == "__main__":
    main()
