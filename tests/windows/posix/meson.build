posix = declare_dependency(
  link_with: static_library('lacking', 'lacking.c'),
  include_directories: '.',
  compile_args: ['-include', meson.current_source_dir() / 'lacking.h'],
)
