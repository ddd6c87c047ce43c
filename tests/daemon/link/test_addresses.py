"""Addresses that come late or have a zone, under the system call filter."""

import pathlib
import subprocess

import pytest

from support.contained import contained
from support.daemons import introduce
from support.links import new_key

pytestmark = contained


def ip(*commands):
    subprocess.run(["ip", "-batch", "-"], input="\n".join(commands), text=True, check=True)


def add_interface(*addresses):
    ip("link add late0 type veth peer name late1", "link set late0 up", "link set late1 up",
       *(f"address add {address} dev late0" + " nodad" * (":" in address) for address in addresses))


def assert_links(hosts, listener, address):
    bob = hosts.start("bob")
    introduce(listener, bob)
    bob.call("peer_add", card=listener.card(), address=address)
    new_key(bob, listener)


@pytest.mark.parametrize("host, address", [
    ("192.0.2.1", "192.0.2.1/24"), ("[2001:db8::1]", "2001:db8::1/64"), ("[fe80::2%late0]", "fe80::2/64"),
])
def test_it_listens_once_the_address_exists(hosts, host, address):
    alice = hosts.start("alice", "--listen", f"{host}:7440")
    assert alice.call("health").warnings
    add_interface(address)
    alice.log.wait_for("listening for links on")
    assert alice.call("status").listen == f"{host}:7440"
    assert not alice.call("health").warnings
    assert_links(hosts, alice, f"{host}:7440")


def test_it_waits_for_a_name_and_then_for_each_of_its_addresses(hosts):
    # No name server listens there, so lookups fail.
    pathlib.Path("/etc/resolv.conf").write_text("nameserver 127.0.0.1\n")
    pathlib.Path("/etc/nsswitch.conf").write_text("hosts: files dns\n")
    alice = hosts.start("alice", "--listen", "alice.test:7440")
    assert "cannot listen on alice.test yet" in alice.call("health").warnings[0]
    pathlib.Path("/etc/hosts").write_text("127.0.0.7 alice.test\n2001:db8::1 alice.test\n")
    alice.log.wait_for("listening for links on 127.0.0.7:7440")
    add_interface("2001:db8::1/64")
    alice.log.wait_for(r"listening for links on \[2001:db8::1\]:7440")
    assert_links(hosts, alice, "[2001:db8::1]:7440")
