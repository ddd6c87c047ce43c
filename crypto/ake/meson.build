ake_dep = declare_dependency(
  dependencies: kem_dep,
  link_with: static_library('ake',
    'card.c', 'card_text.c', 'flow_shape.c', 'flows.c', 'gate.c', 'handshake.c', 'hedge.c', 'identity.c',
    'link_keys.c', 'message.c', 'pairing.c', 'replay.c', 'result.c', 'seal.c', 'sigma.c',
    dependencies: kem_dep,
  ),
)
