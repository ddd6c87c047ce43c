have_authorities = crypto_dep.found() and not get_option('authorities').disabled()
daemon_sources += files('authorities.c')
if have_authorities
  daemon_needs += crypto_dep
  daemon_sources += files('chain.c', 'crls.c', 'issuer_files.c', 'issuers.c')
else
  daemon_sources += files('without_libcrypto.c')
endif
