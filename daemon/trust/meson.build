daemon_sources += files(
  'audit.c', 'change.c', 'first_start.c', 'folder.c', 'health.c', 'host.c', 'identities.c', 'pair_cache.c',
  'pairings.c', 'peer_files.c', 'peers.c', 'policy.c', 'reload.c', 'roster.c', 'state.c',
)
