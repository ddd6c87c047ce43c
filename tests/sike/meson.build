sike_driver = executable('sike_driver', 'sike_driver.c',
  link_whole: sike_engine_libraries,
  dependencies: [sike_dep, lines_dep],
)
test('sike-vectors', python,
  args: [pytest, files('test_sike_vectors.py')],
  env: test_env,
  depends: sike_driver,
  suite: 'core',
  timeout: 300,
)

sike_speed = executable('sike_speed', '../../bench/sike_speed.c', dependencies: [sike_dep, sodium_dep])
foreach prime, count : {'434': 40, '503': 32, '610': 16, '751': 12}
  cases = []
  foreach operation : ['keygen', 'encaps', 'decaps']
    cases += '@0@-@1@:@2@'.format(operation, prime, count)
    cases += 'batch-@0@-@1@=@0@-@1@:@2@'.format(operation, prime, count)
  endforeach
  benchmark('sikep' + prime, python,
    args: [files('../../bench/compare.py'), sike_speed, '--peer', 'ISOKEX_PEER_SIDH', cases],
    timeout: 600,
  )
endforeach
