csidh_generator_files = [generator_files, files('../gen/tables/csidh_costs.py', '../gen/tables/csidh.py')]

# Compiled once for each instance and layout.
csidh_engine_sources = [curve_sources, files('dummy_free.c', 'engine.c', 'methods.c', 'round.c')]

csidh_common = static_library('csidh_common', 'dispatch.c', 'keys.c', 'strategy.c',
  dependencies: base_dep,
  gnu_symbol_visibility: 'hidden',
)

# csidh_builds maps PRIME_KERNELS to the c_args and dep with which to compile those sources, less
# -DCURVE_SPREAD; csidh_set_deps maps a set's name to all that it needs. Both include the toy set.
csidh_builds = {}
csidh_set_deps = {}
foreach set : ['csidh512', 'csidh1024', 'csidh2048', 'toy']
  limits = custom_target(
    output: set + '_limits.h',
    command: [generate, 'tables.csidh', 'limits', set],
    capture: true,
    depend_files: csidh_generator_files,
  )
  engines = []
  all_kernels = []
  deps = []
  foreach name, instance : field_instances + field_test_instances
    if instance['prime'] != set
      continue
    endif
    build = {
      'c_args': [instance['c_args'], '-DCSIDH_LIMITS="crypto/csidh/@0@_limits.h"'.format(set)],
      'dep': declare_dependency(sources: limits, dependencies: instance['dep']),
    }
    csidh_builds += {name: build}
    if instance['kernels'] == 'portable32'
      continue
    endif
    all_kernels += instance['kernels']
    deps += instance['dep']
    foreach spread : instance['lanes'] == 1 ? ['0'] : ['0', '1']
      engines += static_library('engine_' + name + (spread == '1' ? '_spread' : ''),
        csidh_engine_sources,
        c_args: [build['c_args'], '-DCURVE_SPREAD=' + spread],
        dependencies: build['dep'],
        gnu_symbol_visibility: 'hidden',
        build_by_default: false,
      )
    endforeach
  endforeach

  tables = custom_target(
    output: set + '_tables.c',
    command: [generate, 'tables.csidh', 'source', set, all_kernels],
    capture: true,
    depend_files: csidh_generator_files,
  )
  library = static_library(set, tables,
    link_with: [engines, csidh_common],
    dependencies: base_dep,
    gnu_symbol_visibility: 'hidden',
    build_by_default: false,
  )
  csidh_set_deps += {set: declare_dependency(link_with: library, dependencies: deps)}
endforeach

csidh_dep = declare_dependency(
  link_with: static_library('csidh_sets', 'sets.c',
    dependencies: base_dep,
    gnu_symbol_visibility: 'hidden',
  ),
  dependencies: [csidh_set_deps['csidh512'], csidh_set_deps['csidh1024'], csidh_set_deps['csidh2048']],
)
