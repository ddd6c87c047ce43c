"""Usage: seeds.py FOLDER. Writes a folder of well-formed inputs for each fuzz target."""

import base64
import itertools
import pathlib
import random
import sys

import isokex_pb2 as api
import records_pb2 as link

SOURCE = pathlib.Path(__file__).resolve().parents[2]
FIXTURE = SOURCE / "tests/daemon/trust/state-v1/alice"
ENDORSED = SOURCE / "tests/daemon/x509/state-v1"
MARK = b"~~~~"
KEY_BYTES = {"x25519": 32, "csidh512": 64, "sikep434": 330, "x25519+mlkem768": 1216, "x25519+csidh512+mlkem768": 1280}
coins = random.Random(1)


def card(name, suite="x25519", address="", signing_bytes=32):
    keys = coins.randbytes(32) + bytes(KEY_BYTES[suite] - 32) + coins.randbytes(signing_bytes)
    return f"isokex1 {name} {suite} {base64.b64encode(keys).decode()} {address}".strip()


def cards():
    for suite in KEY_BYTES:
        yield card("db-1", suite).encode()
    yield card("db-1", address="[fe80::1%eth0]:7440", signing_bytes=32 + 1952).encode()
    wrapped = card("db-1", address="db.example:1")
    yield f"\ufeff# a card\r\n\r\n {wrapped[:60]}\r\n{wrapped[60:]} # here\r\n".encode()


def configs():
    full = ("[daemon]\nlisten = [::]:7440\nroster: 'a b' ; c\nsuite = x25519+csidh512\nsign = ed25519\nname = a\n"
            "key-space = oayt\nbackend = portable\nworkers = 2\nkey-ttl = 1m 30.5s\nlog-level = debug\nseccomp = off\n"
            '[service "db"]\nusers = u1, 12\n  u2\ngroups = g\npeers = web-* db-?\nanonymous = yes\nrate = 9\n'
            "[service web]\npeers = *\n")
    yield (SOURCE / "deploy" / "isokex.conf").read_bytes()
    yield full.encode()
    yield ("# \U0001f511\u201c\xa0\r\n" + full).encode("utf-16")
    yield (b"[authority a]\nca = a.pem\ncrl = a.crl\nnames = web-* db-[0-9]?\n  x[!a].eu\nsubject = spiffe://a/%s/%20\n"
           b"address = %s.example:7440\n[authority b]\nca = b\nnames = one\nsubject = one.example\n")


def key_files():
    body = base64.encodebytes(bytes(range(96))).decode()
    for mode, label in (0, "PRIVATE KEY"), (5, "CTIDH511 PUBLIC KEY"), (3, "ISOKEX ENDORSEMENT"):
        pem = f"# text\r\n-----BEGIN {label}-----\n{body}-----END {label}-----\n"
        for content in pem.encode(), pem.encode("utf-16"), body.encode(), b'{"endorsement": "0x00:ff"}':
            yield bytes([mode]) + content


def rosters():
    added, old, new, other = card("added", address="a:1"), card("db", address="b:2"), card("db"), card("web")
    history = [[added], [old, other, card("own")], [old, "# next", new, other, other], [new, added], []]
    yield MARK.join("".join(line + "\n" for line in lines).encode() for lines in history)
    yield MARK + "\r\n".join(card(f"p{i}") for i in range(6)).encode()


def states():
    files = [(FIXTURE / name).read_bytes() for name in ("identities", "bob.peer", "pairs")]
    for forges, count in itertools.product(b"\0\1", (1, 2, 3)):
        yield bytes([forges]) + MARK.join(files[:count])
    own = [(ENDORSED / "web-1" / name).read_bytes() for name in ("identities", "endorsements")]
    yield b"\1" + MARK.join([own[0], files[1], files[2], own[1]])


def framed(messages):
    return b"".join(len(message).to_bytes(4, "big") + message for message in messages)


def message(flow, number, size):
    """A handshake message in x25519+mlkem768, which is accepted when the fuzz target makes every MAC match."""
    return bytes([1, flow, number, 0, 0x11, 0, 0, 0]) + (b"\x09" + bytes(31)) * 2 + bytes(size - 72)


def requests():
    terms, key_id = {"service": "s", "context": b"text", "length": 32, "timeout_ms": 9000}, bytes(16)
    guest = card("guest", "x25519+mlkem768", "guest.invalid:1")
    parts = guest.rsplit(" ", 1)[0].encode(), b"0\0", bytes(64)
    endorsement = b"isokexE\1" + bytes(8) + b"\xff" * 4 + bytes(4) + b"".join(
        len(part).to_bytes(4, "little") + part for part in parts)
    scenes = [
        [("hello", {"version": 1}), ("noop", {}), ("status", {}), ("health", {}), ("metrics", {})],
        [("card", {"suite": "mlkem768+x25519", "address": "a:1"}), ("identity_list", {})],
        [("identity_create", {"suite": "x25519", "sign": "ed25519", "key_space": "ctidh"}),
         ("peer_add", {"card": card("guest")}), ("peer_add", {"card": card("guest"), "second_card": True}),
         ("identity_rotate", {"suite": "x25519"}), ("nike", {"peer": "guest"}),
         ("identity_retire", {"suite": "x25519"}), ("peer_list", {"cursor": b"a"}), ("peer_remove", {"name": "guest"})],
        [("peer_add", {"card": guest, "address": "b.invalid:2"}), ("watch", {"peer": "guest"}),
         ("initiate", {"peer": "guest"}), ("peer_remove", {"name": "guest", "fingerprint": bytes(32)})],
        [("initiate", {"peer": "peer", "terms": terms}), ("advance", {"handle": 1, "message": message(1, 2, 2328)})],
        [("respond", {"message": message(1, 1, 2392), "terms": terms}), ("cancel", {"handle": 1})],
        [("respond", {"message": message(4, 1, 1272), "peer": "peer", "terms": {"flow": 4}}),
         ("advance", {"handle": 1, "message": message(4, 3, 168)})],
        [("kem_keygen", {"suite": "x25519+mlkem768"}),
         ("kem_encaps", {"suite": "mlkem768", "public_key": bytes(1184)})],
        [("kem_decaps", {"suite": "mlkem768", "secret_key": bytes(2400), "ciphertext": bytes(1088)})],
        [("kem_decaps", {"suite": "x25519", "allow_insecure": True, "secret_key": b"isokex" + bytes(60)})],
        [("kem_encaps", {"suite": "sikep434", "allow_insecure": True, "public_key": b"\xff" * 330})],
        [("csidh", {"set": "csidh512", "key_space": "ctidh", "secret_key": bytes(74), "public_key": bytes(64)}),
         ("csidh", {"secret_key": bytes(37)})],
        [("key_new", {"peer": "peer", "service": "s", "length": 16, "ttl_ms": 100, "fresh": True, "timeout_ms": 1}),
         ("key_get", {"id": key_id, "service": "s"}), ("key_release", {"id": key_id}), ("ping", {"peer": "peer"})],
        [("keys_new", {"each": {"peer": "peer", "service": "s", "timeout_ms": 1}, "count": 3}),
         ("keys_get", {"ids": [key_id, b"\1" * 16], "service": "s"}), ("keys_release", {"ids": [key_id] * 2})],
        [("watch", {"peer": "peer", "service": "s", "every_ms": 500}), ("watch_report", {"watch": 1, "problem": "x"}),
         ("health", {}), ("unwatch", {"watch": 1})],
        [("peer_add", {"card": guest}), ("watch_grant", {"peer": "guest"}), ("watch_grant", {"service": "s"}),
         ("watch_grant", {"peer": "peer", "service": "s"}), ("unwatch", {"watch": 3}),
         ("peer_remove", {"name": "guest"}), ("respond", {"message": message(1, 1, 2392), "peer": "p*"})],
        [("key_new", {"peer": "peer", "label": "text", "timeout_ms": 1}), ("key_take", {"id": key_id, "service": "s"}),
         ("keys_take", {"ids": [key_id, b"\1" * 16]})],
        [("seal", {"peer": "peer", "terms": terms, "ttl_ms": 9000}),
         ("open", {"envelope": message(6, 1, 1220), "peer": "p*", "terms": terms})],
        [("peer_block", {"name": "Peer"}), ("peer_list", {}), ("reload", {}), ("peer_unblock", {"name": "peer"})],
        [("identity_create", {"suite": "mlkem768"}), ("identity_default", {"suite": "mlkem768"}),
         ("identity_remove", {"suite": "x25519+mlkem768"})],
        [("endorsement", {"suites": ["x25519+mlkem768", "other"]}), ("endorse", {"data": endorsement})],
        [("watch_grant", {"peer": "guest"}), ("peer_introduce", {"data": endorsement}), ("seal", {"peer": "guest"}),
         ("peer_list", {}), ("reload", {}), ("peer_block", {"name": "guest"})],
        [("initiate", {"peer": "guest", "endorsed": True, "endorsement": endorsement}),
         ("advance", {"handle": 1, "message": message(1, 2, 2328)})],
        [("respond", {"message": message(1, 1, 2392), "endorsement": endorsement})],
    ]
    for scene in scenes:
        messages = [api.Request(id=i, **{kind: body}).SerializeToString() for i, (kind, body) in enumerate(scene, 1)]
        for mode in 0b10111, 0b00101, 0b11111:
            yield bytes([mode]) + MARK.join(messages)
        yield b"\2" + framed(messages)


def responses():
    key = {"key": bytes(32), "session": bytes(32), "id": bytes(16), "peer": "p", "peer_fingerprint": bytes(32),
           "own_fingerprint": bytes(32), "suite": "s", "flow": 1, "proven": 1, "secrecy": 4, "expires_in_ms": 9000,
           "label": "l"}
    identity = {"name": "n", "suite": "s", "fingerprint": bytes(32), "card": "c", "sign": "e", "key_space": "k"}
    peer = {"name": "n", "suite": "s", "fingerprint": bytes(32), "address": "a:1"}
    step = {"handle": 1, "message": b"m", "endorsement": b"e"}
    batch = {"runs": [{"common": key, "ids": [bytes(16)] * count, "keys": [bytes(32)] * count} for count in (2, 1)]}
    in_call_order = [
        ("done", {}), ("status", {"name": "n", "identities": [identity], "counters": [{"name": "c", "value": 1}]}),
        ("health", {"problems": ["p"]}), ("metrics", {"text": "t"}), ("identity", identity),
        ("identities", {"identities": [identity] * 2}), ("peer", peer), ("peers", {"peers": [peer], "cursor": b"c"}),
        ("step", step), ("step", step), ("key", key), ("kem", {"suite": "s", "secret": bytes(32)}),
        ("csidh", {"curve": bytes(64), "secret_key": bytes(74)}), ("key", key), ("key", key), ("done", {}),
        ("ping", {"failed": 2, "detail": "d"}), ("grant", {"fingerprints": [bytes(32)]}), ("keys", batch),
        ("keys", batch), ("sealed", {"key": key, "envelope": b"e"}), ("key", key),
        ("endorsement", {"data": b"d", "name": "n", "fingerprint": bytes(32)}), ("key", key), ("keys", batch),
    ]
    watch, grant, first_advance = 17, 19, len(in_call_order) + 2
    scenes = [[(i + 2, kind, fields)] for i, (kind, fields) in enumerate(in_call_order)] + [
        [(10, "step", step), (first_advance, "step", {"message": b"m", "key": key})],
        [(watch, "done", {})] + [(watch, "event", {"kind": k, "epoch": bytes(16), "key": key}) for k in (1, 1, 2, 3)],
        [(grant, "grant", {"fingerprints": [bytes([i]) * 32 for i in cards]}) for cards in ([0], [1, 0], [1], [2])],
        [(3, "error", {"code": 6, "message": "m"}), (0, "error", {"code": 7, "message": "m"})],
    ]
    for scene in scenes:
        scene = [(1, "hello", {"version": 1, "max_frame": 65536, "max_in_flight": 256})] + scene
        messages = [api.Response(id=i, **{kind: fields}).SerializeToString() for i, kind, fields in scene]
        yield b"\1" + MARK.join(messages)
        yield b"\0" + framed(messages)


def handshakes():
    for choice in itertools.product(range(3), range(4), range(3), range(3)):
        yield bytes(choice) + bytes([0, coins.randrange(4)]) + bytes(8) + b"\1"
    yield bytes([255, 3, 0, 1, 0, 6, 1])
    yield bytes([0, 0, 0, 0, 1, 0]) + bytes(20)


def links():
    records, wire, wait, call, watch = range(0, 10, 2)
    subject = {"service": "vpn", "length": 32, "period_ms": 200}
    batches = [
        [{"hello": {"version": 1, "renew_ms": 500, "timeout_ms": 500, "instance": 1, "serial": 1}}],
        [{"keepalive": True}, {"release": {"ids": bytes(32), "service": "orders"}}, {"subscribe": subject}],
        [{"offer": {"number": 1, "service": "orders", "length": 32, "ttl_ms": 100}},
         {"probe": {"number": 2, "service": "orders"}}],
        [{"offer": {"number": 1, "service": "s", "length": 16, "ttl_ms": 9, "fresh": True}}, {"fresh_initiator": b"m"}],
        [{"hello": {"version": 2, "renew_ms": 100, "timeout_ms": 500}}],
        [{"probe": {"number": 1, "service": "s", "ttl_ms": 9}},
         {"offer": {"number": 2, "service": "s", "length": 16, "ttl_ms": 2**30, "fresh": True}},
         {"fresh_initiator": b"m"}],
        [{"answer": {"number": 1, "verdict": 1}}], [{"fresh_responder": b"m"}], [{"renewal": b"m"}],
        [{"prepare": {"number": 2, **subject}}, {"activate": 2}], [{"acknowledge": 1}],
    ]
    for end, batch, delay in itertools.product((0, 1), batches, (12, 120)):
        moves = [[watch, 1], [watch + 1, delay % 2], [wait, delay], [call + end, len(batch)],
                 bytes([records + end]) + link.Batch(records=batch).SerializeToString(), [wait, 40, 0]]
        yield b"\0" + MARK.join(map(bytes, moves))
    for end, delay in itertools.product((0, 1), range(0, 24, 3)):
        yield b"\0" + MARK.join([bytes([call, 0]), bytes([wait, delay]), bytes([wire + end]) + framed([bytes(32)])])

    change, piece = 10, {"total": 3, "data": b"xyz"}
    batches = [[{"endorsement": piece}], [{"endorsement": piece | {"total": 9}}], [{"upgrade": b"m"}],
               [{"decline": True}], [{"invite": True}],
               [{"offer": {"number": 1, "service": "s", "length": 16, "ttl_ms": 9, "label": "x"}}]]
    frames = [[b"want\x13\0\0\0"], [b"none"], [b"part\3\0\0\0x", b"part\3\0\0\0yz", b"\1m"]]
    for end, trust, delay in itertools.product((0, 1), ((5, 5), (2, 0), (0, 0)), (15, 25, 70, 200)):
        start = [[change, trust[0]], [change + 1, trust[1]], [call, 0], [wait, delay]]
        moves = [bytes([records + end]) + link.Batch(records=batch).SerializeToString() for batch in batches]
        for move in moves + [bytes([wire + end]) + framed(each) for each in frames] + [[change + end, 0x67]]:
            yield b"\0" + MARK.join(map(bytes, [*start, move, [wait, 40, 0]]))


def openings():
    frame, raw, reconnect, change_card, revoke, lose_daemon, full_pieces, refuse_introductions = range(0, 32, 4)
    greeting = b"isokex-tunnel\1" + bytes(48) + (120_000).to_bytes(4, "little")
    hello = b"\x16\3\3\0\4\1\0\0\0"
    message, ready, offer, accepted, unknown = b"\1m", b"\2", b"\3" + bytes(32), b"\4", b"\5"
    question, piece = b"\6\1a\2bc", b"\7e"
    client = [(frame, greeting), (frame + 1, greeting), (frame, message), (frame, ready), (frame + 1, unknown),
              (frame + 2, greeting), (frame + 1, message), (frame + 1, ready), (frame, accepted), (raw, hello)]
    server = [(frame + 1, offer), (raw + 1, hello), (frame + 1, message), (frame + 1, message), (frame + 2, offer),
              (raw + 2, hello), (frame + 1, offer), (frame + 3, b"\1!")]
    endorsed_client = [(frame + i, payload) for i in (3, 0) for payload in (greeting + b"\1", piece, message, ready)]
    endorsed_client += [(lose_daemon, b""), (refuse_introductions, b"\7"), (lose_daemon, b""), (frame, unknown)]
    endorsed_server = [(frame + 1, question), (full_pieces + 1, b"\6"), (frame + 1, piece), (frame + 1, message),
                       (frame + 1, message), (lose_daemon, b""), (refuse_introductions, b"\4"), (lose_daemon, b""),
                       (frame + 2, b"\6\1!"), (full_pieces + 3, b"\7")]
    for mode, moves in ((0, client), (1, server), (3, server), (7, server), (24, endorsed_client),
                        (25, endorsed_server), (29, endorsed_server)):
        for place, upset in itertools.product(range(2, len(moves)), (reconnect, change_card, revoke, lose_daemon)):
            scene = moves[:place] + [(upset, b"")] + moves[place:]
            yield bytes([mode]) + MARK.join(bytes([move]) + payload for move, payload in scene)


def endorsements():
    endorsement = (ENDORSED / "web-1/endorsements").read_bytes()[20:-32]
    chain = endorsement[28 + int.from_bytes(endorsement[24:28], "little"):]
    chain = chain[4:4 + int.from_bytes(chain[:4], "little")]
    crls = (ENDORSED / "namesakes.crl").read_bytes()
    yield b"\0" + endorsement
    yield b"\1" + chain
    yield b"\1" + chain + base64.b64decode((ENDORSED / "root.pem").read_text().split("-----")[2])
    yield b"\2" + crls
    yield b"\2" + base64.b64decode(crls.split(b"-----")[2])


def etsi_requests():
    ids = "550e8400-e29b-41d4-a716-446655440000", "550E8400-E29B-41D4-A716-446655440001"
    for method, rest, body in [
        (0, "a%2Fb%20%C3%A9/status", ""),
        (0, "b/enc_keys?number=2&size=1024&key_size=256", ""),
        (1, "b/enc_keys", '{"number": 128, "size": "64", "extension_optional": [{"a": ["\\"["]}]}'),
        (1, "b/enc_keys", '{"additional_slave_SAE_IDs": ["c"], "extension_mandatory": []}'),
        (0, "a/dec_keys?key_ID=%s&key_ID=%s" % ids, ""),
        (1, "a/dec_keys", '{"key_IDs": [{"key_ID": "%s"}, {"key_ID": "%s", "key_ID_extension": null}]}' % ids),
    ]:
        yield bytes([method]) + f"/api/v1/keys/{rest}".encode() + MARK + body.encode()


def envelopes():
    for suite, mode in itertools.product(range(3), range(8)):
        for change in b"", bytes(24) + b"\1", bytes(32) + b"\x10", bytes(132), bytes(1220):
            yield bytes([suite, mode]) + change


def blocks():
    return b"", b"bob\n", b"web-7\ndb_1.example\n"


def main():
    targets = {"blocks": blocks, "card": cards, "config": configs, "endorsement": endorsements, "envelope": envelopes,
               "etsi014": etsi_requests, "handshake": handshakes, "key_file": key_files, "link": links,
               "opening": openings, "request": requests, "response": responses, "roster": rosters, "state": states}
    for target, seeds in targets.items():
        folder = pathlib.Path(sys.argv[1]) / target
        folder.mkdir(parents=True, exist_ok=True)
        for index, seed in enumerate(seeds()):
            (folder / f"seed-{index}").write_bytes(seed)


if __name__ == "__main__":
    main()
