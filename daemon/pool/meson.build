daemon_sources += files('pool.c', 'schedule.c', 'task.c')
