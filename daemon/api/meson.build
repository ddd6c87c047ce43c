daemon_sources += files(
  'changes.c', 'grant.c', 'grant_watches.c', 'identities.c', 'introduce.c', 'keys.c', 'nike.c',
  'own_endorsements.c', 'peers.c', 'primitives.c', 'relay.c', 'reload.c', 'routes.c', 'seal.c', 'status.c',
  'terms.c', 'watches.c',
)
