csidh_driver = executable('csidh_driver', 'driver.c',
  dependencies: [csidh_dep, csidh_set_deps['toy'], lines_dep],
)
test('csidh', python,
  args: [pytest, files('test_csidh_action.py', 'test_csidh_keys.py', 'test_csidh_validation.py')],
  env: test_env,
  depends: csidh_driver,
  suite: 'core',
  timeout: 300,
)

csidh_speed = executable('csidh_speed', '../../bench/csidh_speed.c', dependencies: [csidh_dep, sodium_dep])
