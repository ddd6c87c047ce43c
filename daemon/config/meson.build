daemon_sources += files(
  'authority_section.c', 'config.c', 'config_file.c', 'cpus.c', 'insecure.c', 'line_reader.c', 'settings.c',
  'settings_table.c',
)
