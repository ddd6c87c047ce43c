systemd_dep = dependency('libsystemd', required: get_option('systemd'))
seccomp_dep = dependency('libseccomp', required: get_option('seccomp'))
daemon_needs += [systemd_dep, seccomp_dep]

if systemd_dep.found()
  daemon_args += '-DHAVE_SYSTEMD'
endif
# A sanitizer's runtime forks and traces, which the filter forbids.
have_filter = seccomp_dep.found() and get_option('b_sanitize') == 'none'
if have_filter
  daemon_args += '-DHAVE_SECCOMP'
endif

daemon_sources += files('background.c', 'credentials.c', 'harden.c', 'seccomp.c', 'systemd.c')
