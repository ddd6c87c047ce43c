"""The manual's recipes for the state folder and for a host's key, run as they are printed."""

import re
import subprocess

from support.daemons import ISOKEX, needs_root
from support.driver import SOURCE, WRAPPER
from support.trust import fingerprint, peer_names, peers, with_roster, write_roster
from support.waiting import until


def recipe(heading, language):
    section = (SOURCE / "docs" / "fleet.md").read_text().split(f"\n## {heading}\n")[1]
    return re.search(f"^```{language}\n(.*?)^```", section, re.M | re.S)[1]


def test_replacing_a_key_through_the_roster_keeps_the_address(hosts):
    api, web = (with_roster(hosts, name, [], "--listen", "127.0.0.1:0").start() for name in ("api", "web-1"))
    address, roster = api.call("status").listen, hosts.folder / "roster"
    old = api.card(address=address)
    roster.write_text(f"{old}\n{web.card()}\n")
    for line in recipe("Replacing a host's key", "console").splitlines():
        command = line.removeprefix("api-1$ ").replace("api-1:7440", address)
        define = f'isokex() {{ {" ".join(WRAPPER)} "{ISOKEX}" --socket "{api.socket}" "$@"; }}; '
        subprocess.run(["sh", "-ec", define + command], cwd=hosts.folder, check=True, capture_output=True)
        for daemon in api, web:
            write_roster(daemon, *roster.read_text().splitlines())
            assert "reloaded" in daemon.reload()
        assert web.call("key_new", peer="api").key
    assert [(peer.fingerprint, peer.address) for peer in peers(web)] == [(fingerprint(api.card()), address)]
    assert fingerprint(api.card()) != fingerprint(old)
    web.restart()
    until(lambda: web.call("key_new", peer="api").peer_fingerprint == fingerprint(api.card()))


@needs_root
def test_a_volume_under_fs_group_is_refused_and_the_recipe_works_at_every_start(hosts):
    def mount_volume():
        """What the kubelet does before each start of a pod."""
        script = 'chgrp -R 4300 "$0" && chmod -R g+rwX "$0" && find "$0" -type d -exec chmod g+s {} +'
        subprocess.run(["sh", "-c", script, volume], check=True)

    card = hosts.start("bob").card()
    alice = hosts.make_as(4242, "alice", extra_groups=[4300])
    volume = alice.folder / "my volume"
    volume.mkdir()
    mount_volume()
    alice.state = volume
    assert f"--state '{volume}'/isokex" in alice.fails_to_start()

    alice.state = volume / "isokex"
    script = recipe("Kubernetes", "sh").replace("/data", f"'{volume}'").replace("exec isokexd", 'exec "$@"')
    alice.prefix = ["sh", "-ec", script, "sh"]
    alice.start().call("peer_add", card=card)
    own = alice.card()
    for _ in range(2):
        alice.stop()
        mount_volume()
        assert alice.start().card() == own and peer_names(alice) == ["bob"]

    alice.stop()
    mount_volume()
    alice.prefix = []
    cure = re.search(r"run: (.*) \(under Kubernetes' fsGroup, before every start\)", alice.fails_to_start())[1]
    subprocess.run(["sh", "-c", cure], user=4242, group=4242, check=True)
    assert peer_names(alice.start()) == ["bob"]
