"""Running a program to its end."""

import subprocess

PATIENCE = 120  # Seconds. Only a failing test waits this long.


def run(*command, status=0, **options):
    """Returns the finished process with its output as text. Checks its exit status unless `status` is None."""
    done = subprocess.run(list(map(str, command)), capture_output=True, **{"text": True, "timeout": PATIENCE} | options)
    assert status in (None, done.returncode), f"{command} ended with {done.returncode}:\n{done.stdout}{done.stderr}"
    return done
