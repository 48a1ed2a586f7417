sources += files(
  'columns.c',
  'csv/normalise.c',
  'csv/read.c',
  'csv/write.c',
  'dates.c',
  'modes.c',
  'run_folder.c',
  'store.c',
)
