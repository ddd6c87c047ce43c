daemon_sources += files('authorities.c')
