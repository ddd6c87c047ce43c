"""Key files as isokex, other programs and people write them."""

import base64
import json
import os
import pathlib
import random
import shutil
import subprocess
import textwrap

import mlkem
import pytest
from suite import GROUPS

OPENSSL_FILES = pathlib.Path(__file__).parent / "openssl"
FORMS = ["seed-priv", "seed-only", "priv-only", "oqskeypair", "bare-seed", "bare-priv"]
CIPHERTEXT, SECRET = OPENSSL_FILES / "ciphertext.hex", (OPENSSL_FILES / "secret.hex").read_text().strip()
CIPHERTEXT_BYTES = bytes.fromhex(CIPHERTEXT.read_text())
SEED = bytes(range(64))
EXPANDED, PUBLIC = mlkem.keygen(SEED)
EXPANDED_1024, PUBLIC_1024 = mlkem.keygen(SEED, 4)

# Its first exponents, -1 and -2, spell the byte-order mark of UTF-16.
CSIDH_KEY = b"\xff\xfe\x01" + bytes(71)
CIRCL_KEY = b"\xfe\x10" + bytes(35)
# Two exponents of 12, whose primes share one bound of 18 in highctidh's 512 set, but not in its 511 set.
KEY_511 = bytes(44) + b"\x0c" + bytes(1) + b"\x0c" + bytes(27)


def pem(name):
    return (OPENSSL_FILES / f"{name}.pem").read_text()


def der(name):
    return base64.b64decode("".join(pem(name).splitlines()[1:-1]))


def b64(data):
    return base64.b64encode(data).decode()


def armoured(label, data):
    return "\n".join([f"-----BEGIN {label}-----", *textwrap.wrap(b64(data), 64), f"-----END {label}-----", ""])


def flipped(data, index):
    return data[:index] + bytes([data[index] ^ 1]) + data[index + 1:]


@pytest.fixture
def saved(tmp_path):
    def save(content, name="key"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


def decaps(alice, key, status=0):
    return alice.json("kem", "decaps", "mlkem768", "--key", key, "--ciphertext", CIPHERTEXT, status=status)


def encaps(alice, key, status=0):
    return alice.json("kem", "encaps", "mlkem768", "--public", key, status=status)


def cases(table):
    return [pytest.param(*row if isinstance(row, tuple) else [row], id=name) for name, row in table.items()]


SECRET_KEYS = {
    "seed": SEED,
    "expanded": EXPANDED,
    **{f"{form} PEM": pem(form) for form in FORMS},
    **{f"{form} DER": der(form) for form in FORMS},
    "seed in hex": SEED.hex(),
    "seed in base64": b64(SEED) + "\n",
    "unpadded": b64(SEED).rstrip("="),
    "wrapped base64": "# clé\r\n" + base64.encodebytes(EXPANDED).decode().replace("\n", "\r\n"),
    "base64 in UTF-16": (b64(SEED) + "\r\n").encode("utf-16"),
    "CRLF and a BOM": "\ufeff" + pem("seed-priv").replace("\n", "\r\n"),
    "PEM in UTF-16": ("\ufeff# \U0001f511\r\n" + pem("seed-priv")).encode("utf-16-be"),
    "words around": ("Clé d'Alice\n----------\n" + pem("seed-only") + "seed:\n    00:01\n").encode("latin-1"),
    "indented": textwrap.indent(pem("seed-only"), "\xa0  "),
    "one line": '"' + pem("seed-only").replace("\n", " ") + '"',
    "an old key in a comment": textwrap.indent(pem("ml-kem-512"), "# ") + pem("seed-only"),
    "after its public key": pem("public") + pem("seed-only"),
    "before its public key": pem("seed-only") + pem("public"),
    "text after DER": der("seed-only") + b"ML-KEM-768 Private-Key:\nseed:\n    00:01\n",
}


@pytest.mark.parametrize("content", cases(SECRET_KEYS))
def test_every_form_of_an_mlkem_secret_key_gives_openssls_secret(alice, saved, content):
    assert decaps(alice, saved(content))["secret"] == SECRET


PUBLIC_KEYS = {"raw": PUBLIC, "base64": b64(PUBLIC), "PEM": pem("public"), "DER": der("public"),
               "both keys": pem("seed-only") + pem("public")}


@pytest.mark.parametrize("content", cases(PUBLIC_KEYS))
def test_every_form_of_an_mlkem_public_key_is_the_same_key(alice, saved, content):
    sent = encaps(alice, saved(content))
    assert mlkem.decaps(EXPANDED, bytes.fromhex(sent["ciphertext"])).hex() == sent["secret"]


def test_the_socket_takes_a_seed_and_der(alice):
    for key in SEED, der("seed-priv"):
        got = alice.call("kem_decaps", suite="mlkem768", secret_key=key, ciphertext=CIPHERTEXT_BYTES)
        assert got.secret.hex() == SECRET


BAD_SECRET_KEYS = {
    "another d": (flipped(der("seed-priv"), 30), "seed and its expanded form disagree"),
    "another z": (flipped(der("seed-priv"), 93), "seed and its expanded form disagree"),
    "another separator": (flipped(der("seed-priv"), 95), "damaged"),
    "another s": (flipped(der("seed-priv"), 200), "seed and its expanded form disagree"),
    "another public key": (flipped(der("oqskeypair"), 3000), "is not its own"),
    "a wrong hash": (flipped(der("priv-only"), 2380), "damaged"),
    "encrypted PEM": (pem("encrypted"), "is encrypted; use: openssl pkey"),
    "encrypted DER": (der("encrypted"), "is encrypted; decrypt it with: openssl pkey"),
    "smaller": (pem("ml-kem-512"), "is for ML-KEM-512"),
    "larger": (der("ml-kem-1024"), "is for ML-KEM-1024; use the suite mlkem1024, not mlkem768"),
    "larger and raw": (EXPANDED_1024, "is for ML-KEM-1024; use the suite mlkem1024, not mlkem768"),
    "X25519": (pem("x25519"), "another algorithm's"),
    "RSA": (armoured("RSA PRIVATE KEY", SEED), '"RSA PRIVATE KEY"; give a secret key of mlkem768'),
    "CSIDH": (armoured("CTIDH512 PRIVATE KEY", SEED), "is for csidh512, not for mlkem768"),
    "public PEM": (pem("public"), "holds a public key"),
    "public DER": (der("public"), "is a public key"),
    "public raw": (PUBLIC, "is a public key"),
    "half a seed": (SEED[:32].hex(), "has 32 bytes, but one of mlkem768 has 2400, or 64 as a seed"),
    "DER cut to a seed's size": (der("seed-only")[:64], "cut short (64 of 86 bytes)"),
    "DER cut to a key's size": (der("seed-priv")[:2400], "damaged"),
    "two in DER": (der("seed-only") * 2, "86 bytes follow"),
    "two in PEM": (pem("seed-only") + pem("bare-seed"), "key:5: a second secret key"),
    "no END": ("\n" + pem("seed-only")[:-30], "key:2: no END line"),
    "another END": (pem("seed-only").replace("END PRIVATE", "END PRIVATA"), "key:1: no END line"),
    "a stray character": (pem("seed-only").replace("\nM", "\n*M"), "key:2: a character is not a base64 digit"),
    "a slip in hex": ("\n" + SEED.hex().replace("0", "O", 1), "key:2: a character is not a hex digit"),
    "two in base64": (f"{b64(SEED)}\n{b64(SEED)}\n", "key:2: the base64 goes on"),
    "base64 cut short": (b64(SEED)[:85], "key:1: the base64 is cut short"),
}


@pytest.mark.parametrize("content, cause", cases(BAD_SECRET_KEYS))
def test_a_wrong_secret_key_gets_its_cause(alice, saved, content, cause):
    assert cause in decaps(alice, saved(content), status=1)["message"]


def test_a_secret_key_is_no_public_key(alice, saved):
    for content in pem("seed-priv"), der("seed-priv"), EXPANDED:
        assert "openssl pkey -pubout" in encaps(alice, saved(content), status=1)["message"]


def test_mlkem1024_takes_its_own_keys_and_names_the_size_of_others(alice, saved):
    sent = alice.json("kem", "encaps", "mlkem1024", "--public", saved(PUBLIC_1024.hex()))
    assert mlkem.decaps(EXPANDED_1024, bytes.fromhex(sent["ciphertext"])).hex() == sent["secret"]
    decaps_with = "kem", "decaps", "mlkem1024", "--ciphertext", saved(sent["ciphertext"], "ct"), "--key"
    for key in SEED, EXPANDED_1024, b64(EXPANDED_1024):
        assert alice.json(*decaps_with, saved(key))["secret"] == sent["secret"]

    # OpenSSL's file holds a seed, and so the model can say what it must decapsulate to.
    expanded, _ = mlkem.keygen(der("ml-kem-1024")[-64:], 4)
    for key in pem("ml-kem-1024"), der("ml-kem-1024"):
        got = alice.json(*decaps_with, saved(key))
        assert got["secret"] == mlkem.decaps(expanded, bytes.fromhex(sent["ciphertext"])).hex()

    cause = "is for ML-KEM-768; use the suite mlkem768, not mlkem1024"
    for key in EXPANDED, *map(pem, FORMS):
        assert cause in alice.json(*decaps_with, saved(key), status=1)["message"]
    for key in PUBLIC, pem("public"):
        assert cause in alice.json("kem", "encaps", "mlkem1024", "--public", saved(key), status=1)["message"]
    assert "use the suite mlkem1024" in encaps(alice, saved(PUBLIC_1024), status=1)["message"]


@pytest.mark.parametrize("size", [768, 1024])
def test_openssl_and_isokex_open_each_others_ciphertexts(alice, tmp_path, size):
    program = shutil.which(os.environ.get("ISOKEX_OPENSSL", "openssl"))

    def openssl(line, check=True):
        return subprocess.run([program, *line.split()], cwd=tmp_path, capture_output=True, check=check)

    if not program or openssl(f"genpkey -algorithm ML-KEM-{size} -out made", check=False).returncode:
        pytest.skip("needs an openssl of 3.5 or later")
    for encoding in "-outform PEM", "-outform PEM -text", "-outform DER":
        openssl(f"pkey -in made -pubout {encoding} -out public")
        line = f"kem encaps mlkem{size} --public public --ciphertext ct --format raw --out sent"
        alice.cli(*line.split(), cwd=tmp_path)
        assert openssl("pkeyutl -decap -inkey made -in ct").stdout == (tmp_path / "sent").read_bytes()
    for encoding in "-outform PEM", "-outform PEM -text", "-outform DER", "-outform DER -text":
        for form in FORMS:
            openssl(f"genpkey -algorithm ML-KEM-{size} -provparam ml-kem.output_formats={form} {encoding} -out key")
            openssl("pkeyutl -encap -inkey key -out ct -secret sent")
            got = alice.json(*f"kem decaps mlkem{size} --key key --ciphertext ct".split(), cwd=tmp_path)
            assert got["secret"] == (tmp_path / "sent").read_bytes().hex()


def act(alice, key, *more, name="csidh512", status=0):
    return alice.json("csidh", name, "--key", key, *more, status=status)


def test_every_form_of_a_csidh_key_gives_the_models_curve(alice, saved):
    group = GROUPS["csidh512"]
    curve = group.encode(group.act([-1, -2, 1] + [0] * 71))
    for content in (CSIDH_KEY, b64(CSIDH_KEY), CIRCL_KEY, b64(CIRCL_KEY), armoured("CTIDH512 PRIVATE KEY", CSIDH_KEY),
                    armoured("CSIDH-512-NOBS PRIVATE KEY", CIRCL_KEY)):
        assert act(alice, saved(content))["curve"] == curve.hex()
    twice = act(alice, saved(CSIDH_KEY), "--public", saved(curve, "public"))
    for label in "CTIDH512", "CTIDH511":
        public = saved(armoured(f"{label} PUBLIC KEY", curve), "public")
        assert act(alice, saved(CSIDH_KEY), "--public", public) == twice


def test_base64_without_padding_that_is_nearly_all_a_is_not_taken_for_hex(alice, saved):
    """A key that reaches the check of its space has been decoded to the right size."""
    refused = act(alice, saved(b64(b"\x80" + bytes(230))), name="csidh2048", status=1)
    assert "outside the key space" in refused["message"]


@pytest.mark.parametrize("label, name, cause", [
    ("CTIDH1024 PRIVATE KEY", "csidh512", "is for csidh1024, not for csidh512"),
    ("CTIDH511 PRIVATE KEY", "csidh1024", "is for csidh512 with the key space ctidh220"),
    ("CTIDH512 PUBLIC KEY", "csidh512", "holds a public key"),
    ("X25519-CTIDH512 PRIVATE KEY", "csidh512", "give a secret key of csidh512"),
    ("PRIVATE KEY", "csidh512", "read for mlkem768"),
])
def test_a_label_for_something_else_is_refused(alice, saved, label, name, cause):
    assert cause in act(alice, saved(armoured(label, CSIDH_KEY)), name=name, status=1)["message"]


def test_a_key_of_the_511_set_is_pointed_to_its_space(alice, saved):
    mislabelled = armoured("CTIDH512 PRIVATE KEY", KEY_511)
    for content, more in (KEY_511, []), (KEY_511, ["--key-space", "mcr-2020"]), (mislabelled, []):
        assert "--key-space ctidh220" in act(alice, saved(content), *more, status=1)["message"]
    for name in "csidh511", "ctidh511":
        assert "ctidh220" in act(alice, saved(KEY_511), name=name, status=1)["message"]
    named = act(alice, saved(KEY_511), "--key-space", "ctidh220")
    assert act(alice, saved(armoured("CTIDH511 PRIVATE KEY", KEY_511))) == named
    assert "and every other" in act(alice, saved(b"\x80" * 74), status=1)["message"]


DECODERS = {"raw": bytes, "hex": lambda text: bytes.fromhex(text.decode()), "base64": base64.b64decode}


@pytest.mark.parametrize("form", DECODERS)
def test_whatever_is_written_is_read(alice, tmp_path, form):
    def run(line):
        return json.loads(alice.cli(*line.split(), "--format", form, "--json", cwd=tmp_path).stdout)

    def held(name):
        return DECODERS[form]((tmp_path / name).read_bytes()).hex()

    for suite in "mlkem768", "x25519+mlkem768", "sikep434":
        made = run(f"kem keygen {suite} --allow-insecure --key key --public public --force")
        sent = run(f"kem encaps {suite} --allow-insecure --public public --ciphertext ct")
        run(f"kem decaps {suite} --allow-insecure --key key --ciphertext ct --out got")
        assert (held("public"), held("got")) == (made["public"], sent["secret"])
    assert (tmp_path / "ct").stat().st_size == (2 * 346 + 1 if form == "hex" else 346)
    run("csidh csidh512 --generate --key a --out a.pub")
    run("csidh csidh512 --generate --key b --out b.pub")
    assert run("csidh csidh512 --key a --public b.pub") == run("csidh csidh512 --key b --public a.pub")


def test_a_raw_seed_that_resembles_text_stays_raw(alice, saved):
    rng = random.Random(1)
    for start in b"\xff\xfe", b"\xfe\xff", b"\xef\xbb\xbf", b"# ", b"-----BEGIN ", b"0x", b"\x30\x3e":
        seed = (start + bytes(rng.randrange(32, 256) for _ in range(64)))[:64]
        expected = alice.call("kem_decaps", suite="mlkem768", secret_key=seed, ciphertext=CIPHERTEXT_BYTES).secret
        assert decaps(alice, saved(seed))["secret"] == expected.hex()
