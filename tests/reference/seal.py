"""A model of the sealed keys of docs/protocol.md.

Both functions raise ValueError on any failure. Hedged coins and policy are not modelled.
"""

import os

from handshake import Result, context_for
from suite import F, H, cut, need


def context(service="default", text=b""):
    return context_for(service, text, purpose="seal")


def header(suite):
    need(any(hasattr(part, "agree") for part in suite.parts), "this suite's pair secret is public")
    return bytes([1, 6, 1, 0]) + suite.id.to_bytes(4, "little")


def close(me, recipient, bound, body, ss):
    """Returns (the envelope of this body, Result)."""
    th = H("seal", me.suite.name, bound, me.card.fingerprint, recipient.fingerprint, body)
    master = F(me.pair(recipient), "seal", ss, th)
    return body + F(master, "confirm")[:16] + F(me.pair(recipient), "seal-gate", th)[:16], Result(master, recipient)


def seal(me, recipient, bound, length=32, expiry=0):
    """Returns (envelope, Result). `bound` is from context(), and `expiry` is in Unix seconds."""
    need(me.may_meet(recipient), "another suite, or our own card")
    ct, ss = me.suite.encaps(recipient.kem_key)
    terms = expiry.to_bytes(8, "little") + length.to_bytes(4, "little")
    return close(me, recipient, bound, header(me.suite) + me.card.fingerprint[:16] + terms + os.urandom(32) + ct, ss)


def unseal(me, peers, bound, envelope, now):
    """Returns (Result, the key's length, the expiry)."""
    need(envelope[:8] == header(me.suite), "wrong header")
    _, prefix, expiry, length, _, ct, confirmation, mac = cut(envelope, [8, 16, 8, 4, 32, me.suite.ct_size, 16, 16])
    sender = next((card for card in peers if card.fingerprint[:16] == prefix and me.may_meet(card)), None)
    need(sender, "unknown sender")
    th = H("seal", me.suite.name, bound, sender.fingerprint, me.card.fingerprint, envelope[:-32])
    need(mac == F(me.pair(sender), "seal-gate", th)[:16], "wrong gate")
    expiry, length = int.from_bytes(expiry, "little"), int.from_bytes(length, "little")
    need(expiry == 0 or now < expiry, "expired")
    need(16 <= length <= 64, "wrong key length")
    master = F(me.pair(sender), "seal", me.suite.decaps(me.kem_secret, ct), th)
    need(confirmation == F(master, "confirm")[:16], "wrong confirmation")
    return Result(master, sender), length, expiry
