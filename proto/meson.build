protobuf_c_dep = dependency('libprotobuf-c')

# protobuf-c 1.5.1 deprecates its own protoc-c, in favour of protoc with a plugin.
protoc = find_program('protoc', required: false)
protoc_c = find_program('protoc-gen-c', required: false)
if protoc.found() and protoc_c.found()
  protoc_c = [protoc, '--plugin=protoc-gen-c=' + protoc_c.full_path()]
else
  protoc_c = find_program('protoc-c')
endif

proto_generated = custom_target('isokex.pb-c',
  input: 'isokex.proto',
  output: ['isokex.pb-c.c', 'isokex.pb-c.h'],
  command: [protoc_c, '--proto_path=@CURRENT_SOURCE_DIR@', '--c_out=@OUTDIR@', '@INPUT@'],
)

proto_sources = files('arena.c', 'frame.c', 'unpack.c')
proto_lib = static_library('proto', proto_sources, proto_generated,
  include_directories: top_include,
  dependencies: [common_dep, protobuf_c_dep],
  pic: true,
)
proto_dep = declare_dependency(
  sources: proto_generated[1],
  include_directories: top_include,
  link_with: proto_lib,
  dependencies: [common_dep, protobuf_c_dep],
)

if not meson.is_subproject()
  install_data('isokex.proto', install_dir: get_option('datadir') / 'isokex')
endif

# The tests speak the API from Python.
if protoc.found() and not client_only
  proto_python = custom_target('isokex_pb2',
    input: 'isokex.proto',
    output: 'isokex_pb2.py',
    command: [protoc, '--proto_path=@CURRENT_SOURCE_DIR@', '--python_out=@OUTDIR@', '@INPUT@'],
    build_by_default: true,
  )
endif
