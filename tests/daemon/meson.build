foreach name : ['pool', 'schedule']
  test('daemon-' + name,
    executable('test_' + name, 'test_' + name + '.c', dependencies: [daemon_dep, cmocka_dep]),
    suite: 'service', timeout: 300,
  )
endforeach

# A case named test_long_* or test_extra_* belongs to that suite.
cases = {'service': 'not test_long_ and not test_extra_', 'long': 'test_long_', 'extra': 'test_extra_'}
foreach name, suites : {
  'limits': ['service', 'long'],
  'log': ['service'],
  'memory': ['service', 'long'],
  'model': ['service', 'long'],
  'primitives': ['service'],
  'relay': ['service', 'long'],
  'socket': ['service'],
  'status': ['service', 'extra'],
  'stock': ['service'],
  'turns': ['service', 'long'],
}
  foreach suite : suites
    test('daemon-' + name + (suite == 'service' ? '' : '-' + suite), python,
      args: [pytest, files('test_daemon_' + name + '.py'), '-k', cases[suite]],
      env: test_env, depends: [isokexd, isokexd_with_suspend, proto_python], suite: suite,
      timeout: suite == 'long' ? 1200 : 300,
    )
  endforeach
endforeach

benchmark('daemon', python,
  args: [files('../../bench/daemon.py'), '--csidh', csidh_speed, '--peer', 'ISOKEX_PEER_HIGHCTIDH',
    'overhead', 'status', 'scaling', 'latency', 'overload', 'flood'],
  env: test_env, depends: [isokexd, proto_python], timeout: 600,
)

foreach family, peer_and_cases : {
  'csidh': ['ISOKEX_PEER_HIGHCTIDH', 'action-512:12', 'action-1024:4', 'action-2048:1'],
  'sike': ['ISOKEX_PEER_SIDH', 'decaps-434:64', 'decaps-503:48', 'decaps-610:24', 'decaps-751:16'],
}
  benchmark('socket-' + family, python,
    args: [files('../../bench/compare.py', '../../bench/through_socket.py'), '--peer', peer_and_cases],
    env: test_env, depends: [isokexd, isokex], timeout: 600,
  )
endforeach
