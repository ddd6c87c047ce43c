fs = import('fs')

install_data('isokex.conf', 'alerts.yml', install_dir: get_option('datadir') / 'isokex')

# The units need a daemon that takes its sockets from systemd.
if dependency('libsystemd', required: get_option('systemd')).found()
  unit_dir = 'lib/systemd/system'
  tunnel_units = openssl_dep.found() ? ['isokex-tunnel-serve@.service', 'isokex-tunnel-connect@.service'] : []
  etsi014_units = have_etsi014 ? ['isokex-etsi014.service'] : []
  foreach unit : ['isokex.service', 'isokex-wg@.service', 'isokex-wg-hub@.service'] + tunnel_units + etsi014_units
    configure_file(
      input: 'systemd' / unit + '.in',
      output: unit,
      configuration: {
        'bindir': get_option('prefix') / get_option('bindir'),
        'hardening': fs.read('systemd/hardening.in').strip(),
        'tunnel_service': fs.read('systemd/tunnel-service.in').strip(),
        'wg_service': fs.read('systemd/wg-service.in').strip(),
      },
      install_dir: unit_dir,
    )
  endforeach
  install_data('systemd/isokex.socket', 'systemd/isokex-link.socket', install_dir: unit_dir)
  install_data('systemd/isokex.sysusers', rename: 'isokex.conf', install_dir: 'lib/sysusers.d')
  install_data('systemd/isokex.tmpfiles', rename: 'isokex.conf', install_dir: 'lib/tmpfiles.d')
endif
