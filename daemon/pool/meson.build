daemon_sources += files('backend_trial.c', 'pool.c', 'schedule.c', 'task.c')
daemon_needs += field_self_test_dep
