daemon_sources += files('buffer.c', 'connection.c', 'request.c', 'server.c', 'socket_file.c', 'users.c')
