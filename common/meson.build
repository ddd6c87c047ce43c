# Plumbing that more than one program needs. It depends only on the C library, but for the acceptor and
# certificate.c. A program that calls the latter links libcrypto itself, so that the others need not.
certificate_source = []
crypto_headers_dep = []
if not client_only
  crypto_dep = dependency('libcrypto', version: '>= 3.0', required: get_option('authorities').enabled())
  if crypto_dep.found()
    certificate_source = files('certificate.c')
    crypto_headers_dep = crypto_dep.partial_dependency(compile_args: true, includes: true)
  endif
endif

common_dep = declare_dependency(
  include_directories: top_include,
  link_with: static_library('common',
    'address.c', 'endorsement.c', 'escape.c', 'file.c', 'number.c', 'text.c', 'utf8.c', certificate_source,
    dependencies: crypto_headers_dep,
    include_directories: top_include,
    pic: true,
  ),
)

if not client_only
  uv_dep = dependency('libuv')
  acceptor_dep = declare_dependency(
    dependencies: uv_dep,
    link_with: static_library('acceptor', 'acceptor.c', include_directories: top_include, dependencies: uv_dep),
  )
endif
