foreach name : ['library', 'requests']
  test('libclient-' + name,
    executable('test_' + name, 'test_@0@.c'.format(name), 'mock_daemon.c',
      objects: libisokex_objects,
      include_directories: isokex_include,
      dependencies: [cmocka_dep, proto_dep],
      link_args: '-Wl,--wrap=malloc,--wrap=calloc,--wrap=free',
    ),
    suite: 'service', timeout: 300,
  )
endforeach

# test_embedding.py builds it from outside the tree. This shows it to the compiler's warnings too.
executable('consumer_main', 'consumer/main.c', dependencies: isokex_dep)
