"""Each rule for an endorsement, broken alone. The model in support/pki.py signs, and `peer introduce` judges."""

import itertools
import time
import types

import pytest

from support.daemons import Hosts
from support.pki import DAY, HOUR, LABEL, Pki, decode, field
from support.trust import fingerprint, peer_names, renamed, with_key_bytes
from support.wire import pb

NUMBERS = itertools.count()


@pytest.fixture(scope="module")
def fleet():
    """`judge` trusts `root` for web-*, and two other roots for other names."""
    with Hosts() as hosts:
        pki = Pki(hosts.folder)
        root, other = pki.root(), pki.root("other")
        middle = root.intermediate()
        config = (other.section("web-lab-* lab-[0-9]", "lab", subject="spiffe://lab/%s/%20%n%s")
                  + root.section("web-* judge pinned blocked *.eu a?c x[!a]y", subject="%s.corp.example"))
        source = hosts.start("source")
        yield types.SimpleNamespace(hosts=hosts, pki=pki, root=root, other=other, middle=middle, source=source,
                                    card=source.card(), key=middle.issue("any").key,
                                    judge=hosts.start("judge", config=config))


class Case:
    """A host with a name of its own, so that no case meets another's card in the cache."""

    def __init__(self, fleet, name=None):
        self.fleet, self.name = fleet, name or f"web-{next(NUMBERS)}"
        self.card, self.subject = renamed(fleet.card, self.name), f"{self.name}.corp.example"

    def leaf(self, issuer=None, **options):
        usual = {"subjectAltName": f"DNS:{self.subject}"} | ({} if "kind" in options else {"key": self.fleet.key})
        return (issuer or self.fleet.middle).issue(self.subject[:64], **usual | options)

    def signed(self, issuer=None, **options):
        return self.leaf(issuer, **options).sign(self.card)

    def under(self, issuer=None, **options):
        """An endorsement by way of an intermediate with these options."""
        return self.signed((issuer or self.fleet.root).intermediate(**options))

    def with_chain(self, change):
        leaf = self.leaf()
        return leaf.sign(self.card, chain=change(leaf.der, self.fleet.middle.der))

    def at(self, **offsets):
        return self.leaf().sign(self.card, **{key: int(time.time()) + value for key, value in offsets.items()})


def refusal(fleet, endorsement, code="DENIED"):
    before = peer_names(fleet.judge)
    refused = fleet.judge.wire.refusal("peer_introduce", data=endorsement)
    assert refused.code == code and peer_names(fleet.judge) == before, refused
    assert str(fleet.pki.folder) not in refused.message
    return refused.message


def with_signature_of(endorsement, other):
    return endorsement[:-len(field(decode(endorsement)["signature"]))] + field(decode(other)["signature"])


def flipped(data, index):
    changed = bytearray(data)
    changed[index] ^= 1
    return bytes(changed)


def deep(issuer, count):
    for depth in range(count):
        issuer = issuer.intermediate(f"level-{depth}")
    return issuer


GOOD = {
    "as it should be": Case.signed,
    "straight from the root": lambda c: c.signed(c.fleet.root),
    "no usages": lambda c: c.signed(basicConstraints=None, keyUsage=None, extendedKeyUsage=None),
    "serverAuth alone": lambda c: c.signed(extendedKeyUsage="serverAuth"),
    "clientAuth alone": lambda c: c.signed(extendedKeyUsage="clientAuth,codeSigning"),
    "one of several names": lambda c: c.signed(subjectAltName=f"IP:192.0.2.1,DNS:x.example,DNS:{c.subject}"),
    "with the root, out of order": lambda c: c.with_chain(lambda leaf, middle: leaf + c.fleet.root.der + middle),
    "from a clock that is a little ahead": lambda c: c.leaf(begins=200).sign(c.card, issued=int(time.time()) + 200),
}

BROKEN = {
    "another host's name": (lambda c: c.signed(subjectAltName="DNS:db.corp.example"), 'but "db.corp.example"'),
    "a wildcard": (lambda c: c.signed(subjectAltName="DNS:*.corp.example"), "does not have the DNS name"),
    "upper case": (lambda c: c.signed(subjectAltName=f"DNS:{c.subject.upper()}"), "does not have the DNS name"),
    "a longer name": (lambda c: c.signed(subjectAltName=f"DNS:{c.subject}."), "does not have the DNS name"),
    "a NUL after the name": (
        lambda c: c.signed(subjectAltName=f"DER:30{len(c.subject) + 3:02x}82{len(c.subject) + 1:02x}"
                                          f"{c.subject.encode().hex()}00"), "does not have the DNS name"),
    "only a common name": (lambda c: c.signed(subjectAltName=None), "does not have the DNS name"),
    "a name of another type": (lambda c: c.signed(subjectAltName=f"URI:{c.subject},email:{c.subject}"),
                               "does not have the DNS name"),
    "a CA": (lambda c: c.signed(basicConstraints="CA:TRUE", keyUsage=None), "is a CA's"),
    "a CA that may only sign": (lambda c: c.signed(basicConstraints="CA:TRUE"), "is a CA's"),
    "keyCertSign": (lambda c: c.signed(basicConstraints=None, keyUsage="digitalSignature,keyCertSign"), "is a CA's"),
    "key usage": (lambda c: c.signed(keyUsage="keyEncipherment"), "without digitalSignature"),
    "extended key usage": (lambda c: c.signed(extendedKeyUsage="codeSigning"), "neither serverAuth nor clientAuth"),
    "any extended key usage": (lambda c: c.signed(extendedKeyUsage="anyExtendedKeyUsage"), "neither serverAuth"),
    "an unknown critical extension": (lambda c: c.signed(**{"1.2.3.4": "critical,ASN1:NULL"}), "critical extension"),
    "a CA for mail": (lambda c: c.under(extendedKeyUsage="emailProtection"), "is of a CA whose extended key usage"),
    "a host as issuer": (lambda c: c.under(basicConstraints="CA:FALSE", keyUsage=None), "invalid CA certificate"),
    "name constraints": (lambda c: c.under(nameConstraints="permitted;DNS:.other.example"), "permitted subtree"),
    "path length": (lambda c: c.under(c.fleet.root.intermediate("top", basicConstraints="CA:TRUE,pathlen:0")),
                    "path length"),
    "RSA of 1024 bits": (lambda c: c.signed(kind="RSA:1024"), "not of 2048 to 8192 bits"),
    "an unknown curve": (lambda c: c.signed(kind="secp256k1"), "has a key that is not RSA, P-256"),
    "SHA-1": (lambda c: c.signed(c.fleet.root.intermediate(kind="P-256"), digest="sha1"), "hash that is too weak"),
    "an expired endorsement": (lambda c: c.at(issued=-HOUR, expires=-1), "expired"),
    "issued in the future": (lambda c: c.at(issued=400), "issued in the future"),
    "outlasting its leaf": (lambda c: (leaf := c.leaf()).sign(c.card, expires=leaf.expires + 1), "it outlasts"),
    "outlasting its intermediate": (
        lambda c: (leaf := c.leaf(c.fleet.root.intermediate(lasts=HOUR))).sign(c.card, expires=leaf.expires),
        'outlasts the certificate of "CN=intermediate"'),
    "outlasting its root": (
        lambda c: c.leaf(c.fleet.root, lasts=99 * DAY).sign(c.card, expires=c.fleet.root.expires + 1),
        'outlasts the certificate of "CN=root"'),
    "an expired leaf": (lambda c: c.leaf(lasts=-60).sign(c.card, expires=int(time.time()) + 99), "has expired"),
    "a leaf from the future": (lambda c: c.signed(begins=HOUR), "not yet valid"),
    "another authority's root": (lambda c: c.signed(c.fleet.other), 'leads to "CN=other", which is no root'),
    "a root of its own": (
        lambda c: (leaf := c.leaf(c.fleet.other)).sign(c.card, chain=leaf.der + c.fleet.other.der), "which is no root"),
    "no intermediate, though it was seen before": (lambda c: c.with_chain(lambda leaf, _: leaf), "intermediates too"),
    "a forged leaf": (lambda c: c.with_chain(lambda leaf, middle: flipped(leaf, -40) + middle), "signature failure"),
    "a forged intermediate": (lambda c: c.with_chain(lambda leaf, middle: leaf + flipped(middle, -40)),
                              "signature failure"),
    "the leaf not first": (lambda c: c.with_chain(lambda leaf, middle: middle + leaf), "is a CA's"),
    "a byte after the chain": (lambda c: c.with_chain(lambda leaf, middle: leaf + middle + b"\0"), "not a certificate"),
    "nine certificates": (lambda c: c.with_chain(lambda leaf, middle: leaf + middle * 8), "more than 8 certificates"),
    "another key's signature": (
        lambda c: c.fleet.middle.sign(c.card, expires=(leaf := c.leaf()).expires, chain=leaf.der + c.fleet.middle.der),
        "its signature was not made"),
    "another card's signature": (
        lambda c: with_signature_of((leaf := c.leaf()).sign(with_key_bytes(c.card, 0, b"other")), leaf.sign(c.card)),
        "its signature was not made"),
    "the label of TLS": (lambda c: c.leaf().sign(c.card, label=LABEL[:64] + b"TLS 1.3, server CertificateVerify\0"),
                         "its signature was not made"),
    "the wrong hash for its curve": (lambda c: c.leaf(kind="P-384").sign(c.card, scheme=("-digest", "sha256")),
                                     "its signature was not made"),
    "a card in another spelling": (lambda c: c.leaf().sign(c.card.replace("x25519+mlkem768", "mlkem768+x25519")),
                                   "not written as `isokex id` writes it"),
}

SLOWLY_BROKEN = {
    "PKCS #1 padding": (lambda c: c.leaf(kind="RSA:2048").sign(c.card, scheme=("-digest", "sha256")),
                        "its signature was not made"),
    "a huge exponent": (lambda c: c.signed(kind=f"RSA:2048:{2**40 + 1}"), "has an RSA exponent"),
    "a path that is too long": (lambda c: c.signed(deep(c.fleet.root, 8)), "more than 8 certificates"),
}

MALFORMED = {
    "empty": (lambda c: b"", "is not one that `isokex endorse` made"),
    "a newer version": (lambda c: b"isokexE\2" + c.signed()[8:], "unknown version; upgrade"),
    "a byte at the end": (lambda c: c.signed() + b"\0", "has bytes after its end"),
    "an address": (lambda c: c.leaf().sign(c.card + " a:1"), "without an address"),
    "no chain": (lambda c: c.with_chain(lambda *_: b""), "lacks its chain"),
    "a chain of over 32 KiB": (lambda c: c.with_chain(lambda leaf, _: leaf.ljust(32769)), "more than 32 KiB"),
    "over 48 KiB": (lambda c: b"isokexE\1".ljust(49153), "larger than 48 KiB"),
    "expiring before its issue": (lambda c: c.at(issued=60, expires=30), "impossible times"),
}


@pytest.mark.parametrize("case", GOOD)
def test_an_endorsement_that_keeps_the_rules_is_taken(fleet, case):
    host = Case(fleet)
    endorsement = GOOD[case](host)
    peer = fleet.judge.call("peer_introduce", data=endorsement)
    assert (peer.name, peer.fingerprint, peer.source) == (host.name, fingerprint(host.card), pb.Peer.AUTHORITY)
    assert peer.endorsed_until == decode(endorsement)["expires"]


@pytest.mark.parametrize("case", BROKEN)
def test_a_broken_rule_is_refused_with_its_cause(fleet, case):
    make, cause = BROKEN[case]
    assert cause in refusal(fleet, make(Case(fleet)))


@pytest.mark.parametrize("case", SLOWLY_BROKEN)
def test_long_a_broken_rule_is_refused_with_its_cause(fleet, case):
    make, cause = SLOWLY_BROKEN[case]
    assert cause in refusal(fleet, make(Case(fleet)))


@pytest.mark.parametrize("case", MALFORMED)
def test_malformed_bytes_are_refused_with_their_cause(fleet, case):
    make, cause = MALFORMED[case]
    assert cause in refusal(fleet, make(Case(fleet)), "INVALID")


def test_long_a_chain_of_eight_is_taken(fleet):
    host = Case(fleet)
    assert fleet.judge.call("peer_introduce", data=host.signed(deep(fleet.root, 7))).name == host.name


def test_long_every_truncation_and_a_flip_in_every_byte_is_refused(fleet):
    good = Case(fleet).signed()
    for index in range(len(good)):
        assert fleet.judge.wire.refusal("peer_introduce", data=good[:index]).code == "INVALID"
        fleet.judge.wire.refusal("peer_introduce", data=flipped(good, index))
    fleet.judge.call("peer_introduce", data=good)


def test_an_rsa_key_of_over_8192_bits_is_refused_before_it_is_used(fleet):
    """The key is made up, as a stranger's may be: the modulus and every length around it grow by 1024 bytes."""
    host = Case(fleet)
    der = bytearray(host.leaf(kind="RSA:1024").der)
    start = der.index(bytes.fromhex("30819f300d06092a864886f70d0101010500"))

    def wrapped(tag, body):
        return bytes([tag, 0x82]) + len(body).to_bytes(2, "big") + body

    key = wrapped(0x30, wrapped(2, b"\x7f" * 1152) + bytes.fromhex("0203010001"))
    info = wrapped(0x30, der[start + 3:start + 18] + wrapped(3, b"\0" + key))
    end = 8 + int.from_bytes(der[6:8], "big")
    huge = wrapped(0x30, wrapped(0x30, der[8:start] + info + der[start + 162:end]) + der[end:])
    assert "not of 2048 to 8192 bits" in refusal(fleet, host.with_chain(lambda _, middle: huge + middle))


@pytest.mark.parametrize("name, cause", [
    ("Web-1", "in lower case"), ("web-A", "in lower case"), ("db-1", "matches the `names` of none"),
    ("web-1.evil", "no wildcard matches a dot"), ("a.b.eu", "no wildcard matches a dot"),
    ("a.c", "no wildcard matches a dot"), ("x.y", "no wildcard matches a dot"),
])
def test_a_name_that_no_authority_covers_is_refused(fleet, name, cause):
    assert cause in refusal(fleet, Case(fleet, name).signed())


@pytest.mark.parametrize("name", ["db.eu", "abc", "xby"])
def test_wildcards_match_all_but_a_dot(fleet, name):
    assert fleet.judge.call("peer_introduce", data=Case(fleet, name).signed()).name == name


def test_only_the_first_authority_that_matches_may_vouch(fleet):
    host = Case(fleet, "web-lab-1")
    names = f"DNS:{host.subject},URI:spiffe://lab/web-lab-1/%20%nweb-lab-1"
    assert "[authority lab] refuses" in refusal(fleet, host.signed(subjectAltName=names))
    assert "does not have the URI" in refusal(fleet, host.signed(fleet.other))
    assert fleet.judge.call("peer_introduce", data=host.signed(fleet.other, subjectAltName=names)).name == host.name


def test_our_own_name_a_pinned_one_and_a_blocked_one_are_refused(fleet):
    fleet.judge.call("peer_add", card=with_key_bytes(renamed(fleet.card, "PINNED"), 0, b"other"))
    fleet.judge.call("peer_block", name="Blocked")
    for name, cause in ("judge", "own name"), ("pinned", "pinned"), ("blocked", "blocked"):
        assert cause in refusal(fleet, Case(fleet, name).signed()).split("refused")[-1]


def test_a_suite_without_a_classical_component_is_refused(fleet):
    host = Case(fleet)
    fleet.judge.call("identity_create", suite="mlkem768")
    card = renamed(fleet.source.call("identity_create", suite="mlkem768").card, host.name)
    assert "classical" in fleet.judge.wire.refusal("peer_introduce", data=host.leaf().sign(card)).message


def test_a_validly_endorsed_card_with_an_ordinary_curve_is_refused(fleet):
    host = Case(fleet)
    fleet.judge.call("identity_create", suite="x25519+csidh512")
    card = renamed(fleet.source.call("identity_create", suite="x25519+csidh512").card, host.name)
    leaf = host.leaf()
    refused = fleet.judge.wire.refusal("peer_introduce", data=leaf.sign(with_key_bytes(card, 32, b"\5" + bytes(63))))
    assert "supersingular" in refused.message and host.name not in peer_names(fleet.judge)
    assert fleet.judge.call("peer_introduce", data=leaf.sign(card)).name == host.name


def test_the_systems_roots_count_for_nothing(fleet):
    judge = fleet.hosts.start("judge", config=fleet.root.section(subject="%s.corp.example"),
                              prefix=("env", f"SSL_CERT_FILE={fleet.other.path}"))
    assert "which is no root" in judge.wire.refusal("peer_introduce", data=Case(fleet).signed(fleet.other)).message


def test_long_a_root_below_level_2_vouches_for_no_one(fleet):
    root = fleet.pki.root(kind="RSA:1024")
    judge = fleet.hosts.start("judge", config=root.section(subject="%s.corp.example"))
    assert "key too weak" in judge.wire.refusal("peer_introduce", data=Case(fleet).signed(root)).message
