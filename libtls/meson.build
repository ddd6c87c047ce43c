openssl_dep = dependency('openssl', version: '>= 3.0', required: get_option('tls'))
if not openssl_dep.found()
  subdir_done()
endif

isokex_tls_include = include_directories('include')
isokex_tls_needs = [common_dep, hash_dep, openssl_dep, threads_dep]
tls_version_script = meson.current_source_dir() / 'libisokex-tls.map'

libisokex_tls = library('isokex-tls',
  'client.c', 'connection.c', 'endorsements.c', 'endpoint.c', 'opening.c', 'peers.c', 'psks.c', 'renewals.c',
  'server.c', 'strangers.c', 'tls_session.c', 'wire.c',
  include_directories: isokex_tls_include,
  dependencies: [isokex_dep, isokex_tls_needs],
  link_args: '-Wl,--version-script=' + tls_version_script,
  link_depends: tls_version_script,
  version: '1.0.0',
  install: true,
  install_rpath: kem_install_rpath,
)
isokex_tls_dep = declare_dependency(
  include_directories: isokex_tls_include,
  link_with: libisokex_tls,
  dependencies: [isokex_dep, openssl_dep],
)

install_headers('include/isokex-tls.h')
import('pkgconfig').generate(libisokex_tls,
  description: 'TLS 1.3 with post-quantum keys from isokexd',
  requires: [libisokex, openssl_dep],
)
