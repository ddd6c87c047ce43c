subdir('core')

daemon_sources += files('port.c', 'service.c', 'tcp.c')
