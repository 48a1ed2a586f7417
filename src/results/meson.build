sources += files(
  'columns.c',
  'csv/markdown.c',
  'csv/normalise.c',
  'csv/read.c',
  'csv/typed.c',
  'csv/write.c',
  'dates.c',
  'durations.c',
  'modes.c',
  'run_folder.c',
  'store.c',
)
