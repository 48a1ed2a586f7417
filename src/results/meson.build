sources += files(
  'columns.c',
  'dates.c',
  'json.c',
  'run_folder.c',
  'store.c',
  'store_join.c',
)

subdir('csv')
