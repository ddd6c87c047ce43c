tunnel_sources = files(
  'connections.c', 'counters.c', 'destination.c', 'listeners.c', 'places.c', 'proxy_header.c',
  'pump.c', 'renewer.c', 'standard_streams.c', 'tunnel.c',
)
