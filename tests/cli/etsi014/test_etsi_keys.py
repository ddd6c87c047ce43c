"""Who gets which keys from `isokex etsi014`, and how it reads requests."""

import base64
import concurrent.futures
import contextlib
import hashlib
import json
import ssl
import threading
import uuid

import pytest

from support.etsi014 import LONG_A, LONG_B, ODD_ID, SERVICE, Client, Site, ids_of, renamed, route
from support.links import FOREVER
from support.pki import HOUR
from support.programs import run

ENC, DEC = route("b1", "enc_keys"), route("a1", "dec_keys")
SOME_ID = "550e8400-e29b-41d4-a716-446655440000"


@pytest.fixture(scope="module")
def site():
    with Site() as made:
        yield made


@pytest.fixture(scope="module")
def master(site):
    return site.near.client("a1")


@pytest.fixture(scope="module")
def slave(site):
    return site.far.client("b1")


def sizes(keys):
    return [8 * len(base64.b64decode(key["key"], validate=True)) for key in keys]


def held(daemon, key_id):
    return daemon.call("key_get", id=uuid.UUID(key_id).bytes, service=SERVICE)


def is_gone(daemon, key_id):
    return daemon.wire.refusal("key_get", id=uuid.UUID(key_id).bytes, service=SERVICE).code == "NOT_FOUND"


def forge(maker, taker, label, **fields):
    key = maker.call("key_new", peer=taker.name, service=SERVICE, label=label, timeout_ms=FOREVER, **fields)
    return str(uuid.UUID(bytes=key.id))


# ---- Keys ----


def test_curl_gets_the_same_key_at_both_ends_and_a_third_client_gets_none(site):
    def curl(server, name, target):
        chain, key = site.credentials(name)
        body, status = run("curl", "--disable", "--silent", "--show-error", "--noproxy", "*", "--cert", chain, "--key",
                           key, "--cacert", site.root.path, "--write-out", "\n%{http_code}",
                           f"https://{server.address}{target}").stdout.split("\n")
        return int(status), json.loads(body)

    status, made = curl(site.near, "a1", ENC)
    assert status == 200 and sizes(made["keys"]) == [256]
    target = f"{DEC}?key_ID={made['keys'][0]['key_ID']}"
    assert curl(site.far, "b2", target)[0] == 401
    assert curl(site.far, "b1", target) == (200, made)
    assert curl(site.far, "b1", target)[0] == 400


@pytest.mark.parametrize("number, size", [(1, 64), (2, 72), (3, 520), (1, 1024), (128, 8192)])
def test_a_batch_is_equal_at_both_ends(master, slave, number, size):
    keys = master.new_keys("b1", number=number, size=size)
    assert sizes(keys) == [size] * number and len({key["key"] for key in keys}) == number
    assert all(str(uuid.UUID(key_id)) == key_id for key_id in ids_of(keys))
    assert slave.fetch("a1", ids_of(keys)) == (200, {"keys": keys})


def test_a_key_is_derived_and_kept_as_the_manual_says(site, master):
    key, = master.new_keys("b1", size=1032)
    kept = held(site.bob, key["key_ID"])
    blocks = [hashlib.blake2b(key=kept.key, salt=bytes([i]), person=b"etsi014k").digest() for i in range(3)]
    assert base64.b64decode(key["key"]) == b"".join(blocks)[:129]
    assert kept.label == "etsi014 1032 2:a1 2:b1" and 0.9 * HOUR < kept.expires_in_ms / 1000 <= HOUR
    assert is_gone(site.alice, key["key_ID"])


def test_one_request_fetches_keys_of_several_sizes_in_its_own_order_and_case(master, slave):
    keys = (master.new_keys("b1", size=64) + master.new_keys("b1", size=1024))[::-1]
    query = "&".join(f"key_ID={key_id.upper().replace('-', '%2D')}" for key_id in ids_of(keys))
    assert slave.get(f"{DEC}?{query}") == {"keys": keys}


def test_ids_are_free_text(site):
    odd, long = site.far.client(ODD_ID), site.near.client(LONG_A)
    keys = long.new_keys(ODD_ID)
    assert odd.fetch(LONG_A, ids_of(keys)) == (200, {"keys": keys})
    keys = odd.new_keys(LONG_A)
    assert long.fetch(ODD_ID, ids_of(keys)) == (200, {"keys": keys})
    assert held(site.bob, long.new_keys(LONG_B)[0]["key_ID"]).label == f"etsi014 256 64:{LONG_A} 100:{LONG_B}"


def test_status(master):
    assert master.get(route(ODD_ID, "status")) == {
        "source_KME_ID": "alice", "target_KME_ID": "bob", "master_SAE_ID": "a1", "slave_SAE_ID": ODD_ID,
        "key_size": 256, "stored_key_count": 128, "max_key_count": 128, "max_key_per_request": 128,
        "max_key_size": 8192, "min_key_size": 64, "max_SAE_ID_count": 0,
    }


def test_a_wrong_client_or_request_neither_gets_nor_destroys_a_key(site, master, slave):
    keys = master.new_keys("b1", number=2)
    ids, others = ids_of(keys), master.new_keys("b2")
    assert site.far.client("b2").fetch("a1", ids)[0] == 401
    assert site.far.client("a1").fetch("b1", ids)[0] == 401  # The master, away from its own host.
    assert site.near.client("a2").fetch("b1", ids)[0] == 400
    assert slave.fetch("a2", ids)[0] == slave.fetch("c1", ids)[0] == 401
    assert slave.fetch("a1", ids + ids_of(others))[0] == 401
    assert SOME_ID in slave.fetch("a1", [*ids, SOME_ID])[1]["message"]
    assert "twice" in slave.fetch("a1", [*ids, ids[0].upper()])[1]["message"]
    assert slave.send(f"{DEC}?key_ID={ids[0]}", method="HEAD") == (405, None)
    assert slave.fetch("a1", ids) == (200, {"keys": keys})
    assert site.far.client("b2").fetch("a1", ids_of(others)) == (200, {"keys": others})
    assert all(is_gone(site.bob, key_id) for key_id in ids)


def test_only_the_masters_host_can_make_a_key_in_its_name(site, slave):
    label = "etsi014 256 2:a1 2:b1"
    assert slave.fetch("a1", [forge(site.alice, site.bob, label)])[0] == 200
    assert slave.fetch("a1", [forge(site.carol, site.bob, label)])[0] == 401
    assert slave.fetch("a1", [forge(site.bob, site.alice, label)])[0] == 401
    assert slave.fetch("a1", [forge(site.alice, site.bob, label, length=16)])[0] == 401


@pytest.mark.parametrize("label", ["", "etsi014 ", "etsi014 256 2:a1 2:b1 ", "etsi014 256 2:b1 2:a1",
                                   *(f"etsi014 {size} 2:a1 2:b1" for size in ("0256", 56, 260, 8200, 2**32 + 256))])
def test_a_key_with_another_label_is_not_given(site, slave, label):
    key_id = forge(site.alice, site.bob, label)
    assert slave.fetch("a1", [key_id])[0] == 401 and held(site.bob, key_id)


def test_of_concurrent_callers_exactly_one_gets_each_key(master, slave):
    callers, keys = 6, master.new_keys("b1", number=12)
    together = threading.Barrier(callers)

    def race(_):
        with slave.connect() as connection:
            answers = []
            for key_id in ids_of(keys):
                together.wait()
                answers.append(slave.send(f"{DEC}?key_ID={key_id}", over=connection))
            return answers

    with concurrent.futures.ThreadPoolExecutor(callers) as pool:
        for key, *answers in zip(keys, *pool.map(race, range(callers))):
            assert sorted(status for status, _ in answers) == [200] + [400] * (callers - 1)
            assert (200, {"keys": [key]}) in answers


# ---- Requests ----


@pytest.mark.parametrize("query, body, expected", [
    ("?number=2&size=128", None, [128, 128]),
    ("?key_size=512&&size=&%6eumber=1&x", None, [256]),
    ("", "", [256]),
    ("", "null", [256]),
    ("?size=64", {"number": "2"}, [64, 64]),
    ("", {"size": None, "additional_slave_SAE_IDs": [], "extension_mandatory": [], "key_IDs": 1}, [256]),
    ("", {"extension_optional": [{"a": '"' + "[" * 40}], "extension_mandatory": None}, [256]),
    ("", '{"x": ' + "[" * 15 + "]" * 15 + "}", [256]),
    pytest.param("", "{}".ljust(32768), [256], id="the longest body"),
    ("", [b'{"si', b'ze": 80}'], [80]),
])
def test_the_forms_that_clients_send_are_understood(master, query, body, expected):
    assert sizes(master.get(ENC + query, body)["keys"]) == expected


@pytest.mark.parametrize("body, message", [
    ({"size": 7}, "size shall be a multiple of 8"),
    ({"size": 257}, "size shall be a multiple of 8"),
    ({"extension_mandatory": [{"route": "direct"}]}, "not all extension_mandatory parameters are supported"),
])
def test_two_messages_are_exact(master, body, message):
    assert master.refusal(400, ENC, body) == message


BAD_REQUESTS = [
    (404, "/", None, "no such route"),
    (404, "/api/v1/keys/b1", None, "no such route"),
    (404, ENC + "/more", None, "no such route"),
    (405, route("b1", "status"), "", "only GET"),
    (400, route("nobody", "status"), None, '"nobody"'),
    (400, route("a2", "enc_keys"), None, "beside this host too"),
    (400, route("a1", "enc_keys"), None, "beside this host too"),
    (503, route("d1", "enc_keys"), None, "nowhere"),
    (503, route("d1", "status"), None, "nowhere"),
    *((400, f"/api/v1/keys/{text}/status", None, "percent-encoded")
      for text in ("", "b1%00", "b%", "b%3", "b%zz", "%ff", "b%0A", "B" * 101)),
    *((400, f"{ENC}?number={text}", None, "from 1 to 128") for text in (0, 129, -1, "1.0", "one", 2**64 + 1)),
    *((400, ENC, {"size": value}, "from 64 to 8192") for value in (0, 56, 8200, -8, 256.5, True, [256])),
    (400, ENC + "?size=%00", None, "%00"),
    (400, ENC + "?size=64", {"size": 128}, "twice"),
    (400, ENC, '{"size": 64, "size": 128}', "duplicate"),
    (400, ENC, {"additional_slave_SAE_IDs": ["b2"]}, "one slave"),
    (400, ENC, "number=1", "not JSON"),
    (400, ENC, b'{"\xff": 1}', "not JSON"),
    (400, ENC, "[1]", "must be an object"),
    (400, ENC, '{"x": ' + "[" * 16 + "]" * 16 + "}", "16 levels"),
    (400, ENC, [b" " * 20000] * 2, "32768 bytes"),
    (400, ENC + "?" + "x" * 8192, None, "8192 bytes"),
    (400, route("b1", "dec_keys"), None, "name a key"),
    (400, route("b1", "dec_keys"), {"key_IDs": SOME_ID}, "must be a list"),
    (400, route("b1", "dec_keys"), {"key_IDs": [SOME_ID]}, "not a UUID"),
    (400, route("b1", "dec_keys"), {"key_IDs": [{"key_ID": str(uuid.UUID(int=n))} for n in range(129)]}, "at most 128"),
    *((400, route("b1", "dec_keys?key_ID=" + text), None, "not a UUID")
      for text in (SOME_ID[:-1], SOME_ID + "00", SOME_ID.replace("-", ""), "55-" + SOME_ID[2:].replace("-", "", 1))),
]


def test_a_bad_request_is_refused_with_its_cause(master):
    with master.connect() as connection:
        for status, target, body, cause in BAD_REQUESTS:
            assert cause in master.refusal(status, target, body, over=connection), (target, body)


def test_a_long_body_is_refused_before_it_is_sent(master):
    assert "32768 bytes" in master.refusal(400, ENC, "", headers={"Content-Length": "32769"})


# ---- Certificates ----


@pytest.mark.parametrize("cause, options", [
    ("expired", {"lasts": -1}),
    ("not yet valid", {"begins": HOUR}),
    ("purpose", {"extendedKeyUsage": "serverAuth"}),
    ("one common name", {"name": "a1/CN=a1"}),
    ('"A1" beside this host', {"name": "A1"}),
    ('"b1" beside this host', {"name": "b1", "subjectAltName": "DNS:a1"}),
])
def test_a_flawed_certificate_gets_401_and_the_cause(site, cause, options):
    leaf = site.root.issue(**{"name": "a1", "subjectAltName": None} | options)
    assert cause in Client(site.near, leaf.chain, leaf.key).refusal(401, ENC, {"number": 1})


@pytest.mark.parametrize("name", [b"a1\0x", b"a1\nx"])
def test_a_common_name_must_be_text(site, name):
    leaf = site.root.issue("name")
    assert "one common name" in Client(site.near, renamed(leaf, name), leaf.key).refusal(401, ENC)


def test_a_certificate_must_come_from_the_authority(site):
    assert "no certificate" in Client(site.near, None, None).refusal(401, ENC)
    namesake, client, expired = site.pki.root(), site.root.issue("a2"), site.root.intermediate(lasts=-1)
    for issuer in namesake, client, expired:
        leaf = issuer.issue("a1")
        assert "NOT trusted" in Client(site.near, leaf.chain, leaf.key).refusal(401, ENC)


def test_an_intermediate_and_tls_1_2_work(site):
    leaf = site.root.intermediate().issue("a1", kind="P-256", extendedKeyUsage=None)
    client = Client(site.near, leaf.chain, leaf.key)
    client.context.maximum_version = ssl.TLSVersion.TLSv1_2
    assert sizes(client.new_keys("b1")) == [256]


@pytest.mark.parametrize("version", [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3], ids=lambda v: v.name)
@pytest.mark.parametrize("options", [{"kind": "RSA:1024"}, {"keyUsage": "keyAgreement"}], ids=str)
def test_a_key_that_is_weak_or_may_not_sign_gets_nothing(site, options, version):
    leaf = site.root.issue("a1", **options)
    client = Client(site.near, leaf.chain, leaf.key)
    client.context.maximum_version = version
    with contextlib.suppress(ssl.SSLError, ConnectionError):  # GnuTLS may already end the handshake.
        client.refusal(401, ENC)
