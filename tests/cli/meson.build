test('cli-histogram',
  executable('test_histogram', 'test_histogram.c', histogram_source,
    include_directories: top_include,
    dependencies: cmocka_dep,
  ),
  suite: 'service', timeout: 300,
)

if have_taint
  test('cli-key-file-taint', valgrind, suite: 'taint', timeout: 300,
    args: [
      taint_args,
      '--suppressions=' + meson.current_source_dir() / 'libsodium.supp',
      executable('key_file_taint', 'key_file_taint.c',
        objects: isokex_objects,
        include_directories: isokex_include,
        dependencies: [isokex_needs, kem_dep, taint_dep],
        link_args: '-Wl,--wrap=main',
      ),
      files('openssl/seed-priv.pem', 'openssl/seed-only.pem', 'openssl/oqskeypair.pem'),
    ],
  )
endif

tunnel_load = executable('tunnel_load', '../../bench/tunnel_load.c',
  include_directories: top_include,
  dependencies: threads_dep,
)
benchmark('tunnel', python, args: [files('../../bench/tunnel.py'), tunnel_load],
  env: test_env, depends: [isokexd, isokex, proto_python], timeout: 600,
)
