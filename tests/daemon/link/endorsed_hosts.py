"""Linking hosts that know each other through an authority, and the frames that come before a first message."""

import socket
import struct

from strangers import await_hang_up
from suite import H
from support.links import Watch, address_of, await_common_epoch, endpoint, new_key, read_frame
from support.programs import PATIENCE
from support.wire import frame

MAX_ENDORSEMENT = 49152


def trusting(root, *listeners, **keys):
    """Sections by which the root vouches for every name, and which say where these daemons listen."""
    addressed = [root.section(far.name, far.name, address=address_of(far), **keys) for far in listeners]
    return "".join(addressed) + root.section(**keys)


def watch_each_other(near, far, every_ms=200):
    watches = Watch(near, far.name, every_ms=every_ms), Watch(far, near.name, every_ms=every_ms)
    await_common_epoch(*watches)
    return watches


def keys_each_way(near, far):
    return [new_key(*ends, fresh=fresh) for ends in [(near, far), (far, near)] for fresh in (False, True)]


def listed(daemon, name):
    return [peer for peer in daemon.call("peer_list").peers if peer.name == name]


def is_marked(challenge):
    return challenge[24:] == H("link-marker", challenge[:24])[:8]


def want(*suite_ids):
    return b"want" + struct.pack(f"<{len(suite_ids)}I", *suite_ids)


def part(total, data):
    return b"part" + struct.pack("<I", total) + data


def parts(endorsement, size=8201):
    return [part(len(endorsement), endorsement[i:i + size]) for i in range(0, len(endorsement), size)]


class Visit:
    """A bare connection to a link port."""

    def __init__(self, daemon):
        self.socket = socket.create_connection(endpoint(address_of(daemon)), PATIENCE)
        self._reader = self.socket.makefile("rb")
        self.challenge = self.receive()

    def send(self, *bodies):
        self.socket.sendall(b"".join(map(frame, bodies)))
        return self

    def receive(self):
        return read_frame(self._reader)

    def await_hang_up(self):
        self._reader.close()
        await_hang_up(self.socket)
