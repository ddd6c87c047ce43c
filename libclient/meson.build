isokex_include = include_directories('include')
version_script = meson.current_source_dir() / 'libisokex.map'

libisokex = library('isokex',
  'call.c', 'client.c', 'connection.c', 'dial.c', 'host_request.c', 'relay.c', 'reply.c',
  'request.c', 'result.c', 'watch.c',
  include_directories: isokex_include,
  dependencies: proto_dep,
  link_args: '-Wl,--version-script=' + version_script,
  link_depends: version_script,
  version: '1.0.0',
  install: true,
)
isokex_dep = declare_dependency(
  include_directories: isokex_include,
  link_with: libisokex,
  version: meson.project_version(),
)
meson.override_dependency('isokex', isokex_dep)

install_headers('include/isokex.h')
import('pkgconfig').generate(libisokex,
  description: 'Authenticated post-quantum shared secrets from isokexd',
)
