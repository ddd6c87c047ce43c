daemon_args = get_option('b_sanitize') == 'none' ? [] : ['-DSANITIZED']
daemon_needs = [acceptor_dep]
daemon_sources = []
foreach layer : ['util', 'system', 'config', 'pool', 'x509', 'trust', 'exchange', 'link', 'server', 'api']
  subdir(layer)
endforeach

# Everything but main, so that tests can link the parts that they need.
daemon_dep = declare_dependency(
  dependencies: daemon_needs,
  link_with: static_library('daemon', daemon_sources, c_args: daemon_args, dependencies: daemon_needs),
)

# Lazy binding would spill a worker's registers, and leave the table of functions writable.
isokexd = executable('isokexd', 'main.c',
  dependencies: daemon_dep,
  link_args: '-Wl,-z,relro,-z,now',
  install: true,
  install_rpath: kem_install_rpath,
)
