"""Usage: tidy.py BUILD_DIR FILE...

Runs clang-tidy on each C file. The schemes are compiled once for each prime and back end, and
clang-tidy would check every one; this checks a file's first and last, a scalar and a lane build.
"""

import concurrent.futures
import json
import os
import pathlib
import subprocess
import sys
import tempfile

SOURCE = pathlib.Path(__file__).resolve().parent.parent

Command = dict[str, str]


def borrowed_command(build: pathlib.Path, path: pathlib.Path) -> Command:
    """Makes up a compile command for a file that meson does not compile in this configuration."""
    includes = " ".join(f"-I{folder}" for folder in (SOURCE, SOURCE / "libclient", build))
    return {"directory": str(build), "file": str(path), "command": f"cc -std=c11 -D_GNU_SOURCE {includes} -c {path}"}


def commands_for(build: pathlib.Path, paths: list[pathlib.Path]) -> list[Command]:
    known: dict[pathlib.Path, list[Command]] = {}
    for command in json.loads((build / "compile_commands.json").read_text()):
        known.setdefault(pathlib.Path(command["directory"], command["file"]).resolve(), []).append(command)
    chosen = []
    for path in paths:
        commands = known.get(path, [borrowed_command(build, path)])
        chosen += commands[:1] + commands[1:][-1:]
    return chosen


def tidy(command: Command) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        pathlib.Path(folder, "compile_commands.json").write_text(json.dumps([command]))
        path = pathlib.Path(command["directory"], command["file"]).resolve()
        arguments = ["clang-tidy", "--quiet", "-p", folder, "--extra-arg=-Wno-unknown-warning-option", str(path)]
        run = subprocess.run(arguments, capture_output=True, text=True)
    if run.returncode != 0:
        print(run.stdout or run.stderr, flush=True)
    return run.returncode == 0


def main() -> int:
    paths = [pathlib.Path(name).resolve() for name in sys.argv[2:] if name.endswith(".c")]
    with concurrent.futures.ThreadPoolExecutor(os.cpu_count()) as pool:
        results = list(pool.map(tidy, commands_for(pathlib.Path(sys.argv[1]).resolve(), paths)))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
