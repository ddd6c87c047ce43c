# tests/fuzz/run builds these as libFuzzer programs. Any other build only compiles them.
daemon_parts = daemon_dep
fuzz_targets = {
  'blocks': {},
  'card': {},
  'config': {'wraps': ['getpwnam', 'getgrnam']},
  'envelope': {'sources': files('../crypto/ake/host.c')},
  'handshake': {},
  'key_file': {'objects': isokex.extract_objects(
    'io/blob.c', 'io/card_list.c', 'io/key_encoding.c', 'io/key_file.c', 'io/key_text.c', 'io/pem.c', 'io/read_file.c',
  )},
  'link': {'sources': files('../daemon/link/core/network.c', '../daemon/link/core/simulation.c')},
  'request': {'wraps': ['tcp_dial', 'state_write', 'authorities_count', 'authorities_cover', 'authorities_verify']},
  'response': {'wraps': ['dial_daemon'], 'objects': libisokex.extract_all_objects(recursive: false)},
  'roster': {},
  'state': {},
}
if openssl_dep.found()
  fuzz_targets += {'opening': {'wraps': ['dial_daemon'], 'objects': library_objects, 'needs': openssl_dep}}
endif
if have_authorities
  fuzz_targets += {'endorsement': {}}
endif
if have_etsi014
  fuzz_targets += {'etsi014': {'sources': etsi014_parser_sources, 'needs': jansson_dep}}
endif

fuzz_common = static_library('fuzz', 'fuzz.c', dependencies: daemon_parts)
foreach name, target : fuzz_targets
  needs = [daemon_parts, target.get('needs', [])]
  if not get_option('fuzz')
    static_library('fuzz_' + name, name + '.c', dependencies: needs, include_directories: isokex_includes)
    continue
  endif
  link_args = ['-fsanitize=fuzzer']
  foreach wrapped : target.get('wraps', []) + ['tags_match', 'csidh_act_batch', 'log_write']
    link_args += '-Wl,--wrap=' + wrapped
  endforeach
  executable('fuzz_' + name, name + '.c', target.get('sources', []),
    objects: target.get('objects', []),
    include_directories: isokex_includes,
    dependencies: needs,
    link_whole: fuzz_common,
    link_args: link_args,
  )
endforeach
