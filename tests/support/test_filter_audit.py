"""filter_audit.py, which watches the daemons of all other tests, notices a refused system call and fails the test."""

import pytest

from support import filter_audit
from support.daemons import Hosts


@pytest.mark.skipif(not filter_audit.AUDITING, reason="needs a build with the filter, and ISOKEX_AUDIT_FILTER=1")
def test_a_refused_call_fails_the_test_that_caused_it(monkeypatch):
    monkeypatch.setattr(filter_audit, "MEANT_TO_BE_REFUSED", set())
    with pytest.raises(AssertionError, match="the filter refused .*clone3"), Hosts() as hosts:
        alice, bob = hosts.pair("--listen", "127.0.0.1:0")
        port = bob.call("status").listen.rpartition(":")[2]
        alice.call("peer_add", card=bob.card(), address=f"localhost:{port}")  # A name is looked up on a new thread.
        assert not alice.call("ping", peer="bob").failed
