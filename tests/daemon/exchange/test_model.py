"""The daemon and the reference model get the same keys."""

import handshake
import pytest
from support.daemons import CHEAP_SUITE, DEFAULT_SUITE
from support.handshakes import FLOWS, Model
from support.wire import pb

SIKES = ["sikep434", "sikep503", "sikep610", "sikep751"]


def check_both_roles(model, flow, insecure=False):
    for daemon_initiates in (True, False):
        key, result = model.meet(flow, daemon_initiates, context=b"\0order 7", service="orders", length=48)
        anonymous = flow == "optls" and not daemon_initiates
        assert (key.key, key.session) == (result.key(48), result.session())
        assert (key.suite, key.flow, key.insecure) == (model.me.suite.name.decode(), FLOWS[flow], insecure)
        assert key.own_fingerprint == model.peer.fingerprint
        assert (key.peer, key.peer_fingerprint) == (("", b"") if anonymous else ("model", model.me.card.fingerprint))
        assert key.proven == (pb.RESPONDER_ONLY if flow == "optls" else pb.BOTH)
        assert key.forward_secrecy == (flow != "bcnp")


@pytest.mark.parametrize("flow", FLOWS)
def test_every_flow_agrees_in_both_roles(hosts, flow):
    check_both_roles(Model(hosts.start("alice"), CHEAP_SUITE), flow)


def test_the_default_handshake_agrees_in_both_roles(hosts):
    check_both_roles(Model(hosts.start("alice", suite=None), DEFAULT_SUITE), "fsxy")


def test_nike_agrees_and_names_its_effective_suite(hosts):
    alice = hosts.start("alice", "--allow-insecure")
    model = Model(alice, CHEAP_SUITE)
    key = alice.call("nike", peer="model", terms={"context": b"day 1"})
    result = handshake.nike(model.me, model.peer, handshake.context_for(text=b"day 1", purpose="nike"))
    assert (key.key, key.session) == (result.key(), result.session())
    assert (key.suite, key.flow, key.insecure, key.forward_secrecy) == ("x25519", pb.NIKE, True, False)


@pytest.mark.parametrize("suite", [DEFAULT_SUITE, *SIKES, "x25519+mlkem768+sikep434"])
def test_long_matrix_of_suites_and_flows(hosts, suite):
    model = Model(hosts.start("alice", "--allow-insecure", suite=suite), suite)
    for flow in FLOWS:
        check_both_roles(model, flow, insecure=suite in SIKES)
