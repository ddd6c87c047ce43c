"""Certificate authorities made with the openssl command, and a model of endorsements after docs/protocol.md.

    root = Pki(hosts.folder).root()
    web = hosts.start("web-1", config=root.section(names="web-* db-*"))
    root.endorse(web)                       # A certificate for the daemon's name, and `isokex endorse`.
    root.issue("db-1").sign(card)           # The bytes of an endorsement, made without isokex.
"""

import base64
import functools
import itertools
import pathlib
import re
import struct
import tempfile
import time

from support.programs import run

HOUR, DAY = 3600, 86400
LABEL = b" " * 64 + b"isokex, endorsement of a card\0"
CA = {"basicConstraints": "critical,CA:TRUE", "keyUsage": "critical,keyCertSign,cRLSign"}
LEAF = {"basicConstraints": "critical,CA:FALSE", "keyUsage": "critical,digitalSignature",
        "extendedKeyUsage": "serverAuth,clientAuth"}
PSS = "-pkeyopt", "rsa_padding_mode:pss", "-pkeyopt", "rsa_pss_saltlen:digest"
DIGESTS = {"P-256": "sha256", "P-384": "sha384", "P-521": "sha512"}


def openssl(*arguments, **options):
    return run("openssl", *arguments, **options).stdout


@functools.cache
def has_mldsa():
    return "ML-DSA-65" in openssl("list", "-signature-algorithms")


def new_key(kind):
    """PEM. A kind is P-256, ED25519, ML-DSA-65 and the like, or RSA:BITS[:EXPONENT], or RSA-PSS:BITS."""
    if kind.startswith(("P-", "secp")):
        return openssl("genpkey", "-algorithm", "EC", "-pkeyopt", f"ec_paramgen_curve:{kind}")
    algorithm, *numbers = kind.split(":")
    options = zip(("rsa_keygen_bits", "rsa_keygen_pubexp"), numbers)
    return openssl("genpkey", "-algorithm", algorithm, *(w for o in options for w in ("-pkeyopt", ":".join(o))))


@functools.cache
def shared_key(kind, depth):
    """RSA keys are slow to make, so one of each kind serves all certificates at one depth below a root."""
    return new_key(kind)


def stamp(seconds):
    return time.strftime("%Y%m%d%H%M%SZ", time.gmtime(seconds))


def field(data):
    return struct.pack("<I", len(data)) + data


def decode(endorsement):
    """Its issued, expires, card, chain and signature."""
    assert endorsement[:8] == b"isokexE\1"
    fields, rest = list(struct.unpack_from("<QQ", endorsement, 8)), endorsement[24:]
    for _ in range(3):
        size, = struct.unpack_from("<I", rest)
        fields.append(rest[4:4 + size])
        rest = rest[4 + size:]
    assert not rest
    return dict(zip(("issued", "expires", "card", "chain", "signature"), fields))


class Pki:
    """A folder of keys, certificates and CRLs, inside `parent`. Every user may read them."""

    def __init__(self, parent):
        self.folder, self._serials = pathlib.Path(tempfile.mkdtemp(prefix="pki-", dir=parent)), itertools.count(1)
        self.folder.chmod(0o755)

    def serial(self):
        return next(self._serials)

    def file(self, content, ending="pem"):
        path = self.folder / f"{self.serial()}.{ending}"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def request(self, key):
        """One signing request serves every certificate of a key."""
        path = key.with_suffix(".csr")
        if not path.exists():
            openssl("req", "-new", "-config", "/dev/null", "-key", key, "-subj", "/CN=unnamed", "-out", path)
        return path

    def root(self, name="root", **options):
        return Certificate(self, None, name, CA, **{"lasts": 30 * DAY} | options)


class Certificate:
    """`path` holds it alone, `key` its key, and `chain` it and its intermediates.

    `begins` and `lasts` are seconds from now. Other keywords are extensions in openssl's syntax; None omits one.
    """

    def __init__(self, pki, issuer, name, usual, kind="ED25519", key=None, begins=-HOUR, lasts=DAY, digest="default",
                 **extensions):
        self.pki, self.issuer, self.name, self.kind, self.serial = pki, issuer, name, kind, pki.serial()
        self.lineage = [self, *(issuer.lineage if issuer else [])]  # Up to the root.
        self.key = key or pki.file(shared_key(kind, len(self.lineage)) if "RSA" in kind else new_key(kind), "key")
        now = int(time.time())
        self.expires = now + lasts
        lines = "".join(f"{key} = {value}\n" for key, value in (usual | extensions).items() if value is not None)
        signer = ("-cert", issuer.path, "-keyfile", issuer.key) if issuer else ("-selfsign", "-keyfile", self.key)
        self.pem = self._ca(*signer, "-batch", "-notext", "-in", pki.request(self.key), "-subj", f"/CN={name}",
                            "-extfile", pki.file(lines, "ext"), "-md", digest,
                            "-startdate", stamp(now + begins), "-enddate", stamp(self.expires))
        self.der = base64.b64decode(re.sub("-----.*", "", self.pem))
        self.path = pki.file(self.pem)
        self.sent = self.lineage[:-1] or self.lineage
        self.chain = pki.file("".join(certificate.pem for certificate in self.sent))

    def _ca(self, *arguments, index="", more=""):
        """Only `openssl ca` takes any dates, and it needs a database."""
        serial = self.pki.file(f"{self.serial:08X}\n", "serial")
        config = (f"[ca]\ndefault_ca = it\n[it]\ndatabase = {self.pki.file(index, 'index')}\nserial = {serial}\n"
                  f"new_certs_dir = {self.pki.folder}/issued\ndefault_md = default\npolicy = any\n"
                  f"[any]\ncommonName = supplied\n{more}")
        (self.pki.folder / "issued").mkdir(exist_ok=True)
        return openssl("ca", "-config", self.pki.file(config, "cnf"), *arguments)

    def intermediate(self, name="intermediate", **options):
        return Certificate(self.pki, self, name, CA, **{"lasts": 10 * DAY} | options)

    def issue(self, name, **options):
        """A host's certificate. Its subjectAltName is DNS:name unless one is given."""
        return Certificate(self.pki, self, name, LEAF | {"subjectAltName": f"DNS:{name}"}, **options)

    def crl(self, *revoked, begins=-HOUR, lasts=DAY, extension=""):
        """The PEM of this issuer's CRL."""
        now = int(time.time())
        index = "".join(f"R\t{stamp(c.expires)[2:]}\t{stamp(now - HOUR)[2:]}\t{c.serial:08X}\tunknown\t/CN={c.name}\n"
                        for c in revoked)
        return self._ca("-cert", self.path, "-keyfile", self.key, "-gencrl", "-crlexts", "crl",
                        "-crl_lastupdate", stamp(now + begins), "-crl_nextupdate", stamp(now + lasts),
                        index=index, more=f"[crl]\nauthorityKeyIdentifier = keyid\n{extension}\n")

    def section(self, names="*", title="corp", **keys):
        """An [authority] section with this certificate's root. Other keys: crl, subject and address."""
        keys = {"ca": self.lineage[-1].path, "names": names} | keys
        return f"[authority {title}]\n" + "".join(f"{key} = {value}\n" for key, value in keys.items())

    def endorse(self, daemon, *flags, **options):
        """Issues a certificate to a running daemon, runs `isokex endorse` with it, and returns it."""
        leaf = self.issue(daemon.name, **options)
        daemon.cli("endorse", "--cert", leaf.chain, "--key", leaf.key, *flags)
        return leaf

    def _scheme(self):
        if self.kind.startswith("RSA"):
            return "-digest", "sha256", *PSS
        return ("-digest", DIGESTS.get(self.kind, "sha256")) if self.kind.startswith(("P-", "secp")) else ()

    def signature(self, message, scheme=None):
        return openssl("pkeyutl", "-sign", "-rawin", "-inkey", self.key, "-in", self.pki.file(message, "bin"),
                       *(scheme or self._scheme()), text=False)

    def sign(self, card, issued=None, expires=None, chain=None, label=LABEL, scheme=None):
        """The bytes of an endorsement, as good or as bad as the arguments are. Times are Unix seconds."""
        issued = int(time.time()) if issued is None else issued
        expires = min(certificate.expires for certificate in self.lineage) if expires is None else expires
        chain = b"".join(certificate.der for certificate in self.sent) if chain is None else chain
        body = b"isokexE\1" + struct.pack("<QQ", issued, expires) + field(card.encode()) + field(chain)
        return body + field(self.signature(label + body, scheme))

    def has_signed(self, endorsement):
        """Whether this certificate's key made the endorsement's signature."""
        signature = decode(endorsement)["signature"]
        message = LABEL + endorsement[:-len(field(signature))]
        return run("openssl", "pkeyutl", "-verify", "-rawin", "-certin", "-inkey", self.path, *self._scheme(),
                   "-in", self.pki.file(message, "bin"), "-sigfile", self.pki.file(signature, "bin"),
                   status=None).returncode == 0
