# Usage: custom_target(command: [generate, MODULE, ARGUMENT...], capture: true,
#                      depend_files: [generator_files, the module's own files])
generate = [python, '-B', files('__main__.py')]
generator_files = files('field.py', '../params/parameters.json')

x86_generator_files = files('assembly.py', 'x86/assembler.py')
lane_generator_files = [x86_generator_files, files('lanes/double_bounds.py', 'lanes/double_limbs.py')]
header_generator_files = [generator_files, lane_generator_files, files('tables/field_header.py')]
adx_generator_files = [x86_generator_files, files('x86/adx.py', 'x86/adx_products.py', 'x86/adx_fp2.py')]
aarch64_generator_files = files('assembly.py', 'arm/assembler.py', 'arm/aarch64.py')
avx2_generator_files = [
  lane_generator_files,
  files('lanes/avx2_registers.py', 'lanes/avx2.py', 'lanes/avx2_numbers.py', 'lanes/avx2_reduction.py', 'lanes/double_products.py'),
]
