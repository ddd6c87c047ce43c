test('libclient-library',
  executable('test_library', 'test_library.c',
    objects: libisokex_objects,
    include_directories: isokex_include,
    dependencies: [cmocka_dep, proto_dep],
    link_args: '-Wl,--wrap=malloc,--wrap=calloc,--wrap=free',
  ),
  suite: 'service', timeout: 300,
)

# test_embedding.py builds it from outside the tree. This shows it to the compiler's warnings too.
executable('consumer_main', 'consumer/main.c', dependencies: isokex_dep)
