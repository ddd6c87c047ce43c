test('key store', executable('test_store', 'test_store.c', dependencies: [link_core_dep, cmocka_dep]),
  suite: 'service', timeout: 300,
)

test('link addresses', executable('test_tcp', 'test_tcp.c', dependencies: [daemon_dep, common_dep, cmocka_dep]),
  suite: 'service',
)

test_mesh = executable('test_mesh', 'test_mesh.c', 'network.c', 'simulation.c',
  dependencies: [link_core_dep, cmocka_dep],
)
test('link simulation', test_mesh, suite: 'service', timeout: 300)
test('link simulation, many seeds', test_mesh, args: '30', suite: 'long', timeout: 900)

if not protoc.found()
  subdir_done()
endif

custom_target('records_pb2',
  input: '../../daemon/link/core/records.proto',
  output: 'records_pb2.py',
  command: [protoc, '--proto_path=@SOURCE_ROOT@/daemon/link/core', '--python_out=@OUTDIR@', 'records.proto'],
  build_by_default: true,
)

foreach name, suite : {'keys': 'service', 'records': 'service', 'port': 'service', 'faults': 'service',
                       'suspend': 'service', 'warnings': 'service',
                       'networks': 'extra', 'guides': 'extra', 'wireguard': 'extra', 'slow_suite': 'long'}
  test('link ' + name, python, args: [pytest, files('test_link_@0@.py'.format(name))],
    env: test_env, suite: suite, timeout: 600,
    is_parallel: name != 'slow_suite',  # Each of its daemons needs a core to meet the default deadlines.
  )
endforeach

foreach name : ['rate', 'flood', 'removal', 'watchers']
  benchmark('link ' + name, python, args: [files('../../bench/links.py'), name], env: test_env, timeout: 300)
endforeach
