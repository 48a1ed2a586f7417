sources += files(
  'check.c',
  'commands.c',
  'compare.c',
  'help.c',
  'history.c',
  'inspect.c',
  'options.c',
  'parse.c',
  'profile.c',
  'report.c',
  'run.c',
)
