sources += files(
  'api/api.c',
  'api/cublas.c',
  'api/cudnn.c',
  'api/driver.c',
  'api/nvml.c',
  'api/nvrtc.c',
  'diagnosis.c',
  'libraries.c',
  'monitor.c',
  'stack.c',
)
