"""A PC in Debian's bochs that runs firmware.s, driven through the debugger on its standard input."""

import collections
import os
import pathlib
import re
import struct
import subprocess

MEMORY = 256 << 20
FRAME_ADDRESS = 0x8000
Frame = collections.namedtuple("Frame", "rax rdi rsi rdx r10 r8 r9 flags rip rsp fs xcr0")

CYLINDERS = 60  # Of 16 heads and 63 sectors.
FIRST_FREE_ADDRESS = 32 << 20  # Above the firmware's copy of the disk.

# The display `term` draws on a terminal of its own. Unlike the default, it needs no X server and opens no port.
CONFIG = """
cpu: model={cpu}, ips=1000000, reset_on_triple_fault=0
megs: {megabytes}
romimage: file=rom
ata0-master: type=disk, path=disk, mode=flat, cylinders={cylinders}, heads=16, spt=63
display_library: term, options="hideIPS"
vga: extension=none, update_freq=1
sound: driver=dummy
speaker: enabled=0
magic_break: enabled=1
log: log
panic: action=fatal
"""


class Machine:
    """It is stopped except during `resume`. Writes to its memory take effect then."""

    def __init__(self, folder, cpu):
        self.folder, self.patches, self.instructions = folder, [], 0
        subprocess.run(["as", pathlib.Path(__file__).with_name("firmware.s"), "-o", folder / "rom"], check=True)
        subprocess.run(["objcopy", "-O", "binary", "-j", ".text", folder / "rom"], check=True)
        (folder / "config").write_text(CONFIG.format(cpu=cpu, megabytes=MEMORY >> 20, cylinders=CYLINDERS))
        self.disk = open(folder / "disk", "wb", buffering=0)
        self.disk.truncate(CYLINDERS * 16 * 63 * 512)
        # Not meson's MALLOC_PERTURB_, with which the machine's memory would not start as zeros.
        environment = {"PATH": os.environ["PATH"], "TERM": "vt100"}
        self.process = subprocess.Popen(
            ["setpriv", "--pdeathsig", "KILL", "bochs-bin", "-q", "-f", "config"],  # It must not outlive us.
            cwd=folder, env=environment, bufsize=0,
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
        )
        self.until_prompt()
        self.command("continue")

    def close(self):
        self.process.kill()
        self.process.wait()

    def until_prompt(self):
        output = b""
        while not re.search(rb"<bochs:\d+> $", output):
            output += (more := self.process.stdout.read(4096))
            if not more:
                self.fail(output.decode(errors="replace"))
        return output.decode(errors="replace")

    def fail(self, output):
        log = self.folder / "log"
        raise RuntimeError(f"bochs stopped:\n{log.read_text()[-3000:] if log.exists() else ''}{output}")

    def command(self, line):
        self.process.stdin.write(line.encode() + b"\n")
        return self.until_prompt()

    def read(self, address, size):
        if size:
            self.command(f'writemem "dump" {address:#x} {size}')
        return (self.folder / "dump").read_bytes() if size else b""

    def write(self, address, data):
        assert address + len(data) <= MEMORY
        if data:
            self.patches += [struct.pack("<QQ", address, len(data)), data]

    def resume(self, frame):
        """Runs from these registers to the next system call, and returns the registers there."""
        self.write(FRAME_ADDRESS, struct.pack("<12Q", *(value % 2**64 for value in frame)))
        patches, self.patches = b"".join(self.patches) + bytes(16), []
        os.pwrite(self.disk.fileno(), struct.pack("<Q", 8 + len(patches)) + patches, 0)
        output = self.command("continue")
        if "Magic breakpoint" not in output:
            self.fail(output)
        self.instructions = int(re.search(r"Next at t=(\d+)", output)[1])
        return Frame(*struct.unpack("<12Q", self.read(FRAME_ADDRESS, 96)))
