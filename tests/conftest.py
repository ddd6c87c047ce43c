import json
import os

from support.driver import BUILD

pytest_plugins = ["support.contained"]
if (BUILD / "proto/isokex_pb2.py").exists():  # A build of the core alone has no daemon, and needs no protobuf.
    pytest_plugins.append("support.fixtures")


def pytest_terminal_summary(terminalreporter):
    """Meson sees a whole file as one test. This line lets scripts/summary.py count its cases and show its skips."""
    if "ISOKEX_BUILD_DIR" in os.environ:
        stats = terminalreporter.stats
        cases = {
            "passed": len(stats.get("passed", [])),
            "failed": len(stats.get("failed", []) + stats.get("error", [])),
            "skipped": [report.longrepr[2].removeprefix("Skipped: ") for report in stats.get("skipped", [])],
        }
        terminalreporter.write_line("cases: " + json.dumps(cases))
