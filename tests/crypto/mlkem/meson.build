mlkem_drivers = [executable('mlkem_driver', 'mlkem_driver.c', dependencies: [mlkem_dep, lines_dep])]
foreach name, kernels_dep : mlkem_kernel_deps
  mlkem_drivers += executable('kernel_driver_' + name, 'kernel_driver.c', dependencies: [kernels_dep, lines_dep])
endforeach
test('mlkem', python, args: [pytest, files('test_mlkem.py', 'test_mlkem_kernels.py')], env: test_env,
  depends: [base_driver, mlkem_drivers], suite: 'core', timeout: 300,
)

# Sanitizers pad every frame.
if get_option('b_sanitize') == 'none'
  test('mlkem-stack', executable('mlkem_stack', 'mlkem_stack.c', dependencies: [mlkem_dep, cmocka_dep, threads_dep]),
    suite: 'core',
  )
endif

if have_taint
  test('mlkem-taint', valgrind, suite: 'taint', timeout: 300,
    args: [taint_args, executable('mlkem_taint', 'mlkem_taint.c', dependencies: [mlkem_dep, taint_dep])],
  )
endif

# The peer works from bytes in every case. Its portable build has a command of its own.
mlkem_speed = executable('mlkem_speed', '../../../bench/mlkem_speed.c', dependencies: [mlkem_dep, sodium_dep])
foreach size : mlkem_ranks.keys()
  foreach prefix, peer : {'': 'ISOKEX_PEER_MLKEM', 'portable-': 'ISOKEX_PEER_MLKEM_PORTABLE'}
    cases = []
    foreach operation : ['keygen', 'encaps', 'decaps', 'kept-encaps', 'kept-decaps']
      cases += '@0@@1@-@3@=@2@-@3@:2000'.format(prefix, operation, operation.split('-')[-1], size)
    endforeach
    name = prefix + 'mlkem' + size
    benchmark(name, python,
      args: [files('../../../bench/compare.py'), mlkem_speed, '--peer', peer, cases, '--json', name + '.json'],
      timeout: 600,
    )
  endforeach
endforeach
