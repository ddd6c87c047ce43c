# Usage: custom_target(command: [generate, MODULE, ARGUMENT...], capture: true,
#                      depend_files: [generator_files, the module's own files])
generate = [python, '-B', files('__main__.py')]
generator_files = files('field.py', '../params/parameters.json')

header_generator_files = [generator_files, files('header.py')]
x86_generator_files = files('assembly.py', 'x86.py')
adx_generator_files = [x86_generator_files, files('adx.py', 'adx_products.py')]
