# Ten minutes, or $ISOKEX_SOAK_SECONDS.
test('soak', python, args: [pytest, '-s', files('test_soak.py')], env: test_env, suite: 'long', timeout: 0)
