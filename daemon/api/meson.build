daemon_sources += files(
  'changes.c', 'grant.c', 'grant_watches.c', 'identities.c', 'keys.c', 'peers.c', 'primitives.c', 'relay.c',
  'routes.c', 'status.c', 'watches.c',
)
