"""Servers of `isokex etsi014`, and clients of them. A master or a slave is a client, and its name is its SAE ID."""

import contextlib
import functools
import http.client
import json
import ssl
import urllib.parse

from support.clients import Background
from support.daemons import Hosts
from support.links import endpoint, linked
from support.pki import Pki
from support.programs import PATIENCE

SERVICE = "routers"
ODD_ID = "b/2 %=+,?\"é"
LONG_A, LONG_B = "A" * 64, "B" * 100
SAES = {"a1": "alice", "a2": "alice", LONG_A: "alice", "b1": "bob", "b2": "bob", ODD_ID: "bob", LONG_B: "bob",
        "c1": "carol", "d1": "nowhere"}


def route(other, name):
    return f"/api/v1/keys/{urllib.parse.quote(other, safe='')}/{name}"


def ids_of(keys):
    return [key["key_ID"] for key in keys]


def renamed(leaf, name):
    """The PEM of a leaf whose common name is these bytes instead, which openssl would not write. They must be as many
    as before, and the issuer's key must be Ed25519, so that no length changes."""
    old = b"\x0c" + bytes([len(leaf.name)]) + leaf.name.encode()
    assert leaf.der.count(old) == 1 and len(name) == len(leaf.name)
    der = leaf.der.replace(old, old[:2] + name)
    signed = der[4:-74]  # Between the outer header, and the algorithm with its signature.
    return leaf.pki.file(ssl.DER_cert_to_PEM_cert(der[:-64] + leaf.issuer.signature(signed)))


class Client:
    def __init__(self, server, chain, key):
        self.server, self.context = server, ssl.create_default_context(cafile=server.site.root.path)
        self.context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        if chain:
            self.context.set_ciphers("DEFAULT@SECLEVEL=0")  # So that it will send a weak certificate.
            self.context.load_cert_chain(chain, key)

    def connect(self):
        connection = http.client.HTTPSConnection(*endpoint(self.server.address), context=self.context, timeout=PATIENCE)
        return contextlib.closing(connection)

    def send(self, target, body=None, method=None, over=None, **options):
        """The status and the decoded body. A body that is a dict is sent as JSON."""
        with contextlib.nullcontext(over) if over else self.connect() as connection:
            data = json.dumps(body) if isinstance(body, dict) else body
            connection.request(method or ("GET" if body is None else "POST"), target, data, **options)
            return read_answer(connection)

    def get(self, *arguments, **options):
        status, answer = self.send(*arguments, **options)
        assert status == 200, answer
        return answer

    def refusal(self, status, *arguments, **options):
        actual, answer = self.send(*arguments, **options)
        assert (actual, list(answer)) == (status, ["message"]), answer
        return answer["message"]

    def new_keys(self, slave, **parameters):
        return self.get(route(slave, "enc_keys"), parameters)["keys"]

    def fetch(self, master, ids):
        return self.send(route(master, "dec_keys"), {"key_IDs": [{"key_ID": key_id} for key_id in ids]})


def read_answer(connection):
    response = connection.getresponse()
    assert response.headers["Content-Type"] == "application/json" and response.headers["Cache-Control"] == "no-store"
    return response.status, json.loads(response.read() or "null")


class Server(Background):
    def __init__(self, site, daemon, *flags, **options):
        super().__init__(*site.arguments(daemon), *flags, **options)
        self.site, self.daemon = site, daemon
        site.cleanup.callback(self.kill)
        announced = self.next_json()
        assert list(announced) == ["event", "address"] and announced["event"] == "listening", announced
        self.address = announced["address"]

    def client(self, name):
        return Client(self, *self.site.credentials(name))


class Site(contextlib.ExitStack):
    """Three linked daemons and an authority, with a server at alice and one at bob."""

    def __enter__(self):
        self.cleanup, self.hosts = super().__enter__(), self.enter_context(Hosts())
        self.alice, self.bob, self.carol = linked(self.hosts, names=("alice", "bob", "carol"))
        self.pki = Pki(self.hosts.folder)
        self.root = self.pki.root()
        self.own = self.issue_to_server()
        self.credentials = functools.cache(self._issue)
        self.near, self.far = self.serve(self.alice), self.serve(self.bob)
        return self

    def __exit__(self, *failure):
        try:
            self.near.stop(), self.far.stop()  # A sanitizer's finding shows in their exit status.
        finally:
            super().__exit__(*failure)

    def issue_to_server(self):
        return self.root.issue("kme", subjectAltName="IP:127.0.0.1")

    def _issue(self, name):
        if name.isalnum():
            leaf = self.root.issue(name)
            return leaf.chain, leaf.key
        leaf = self.root.issue("x" * len(name.encode()), subjectAltName=None)
        return renamed(leaf, name.encode()), leaf.key

    def arguments(self, daemon):
        return ["etsi014", "--json", "--socket", daemon.socket, "--service", SERVICE, "--listen", "127.0.0.1:0",
                "--cert", self.own.chain, "--key", self.own.key, "--client-ca", self.root.path,
                *(f"--sae={name}={host}" for name, host in SAES.items())]

    def serve(self, daemon, *flags, **options):
        """A later flag takes the place of a usual one."""
        return Server(self, daemon, *flags, **options)
