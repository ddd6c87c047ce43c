daemon_sources += files(
  'audit.c', 'blocks.c', 'change.c', 'claim.c', 'endorsed.c', 'endorsed_pairing.c', 'first_start.c', 'folder.c',
  'health.c', 'host.c', 'identities.c', 'identity_changes.c', 'identity_file.c', 'identity_keygen.c', 'introduction.c',
  'known_peers.c', 'observers.c', 'own_endorsements.c', 'pair_cache.c', 'pairings.c', 'peer_changes.c', 'peer_files.c',
  'peers.c', 'policy.c', 'reload.c', 'roster.c', 'state.c',
)
