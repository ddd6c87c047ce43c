"""The modules of NSS run inside the daemon at each reload, and so under its system call filter."""

import ctypes.util
import json
import pathlib
import socket
import threading

import pytest

from support.contained import contained

pytestmark = contained

DYNAMIC_ID = 61234
RECORDS = {
    "GetUserRecord": {"userName": "dynamic", "uid": DYNAMIC_ID, "gid": DYNAMIC_ID, "service": "io.isokex.Test"},
    "GetGroupRecord": {"groupName": "dynamic", "gid": DYNAMIC_ID, "service": "io.isokex.Test"},
}
NOT_FOUND = {"error": "io.systemd.UserDatabase.NoRecordFound", "parameters": {}}


def serve_user_database(server):
    """What systemd answers over Varlink for a unit with DynamicUser=."""
    while True:
        with server.accept()[0] as client:
            method = json.loads(client.recv(4096).rstrip(b"\0"))["method"].rpartition(".")[2]
            reply = {"parameters": {"record": RECORDS[method]}} if method in RECORDS else NOT_FOUND
            client.sendall(json.dumps(reply).encode() + b"\0")


@pytest.mark.skipif(not ctypes.util.find_library("nss_systemd"), reason="needs libnss-systemd")
@pytest.mark.parametrize("grant", ["users = dynamic", "groups = dynamic"])
def test_a_reload_finds_a_name_that_only_systemd_knows(hosts, grant):
    pathlib.Path("/etc/nsswitch.conf").write_text("passwd: files systemd\ngroup: files systemd\n")
    pathlib.Path("/run/systemd/userdb").mkdir(parents=True)
    server = socket.create_server("/run/systemd/userdb/io.isokex.Test", family=socket.AF_UNIX)
    threading.Thread(target=serve_user_database, args=(server,), daemon=True).start()

    alice, _ = hosts.pair()
    assert "reloaded" in alice.reconfigure(f"[service orders]\npeers = *\n{grant}\n")
    assert alice.connect_as(DYNAMIC_ID).call("initiate", peer="bob", terms={"service": "orders"}).message
