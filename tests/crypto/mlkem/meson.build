executable('mlkem_driver', 'mlkem_driver.c', dependencies: [mlkem_dep, lines_dep])
test('mlkem', python, args: [pytest, files('test_mlkem.py')], env: test_env, suite: 'core', timeout: 300)

if have_taint
  test('mlkem-taint', valgrind, suite: 'taint', timeout: 300,
    args: [taint_args, executable('mlkem_taint', 'mlkem_taint.c', dependencies: [mlkem_dep, taint_dep])],
  )
endif
