sources += files(
  'columns.c',
  'dates.c',
  'modes.c',
  'run_folder.c',
  'store.c',
)

subdir('csv')
