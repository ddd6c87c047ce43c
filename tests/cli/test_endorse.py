"""`isokex endorse`: the files that it reads, and what the daemon then keeps."""

import base64
import pathlib
import re
import shutil
import textwrap
import time
import types

import pytest

from support.daemons import CHEAP_SUITE, Hosts
from support.pki import DAY, HOUR, Pki, decode, field, openssl
from support.trust import fingerprint, renamed, state_body, state_file, warnings
from support.waiting import until

FIXTURE = pathlib.Path(__file__).parents[1] / "daemon/x509/state-v1"


@pytest.fixture(scope="module")
def corp():
    with Hosts() as hosts:
        leaf, middle, root = Pki(hosts.folder).root().intermediate().issue("web-1", kind="P-256").lineage
        yield types.SimpleNamespace(pki=root.pki, root=root, middle=middle, leaf=leaf, key=leaf.key.read_text(),
                                    chain=leaf.chain.read_text(), web=hosts.start("web-1"))


def endorse(corp, chain, key, *flags, daemon=None, **options):
    files = "--cert", corp.pki.file(chain), "--key", corp.pki.file(key)
    return (daemon or corp.web).cli("endorse", *files, *flags, **options)


def stored(daemon, *suites):
    return decode(daemon.call("endorsement", suites=suites).data)


def converted(corp, *arguments):
    return openssl(*arguments, "-in", corp.leaf.key, text=False)


def both(change):
    return lambda c: (change(c.chain), change(c.key))


@pytest.mark.parametrize("saved", {
    "windows": both(lambda text: ("\ufeff" + text).replace("\n", "\r\n")),
    "utf-16": both(lambda text: text.encode("utf-16")),
    "indented": both(lambda text: textwrap.indent(text, "  ")),
    "joined": both(lambda text: text.replace("-----\n-----", "----------").strip()),
    "annotated": both(lambda text: text.replace("-----BEGIN", "Bag Attributes\n  friendlyName: é\n-----BEGIN")),
    "together": lambda c: (c.key + c.chain, c.chain + c.key),
    "upside down": lambda c: (c.root.pem + c.middle.pem + c.leaf.pem, c.key),
    "with strays": lambda c: (c.middle.issue("web-1", key=c.leaf.key, lasts=-60).pem + c.root.intermediate().pem
                              + c.chain + c.leaf.pem, c.key),
    "sec 1": lambda c: (c.chain, openssl("ecparam", "-name", "prime256v1").encode() + converted(c, "ec")),
    "der": lambda c: (c.leaf.der + c.middle.der, converted(c, "pkey", "-outform", "DER")),
}.items(), ids=lambda item: item[0])
def test_files_are_read_however_they_were_saved(corp, saved):
    corp.web.wire.send("endorsement")
    before = corp.web.wire.receive().endorsement.data
    endorse(corp, *saved[1](corp))
    endorsement = corp.web.call("endorsement").data
    assert endorsement != before and corp.leaf.has_signed(endorsement)  # No two signatures of ECDSA are equal.
    assert decode(endorsement)["chain"] == corp.leaf.der + corp.middle.der
    assert decode(endorsement)["card"].decode() == corp.web.card()


def test_long_a_key_in_pkcs_1_is_read(corp):
    leaf = corp.middle.issue("web-1", kind="RSA:2048")
    key = openssl("rsa", "-traditional", "-in", leaf.key)
    assert "BEGIN RSA PRIVATE KEY" in key
    endorse(corp, leaf.pem, key)
    assert leaf.has_signed(corp.web.call("endorsement").data)


def test_one_pipe_can_hold_both(corp):
    answer, = corp.web.json("endorse", "--cert", "-", "--key", "-", input=corp.key + corp.chain)["endorsements"]
    assert (answer["name"], answer["suite"]) == ("web-1", CHEAP_SUITE)
    assert (answer["fingerprint"], answer["endorsed_until"]) == (fingerprint(corp.web.card()).hex(), corp.leaf.expires)


def issued(corp, issuer=None, **options):
    return (issuer or corp.middle).issue("web-1", key=corp.leaf.key, **options).chain.read_text(), corp.key


@pytest.mark.parametrize("files, said", [
    (lambda c: (c.chain, c.root.issue("web-1").key.read_text()), "is not that of any certificate in"),
    (lambda c: (c.chain, converted(c, "pkey", "-aes128", "-passout", "pass:word")), "is encrypted; use: openssl pkey"),
    (lambda c: (c.chain, converted(c, "ec", "-aes128", "-passout", "pass:word")), "is encrypted; use: openssl pkey"),
    (lambda c: (c.chain, converted(c, "pkcs8", "-topk8", "-outform", "DER", "-passout", "pass:word")), "convert it"),
    (lambda c: (c.chain, converted(c, "pkey", "-pubout")), "holds no private key"),
    (lambda c: (c.chain, c.key + c.key), "a second key"),
    (lambda c: (c.key, c.chain), "holds no certificate"),
    (lambda c: (c.chain[:-40], c.key), "no END line matches"),
    (lambda c: (c.chain.replace("MII", "MIJ", 1), c.key), ".pem:1: this CERTIFICATE is damaged"),
    (lambda c: (c.leaf.pem * 65, c.key), "more than 64 certificates"),
    (lambda c: (c.middle.pem, c.middle.key.read_text()), "is a CA's, and not a host's"),
    (lambda c: issued(c, lasts=-60), '"CN=web-1" expired at'),
    (lambda c: issued(c, c.root.intermediate(lasts=-60)), '"CN=intermediate" expired at'),
    (lambda c: issued(c, begins=HOUR), "is not valid before"),
    (lambda c: issued(c, keyUsage="keyAgreement"), "without digitalSignature"),
    (lambda c: issued(c, subjectAltName=None), "a common name does not count"),
    (lambda c: issued(c, nsComment="x" * 32768), "or 32 KiB"),
])
def test_bad_files_are_refused_with_their_cause(corp, files, said):
    assert said in endorse(corp, *files(corp), status=1).stderr


def test_a_certificate_for_another_name_gets_a_warning(corp):
    assert "contains this host's name" in endorse(corp, *issued(corp, subjectAltName="DNS:db-1")).stderr
    assert not endorse(corp, corp.chain, corp.key).stderr


def test_a_name_in_upper_case_cannot_be_endorsed(hosts, corp):
    web = hosts.start("Web-1")
    assert "not in lower case" in endorse(corp, corp.chain, corp.key, daemon=web, status=1).stderr
    assert "not in lower case" in web.wire.refusal("endorse", data=corp.leaf.sign(web.card())).message


def test_it_lasts_for_the_ttl_but_no_longer_than_the_chain(corp):
    endorse(corp, corp.chain, corp.key, "--ttl", "10m")
    assert stored(corp.web)["expires"] - stored(corp.web)["issued"] == 600
    assert abs(stored(corp.web)["issued"] - time.time()) < 600
    endorse(corp, corp.chain, corp.key, "--ttl", "365d")
    assert stored(corp.web)["expires"] == corp.leaf.expires
    lasting, key = issued(corp, corp.root, lasts=99 * DAY)
    endorse(corp, lasting + corp.root.pem, key)
    assert stored(corp.web)["expires"] == corp.root.expires


def test_the_daemon_stores_only_a_current_endorsement_of_its_own_card(corp):
    def refusal(data):
        return corp.web.wire.refusal("endorse", data=data).message

    card = corp.web.card()
    assert "none of this host's identities" in refusal(corp.leaf.sign(renamed(card, "web-2")))
    assert "expired at 1970-01-01 00:00:02 UTC" in refusal(corp.leaf.sign(card, issued=1, expires=2))
    assert "is cut short" in refusal(corp.leaf.sign(card)[:-1])


def test_each_suite_with_a_classical_component_is_endorsed(hosts, corp):
    web, newer = hosts.start("web-1"), "x25519+mlkem1024"
    assert "make one with: isokex endorse" in web.wire.refusal("endorsement").message
    for suite in "mlkem768", newer:
        web.call("identity_create", suite=suite)
    said = endorse(corp, corp.chain, corp.key, "--suite", "mlkem768", daemon=web, status=1).stderr
    assert "no classical component" in said

    endorse(corp, corp.chain, corp.key, "--suite", "MLKEM1024+X25519", daemon=web)
    assert web.call("endorsement").suite == newer and f"suite {CHEAP_SUITE} has no endorsement" in warnings(web)

    assert len(endorse(corp, corp.chain, corp.key, daemon=web).stdout.splitlines()) == 2 and not warnings(web)
    assert web.call("endorsement").suite == CHEAP_SUITE
    assert web.call("endorsement", suites=["unknown", *[CHEAP_SUITE] * 40, newer, "mlkem768"]).suite == newer
    for suites in ["unknown"], ["mlkem768"]:
        assert web.wire.refusal("endorsement", suites=suites).code == "NOT_FOUND"
    web.call("identity_default", suite=newer)
    assert web.call("endorsement").suite == web.call("endorsement", suites=[CHEAP_SUITE, newer]).suite == newer


def test_a_rotation_has_two_endorsements_and_a_restart_keeps_them(hosts, corp):
    web = hosts.start("web-1")
    old, new = web.card(), web.call("identity_rotate").card
    endorse(corp, corp.chain, corp.key, daemon=web)
    for card in old, new:
        web.log.wait_for(f"audit: change action=endorse .* fingerprint={fingerprint(card).hex()}")
    assert stored(web.restart())["card"].decode() == old
    web.call("identity_retire")
    assert stored(web)["card"].decode() == stored(web.restart())["card"].decode() == new
    endorse(corp, corp.chain, corp.key, daemon=web)
    assert state_body(web.state / "endorsements") == field(web.call("endorsement").data)


def test_health_tells_of_an_endorsement_that_ends(hosts, corp):
    web, now = hosts.start("web-1"), int(time.time())
    web.call("endorse", data=corp.leaf.sign(web.card(), issued=now - 3 * HOUR, expires=now + HOUR))
    assert not warnings(web)
    web.call("endorse", data=corp.leaf.sign(web.card(), issued=now - 5 * HOUR, expires=now + HOUR))
    assert "an endorsement of this host expires at" in warnings(web)

    expired = corp.leaf.sign(web.card(), issued=now - HOUR, expires=now - 1)
    (web.state / "endorsements").write_bytes(state_file(b"E", field(expired)))
    assert "an endorsement of this host expired at" in warnings(web.restart())
    assert web.wire.refusal("endorsement").code == "NOT_FOUND"


def test_a_restored_folder_gets_the_latest_endorsement(hosts, corp):
    web = hosts.start("web-1")
    backup = shutil.copytree(web.state, web.folder / "backup")
    endorse(corp, corp.chain, corp.key, daemon=web)
    web.state.rename(web.folder / "lost")
    backup.rename(web.state)
    until((web.state / "endorsements").exists)
    assert state_body(web.state / "endorsements") == field(web.call("endorsement").data)


@pytest.mark.parametrize("body, version, said", [
    (b"\1\0", 1, "an endorsement is cut short; delete it, and run `isokex endorse` again"),
    (field(b"text"), 1, "is not one that `isokex endorse` made"),
    (b"", 2, "written by a newer isokex"),
])
def test_a_damaged_file_stops_the_start(hosts, body, version, said):
    web = hosts.start("web-1")
    web.stop()
    (web.state / "endorsements").touch(0o600)
    (web.state / "endorsements").write_bytes(state_file(b"E", body, version))
    assert said in web.fails_to_start()


def test_a_file_and_an_endorsement_of_version_1_always_hold(hosts):
    web = hosts.make("web-1")
    shutil.copytree(FIXTURE / "web-1", web.state)
    for path in web.state, *web.state.iterdir():
        path.chmod(0o700 if path.is_dir() else 0o600)
    shown = web.start().cli("id", "--endorsed").stdout
    assert field(base64.b64decode(re.sub("-----.*", "", shown))) == state_body(FIXTURE / "web-1/endorsements")
    judge = hosts.start("judge", config=f"[authority corp]\nca = {FIXTURE / 'root.pem'}\nnames = web-*\n")
    assert fingerprint(web.card()).hex() in judge.cli("peer", "introduce", "-", input=shown).stdout
