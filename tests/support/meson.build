test_env = environment({
  'ISOKEX_BUILD_DIR': meson.project_build_root(),
  'ISOKEX_SANITIZER': get_option('b_sanitize'),
  'PYTHONDONTWRITEBYTECODE': '1',
})

# Usage: test(NAME, python, args: [pytest, files('test_x.py')], env: test_env, suite: ...)
pytest = ['-m', 'pytest', '-q', '-ra', '-p', 'no:cacheprovider']

# Usage: test(NAME, valgrind, args: [taint_args, program], suite: 'taint'), where the program
# depends on taint_dep and so replaces the empty declassification hook.
valgrind = find_program('valgrind', required: false)
have_taint = valgrind.found() and cc.has_header('valgrind/memcheck.h') and get_option('b_sanitize') == 'none'
taint_args = ['--quiet', '--error-exitcode=1']
taint_dep = declare_dependency(
  sources: 'taint.c',
  include_directories: top_include,
  link_args: '-Wl,--wrap=ct_declassify_bytes',
)

lines_dep = declare_dependency(
  include_directories: top_include,
  link_with: static_library('lines', 'lines.c', include_directories: top_include),
)

if not core_only
  isokexd_with_suspend = executable('isokexd_with_suspend', 'suspend.c',
    objects: isokexd.extract_all_objects(recursive: false),
    dependencies: daemon_dep,
    link_args: '-Wl,--wrap=clock_gettime',
  )
endif

if not core_only and have_filter
  shared_module('audit_filter', 'audit_filter.c',
    name_prefix: '',
    dependencies: [seccomp_dep, cc.find_library('dl')],
  )
endif
