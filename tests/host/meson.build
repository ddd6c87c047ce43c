test('host util', executable('test_util', 'test_util.c', dependencies: [daemon_util_dep, cmocka_dep]),
  suite: 'service', timeout: 300,
)
if not is_variable('isokexd')
  subdir_done()
endif

if have_filter
  test('host filter', executable('test_filter', 'test_filter.c', dependencies: [daemon_dep, cmocka_dep]),
    suite: 'service', timeout: 300,
  )
endif

wraps = []
foreach name : ['openat64', 'write', 'close', 'fsync', 'renameat', 'unlinkat', 'malloc', 'calloc', 'realloc',
                'reallocarray', 'secret_alloc', 'strdup', 'strndup', 'asprintf', 'open_memstream', 'uv_try_write',
                'getpwnam', 'card_parse']
  wraps += '-Wl,--wrap=' + name
endforeach
executable('isokexd_with_faults', 'faults.c',
  objects: isokexd.extract_all_objects(recursive: false),
  dependencies: daemon_dep,
  link_args: wraps,
)

host_env = test_env
host_env.set('PYTHONPATH', meson.project_source_root() / 'tests', meson.project_source_root() / 'tests' / 'reference')
host_env.set('ISOKEX_HAVE_FILTER', have_filter.to_string())
host_env.set('ISOKEX_HAVE_SYSTEMD', systemd_dep.found().to_string())

foreach name : ['config', 'state', 'peers', 'roster', 'policy', 'many_peers', 'hardening', 'disk_faults',
                'reload', 'health', 'recipes']
  test('host ' + name, python, args: [pytest, files('test_@0@.py'.format(name))],
    env: host_env, suite: 'service', timeout: 300,
  )
endforeach
test('host memory_faults', python, args: [pytest, files('test_memory_faults.py'), '-k', 'nothing_is_lost'],
  env: host_env, suite: 'service', timeout: 300,
)
test('host memory_faults at every site', python, args: [pytest, files('test_memory_faults.py'), '-k', 'every_site'],
  env: host_env, suite: 'long', timeout: 600,
)
foreach name : ['systemd', 'filtered_dns', 'workers', 'health_mounts']
  test('host ' + name, python, args: [pytest, files('test_@0@.py'.format(name))],
    env: host_env, suite: 'extra', timeout: 300,
  )
endforeach

benchmark('peers', python, args: files('bench_peers.py'), env: host_env, timeout: 300)
