executable('protocol_driver', 'protocol_driver.c', 'host.c',
  dependencies: [ake_dep, lines_dep],
  link_args: ['-Wl,--wrap=malloc', '-Wl,--wrap=calloc'],
)

protocol_env = test_env
if libcrypto_dep.found()
  protocol_env.set('ISOKEX_OPENSSL', libcrypto_dep.get_variable(pkgconfig: 'prefix') / 'bin' / 'openssl')
endif
protocol_long_env = protocol_env
protocol_long_env.set('ISOKEX_LONG', '1')

foreach name : ['cards', 'flows', 'provider', 'suites', 'tampering']
  arguments = [pytest, files('test_@0@.py'.format(name))]
  test('protocol-' + name, python, args: arguments, env: protocol_env, timeout: 300,
    suite: libcrypto_dep.found() ? ['core', 'libcrypto'] : 'core',
  )
  if name in ['flows', 'suites', 'tampering']
    test('protocol-' + name + '-long', python, args: arguments, env: protocol_long_env, suite: 'long', timeout: 900)
  endif
endforeach

executable('isokexd_showing_seeds', 'show_seeds.c',
  objects: isokexd.extract_all_objects(recursive: false),
  dependencies: daemon_dep,
  link_args: '-Wl,--wrap=csidh_act_batch',
)
test('daemon-seeds', python, args: [pytest, files('test_daemon_seeds.py')], env: test_env, suite: 'core', timeout: 300)

# libcrypto declassifies nothing, so valgrind would report its every public branch.
if have_taint and not libcrypto_dep.found()
  test('protocol-taint', valgrind, suite: 'taint', timeout: 300,
    args: [
      taint_args,
      '--suppressions=' + meson.current_source_dir() / 'libsodium.supp',
      executable('protocol_taint', 'protocol_taint.c', 'allowance.c', 'host.c', 'stand_ins.c',
        dependencies: [ake_dep, taint_dep],
        link_args: [
          '-Wl,--wrap=csidh_act_batch,--wrap=csidh_validate_batch,--wrap=csidh_key_sample',
          '-Wl,--wrap=mlkem_keygen,--wrap=mlkem_encaps,--wrap=sike_batch,--wrap=crypto_scalarmult_base',
        ],
      ),
    ],
  )
  test('planted-leaks', python, args: [pytest, files('test_planted_leaks.py')], env: test_env,
    suite: 'long',
    timeout: 3600,
  )
endif
