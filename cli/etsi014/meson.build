# The server comes with -Dmicrohttpd. Its TLS is GnuTLS, since that is libmicrohttpd's.
gnutls_dep = dependency('gnutls', version: '>= 3.6.5', required: get_option('microhttpd'))
jansson_dep = dependency('jansson', version: '>= 2.7', required: get_option('microhttpd'))

etsi014_lacks = []
foreach name, needed : {'libmicrohttpd': microhttpd_dep, 'GnuTLS': gnutls_dep, 'jansson': jansson_dep}
  etsi014_lacks += needed.found() ? [] : name
endforeach

have_etsi014 = etsi014_lacks.length() == 0
etsi014_parser_sources = files('answer.c', 'request.c', 'terms.c')
if have_etsi014
  etsi014_dep = declare_dependency(dependencies: [gnutls_dep, jansson_dep])
  etsi014_sources = etsi014_parser_sources + files(
    'certificates.c', 'connections.c', 'https.c', 'keys.c', 'process.c', 'routes.c', 'saes.c',
  )
else
  etsi014_dep = declare_dependency(compile_args: '-DETSI014_LACKS="@0@"'.format(' and '.join(etsi014_lacks)))
  etsi014_sources = []
endif
