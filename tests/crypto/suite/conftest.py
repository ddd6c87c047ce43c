from support.protocol_hosts import drivers, host  # noqa: F401
