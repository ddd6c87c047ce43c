# Firmware for a Cortex-M4, built by scripts/cross/cortex-m4. Each image holds one prime.
sikep434_tables = custom_target(output: 'sikep434_tables.c', depfile: 'sikep434_tables.c.d',
  command: [generate, 'tables.sike', 'sikep434', backend_engines],
)

foreach name, parts : {
  'sike': {'sources': sikep434_tables, 'dep': sike_dep},
  'csidh': {'sources': [], 'dep': csidh_set_deps['csidh512']},
}
  executable(name + '.elf', name + '_firmware.c', 'board.c', 'semihost.s', parts['sources'],
    dependencies: parts['dep'],
    link_args: ['-T', meson.current_source_dir() / 'board.ld'],
    link_depends: 'board.ld',
  )
endforeach
