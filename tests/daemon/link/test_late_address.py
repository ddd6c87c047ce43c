"""--listen on an address that this host does not have. test_addresses.py goes on to add it."""

import pytest


@pytest.mark.parametrize("host", ["192.0.2.1", "[fe80::1%absent0]"])
def test_it_serves_and_warns_while_it_waits(hosts, host):
    alice = hosts.start("alice", "--listen", f"{host}:7440")
    expected = f"cannot listen on {host.strip('[]')} yet"
    health = alice.call("health")
    assert health.healthy and [expected in warning for warning in health.warnings] == [True]
    assert expected in str(alice.log)
    assert alice.call("status").listen == ""
