"""[authority] sections, and the files of roots and CRLs that they name."""

import base64
import itertools
import re
import textwrap
import types

import pytest

from support.daemons import Hosts, run_isokexd
from support.pki import HOUR, Pki, decode, openssl
from support.trust import peer_names, problems, renamed
from support.waiting import until


@pytest.fixture(scope="module")
def corp():
    with Hosts() as hosts:
        pki = Pki(hosts.folder)
        root = pki.root()
        middle = root.intermediate()
        leaf = middle.issue("web-1")
        endorsement = leaf.sign(renamed(hosts.start("source").card(), "web-1"))
        yield types.SimpleNamespace(pki=pki, root=root, middle=middle, leaf=leaf, endorsement=endorsement,
                                    root_crl=root.crl(), middle_crl=middle.crl(), revoking=middle.crl(leaf))


def check(folder, config):
    (folder / "isokex.conf").write_text(config)
    return run_isokexd("--check", "--config", folder / "isokex.conf", "--state", folder / "state", "--socket", "s")


def judge_with(hosts, corp, crl, ca=None):
    keys = {"crl": "corp.crl"} | ({"ca": corp.pki.file(ca)} if ca else {})
    judge = hosts.make("judge", config=corp.root.section(**keys))
    if crl is not None:
        (judge.folder / "corp.crl").write_bytes(crl.encode() if isinstance(crl, str) else crl)
    return judge.start()


def cause(judge, corp):
    return judge.wire.refusal("peer_introduce", data=corp.endorsement).message


GOOD = "[authority a]\nca = ca.pem\nnames = web-*\n"


@pytest.mark.parametrize("config, line, said", [
    ("[authority]\n", 1, "write [authority NAME]"),
    ("[authorty a]\n", 1, "did you mean [authority NAME]?"),
    ("[daemon]\ncrl = x\n", 2, "crl belongs in an [authority NAME] section"),
    (GOOD + "peers = *\n", 4, "peers belongs in a [service NAME] section"),
    (GOOD + "subjects = %s\n", 4, 'did you mean "subject"?'),
    (GOOD + "ca = other.pem\n", 4, "already set on line 2"),
    (GOOD + GOOD, 4, "already defined on line 1"),
    ("\n[authority a]\nnames = *\n", 2, 'add "ca = FILE"'),
    ("[authority a]\nca = ca.pem\n", 1, 'add "names = PATTERN ..."'),
    (GOOD + "names = DB-*\n", 4, "in lower case"),
    (GOOD + "names = a[.]b\n", 4, "is not a pattern"),
    (GOOD + "names = a[0-9\n", 4, "is not a pattern"),
    (GOOD + f"names = {'a' * 128}\n", 4, "longer than 127"),
    (GOOD + "subject = *.corp.example\n", 4, "without a wildcard"),
    (GOOD + "subject = %d.corp.example\n", 4, "is not one DNS name or URI"),
    (GOOD + "subject = DNS:%s\n", 4, "without its DNS:"),
    (GOOD + f"subject = {'%s' * 17}\n", 4, "more than 1023"),
    (GOOD + "subject = gateway.example\n", 1, "would let one certificate take any of its names"),
    (GOOD + "address = %s.corp.example\n", 4, "is not an address"),
    (GOOD + "address = %s:0\n", 4, "is not an address"),
    (GOOD.replace("ca.pem", "absent.pem"), 1, "absent.pem: No such file"),
    (GOOD + "crl = .\n", 1, "is a folder"),
    ("".join(GOOD.replace(" a]", f" a{i}]") for i in range(65)), 193, "at most 64 authorities"),
], ids=lambda value: str(value)[-30:])
def test_a_bad_section_is_refused_with_its_line(corp, folder, config, line, said):
    (folder / "ca.pem").write_text(corp.root.pem)
    run = check(folder, config)
    assert run.returncode == 1 and f"isokex.conf:{line}: " in run.stderr and said in run.stderr, run.stderr


def test_one_name_may_have_a_fixed_subject(corp, folder):
    assert check(folder, corp.root.section("gateway", subject="spiffe://corp/ns/edge")).returncode == 0


@pytest.mark.parametrize("key, content, said", [
    ("ca", lambda c: "", "holds no certificate"),
    ("ca", lambda c: c.leaf.key.read_text(), "holds no certificate"),
    ("ca", lambda c: c.middle.pem, 'add the root that issued "CN=intermediate"'),
    ("ca", lambda c: c.root.pem + c.leaf.pem, 'the certificate of "CN=web-1" is not a CA\'s'),
    ("ca", lambda c: "\n\n" + c.root.pem[:-40], ".pem:3: this certificate lacks its BEGIN or END line"),
    ("ca", lambda c: c.root.pem.replace("\n", "\n!", 1), ".pem:1: this certificate is damaged"),
    ("ca", lambda c: c.root.der + b"\0", "is damaged, or is DER but no certificate"),
    ("ca", lambda c: "#" * (2**20 + 1), "is larger than 1048576 bytes"),
    ("crl", lambda c: c.root.pem, "holds no CRL"),
    ("crl", lambda c: c.root_crl + c.revoking[30:], "this CRL lacks its BEGIN or END line"),
    ("crl", lambda c: c.root_crl[:100] + c.revoking, "this CRL is damaged"),
])
def test_a_bad_file_is_refused_with_its_cause(corp, folder, key, content, said):
    run = check(folder, corp.root.section(**{key: corp.pki.file(content(corp))}))
    assert run.returncode == 1 and said in run.stderr, run.stderr


def as_der(text):
    return b"".join(map(base64.b64decode, re.findall("BEGIN [^-]*-----([^-]*)", text)))


@pytest.mark.parametrize("saved", [
    lambda text: ("\ufeff" + text).replace("\n", "\r\n"),
    lambda text: text.encode("utf-16"),
    lambda text: textwrap.indent(text, "  "),
    lambda text: text.replace("-----\n-----", "----------").strip(),
    lambda text: text.replace("-----BEGIN", "Issuer: Société\n-----BEGIN").encode("latin-1"),
    as_der,
], ids=["windows", "utf-16", "indented", "joined", "annotated", "der"])
def test_no_root_or_crl_is_lost_however_the_file_was_saved(hosts, corp, saved):
    judge = judge_with(hosts, corp, saved(corp.root_crl + corp.revoking), ca=saved(corp.middle.pem + corp.root.pem))
    assert '"CN=web-1" is revoked' in cause(judge, corp) and not problems(judge)


@pytest.mark.parametrize("crl, said, problem", [
    (lambda c: None, 'the CRL of "CN=intermediate" is missing', "is missing or empty"),
    (lambda c: c.root_crl, 'the CRL of "CN=intermediate" is missing', "is missing a valid CRL"),
    (lambda c: c.middle_crl, 'the CRL of "CN=root" is missing', 'is missing the CRL of "CN=root"'),
    (lambda c: c.root_crl + c.middle.crl(lasts=-60), '"CN=intermediate" is stale', "has been stale since"),
    (lambda c: c.root.crl(lasts=-60) + c.middle_crl, '"CN=root" is stale', "has been stale since"),
    (lambda c: c.root_crl + c.middle.crl(begins=HOUR), "not yet valid", "dated in the future"),
    (lambda c: c.root_crl + c.root.intermediate().crl(), 'the CRL of "CN=intermediate"', "is missing a valid CRL"),
    (lambda c: c.root_crl + c.middle.crl(extension="1.2.3.4 = critical,ASN1:NULL"), "unhandled critical",
     "is missing a valid CRL"),
], ids=["no file", "no intermediate's", "no root's", "stale", "stale root's", "early", "namesake's", "not understood"])
def test_without_a_good_crl_of_each_issuer_no_one_is_taken_until_a_reload(hosts, corp, crl, said, problem):
    judge = judge_with(hosts, corp, crl(corp))
    assert "cannot judge" in cause(judge, corp) and said in cause(judge, corp)
    assert problem in problems(judge)

    (judge.folder / "corp.crl").write_text(corp.root_crl + corp.middle_crl)
    judge.call("reload")
    assert not problems(judge) and judge.call("peer_introduce", data=corp.endorsement).name == "web-1"


@pytest.mark.parametrize("crl, revoked", [
    (lambda c: c.root.crl(c.middle) + c.middle_crl, "intermediate"),
    (lambda c: c.root.crl(c.middle), "intermediate"),
    (lambda c: c.root_crl + c.middle.crl(c.leaf, lasts=-60), "web-1"),
    (lambda c: c.root_crl + c.middle.crl(begins=-2 * HOUR) + c.revoking, "web-1"),
    (lambda c: c.root_crl + c.middle_crl + c.middle.crl(c.leaf, begins=200), "web-1"),
    (lambda c: c.root_crl + c.middle.crl(begins=-2 * HOUR) + c.middle.crl(c.leaf, lasts=-60), "web-1"),
], ids=["intermediate", "though a CRL is missing", "by a stale CRL", "by the newer", "by one a little early",
        "by a stale one beside a current one"])
def test_a_revoked_certificate_is_refused_for_good(hosts, corp, crl, revoked):
    said = cause(judge_with(hosts, corp, crl(corp)), corp)
    assert "refuses" in said and f'"CN={revoked}" is revoked' in said


def test_a_current_crl_makes_up_for_a_stale_one_and_may_be_a_little_early(hosts, corp):
    crls = corp.root.crl(lasts=-60, begins=-2 * HOUR) + corp.root_crl + corp.middle.crl(begins=200)
    judge = judge_with(hosts, corp, crls)
    assert judge.call("peer_introduce", data=corp.endorsement).name == "web-1" and not problems(judge)


def test_a_crl_that_has_been_checked_once_still_covers_only_its_own(hosts, corp):
    """Later verifications take a short cut, which must keep every rule."""
    soon = corp.root.intermediate("soon")
    scoped = corp.root.intermediate("scoped")
    crls = scoped.crl(extension="issuingDistributionPoint = critical,fullname:URI:http://crl.invalid/1")
    judge = judge_with(hosts, corp, corp.root_crl + corp.middle_crl + crls + soon.crl(lasts=HOUR))
    judge.stop()
    judge.allow_suspend().start()
    card, numbers = decode(corp.endorsement)["card"].decode(), itertools.count(2)

    def signed(issuer, **options):
        name = f"web-{next(numbers)}"
        return issuer.issue(name, key=corp.leaf.key, **options).sign(renamed(card, name))

    def refusal(issuer, **options):
        return judge.wire.refusal("peer_introduce", data=signed(issuer, **options)).message

    for issuer in corp.middle, corp.middle, soon, scoped:
        judge.call("peer_introduce", data=signed(issuer, crlDistributionPoints="URI:http://crl.invalid/1"))
    assert "different CRL scope" in refusal(scoped, crlDistributionPoints="URI:http://crl.invalid/2")
    assert "CRL signing" in refusal(corp.root.intermediate(key=corp.middle.key, keyUsage="keyCertSign"))
    identifier = openssl("x509", "-in", corp.middle.path, "-noout", "-ext", "subjectKeyIdentifier").split()[-1]
    assert "CRL signature failure" in refusal(corp.root.intermediate(subjectKeyIdentifier=identifier))
    judge.suspend(2 * HOUR)
    assert '"CN=soon" is stale' in refusal(soon) and "has been stale since" in problems(judge)


def test_a_reload_revokes_and_a_damaged_crl_changes_nothing(hosts, corp):
    judge = judge_with(hosts, corp, corp.root_crl + corp.middle_crl)
    judge.call("peer_introduce", data=corp.endorsement)
    (judge.folder / "corp.crl").write_text(corp.root_crl + corp.revoking[:-40])
    assert "this CRL lacks" in judge.wire.refusal("reload").message and peer_names(judge) == ["web-1"]
    (judge.folder / "corp.crl").write_text(corp.root_crl + corp.revoking)
    judge.call("reload")
    until(lambda: not peer_names(judge))


def test_a_reload_can_bring_the_first_authority(hosts, corp):
    """libcrypto then starts under the system call filter."""
    judge = hosts.start("judge")
    assert "no [authority] section" in cause(judge, corp)
    assert "reloaded" in judge.reconfigure(corp.root.section())
    assert judge.call("peer_introduce", data=corp.endorsement).name == "web-1"
