"""A release and today's tree, behind one interface."""

import dataclasses
import json
import os
import pathlib

import pytest

from support.driver import BUILD, SOURCE
from support.programs import PATIENCE, run

HERE = pathlib.Path(__file__).parent
COMMITS = [line for line in (HERE / "commits").read_text().splitlines() if line and not line.startswith("#")]


def check_kept(promised, present):
    """Each argument is a set of facts about one version. A later version may only add facts."""
    assert promised, "nothing was read from the release, so this check could not fail"
    gone = sorted(set(promised) - set(present))
    assert not gone, "true of the release, and no longer:\n" + "\n".join(gone)


@dataclasses.dataclass(frozen=True)
class Version:
    source: pathlib.Path
    build: pathlib.Path

    @property
    def isokexd(self):
        return self.build / "daemon/isokexd"

    @property
    def isokex(self):
        return self.build / "cli/isokex"

    @property
    def library(self):
        return self.build / "libclient/libisokex.so"

    @property
    def headers(self):
        return self.source / "libclient/include"

    def make(self, hosts, name, *flags, **options):
        """A daemon of this version that is not yet started."""
        daemon = hosts.make(name, *flags, **options)
        daemon.program = self.isokexd
        return daemon

    def start(self, hosts, name, *flags, **options):
        return self.make(hosts, name, *flags, **options).start()

    def take_over(self, daemon):
        """Stops the daemon, and starts this version on its state, config and flags."""
        daemon.stop()
        daemon.program = self.isokexd
        return daemon.start()

    def json(self, daemon, *arguments, **options):
        """What this version's command prints."""
        return json.loads(run(self.isokex, "--socket", daemon.socket, "--json", *arguments, **options).stdout)


TODAY = Version(SOURCE, BUILD.resolve())


def released(commit):
    if "ISOKEX_RELEASES" not in os.environ:
        pytest.skip("ISOKEX_RELEASES does not name the folder that tests/release/build made")
    releases = pathlib.Path(os.environ["ISOKEX_RELEASES"]).resolve()
    assert releases.is_dir(), f"there is no {releases}; make it with tests/release/build"
    if not (releases / commit).exists():
        pytest.skip(f"the history lacks the release {commit[:7]}, as a shallow clone or a tarball does")
    source = (releases / commit).resolve()
    return Version(source, source / "build")


def new_key(maker, taker, **fields):
    """Makes a key by id, and checks that the peer serves it. Only what both versions report is compared."""
    key = maker.call("key_new", peer=taker.name, timeout_ms=PATIENCE * 1000, **fields)
    theirs = taker.call("key_get", id=key.id, service=fields.get("service", ""))
    assert (len(key.key), key.peer, theirs.peer) == (fields.get("length", 32), taker.name, maker.name)
    assert (theirs.key, theirs.own_fingerprint) == (key.key, key.peer_fingerprint) and not theirs.made_here
    return key
