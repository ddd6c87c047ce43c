"""What a release stored opens, whole, today. The release writes each folder and file during the test."""

import json
import os
import textwrap

import pytest

import surface
from support.daemons import CHEAP_SUITE, DEFAULT_SUITE, introduce, settings
from support.handshakes import agree
from support.links import LOOPBACK, address_of
from support.programs import run
from support.waiting import until
from support.wire import relay
from versions import TODAY, check_kept, new_key

NO_STOCK = "--stock", "0"  # With no keys made ahead, csidh_actions_ahead counts only the work for pair secrets.
KEY_SPACES = "ctidh", "ctidh220", "original", "oayt", "oayt-2020", "mcr", "mcr-2020", "dummy-free", "dummy-free-2020"

# The release took any text in brackets for an IPv6 address. Nothing here dials these.
ODD_ADDRESSES = "[abc]:1", "[1.2.3.4]:1", "[:::]:1"


def fields(message, like):
    """The message's values of just the fields that are set in `like`, since a later daemon may set more."""
    return {field.name: getattr(message, field.name) for field, _ in like.ListFields()}


def holdings(daemon):
    until(lambda: daemon.call("health").healthy)
    identities = daemon.call("identity_list").identities
    cards = [daemon.call("card", suite=identity.suite) for identity in identities]
    return [*identities, *cards, *daemon.call("peer_list").peers]


def upgrade(daemon):
    """Today's daemon takes over, and must list all that the release did."""
    before = holdings(daemon)
    after = holdings(TODAY.take_over(daemon))
    assert len(after) == len(before)
    assert [fields(new, old) for new, old in zip(after, before)] == [fields(old, old) for old in before]


def static_keys(daemon, peers):
    return [daemon.call("nike", peer=peer.name, terms={"context": b"kept"}).key for peer in peers]


def check_handshakes(daemon, peer):
    """The first flow proves the stored KEM key and pair secret, and the second the signing key."""
    for flow in "FSXY", "SIGMA_I":
        for initiator, responder in (daemon, peer), (peer, daemon):
            agree(initiator, responder, flow=flow)


def befriend(daemon, peer, suite="", **fields):
    daemon.call("peer_add", card=peer.card(), **fields)
    peer.call("peer_add", card=daemon.card(suite=suite))


def test_identities_in_several_suites_and_their_peers(release, hosts):
    alice = release.start(hosts, "alice", *NO_STOCK, "--allow-insecure")
    suites = {DEFAULT_SUITE: "ctidh", "csidh512": "dummy-free", "x25519+csidh512": "ctidh220", "mlkem768": "",
              "sikep434": "", "csidh1024": "ctidh"}
    peers = {}
    for number, (suite, space) in enumerate(suites.items()):
        alice.call("identity_create", suite=suite, key_space=space)
        peers[suite] = release.start(hosts, f"Peer_{number}.x", *NO_STOCK, "--allow-insecure", suite=suite)
        befriend(alice, peers[suite], suite, address=["", "peer.invalid:7440", "[2001:db8::1]:7440"][number % 3])
    with_static_key = [peer for suite, peer in peers.items() if "csidh" in suite]
    before = static_keys(alice, with_static_key)

    upgrade(alice)
    assert alice.counter("csidh_actions_ahead") == alice.counter("csidh_actions") == 0
    assert static_keys(alice, with_static_key) == before
    for peer in peers.values():
        check_handshakes(alice, peer)

    # Without the cache the stored secret keys must give the same pair secrets, and the counter must show the work.
    alice.stop()
    (alice.state / "pairs").unlink()
    holdings(alice.start())
    assert alice.counter("csidh_actions_ahead") >= len(with_static_key)
    assert static_keys(alice, with_static_key) == before


def test_an_identity_in_each_key_space(release, hosts):
    bob = release.start(hosts, "bob", *NO_STOCK, suite="csidh512")
    for space in KEY_SPACES:
        host = release.start(hosts, space, *NO_STOCK, "--key-space", space, suite="csidh512")
        bob.call("peer_add", card=host.card())
        upgrade(host)
        host.call("peer_add", card=bob.card())
        assert static_keys(host, [bob]) == static_keys(bob, [host])
        host.stop()


@pytest.mark.parametrize("suite", [CHEAP_SUITE, DEFAULT_SUITE])
def test_a_rotation_that_the_release_began_ends_today(release, hosts, suite):
    alice, bob, carol = (release.start(hosts, name, *NO_STOCK, "--allow-insecure", suite=suite)
                         for name in ("alice", "bob", "carol"))
    introduce(alice, bob, carol)
    old, new = alice.call("card"), alice.call("identity_rotate")
    bob.call("peer_add", card=new.card, second_card=True)
    before = static_keys(alice, [bob, carol]), static_keys(bob, [alice])

    for daemon in alice, bob:
        upgrade(daemon)
        assert daemon.counter("csidh_actions_ahead") == 0
    assert [identity.pending for identity in alice.call("identity_list").identities] == [False, True]
    assert (static_keys(alice, [bob, carol]), static_keys(bob, [alice])) == before
    assert relay(carol.wire, alice.wire, "alice")[0].peer_fingerprint == old.fingerprint
    assert relay(bob.wire, alice.wire, "alice")[0].peer_fingerprint == new.fingerprint

    assert alice.call("identity_retire").fingerprint == new.fingerprint
    bob.call("peer_remove", name="alice", fingerprint=old.fingerprint)
    assert static_keys(alice.restart(), [bob]) == static_keys(bob.restart(), [alice]) == before[1]


def test_a_folder_that_the_release_left_in_a_crash(release, hosts):
    alice, bob = (release.start(hosts, name) for name in ("alice", "bob"))
    introduce(alice, bob)
    alice.kill()
    (alice.state / "unfinished").write_bytes((alice.state / "identities").read_bytes()[:50])
    (alice.state / "unfinished").chmod(0o600)
    alice.program = TODAY.isokexd
    check_handshakes(alice.start(), bob)


def with_odd_addresses(release, hosts):
    """Returns a peer for each odd address, and their cards."""
    peers = [release.start(hosts, f"peer-{number}") for number in range(len(ODD_ADDRESSES))]
    return peers, [peer.card(address=address) for peer, address in zip(peers, ODD_ADDRESSES)]


def test_a_stored_peer_with_an_address_that_is_now_refused(release, hosts):
    alice, (peers, cards) = release.start(hosts, "alice"), with_odd_addresses(release, hosts)
    for card in cards:
        alice.call("peer_add", card=card)
    assert sorted(peer.address for peer in alice.call("peer_list").peers) == sorted(ODD_ADDRESSES)
    upgrade(alice)
    peers[0].call("peer_add", card=alice.card())
    check_handshakes(alice, peers[0])

    alice.call("peer_add", card=peers[0].call("identity_rotate").card, second_card=True)  # Rewrites its file.
    assert len(alice.restart().call("peer_list").peers) == len(cards) + 1


def test_a_roster_with_an_address_that_is_now_refused(release, hosts):
    """Such an address could never be dialled, so the peer loses nothing with it."""
    peers, cards = with_odd_addresses(release, hosts)
    (hosts.folder / "roster").write_text("\n".join(cards))
    alice = TODAY.take_over(release.start(hosts, "alice", "--roster", hosts.folder / "roster"))
    assert "reloaded" in alice.reload()
    for peer in peers:
        peer.call("peer_add", card=alice.card())
        check_handshakes(alice, peer)


SERVICES = f"""
[service orders]
users = root {os.getuid()}
groups = 0,
  {os.getgid()}
peers = b?b car*  ; a comment
anonymous = yes
insecure = off
rate = 1000

[ Service "closed" ]
Peers = 'nobody'
"""


@pytest.mark.parametrize("encoding, newline", [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_a_roster_and_a_config_with_every_key(release, hosts, encoding, newline):
    bob = release.start(hosts, "bob", *NO_STOCK, "--listen", f"{LOOPBACK}:0", suite="csidh512")
    carol, alice = (release.start(hosts, name, *NO_STOCK, suite="csidh512") for name in ("carol", "alice"))
    for peer in bob, carol:
        peer.call("peer_add", card=alice.card())
    roster = ["# The fleet, café included", alice.card(), "", f"  {bob.card(address=address_of(bob))}  # dials",
              carol.card(), carol.call("identity_rotate").card]
    keys = surface.daemon_defaults(release) | {
        "state": "state", "socket": "socket", "roster": "roster", "listen": f"{LOOPBACK}:0", "name": "alice",
        "suite": "csidh512", "one-time-key-space": "ctidh", "workers": 3, "backend": "portable", "key-ttl": "20m 30s"}
    assert keys.keys() == surface.daemon_keys(release).keys()
    alice.stop()
    (alice.folder / "roster").write_text("\n".join(roster), encoding, newline=newline)
    alice.config.write_text(settings(**keys) + SERVICES, encoding, newline=newline)

    upgrade(alice.start())
    status = alice.call("status")
    assert (status.workers, status.backend, len(alice.call("peer_list").peers)) == (3, "portable", 3)
    assert 1_000_000 < new_key(alice, bob, service="orders").expires_in_ms <= 1_230_000
    assert alice.wire.refusal("key_new", peer="bob", service="closed").code == "DENIED"
    assert relay(carol.wire, alice.wire, "alice", flow="OPTLS", service="orders")[1].key


def test_the_sample_config_of_the_release(release, hosts):
    sample, = release.source.glob("[!b]*/**/isokex.conf")
    upgrade(release.start(hosts, "alice", config=sample.read_text()))


class Tool:
    """One version's command and daemon, at work in the folder of the test."""

    def __init__(self, hosts, version):
        self.version, self.folder, self.daemon = version, hosts.folder, version.start(hosts, "alice", *NO_STOCK)

    def __call__(self, *arguments, **options):
        return self.version.json(self.daemon, *arguments, "--allow-insecure", cwd=self.folder, **options)


@pytest.mark.parametrize("suite, space", [
    ("mlkem768", None), ("sikep434", None), ("sikep503", None), ("sikep610", None), ("sikep751", None),
    (CHEAP_SUITE, None), ("x25519", None), (DEFAULT_SUITE, "ctidh"), ("csidh512", "original"), ("csidh1024", "ctidh"),
])
def test_kem_files_of_one_version_work_in_the_other(hosts, both, suite, space):
    writer, reader = (Tool(hosts, version) for version in both)
    for form in "raw", "hex":
        key, public, ciphertext = ("--key", "key"), ("--public", "public"), ("--ciphertext", "ciphertext")
        writer("kem", "keygen", suite, *key, *public, "--force", "--format", form,
               *(("--key-space", space) if space else ()))
        for sender, receiver in (writer, reader), (reader, writer):
            sent = sender("kem", "encaps", suite, *public, *ciphertext, "--format", form, "--out", "sent")
            assert receiver("kem", "decaps", suite, *key, *ciphertext)["secret"] == sent["secret"]


def test_a_ciphertext_that_the_release_wrote_beside_a_base64_secret(release, hosts):
    old, new = Tool(hosts, release), Tool(hosts, TODAY)
    old("kem", "keygen", CHEAP_SUITE, "--key", "key", "--public", "public")
    sent = old("kem", "encaps", CHEAP_SUITE, "--public", "public", "--ciphertext", "ct", "--format", "base64")
    assert new("kem", "decaps", CHEAP_SUITE, "--key", "key", "--ciphertext", "ct")["secret"] == sent["secret"]


@pytest.mark.parametrize("size, space, form", [
    *(("csidh512", space, "raw") for space in KEY_SPACES),
    ("csidh512", "ctidh", "hex"), ("csidh512", "ctidh", "base64"), ("csidh1024", "ctidh", "hex"),
    ("csidh2048", "ctidh", "raw"),
])
def test_csidh_files_that_the_release_wrote_give_the_same_curves(release, hosts, size, space, form):
    old, new = Tool(hosts, release), Tool(hosts, TODAY)
    theirs, ours = ("csidh", size, "--key", "old.key", "--key-space", space), ("csidh", size, "--key", "new.key")
    curve = old(*theirs, "--generate", "--format", form, "--out", "old.pub")["curve"]
    assert new(*theirs)["curve"] == curve
    new(*ours, "--generate", "--out", "new.pub")
    assert new(*ours, "--public", "old.pub")["curve"] == old(*theirs, "--public", "new.pub")["curve"]


def as_users_save(text):
    """Maps a description of each way to save the text to the bytes of the file."""
    wrapped = "\n".join(textwrap.wrap(text, 60, break_on_hyphens=False))
    return {
        "with no newline": text.encode(),
        "with a byte-order mark and CRLF": f"{text}\r\n".encode("utf-8-sig"),
        "with CR alone": f"# a comment\r{text}\r".encode(),
        "as UTF-16LE": f"\ufeff# café\r\n{text}\r\n".encode("utf-16-le"),
        "as UTF-16BE": f"\ufeff{text}\n".encode("utf-16-be"),
        "wrapped": f"{wrapped}\n".encode(),
        "among blanks and comments": f"\n# café\n; more\n\t {text}  # ours\n\n".encode(),
        "with a comment in Latin-1": f"# café\n{text}\n".encode("latin-1"),
        "between invisible spaces": f"\u00a0{text}\u200b\n".encode(),
    }


def test_key_files_in_every_form_that_the_release_read(release, hosts):
    old, new = Tool(hosts, release), Tool(hosts, TODAY)
    old("kem", "keygen", "mlkem768", "--key", "key", "--public", "public")
    secret = old("kem", "encaps", "mlkem768", "--public", "public", "--ciphertext", "ct")["secret"]
    key = (hosts.folder / "key").read_bytes()
    spellings = {"in capitals": key.hex().upper(), "with colons": key.hex(":"), "with spaces": key.hex(" "),
                 "after 0x": f"0x{key.hex()}", "with 0x for each byte": " ".join(f"0x{byte:02x}" for byte in key)}
    for how, saved in (as_users_save(key.hex()) | {how: text.encode() for how, text in spellings.items()}).items():
        (hosts.folder / "saved").write_bytes(saved)
        for tool in old, new:
            assert tool("kem", "decaps", "mlkem768", "--key", "saved", "--ciphertext", "ct")["secret"] == secret, how


@pytest.mark.parametrize("start", [b"\xff\xfe", b"\xfe\xff", b"\x00\x00"])
def test_a_raw_csidh_key_that_starts_like_text(release, hosts, start):
    (hosts.folder / "key").write_bytes(start + b"\x01\x00" * 36)
    curves = {Tool(hosts, version)("csidh", "csidh512", "--key", "key", "--key-space", "original")["curve"]
              for version in (release, TODAY)}
    assert len(curves) == 1


def test_cards_in_every_form_that_the_release_read(release, hosts):
    """In a file for `peer add`, and in a roster, which takes fewer forms."""
    old, new, bob = Tool(hosts, release), Tool(hosts, TODAY), release.start(hosts, "bob")
    identity = release.json(bob, "id", "--address", "bob.invalid:7440")
    card = identity["card"]
    spellings = {"in quotes": f'"{card}"', "as JSON": json.dumps(identity), "with tabs": card.replace(" ", "\t"),
                 "unpadded": card.replace("=", ""), "reordered": card.replace(CHEAP_SUITE, "MLKEM768+X25519")}
    forms = as_users_save(card) | {how: text.encode() for how, text in spellings.items()}

    def read_by(tool):
        for how, saved in forms.items():
            (hosts.folder / "saved").write_bytes(saved)
            for peer in tool("peer", "add", "saved", status=None).get("peers", []):
                yield f"peer add of a card {how}: {peer['fingerprint']} at {peer['address']}"
                tool("peer", "remove", "bob")
            if run(*tool.daemon.command(), "--check", "--roster", hosts.folder / "saved", status=None).returncode == 0:
                yield f"a roster with a card {how}"

    promised = set(read_by(old))
    assert len(promised) > len(forms)
    check_kept(promised, set(read_by(new)))
