"""ML-KEM against OpenSSL's, and ML-DSA with and without libcrypto."""

import functools
import hashlib
import json
import os
import random
import subprocess

import handshake
import pytest
import sodium
from suite import STATIC, cut
from support.driver import BUILD, vector_text
from support.protocol_hosts import CHEAP, Code, Toward, complete, flipped, refusal, stored

OPENSSL = os.environ.get("ISOKEX_OPENSSL")
HYBRID = "ed25519+mldsa65"
MLKEM = {  # With the digest of each one's generated cases.
    "mlkem768": "8d65b902f28edc683cebee2872962fd165a4d197c9e24ec74caa4470270df0b7",
    "mlkem1024": "c3ffe9ebecfa479c142656cbfbc6417efa05b77e994fe538eef4daed166363df",
}
with_libcrypto = pytest.mark.skipif(not OPENSSL, reason="this build has no libcrypto 3.5")
without_libcrypto = pytest.mark.skipif(bool(OPENSSL), reason="this build has libcrypto")


def test_the_provider_is_the_one_that_was_configured(host):
    assert host("provider")[0] == (b"libcrypto" if OPENSSL else b"none")


@pytest.mark.parametrize("name", MLKEM)
def test_mlkem_passes_every_acvp_case_as_a_primitive(host, name):
    """../mlkem/test_mlkem.py describes the files."""
    for group in json.loads(vector_text(f"{name}-acvp.json"))["testGroups"]:
        for case in group["tests"]:
            given = group | case
            d, z, ek, dk, c, k, m = (bytes.fromhex(given.get(field, "")) for field in "d z ek dk c k m".split())
            if group["function"] == "keyGen":
                assert host("mlkem", name.encode(), d + z, b"") == [ek, dk]
            elif group["function"] == "encapsulation":
                assert host("mlkem", name.encode(), m, ek) == [c, k]
            elif group["function"] == "decapsulation":
                assert host.primitive("decaps", name, dk, c)[1] == k
            else:
                call = {"encapsulationKeyCheck": ("encaps", name, b"", ek),
                        "decapsulationKeyCheck": ("decaps", name, dk, bytes(STATIC[name].ct_size))}[group["function"]]
                if case["testPassed"]:
                    assert len(host.primitive(*call)[1]) == 32
                else:
                    assert refusal(host.primitive, *call).code == Code.INVALID


@pytest.mark.parametrize("name", MLKEM)
def test_a_hundred_generated_cases_hash_to_what_openssl_gives(host, name):
    """The accumulated test of C2SP's CCTV (c2sp.org/CCTV/ML-KEM), which needs no file. The digests are those of
    OpenSSL 3.5."""
    sizes = [64, 32, STATIC[name].ct_size] * 100
    inputs, outputs = iter(cut(hashlib.shake_128().digest(sum(sizes)), sizes)), hashlib.shake_128()
    for coins, message, garbage in zip(inputs, inputs, inputs):
        ek, dk = host("mlkem", name.encode(), coins, b"")
        ciphertext, shared = host("mlkem", name.encode(), message, ek)
        assert host.primitive("decaps", name, dk, ciphertext)[1] == shared
        outputs.update(ek + dk + ciphertext + shared + host.primitive("decaps", name, dk, garbage)[1])
    assert outputs.hexdigest(32) == MLKEM[name]


def openssl_in(folder, *arguments, check=True, **files):
    for name, content in files.items():
        (folder / name).write_bytes(content)
    return subprocess.run([OPENSSL, *arguments], cwd=folder, capture_output=True, check=check)


@with_libcrypto
@pytest.mark.parametrize("name", MLKEM)
@pytest.mark.parametrize("seed", range(5))
def test_mlkem_crosses_with_the_openssl_command_in_both_directions(host, tmp_path, name, seed):
    def openssl_decapsulates(ciphertext):
        openssl_in(tmp_path, *"pkeyutl -decap -inkey key -in ciphertext -secret shared".split(), ciphertext=ciphertext)
        return (tmp_path / "shared").read_bytes()

    coins, algorithm = random.Random(seed).randbytes(64), name.replace("mlkem", "ML-KEM-")
    ek, dk = host("mlkem", name.encode(), coins, b"")
    openssl_in(tmp_path, "genpkey", "-algorithm", algorithm, "-pkeyopt", "hexseed:" + coins.hex(), "-out", "key")
    assert openssl_in(tmp_path, *"pkey -in key -pubout -outform DER".split()).stdout.endswith(ek)

    openssl_in(tmp_path, *"pkeyutl -encap -inkey key -out ciphertext -secret shared".split())
    theirs = (tmp_path / "ciphertext").read_bytes()
    assert host.primitive("decaps", name, dk, theirs)[1] == (tmp_path / "shared").read_bytes()

    ours, shared = host.primitive("encaps", name, b"", ek)
    assert openssl_decapsulates(ours) == shared
    assert openssl_decapsulates(flipped(ours, seed)) == host.primitive("decaps", name, dk, flipped(ours, seed))[1]


@with_libcrypto
def test_the_installed_daemon_still_loads_that_libcrypto(tmp_path):
    subprocess.run(["meson", "install", "-C", BUILD, "--no-rebuild", "--quiet", "--destdir", tmp_path], check=True)
    daemon = next(tmp_path.rglob("*bin/isokexd"))
    environment = {name: value for name, value in os.environ.items() if name != "LD_LIBRARY_PATH"}
    assert subprocess.run([daemon, "--version"], env=environment).returncode == 0


class Openssl:
    """An ML-DSA-65 key of the openssl command's."""

    def __init__(self, folder):
        self.run = functools.partial(openssl_in, folder)
        self.run("genpkey", "-algorithm", "ML-DSA-65", "-out", "key")
        encoded = self.run("pkey", "-in", "key", "-pubout", "-outform", "DER").stdout
        self.prefix, self.public = encoded[:-1952], encoded[-1952:]

    def sign(self, message):
        return self.run("pkeyutl", "-sign", "-rawin", "-inkey", "key", "-in", "message", message=message).stdout

    def verify(self, public, message, signature):
        command = "pkeyutl -verify -rawin -pubin -keyform DER -inkey public -in message -sigfile signature".split()
        files = {"public": self.prefix + public, "message": message, "signature": signature}
        return self.run(*command, check=False, **files).returncode == 0


def hybrid_model(public, sign):
    model = handshake.Identity("model", CHEAP)
    model.card = handshake.Card("model", model.suite, model.card.kem_key, model.card.signing_key + public)
    model.sign = lambda message: sign(sodium.sign(model.signing_secret, message), message)
    return model


def run_sigma(ours, model, initiating):
    channel, context = Toward(ours, "sigma-i", initiating=initiating), handshake.context_for()
    if initiating:
        return handshake.respond(channel, "sigma-i", model, [ours.card], context)
    return handshake.initiate(channel, "sigma-i", model, ours.card, context)


@with_libcrypto
@pytest.mark.parametrize("initiating", [False, True])
def test_hybrid_signatures_cross_with_openssl_pkeyutl(drivers, tmp_path, initiating):
    ours, openssl = drivers.start("ours", CHEAP, sign=HYBRID), Openssl(tmp_path)
    model = hybrid_model(openssl.public, lambda classical, message: classical + openssl.sign(message))
    key = ours.card.signing_key

    def verify(message, signature):
        assert not openssl.verify(key[32:], flipped(message, 0), signature[64:])
        return sodium.verify(key[:32], message, signature[:64]) and openssl.verify(key[32:], message, signature[64:])

    ours.card.verify = verify
    ours.add(model.card)
    assert run_sigma(ours, model, initiating).key() == ours.result.key
    assert ours.result.authentication == "standard"


@with_libcrypto
@pytest.mark.parametrize("initiating", [False, True])
@pytest.mark.parametrize(
    "spoil, cause",
    [
        (lambda signature: flipped(signature, 3), "wrong ed25519 signature"),
        (lambda signature: flipped(signature, 100), "wrong mldsa65 signature"),
        (lambda signature: signature[:64], "does not have the signatures"),
    ],
)
def test_a_hybrid_signature_with_one_bad_or_missing_half_is_refused(drivers, tmp_path, initiating, spoil, cause):
    ours, openssl = drivers.start("ours", CHEAP), Openssl(tmp_path)
    model = hybrid_model(openssl.public, lambda classical, message: spoil(classical + openssl.sign(message)))
    ours.add(model.card)
    refused = refusal(run_sigma, ours, model, initiating)
    assert refused.code == Code.AUTHENTICATION and cause in refused.text


@with_libcrypto
def test_a_hybrid_identity_survives_storage_and_meets_a_plain_one(drivers):
    alice, bob = drivers.start("alice", CHEAP, sign="MLDSA65+ed25519"), drivers.start("bob", CHEAP)
    alice("load", 0, alice("store", 0)[0])
    alice.add(bob.card), bob.add(alice.card)
    for initiator, responder in ((alice, bob), (bob, alice)):
        complete(initiator, responder, "sigma-i")
        assert alice.result.authentication == bob.result.authentication == "classical"


@with_libcrypto
@pytest.mark.parametrize("mlkem, size", [("mlkem768", 5481), ("mlkem1024", 5961)])
def test_the_largest_message_fits(drivers, mlkem, size):
    alice, bob = drivers.pair(f"x25519+csidh2048+{mlkem}+sikep751", sign=HYBRID)
    alice("load", 0, alice("store", 0)[0])
    assert len(complete(alice, bob, "sigma-i")[1]) == size


@without_libcrypto
def test_a_card_that_needs_mldsa_is_refused_in_sigma_only(drivers):
    ours, model = drivers.start("ours", CHEAP), hybrid_model(bytes(1952), lambda classical, _: classical + bytes(3309))
    ours.add(model.card)
    for initiating in (False, True):
        refused = refusal(run_sigma, ours, model, initiating)
        assert refused.code == Code.UNSUPPORTED and "libcrypto 3.5" in refused.text
    for flow in ("fsxy", "bcnp", "optls"):
        theirs = handshake.initiate(Toward(ours, flow), flow, model, ours.card, handshake.context_for())
        assert theirs.key() == ours.result.key


@without_libcrypto
def test_an_identity_with_mldsa_cannot_be_made_but_a_stored_one_serves_the_other_flows(drivers):
    alice, bob = drivers.start("alice"), drivers.start("bob", "x25519")
    assert refusal(alice.create, CHEAP, sign=HYBRID).code == Code.UNSUPPORTED
    model = handshake.Identity("alice", "x25519")
    fields = [b"".join(model.kem_secret[0][0]), b"alice", model.card.signing_key + bytes(1952), *[bytes(32)] * 4]
    bob.add(alice("load", 0, stored(b"isokexID", b"x25519", b"", *fields))[0].decode())
    alice.add(bob.card)
    complete(alice, bob, "fsxy")
    assert refusal(alice.initiate, "sigma-i").code == Code.UNSUPPORTED
