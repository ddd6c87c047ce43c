records_generated = custom_target('records.pb-c',
  input: 'records.proto',
  output: ['records.pb-c.c', 'records.pb-c.h'],
  command: [protoc_c, '--proto_path=@CURRENT_SOURCE_DIR@', '--c_out=@OUTDIR@', '@INPUT@'],
)

# A library of its own, without libuv, which a simulation or a fuzzer can drive.
link_core_dep = declare_dependency(
  sources: records_generated[1],
  dependencies: daemon_util_dep,
  link_with: static_library('link_core', records_generated,
    'calls.c', 'coalesce.c', 'deadlines.c', 'endorsements.c', 'epochs.c', 'fair_queue.c', 'hello.c', 'key_origin.c',
    'key_store.c', 'last_errors.c', 'link.c', 'link_handshake.c', 'link_timer.c', 'mesh.c', 'offers.c', 'pieces.c',
    'preamble.c', 'records.c', 'remote_peer.c', 'renewal.c', 'shared_keys.c', 'strangers.c', 'stream.c', 'throttle.c',
    'watchers.c',
    dependencies: daemon_util_dep,
  ),
)
daemon_needs += link_core_dep
