sources += files(
  'channel.c',
  'measure.c',
  'pattern.c',
  'probe.c',
  'probe_devices.c',
  'replay.c',
  'supervisor.c',
  'user_command.c',
  'verify.c',
  'worker.c',
)
