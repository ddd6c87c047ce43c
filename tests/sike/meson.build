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
