# Plumbing that more than one program needs. It depends on nothing but the C library.
common_dep = declare_dependency(
  include_directories: top_include,
  link_with: static_library('common',
    'address.c', 'escape.c', 'file.c', 'number.c', 'text.c', 'utf8.c',
    include_directories: top_include,
    pic: true,
  ),
)
