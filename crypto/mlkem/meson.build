mlkem_tables = custom_target(
  output: 'mlkem_tables.h',
  input: '../gen/tables/mlkem.py',
  command: [python, '@INPUT@'],
  capture: true,
)

mlkem_dep = declare_dependency(
  dependencies: base_dep,
  link_with: static_library('mlkem', 'encode.c', 'mlkem.c', 'ntt.c', 'sample.c', mlkem_tables,
    dependencies: base_dep,
  ),
)
