ake_dep = declare_dependency(
  dependencies: kem_dep,
  link_with: static_library('ake',
    'card.c', 'card_text.c', 'flows.c', 'gate.c', 'handshake.c', 'hedge.c', 'identity.c',
    'pairing.c', 'replay.c', 'result.c', 'sigma.c',
    dependencies: kem_dep,
  ),
)
