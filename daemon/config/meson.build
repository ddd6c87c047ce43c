daemon_sources += files('config.c', 'config_file.c', 'cpus.c', 'insecure.c', 'line_reader.c', 'settings.c', 'settings_table.c')
