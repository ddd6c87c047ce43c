"""Cards, rosters and state files, made from their formats in docs/configuration.md."""

import base64
import contextlib
import hashlib
import os
import struct

from suite import H
from support.driver import BUILD

FAULTY_ISOKEXD = BUILD / "tests" / "support" / "isokexd_with_faults"


def renamed(card, name):
    """The card under another name. That gives a test another peer without generating keys."""
    words = card.split()
    return " ".join([words[0], name, *words[2:]])


def with_key_bytes(card, offset, data):
    words = card.split()
    keys = bytearray(base64.b64decode(words[3]))
    keys[offset:offset + len(data)] = data
    return " ".join([*words[:3], base64.b64encode(keys).decode(), *words[4:]])


def fingerprint(card):
    _, name, suite, keys = card.split()[:4]
    keys = base64.b64decode(keys)
    return H("fingerprint", suite.encode(), name.encode(), keys[:-32], keys[-32:])[:32]


def state_file(kind, body, version=1):
    framed = b"isokex\0" + kind + struct.pack("<II", version, len(body)) + body
    return framed + hashlib.blake2b(framed, digest_size=32).digest()


def state_body(path):
    return path.read_bytes()[16:-32]


def snapshot(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def peers(daemon):
    page = daemon.call("peer_list")
    found = list(page.peers)
    while page.cursor:
        page = daemon.call("peer_list", cursor=page.cursor)
        found += page.peers
    return found


def peer_names(daemon):
    return [peer.name for peer in peers(daemon)]


def metric(daemon, name):
    lines = daemon.call("metrics").text.splitlines()
    return next(float(line.split()[1]) for line in lines if line.startswith(f"isokex_{name} "))


def problems(daemon):
    health = daemon.call("health")
    assert health.healthy == (not health.problems)
    return "\n".join(health.problems)


def warnings(daemon):
    """Checks that the daemon is healthy, and returns its warnings but for memlock, which depends on the machine."""
    assert not problems(daemon)
    return "\n".join(text for text in daemon.call("health").warnings if "memlock" not in text)


def write_roster(daemon, *cards):
    (daemon.folder / "roster").write_text("".join(card + "\n" for card in cards))


def with_roster(hosts, name, cards, *flags, **options):
    """A daemon, not yet started, whose roster holds these cards."""
    daemon = hosts.make(name, *flags, config="[daemon]\nroster = roster\n", **options)
    write_roster(daemon, *cards)
    return daemon


def with_cached_peers(hosts, count, **options):
    """A stopped default-suite daemon with this many peers in its roster, and every pair secret in its cache.

    The peers share one key and their cached secrets are made up, which spares a group action for each.
    """
    other = hosts.start("other", "--stock", "0", suite=None)
    daemon = with_roster(hosts, "hub", [], suite=None, **options).start()
    own, cards = fingerprint(daemon.card()), [renamed(other.card(), f"peer-{i}") for i in range(count)]
    other.stop()
    daemon.stop()
    write_roster(daemon, *cards)
    (daemon.state / "pairs").touch(0o600)
    (daemon.state / "pairs").write_bytes(state_file(b"S", b"".join(own + fingerprint(c) * 3 for c in cards)))
    return daemon


def use_faulty_build(daemon):
    """From its next start on, the daemon runs the copy of isokexd that has faults.c in it."""
    daemon.program = FAULTY_ISOKEXD
    return daemon


def use_holds(daemon):
    """Lets `held` work from the daemon's next start on."""
    daemon.popen["env"] = os.environ | {"FAULT_HOLD": str(daemon.folder)}
    return use_faulty_build(daemon)


@contextlib.contextmanager
def held(daemon, step, cause):
    """Calls cause(daemon). For as long as the block lasts, the daemon is stuck in that step (see faults.c)."""
    (daemon.folder / step).touch()
    try:
        cause(daemon)
        daemon.log.wait_for(f"^held: {step}")
        yield
    finally:
        (daemon.folder / step).unlink()
