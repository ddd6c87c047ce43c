base_driver = executable('base_driver', 'base_driver.c', dependencies: [base_dep, lines_dep])
base_tests = files('test_base.py', 'test_branch_protection.py')
if host_machine.cpu_family() == 'aarch64'
  executable('dit_probe', 'dit_probe.c', dependencies: [base_dep, dependency('threads')],
    link_args: '-Wl,--wrap=getauxval',
  )
  base_tests += files('test_dit.py')
endif
test('base', python, args: [pytest, base_tests], env: test_env, suite: 'core', timeout: 300)

if have_taint
  executable('leaky_control', 'leaky_control.c', dependencies: [base_dep, taint_dep])
  foreach name : ['taint_control', 'core_objects']
    test('base-' + name.replace('_', '-'), python, args: [pytest, files('test_' + name + '.py')], env: test_env,
      suite: 'taint', timeout: 300,
    )
  endforeach
endif
