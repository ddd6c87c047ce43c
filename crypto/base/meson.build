# The rows of `struct backend`, from the list in crypto/params.
backend_initializers = []
foreach name, row : backends
  never = backend_max_lanes + 1
  stacks_from = row['lanes'] > 1 ? row['stacks_from'] : [never, never, never]
  backend_initializers += '{"@0@", @1@, @2@, @3@, {@4@, @5@, @6@}}'.format(
    name, backend_initializers.length(), row['needs'], row['lanes'], stacks_from[0], stacks_from[1], stacks_from[2],
  )
endforeach
configure_file(output: 'backend_table.h', configuration: {
  'BACKEND_COUNT': backends.keys().length(),
  'BACKEND_MAX_LANES': backend_max_lanes,
  'BACKEND_ROWS': ', '.join(backend_initializers),
})

base_dep = declare_dependency(
  include_directories: top_include,
  link_with: static_library('base', 'backend.c', 'cpu.c', 'ct.c', 'declassify.c', 'dit.c', 'keccak.c', 'status.c',
    include_directories: top_include,
  ),
)
