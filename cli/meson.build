microhttpd_dep = dependency('libmicrohttpd', version: '>= 0.9.71', required: get_option('microhttpd'))

cli_input_sources = files('cli.c', 'load.c', 'options.c', 'report.c', 'save.c')

# It carries libisokex's objects, so that it runs from any prefix without a library path.
isokex = executable('isokex',
  cli_input_sources,
  'bench.c', 'bench_load.c', 'bench_ops.c', 'child.c', 'demo.c', 'histogram.c', 'host.c', 'http.c',
  'keys.c', 'main.c', 'net.c', 'peers.c', 'primitives.c', 'private.c', 'watch.c',
  objects: libisokex.extract_all_objects(recursive: false),
  c_args: '-DHAVE_MICROHTTPD=@0@'.format(microhttpd_dep.found().to_int()),
  include_directories: isokex_include,
  dependencies: [proto_dep, sodium_dep, microhttpd_dep],
  install: true,
)
