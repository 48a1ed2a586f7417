sources += files(
  'commands.c',
  'help.c',
  'options.c',
  'parse.c',
)
