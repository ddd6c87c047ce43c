# field_instances maps PRIME_KERNELS to what a scheme needs to compile its sources for it:
#
#   static_library(..., c_args: instance['c_args'], dependencies: instance['dep'])
#
# with 'prime', 'family' (csidh or sike), 'kernels' and 'lanes' to choose by. field_test_instances
# holds those that are not shipped: the toy prime, and 32-bit words on a 64-bit machine.
field_primes = {
  'csidh512': 'csidh', 'csidh1024': 'csidh', 'csidh2048': 'csidh', 'toy': 'csidh',
  'sikep434': 'sike', 'sikep503': 'sike', 'sikep610': 'sike', 'sikep751': 'sike',
}
has_64_bit_words = cc.sizeof('unsigned __int128') == 16

# Kernels other than the portable ones come from the module of crypto/gen that has their name.
field_kernels = {'portable': {}}
if has_64_bit_words
  field_kernels += {'portable32': {}}
endif
if host_machine.cpu_family() == 'x86_64'
  field_kernels += {
    'adx': {'module': 'x86.adx', 'generator': adx_generator_files},
    'avx2': {'module': 'lanes.avx2', 'generator': avx2_generator_files, 'lanes': 4, 'c_args': ['-mavx2']},
  }
elif host_machine.cpu_family() == 'aarch64'
  field_kernels += {'aarch64': {'module': 'arm.aarch64', 'generator': aarch64_generator_files}}
endif

field_instances = {}
field_test_instances = {}
foreach prime, family : field_primes
  foreach kernels, traits : field_kernels
    name = prime + '_' + kernels
    lanes = traits.get('lanes', 1)
    shipped = prime != 'toy' and kernels != 'portable32'
    c_args = [
      '-DFP_PRIME=' + prime,
      '-DFP_INSTANCE=' + name,
      '-DFP_PARAMETERS="crypto/field/@0@.h"'.format(name),
      traits.get('c_args', []),
    ]
    header = custom_target(
      output: name + '.h',
      command: [generate, 'tables.field_header', prime, has_64_bit_words ? kernels : 'portable32'],
      capture: true,
      depend_files: header_generator_files,
    )
    kernel_source = 'portable.c'
    if 'generator' in traits
      kernel_source = custom_target(
        output: name + '.S',
        command: [generate, traits['module'], prime],
        capture: true,
        depend_files: [generator_files, traits['generator']],
      )
    endif
    library = static_library('field_' + name,
      'fp.c', 'gcd.c', lanes == 1 ? 'limbs_scalar.c' : 'limbs_avx2.c', kernel_source, header,
      c_args: c_args,
      dependencies: base_dep,
      gnu_symbol_visibility: 'hidden',
      build_by_default: shipped,
    )
    instance = {
      name: {
        'prime': prime, 'family': family, 'kernels': kernels, 'lanes': lanes, 'c_args': c_args,
        # Every symbol here has its prefix, which a test checks, so a plain link is safe; and
        # link_whole would copy these objects into each static library that depends on them.
        'dep': declare_dependency(sources: header, link_with: library, dependencies: base_dep),
      },
    }
    if shipped
      field_instances += instance
    else
      field_test_instances += instance
    endif
  endforeach
endforeach
