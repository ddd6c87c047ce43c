# Each set of kernels.h is compiled once, and the scheme once for each size over each set.
mlkem_ranks = {'768': 3, '1024': 4}
mlkem_kernel_sets = {'portable': ['-DKECCAK_STATES=1']}
if host_machine.cpu_family() == 'x86_64'
  mlkem_kernel_sets += {'avx2': ['-DKECCAK_STATES=4', '-mavx2']}
endif

mlkem_kernel_deps = {}
mlkem_engines = []
foreach name, flags : mlkem_kernel_sets
  tables = custom_target(output: name + '_tables.h', depfile: name + '_tables.h.d',
    command: [generate, 'tables.mlkem', name],
  )
  c_args = [flags, '-DKERNELS="mlkem_@0@"'.format(name)]
  kernels_dep = declare_dependency(
    compile_args: c_args,
    dependencies: base_dep,
    link_with: static_library('mlkem_' + name, 'encode_' + name + '.c', 'ntt_' + name + '.c', 'sponges.c', tables,
      c_args: c_args,
      dependencies: base_dep,
    ),
  )
  mlkem_kernel_deps += {name: kernels_dep}
  foreach size, rank : mlkem_ranks
    engine = 'mlkem@0@_@1@'.format(size, name)
    mlkem_engines += static_library(engine, 'mlkem.c',
      c_args: ['-DRANK=@0@'.format(rank), '-DENGINE=' + engine],
      dependencies: kernels_dep,
    )
  endforeach
endforeach

mlkem_dep = declare_dependency(
  dependencies: base_dep,
  link_with: static_library('mlkem', 'dispatch.c', dependencies: base_dep, link_with: mlkem_engines),
)
