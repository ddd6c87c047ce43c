inih_dep = dependency('inih')
daemon_needs += inih_dep
# Debian's inih takes its line limit at run time. Elsewhere, a long line gets an error.
if cc.has_header_symbol('ini.h', 'ini_max_line', dependencies: inih_dep)
  daemon_args += '-DHAVE_INI_MAX_LINE'
endif

daemon_sources += files('config.c', 'config_file.c', 'cpus.c', 'insecure.c', 'line_reader.c', 'settings.c', 'settings_table.c')
