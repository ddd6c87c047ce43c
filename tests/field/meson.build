field_operation_libraries = []
field_instance_symbols = []
foreach name, instance : field_instances + field_test_instances
  field_operation_libraries += static_library('operations_' + name, 'operations.c',
    c_args: instance['c_args'],
    dependencies: instance['dep'],
    build_by_default: false,
  )
  field_instance_symbols += name + '_instance'
endforeach

# The benchmark uses this too.
field_operations_dep = declare_dependency(
  sources: [
    files('find.c'),
    configure_file(input: 'instances.c.in', output: 'instances.c', configuration: {
      'names': ', '.join(field_instance_symbols),
      'addresses': '&' + ', &'.join(field_instance_symbols),
    }),
  ],
  link_with: field_operation_libraries,
  dependencies: base_dep,
)

field_driver = executable('field_driver', 'driver.c', dependencies: field_operations_dep)
test('field', python,
  args: [pytest, files('test_field.py')],
  env: test_env,
  depends: field_driver,
  suite: 'core',
  timeout: 300,
)

bench_field = executable('bench_field', '../../bench/field.c', dependencies: field_operations_dep)
benchmark('field', bench_field, timeout: 300)
