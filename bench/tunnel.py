"""Usage: tunnel.py LOAD_PROGRAM [ROUNDS [SECONDS]]

Times a tunnel in the default suite in turns with stunnel on TLS 1.3 with a PSK. Both ends of each, the clients and the
target share this machine. Without stunnel4 on the path, only our own figures are reported.

It borrows the tests' harness, so $ISOKEX_BUILD_DIR names the build.
"""

import contextlib
import importlib
import pathlib
import secrets
import shutil
import socket
import statistics
import subprocess
import sys
from collections.abc import Iterator

from compare import cpu_name

TESTS = pathlib.Path(__file__).resolve().parents[1] / "tests"
sys.path += [str(TESTS), str(TESTS / "reference")]
daemons, tunnels, waiting = map(importlib.import_module, ("support.daemons", "support.tunnels", "support.waiting"))

# With a PSK, stunnel's default cipher is ChaCha20, so it is also timed with the fastest one that it can use.
STUNNELS = {"stunnel": "", "stunnel with AES-128-GCM": "ciphersuites = TLS_AES_128_GCM_SHA256\n"}
UNITS = {"connections": "connections a second", "bulk": "MB a second"}


@contextlib.contextmanager
def running(*command: str) -> Iterator["subprocess.Popen[str]"]:
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def is_listening(port: int) -> bool:
    return f"0100007F:{port:04X} 00000000:0000 0A" in pathlib.Path("/proc/net/tcp").read_text()


def start_stunnels(stack: contextlib.ExitStack, folder: pathlib.Path, target: int, settings: str) -> int:
    """Starts both ends, and returns the port of the client's."""
    key = folder / "psk"
    key.touch(0o600)
    key.write_text(f"web-1:{secrets.token_hex(32)}\n")
    for client in "no", "yes":
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = int(probe.getsockname()[1])
        config = folder / f"stunnel-{port}.conf"
        config.write_text(
            f"foreground = quiet\npid =\nsyslog = no\ndebug = 0\n[bench]\nclient = {client}\nsslVersionMin = TLSv1.3\n"
            f"accept = 127.0.0.1:{port}\nconnect = 127.0.0.1:{target}\nPSKsecrets = {key}\n"
            f"curves = X25519\n{settings}"
        )
        stack.enter_context(running("stunnel4", str(config)))
        waiting.until(lambda: is_listening(port))
        target = port
    return target


def measure(program: str, work: str, ports: dict[str, int], rounds: int, seconds: str) -> None:
    rates: dict[str, list[float]] = {name: [] for name in ports}
    for number in range(rounds):
        for name in list(ports)[::1 if number % 2 else -1]:
            rates[name].append(float(subprocess.check_output([program, work, str(ports[name]), seconds])))
    print(UNITS[work])
    for name, series in rates.items():
        ratios = sorted(ours / theirs for ours, theirs in zip(rates["isokex"], series))
        ratio = f"   our rate {statistics.median(ratios):.2f} ({ratios[0]:.2f} to {ratios[-1]:.2f})"
        print(f"  {name:26}{statistics.median(series):8,.0f}{ratio if name != 'isokex' else ''}", flush=True)


def main(program: str, rounds: str = "9", seconds: str = "2") -> None:
    with daemons.Hosts() as hosts, tunnels.Tunnels(hosts) as stack:
        target = int(stack.enter_context(running(program, "target")).stdout.readline())
        web, db = hosts.pair(suite=None)
        client = stack.connect(web, stack.serve(db, f"127.0.0.1:{target}").address)
        ports = {"isokex": int(client.address.split(":")[1]), "no tunnel": target}
        if shutil.which("stunnel4"):
            ports |= {name: start_stunnels(stack, hosts.folder, target, text) for name, text in STUNNELS.items()}
        else:
            print("stunnel4 is not on the path, so these are our figures alone")
        print(f"{cpu_name()}, medians of {rounds} rounds")
        for work in UNITS:
            measure(program, work, ports, int(rounds), seconds)
        print("our connections:", client.endings(), "in", client.metric("handshakes_total"), "handshakes")


if __name__ == "__main__":
    main(*sys.argv[1:])
