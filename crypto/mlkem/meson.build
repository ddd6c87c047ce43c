mlkem_tables = custom_target(
  output: 'mlkem_tables.h',
  input: '../gen/tables/mlkem.py',
  command: [python, '@INPUT@'],
  capture: true,
)

# FIPS 203, table 2.
mlkem_sets = {
  '768': ['-DRANK=3', '-DU_BITS=10', '-DV_BITS=4'],
  '1024': ['-DRANK=4', '-DU_BITS=11', '-DV_BITS=5'],
}

mlkem_libraries = [static_library('mlkem', 'encode.c', 'ntt.c', 'sample.c', mlkem_tables, dependencies: base_dep)]
foreach size, parameters : mlkem_sets
  mlkem_libraries += static_library('mlkem' + size, 'mlkem.c',
    c_args: [parameters, '-DSET=mlkem' + size, '-DSET_NAME="ML-KEM-@0@"'.format(size)],
    dependencies: base_dep,
    link_with: mlkem_libraries[0],
  )
endforeach

mlkem_dep = declare_dependency(dependencies: base_dep, link_with: mlkem_libraries)
