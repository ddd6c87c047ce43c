"""The guide's TLS commands, on loopback, with whichever openssl is first on the PATH."""

import os
import re
import signal
import subprocess

import pytest

from support.clients import linked_pair
from support.daemons import ISOKEX, Lines, introduce
from support.driver import SOURCE
from support.programs import PATIENCE

SECTION = (SOURCE / "docs/wireguard-and-tls.md").read_text().split("## TLS 1.3")[1]
NEW, GET, SERVE, CONNECT, RELEASE = re.findall(r"^[\w-]+\$ (.*?)(?: &)?$", SECTION, re.MULTILINE)
RESUME = "printf 'hello\\nCLOSE\\n' | openssl s_client -connect db-1:4433 -tls1_3 -quiet -sess_in session"


class Guide:
    def __init__(self, hosts, folder):
        self.folder, self.server, self.address = folder, None, "db-1:4433"
        self.web, self.db = linked_pair(hosts, names=("web-1", "db-1"))

    def shell(self, daemon, line):
        path = f"{ISOKEX.parent}:{os.environ['PATH']}"
        return {"args": ["bash", "-c", line.replace("db-1:4433", self.address)], "cwd": self.folder,
                "env": os.environ | {"PATH": path, "ISOKEX_SOCKET": str(daemon.socket)}}

    def run(self, daemon, line, check=True):
        return subprocess.run(**self.shell(daemon, line), check=check, capture_output=True, text=True, timeout=PATIENCE)

    def serve(self, line):
        line = line.replace("-accept 4433", "-accept 127.0.0.1:0")
        self.server = subprocess.Popen(**self.shell(self.db, line), stdout=subprocess.PIPE, start_new_session=True)
        self.address = Lines(self.server.stdout).wait_for("^ACCEPT ").split()[1]


@pytest.fixture
def guide(hosts, folder):
    made = Guide(hosts, folder)
    yield made
    if made.server:
        os.killpg(made.server.pid, signal.SIGKILL)
        made.server.wait()


@pytest.mark.parametrize("left_out", ["", "-num_tickets 0 -no_ticket -no_cache"], ids=["as written", "the control"])
def test_a_revoked_client_cannot_resume_without_the_key(guide, left_out):
    guide.run(guide.web, NEW)
    guide.run(guide.db, GET)
    guide.serve(SERVE.replace(left_out, ""))
    assert "olleh" in guide.run(guide.web, CONNECT + " -sess_out session").stdout
    guide.run(guide.db, RELEASE + " && isokex peer remove web-1 && rm web-1.psk")
    resumed = "olleh" in guide.run(guide.web, RESUME, check=False).stdout
    assert resumed == (guide.folder / "session").exists() == bool(left_out)


@pytest.mark.parametrize("maker", ["the server itself", "another peer"])
def test_the_server_takes_no_key_but_the_clients(guide, hosts, maker):
    if maker == "another peer":
        other = hosts.start("web-2")
        introduce(other, guide.db)
        guide.run(other, NEW)
    else:
        guide.run(guide.web, "isokex ping db-1")
        guide.run(guide.db, NEW.replace("new db-1", "new web-1"))
    guide.run(guide.db, 'isokex get "$(cat id)" --service tls')
    assert guide.run(guide.db, GET, check=False).returncode != 0
    assert (guide.folder / "db-1.psk").read_text() == ""
    refused = guide.run(guide.db, SERVE.replace("openssl", "echo"), check=False)
    assert refused.returncode != 0 and refused.stdout == ""
