sources += files(
  'channel.c',
  'measure.c',
  'probe.c',
  'probe_driver.c',
  'probe_libraries.c',
  'supervisor.c',
  'verify.c',
  'worker.c',
)
