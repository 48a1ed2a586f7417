# Both come from the option table that the program itself parses with.
man_page = custom_target(
  output: 'lenet-bench.1',
  command: executable('man_page', 'man_page.c', dependencies: core),
  capture: true,
  install: true,
  install_dir: get_option('mandir') / 'man1',
)
completion = custom_target(
  output: 'lenet-bench',
  command: executable('completion', 'completion.c', dependencies: core),
  capture: true,
  install: true,
  install_dir: get_option('datadir') / 'bash-completion/completions',
)
