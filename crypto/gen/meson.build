# Usage: custom_target(command: [generate, MODULE, ARGUMENT...], capture: true,
#                      depend_files: [generator_files, the module's own files])
generate = [python, '-B', files('__main__.py')]
generator_files = files('field.py', '../params/parameters.json')

x86_generator_files = files('assembly.py', 'x86.py')
lane_generator_files = [x86_generator_files, files('exact.py', 'lanes.py')]
header_generator_files = [generator_files, lane_generator_files, files('header.py')]
adx_generator_files = [x86_generator_files, files('adx.py', 'adx_products.py', 'sike_adx.py')]
aarch64_generator_files = files('assembly.py', 'arm64.py', 'aarch64.py')
avx2_generator_files = [
  lane_generator_files,
  files('allocation.py', 'avx2.py', 'avx2_numbers.py', 'avx2_reduction.py', 'columns.py'),
]
