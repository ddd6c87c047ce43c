# Plumbing that more than one program needs. Only the acceptor depends on more than the C library.
common_dep = declare_dependency(
  include_directories: top_include,
  link_with: static_library('common',
    'address.c', 'endorsement.c', 'escape.c', 'file.c', 'number.c', 'text.c', 'utf8.c',
    include_directories: top_include,
    pic: true,
  ),
)

if not client_only
  uv_dep = dependency('libuv')
  acceptor_dep = declare_dependency(
    dependencies: uv_dep,
    link_with: static_library('acceptor', 'acceptor.c', include_directories: top_include, dependencies: uv_dep),
  )
endif
