# An engine is the isogeny code compiled for one field instance. An instance with lanes has two:
# one job in each lane, and one job spread over all four.
sike_engines = {}
foreach name, instance : field_instances
  if instance['family'] == 'sike'
    layouts = {name: ['fp2_stacked.c', []]}
    if instance['lanes'] == 4
      layouts += {instance['prime'] + '_spread': ['fp2_spread.c', '-DFP2_SPREAD']}
    endif
    foreach engine, layout : layouts
      c_args = [instance['c_args'], '-DSIDH_ENGINE=' + engine, layout[1]]
      library = static_library('sidh_' + engine, layout[0], 'montgomery.c', 'sidh.c',
        c_args: c_args,
        dependencies: instance['dep'],
        gnu_symbol_visibility: 'hidden',
      )
      sike_engines += {engine: {'c_args': c_args, 'dep': instance['dep'], 'library': library}}
    endforeach
  endif
endforeach

sike_engine_libraries = []
foreach name, engine : sike_engines
  sike_engine_libraries += engine['library']
endforeach

sike_generator_files = [generator_files, files('../gen/tables/sike.py')]
sike_tables = custom_target(
  output: 'tables.c',
  command: [generate, 'tables.sike', sike_engines.keys()],
  capture: true,
  depend_files: sike_generator_files,
)

# The test driver links every engine whole, so a forgotten prefix fails there.
sike_dep = declare_dependency(
  link_with: static_library('sike', 'sike.c', sike_tables,
    dependencies: base_dep,
    link_with: sike_engine_libraries,
    gnu_symbol_visibility: 'hidden',
  ),
  dependencies: base_dep,
)
