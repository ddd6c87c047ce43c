daemon_sources += files(
  'admission.c', 'endorsed_admission.c', 'exchange.c', 'exchanges.c', 'fair_shares.c', 'gate_index.c', 'stock.c',
)
