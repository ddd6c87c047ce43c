if openssl_dep.found()
  test_builds += executable('tls_driver', 'tls_driver.c',
    objects: library_objects,
    include_directories: isokex_includes,
    dependencies: [isokex_tls_needs, proto_dep],
    link_args: '-Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=strdup',
  )
endif
