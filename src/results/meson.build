sources += files(
  'columns.c',
  'dates.c',
  'json.c',
  'modes.c',
  'run_folder.c',
  'store.c',
)

subdir('csv')
