"""The resolver under the system call filter, against a name server in the test's own container."""

import pathlib
import sys

from support.contained import contained
from support.wire import pb

NAME_SERVER = r"""
import socket
server = socket.socket(type=socket.SOCK_DGRAM)
server.bind(("127.0.0.1", 53))
print("serving", flush=True)
while True:
    query, client = server.recvfrom(512)
    question = query[12:query.index(0, 12) + 5]
    found = question == b"\3bob\4test\0\0\1\0\1"
    answer = b"\xc0\x0c\0\1\0\1\0\0\0\0\0\4\x7f\0\0\1" * found
    server.sendto(query[:2] + b"\x81\x80\0\1\0" + bytes([found]) + bytes(4) + question + answer, client)
"""


@contained
def test_a_peers_name_is_resolved_by_dns(hosts, background):
    pathlib.Path("/etc/resolv.conf").write_text("nameserver 127.0.0.1\n")
    pathlib.Path("/etc/nsswitch.conf").write_text("hosts: files dns\n")
    alice = hosts.start("alice")
    background("-c", NAME_SERVER, program=sys.executable).out.wait_for("serving")
    for name, failing_step in ("bob", pb.PingReply.CONNECT), ("carol", pb.PingReply.DNS):
        alice.call("peer_add", card=hosts.start(name).card(), address=f"{name}.test:7440")
        assert alice.call("ping", peer=name).failed == failing_step
