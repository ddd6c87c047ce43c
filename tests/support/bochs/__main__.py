"""Runs a Linux program of this build on an emulated processor with AVX-512, which qemu and valgrind lack.

It serves as ISOKEX_EXE_WRAPPER. There is no kernel in the machine: this file answers the few system calls that the
dynamic linker and a test driver make. The program gets one thread, the standard streams, and files to read.
"""

import argparse
import errno
import os
import pathlib
import struct
import sys
import tempfile

from machine import FIRST_FREE_ADDRESS, MEMORY, Frame, Machine

DYNAMIC_LINKER = pathlib.Path("/lib64/ld-linux-x86-64.so.2")
PAGE = 4096
STACK_BYTES = 2 << 20
MAP_FIXED, MAP_ANONYMOUS, ARCH_SET_FS = 0x10, 0x20, 0x1002
EXIT_GROUP = 231


class Process:
    def __init__(self, machine, xcr0):
        self.machine, self.free, self.fs, self.xcr0 = machine, FIRST_FREE_ADDRESS, 0, xcr0
        self.stack = self.allocate(STACK_BYTES)
        self.calls = {
            0: self.read, 1: self.write, 3: self.close, 5: self.fstat, 9: self.mmap, 10: self.ignore, 11: self.ignore,
            14: self.ignore, 17: self.pread, 20: self.writev, 107: self.geteuid, 158: self.arch_prctl, 234: self.tgkill,
            228: self.clock_gettime, 257: self.openat, 262: self.fstatat, 318: self.getrandom,
        }

    def allocate(self, size):
        """Memory is never used twice, so it holds zeros."""
        address, self.free = self.free, self.free + -(-size // PAGE) * PAGE
        assert self.free <= MEMORY
        return address

    def put(self, data):
        self.machine.write(address := self.allocate(len(data)), data)
        return address

    def load(self, command):
        """Loads the dynamic linker, which takes the program as its argument. Returns its first registers."""
        image = DYNAMIC_LINKER.read_bytes()
        entry, headers, count = struct.unpack_from("<24xQQ16xH", image)
        segments = [struct.unpack_from("<I4xQQ8xQQ", image, headers + 56 * i) for i in range(count)]
        base = self.allocate(max(address + size for _, _, address, _, size in segments))
        for kind, offset, address, stored, _ in segments:
            if kind == 1:
                self.machine.write(base + address, image[offset:offset + stored])
        arguments = [self.put(os.fsencode(word) + b"\0") for word in [DYNAMIC_LINKER, *command]]
        # As in the daemon. Lazy binding would save the vector registers on the stack.
        environment = [self.put(b"LD_BIND_NOW=1\0")]
        auxiliary = [3, base + headers, 5, count, 6, PAGE, 9, base + entry, 25, self.put(bytes(range(16))), 0, 0]
        words = [len(arguments), *arguments, 0, *environment, 0, *auxiliary]
        top = self.stack + STACK_BYTES - PAGE
        self.machine.write(top, struct.pack(f"<{len(words)}Q", *words))
        return Frame(*[0] * 7, flags=2, rip=base + entry, rsp=top, fs=0, xcr0=self.xcr0)

    def run(self, command):
        """Returns the exit status."""
        frame = self.load(command)
        while (frame := self.machine.resume(frame)).rax != EXIT_GROUP:
            try:
                result = self.calls[frame.rax](*frame[1:7]) if frame.rax in self.calls else -errno.ENOSYS
            except OSError as error:
                result = -error.errno
            frame = frame._replace(rax=result or 0, fs=self.fs)
        return frame.rdi % 256

    def stack_used(self):
        return len(self.machine.read(self.stack, STACK_BYTES - PAGE).lstrip(b"\0"))

    def string(self, address):
        return self.machine.read(address, PAGE).partition(b"\0")[0]

    def deliver(self, address, data):
        self.machine.write(address, data)
        return len(data)

    def ignore(self, *_):
        """mprotect, munmap and sigprocmask succeed, and do nothing."""

    def geteuid(self, *_):
        return os.geteuid()

    def openat(self, _, path, *__):
        return os.open(self.string(path), os.O_RDONLY)

    def close(self, file, *_):
        if file > 2:  # The standard streams are ours too.
            os.close(file)

    def read(self, file, address, size, *_):
        return self.deliver(address, os.read(file, size))

    def pread(self, file, address, size, offset, *_):
        return self.deliver(address, os.pread(file, size, offset))

    def write(self, file, address, size, *_):
        return os.write(file, self.machine.read(address, size))

    def writev(self, file, pieces, count, *_):
        table = self.machine.read(pieces, 16 * count)
        return sum(self.write(file, *piece) for piece in struct.iter_unpack("<QQ", table))

    def fstat(self, file, address, *_):
        found = os.stat(file)
        fields = found.st_dev, found.st_ino, found.st_mode, found.st_size, 1 << 16
        self.machine.write(address, struct.pack("<QQ8xI20xQQ80x", *fields))

    def fstatat(self, file, path, address, *_):
        self.fstat(self.string(path) or file, address)

    def mmap(self, address, size, _, flags, file, offset):
        data = b"" if flags & MAP_ANONYMOUS else os.pread(file, size, offset)
        if flags & MAP_FIXED:
            data = data.ljust(size + -size % PAGE, b"\0")
        else:
            address = self.allocate(size)
        self.machine.write(address, data)
        return address

    def arch_prctl(self, what, address, *_):
        if what != ARCH_SET_FS:
            return -errno.EINVAL
        self.fs = address

    def tgkill(self, _, __, signal, *___):
        sys.exit(f"the program sent itself signal {signal}")

    def getrandom(self, address, size, *_):
        return self.deliver(address, os.urandom(size))

    def clock_gettime(self, _, address, *__):
        """Each instruction takes a nanosecond."""
        self.machine.write(address, struct.pack("<QQ", *divmod(self.machine.instructions, 10**9)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cpu", default="tigerlake", help="one of those that `bochs --help cpu` lists")
    parser.add_argument("--xcr0", default=0xe7, type=lambda text: int(text, 0), help="the state that the system saves")
    parser.add_argument("--stack-limit", type=int, help="fail if the program used more bytes of stack than this")
    parser.add_argument("command", nargs=argparse.REMAINDER)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        machine = Machine(pathlib.Path(folder), options.cpu)
        try:
            process = Process(machine, options.xcr0)
            status = process.run(options.command)
            if options.stack_limit is not None and (used := process.stack_used()) > options.stack_limit:
                sys.exit(f"the program used {used} bytes of stack")
            return status
        finally:
            machine.close()


sys.exit(main())
