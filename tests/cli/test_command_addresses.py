"""What a command line may say for HOST:PORT, beyond what a card may."""

import pytest

from support.daemons import run_isokex

USAGE, NO_DAEMON = 2, 3


@pytest.mark.parametrize("address, status", [
    *((good, NO_DAEMON) for good in [":0", "[localhost]:1", "[127.0.0.1]:1", "[fe80::2%eth0]:7440"]),
    *((bad, USAGE) for bad in [":", "[]:1", "[:::]:1", "[a b]:1", "999.1.1.1:1", "::1:1", "h" * 300 + ":1"]),
])
def test_an_address_is_judged_before_the_daemon_is_asked(tmp_path, address, status):
    run_isokex("respond", address, "--socket", tmp_path / "absent", status=status)
