subdir('core')

daemon_sources += files('cards.c', 'port.c', 'service.c', 'tcp.c')
