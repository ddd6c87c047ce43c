# tests/fuzz/run builds these as libFuzzer programs. Any other build only compiles them.
daemon_parts = daemon_dep
fuzz_targets = {
  'card': {},
  'config': {'wraps': ['getpwnam', 'getgrnam']},
  'handshake': {},
  'link': {'sources': files('../daemon/link/core/network.c', '../daemon/link/core/simulation.c')},
  'request': {'wraps': ['tcp_dial', 'state_write']},
  'response': {'wraps': ['dial_daemon'], 'objects': libisokex.extract_all_objects(recursive: false)},
  'roster': {},
  'state': {},
}

fuzz_common = static_library('fuzz', 'fuzz.c', dependencies: daemon_parts)
foreach name, target : fuzz_targets
  if not get_option('fuzz')
    static_library('fuzz_' + name, name + '.c', dependencies: daemon_parts, include_directories: isokex_include)
    continue
  endif
  link_args = ['-fsanitize=fuzzer']
  foreach wrapped : target.get('wraps', []) + ['tags_match', 'csidh_act_batch', 'log_write']
    link_args += '-Wl,--wrap=' + wrapped
  endforeach
  executable('fuzz_' + name, name + '.c', target.get('sources', []),
    objects: target.get('objects', []),
    include_directories: isokex_include,
    dependencies: daemon_parts,
    link_whole: fuzz_common,
    link_args: link_args,
  )
endforeach
