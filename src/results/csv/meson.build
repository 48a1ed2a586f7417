sources += files(
  'csv_read.c',
  'csv_write.c',
  'numerals.c',
  'sheet_respell.c',
  'sheet_split.c',
)
