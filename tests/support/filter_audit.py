"""Records each system call that a daemon's filter refuses. ISOKEX_AUDIT_FILTER=1 turns it on, and needs Linux 5.8.

The daemon runs with audit_filter.c preloaded, and its refusals come here as seccomp notifications (seccomp_unotify(2)).
"""

import contextlib
import ctypes
import errno
import fcntl
import os
import select
import socket
import struct
import threading

from support.driver import BUILD

PRELOAD = BUILD / "tests" / "support" / "audit_filter.so"
AUDITING = os.environ.get("ISOKEX_AUDIT_FILTER") == "1" and PRELOAD.exists()

# A filter cannot see clone3's flags, so ours says that clone3 does not exist. The C library then calls clone.
MEANT_TO_BE_REFUSED = {"clone3"}

RECEIVE, SEND = 0xC0502100, 0xC0182101
NOTIFICATION = struct.Struct("QIIiIQ6Q")  # Its id, the thread, flags; the call, its architecture, address, arguments.
RESPONSE = struct.Struct("QqiI")  # The id, a result, an error, flags.


def call_name(architecture, number):
    resolve = ctypes.CDLL("libseccomp.so.2").seccomp_syscall_resolve_num_arch
    resolve.argtypes, resolve.restype = [ctypes.c_uint32, ctypes.c_int], ctypes.c_char_p
    return (resolve(architecture, number) or str(number).encode()).decode()


class FilterAudit(contextlib.AbstractContextManager):
    """`refused` lists (name, first three arguments). The `with` block fails if a refusal was unexpected."""

    def __init__(self):
        self.refused = []
        self._ours, self._theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def popen_options(self, options):
        environment = dict(options.get("env", os.environ), ISOKEX_AUDIT_CHANNEL=str(self._theirs.fileno()))
        environment["LD_PRELOAD"] = f"{PRELOAD} {environment.get('LD_PRELOAD', '')}"
        return options | {"env": environment, "pass_fds": [*options.get("pass_fds", ()), self._theirs.fileno()]}

    def _refuse(self, listener):
        with contextlib.suppress(FileNotFoundError):  # The thread was interrupted, or has gone.
            notification = fcntl.ioctl(listener, RECEIVE, bytes(NOTIFICATION.size))
            identifier, _, _, number, architecture, _, *arguments = NOTIFICATION.unpack(notification)
            self.refused.append((call_name(architecture, number), *map(hex, arguments[:3])))
            fcntl.ioctl(listener, SEND, RESPONSE.pack(identifier, 0, -errno.ENOSYS, 0))

    def _serve(self):
        poll, listeners = select.poll(), set()
        poll.register(self._ours, select.POLLIN)
        while True:
            for descriptor, events in poll.poll():
                if descriptor not in listeners:
                    _, received, _, _ = socket.recv_fds(self._ours, 1, 1)
                    if not received:
                        for listener in listeners:
                            os.close(listener)
                        return
                    listeners.update(received)
                    poll.register(received[0], select.POLLIN)
                elif events & select.POLLIN:
                    self._refuse(descriptor)
                else:
                    listeners.remove(descriptor)
                    poll.unregister(descriptor)
                    os.close(descriptor)

    def __exit__(self, *_):
        with self._ours, self._theirs:
            self._theirs.shutdown(socket.SHUT_WR)
            self._thread.join()
        unmeant = {call for call in self.refused if call[0] not in MEANT_TO_BE_REFUSED}
        assert not unmeant, f"the filter refused {sorted(unmeant)}"
