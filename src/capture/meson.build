sources += files(
  'capture.c',
  'cublas_ops.c',
  'cudnn_graphs.c',
  'cudnn_ops.c',
  'log_reader.c',
  'program.c',
  'record.c',
  'tally.c',
)
