project('consumer', 'c', 'cpp', default_options: ['warning_level=3', 'werror=true', 'c_std=c99', 'cpp_std=c++11'])

isokex_dep = dependency('isokex', version: '>= 0.1')
executable('from_c', 'main.c', dependencies: isokex_dep)
executable('from_cpp', 'main.cc', dependencies: isokex_dep)
