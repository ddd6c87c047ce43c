# What the daemon and the command both need.
common_dep = declare_dependency(
  include_directories: top_include,
  dependencies: sodium_dep,
  link_with: static_library('common',
    'address.c', 'escape.c', 'text.c',
    include_directories: top_include,
    dependencies: sodium_dep,
  ),
)
