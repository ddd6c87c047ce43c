#!/usr/bin/env python3
"""Usage: through_socket.py [lone-]{action,keygen,encaps,decaps}-BITS COUNT

Prints the nanoseconds of one operation on a daemon with one worker, for compare.py. The daemon is loaded, so that
it fills its lanes. With `lone-` it gets exactly COUNT operations, each after the answer to the one before.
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
    lone, count = sys.argv[1].startswith("lone-"), int(sys.argv[2])
    operation, bits = sys.argv[1].removeprefix("lone-").split("-")
    suite = ("csidh" if operation == "action" else "sikep") + bits
    # A short run under load would mostly time its first and last jobs, which find no others to share lanes with.
    concurrency, count = (1, count) if lone else (CONCURRENCY, max(4 * count, CONCURRENCY))
    isokex = pathlib.Path(os.environ["ISOKEX_BUILD_DIR"], "cli", "isokex")
    options = f"--op {operation} --suite {suite} --count {count} --concurrency {concurrency} --workers 1"
    run = subprocess.run([str(isokex), "bench", "--json", *options.split()], capture_output=True, text=True)
    if run.returncode != 0:
        sys.exit(run.stderr or run.stdout)
    print(round(1e9 / json.loads(run.stdout)["per_second"]))


if __name__ == "__main__":
    main()
