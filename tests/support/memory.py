"""Searches for secrets in the memory of a daemon that was started with --debuggable."""

import re


def pages_of(process):
    """Every writable page, dead stack frames and freed blocks included."""
    pid, parts = process.pid, []
    with open(f"/proc/{pid}/maps") as maps, open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        for start, end in re.findall(r"^(\w+)-(\w+) rw", maps.read(), re.MULTILINE):
            memory.seek(int(start, 16))
            parts.append(memory.read(int(end, 16) - int(start, 16)))
    return b"".join(parts)


def writable_memory(daemon):
    daemon.call("noop")  # Once this is answered, the event loop has finished with all earlier requests.
    return pages_of(daemon.process)


def traces(memory, secrets):
    """The names of those secrets whose first 16 bytes, or whose other bytes, occur in the memory."""
    return [name for name, value in secrets.items() if value[:16] in memory or value[16:] in memory]
