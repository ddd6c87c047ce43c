"""Hosts in namespaces of their own, on a private bridge, and the guides' commands run on them. For `contained` tests.

Each has its own network, host name, /etc, /run and /var/lib. All share one working folder.
"""

import contextlib
import os
import re
import shlex
import signal
import subprocess

from support.contained import INSIDE
from support.daemons import Lines
from support.driver import BUILD, SOURCE
from support.programs import PATIENCE, run
from support.waiting import until

PROGRAMS = ":".join(str(BUILD / folder) for folder in ("cli", "daemon", "examples"))
ENVIRONMENT = {key: value for key, value in os.environ.items() if key != "ISOKEX_SOCKET"}
ENVIRONMENT["PATH"] = f"{PROGRAMS}:{os.environ['PATH']}:/usr/sbin:/sbin"


class Job:
    """A command in the background, in a process group of its own."""

    def __init__(self, machine, command):
        self.process = subprocess.Popen(
            machine.shell(command), env=ENVIRONMENT, start_new_session=True,
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
        )
        self.command, self.output = command, Lines(self.process.stdout)

    def send_signal(self, number):
        if self.process.poll() is None:
            os.killpg(self.process.pid, number)

    def end(self, number=signal.SIGKILL):
        self.send_signal(number)
        self.process.stdin.close()
        return self.process.wait(PATIENCE)


class Machine:
    def __init__(self, name, folder):
        self.name, self.folder, self.etc, self.jobs = name, folder, folder / f".etc-{name}", []
        etc = shlex.quote(str(self.etc))
        setup = (
            f"mkdir {etc} && mount -t tmpfs none {etc} && cp -a /etc/. {etc} && mount --bind {etc} /etc"
            " && rm -rf /etc/isokex /etc/wireguard /etc/hosts /etc/nsswitch.conf && mkdir /etc/isokex /etc/wireguard"
            " && echo 'hosts: files' > /etc/nsswitch.conf"  # So no name lookup leaves the machine.
            " && mount -t tmpfs -o mode=755 none /run && mount -t tmpfs -o mode=755 none /var/lib"
            f" && hostname {name} && ip link set lo up && echo up && exec cat"
        )
        # The namespaces last as long as this process, which ends with its input.
        self.holder = subprocess.Popen(
            ["unshare", "--net", "--mount", "--propagation=private", "--uts", "sh", "-c", setup],
            env=ENVIRONMENT, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
        )
        assert self.holder.stdout.readline() == b"up\n"
        self.enter = ["nsenter", f"--target={self.holder.pid}", "--net", "--mount", "--uts"]

    def shell(self, command):
        return [*self.enter, "bash", "-o", "pipefail", "-c", f"cd {shlex.quote(str(self.folder))}; {command}"]

    def run(self, command, check=True, stdin=""):
        return run(*self.shell(command), env=ENVIRONMENT, input=stdin, status=0 if check else None)

    def write(self, path, text):
        self.run(f"mkdir -p {os.path.dirname(path)} && cat > {path}", stdin=text)

    def start(self, command):
        self.jobs.append(Job(self, command))
        return self.jobs[-1]

    def job(self, words):
        return next(job for job in reversed(self.jobs) if words in job.command)

    def await_wireguard(self):
        """Waits for the control socket of wireguard-go. `wg show` would delete one that is bound but does not listen
        yet."""
        until(lambda: "wg0.sock" in self.run("ss -Hx state listening").stdout)

    def close(self):
        for job in self.jobs:
            job.end()
        self.holder.communicate()


class Network(dict):
    """Machines by name. The nth has the addresses 192.0.2.n and 2001:db8::n."""

    def __init__(self, folder, *names):
        assert INSIDE, "mark this test as contained"
        self._cleanup = contextlib.ExitStack()
        folder.mkdir()
        self.folder, self.switch = folder, self._make("switch", folder)
        self.switch.run("ip link add bridge0 type bridge && ip link set bridge0 up")
        for n, name in enumerate(names, 1):
            self[name] = machine = self._make(name, folder)
            self.switch.run(
                f"ip link add port{n} mtu 1280 type veth peer eth0 mtu 1280 netns {machine.holder.pid}"
                f" && ip link set port{n} master bridge0 up"
            )
            machine.run(
                f"ip address add 192.0.2.{n}/24 dev eth0 && ip address add 2001:db8::{n}/64 dev eth0 nodad"
                " && ip link set eth0 up"
            )
            machine.write("/etc/hosts", "".join(f"192.0.2.{i} {other}\n" for i, other in enumerate(names, 1)))

    def _make(self, name, folder):
        machine = Machine(name, folder)
        self._cleanup.callback(machine.close)
        return machine

    @contextlib.contextmanager
    def partition(self, name, port=7440):
        """Drops the link's packets, without telling either end."""
        self[name].run(
            "nft -f -",
            stdin="table inet cut { chain in { type filter hook input priority 0;"
            f" tcp dport {port} drop; tcp sport {port} drop; }}; }}\n",
        )
        try:
            yield
        finally:
            self[name].run("nft delete table inet cut")

    def follow(self, page, *headings):
        """Does what these sections of a guide show. Returns what its commands printed."""
        text, printed = (SOURCE / "docs" / page).read_text(), ""
        for heading in headings:
            section = text.split(f"\n## {heading}\n")[1].split("\n## ")[0]
            for language, block in re.findall(r"^```(\w+)\n(.*?)^```", section, re.M | re.S):
                if language == "console":
                    printed += "".join(self._type(*line.split("$ ", 1)) for line in block.splitlines())
                elif language != "sh":  # Those need a network or systemd.
                    for machine in self.values():
                        machine.write(block.split()[1], block)
        return printed

    def _type(self, name, command):
        machine = self[name]
        # If WireGuard tries its handshake before it has the key, it waits five seconds to try again.
        if command.startswith("ping "):
            for end in self.values():
                end.job("isokex wg").output.wait_for("^new ")
        if not command.endswith(" &"):
            return machine.run(command).stdout
        job = machine.start(command[:-2])
        if "isokexd" in command:
            job.output.wait_for("ready on ")
        elif "isokex tunnel" in command:
            job.output.wait_for("listening on ")
        elif "wireguard-go" in command:
            machine.await_wireguard()
        elif re.search("s_server|echo_server|haproxy", command):
            until(lambda: re.search(":(4433|9000) ", machine.run("ss -Hltn").stdout))
        return ""

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._cleanup.close()
