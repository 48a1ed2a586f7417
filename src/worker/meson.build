sources += files(
  'channel.c',
  'measure.c',
  'probe.c',
  'probe_devices.c',
  'supervisor.c',
  'verify.c',
  'worker.c',
)
