sources += files(
  'net.c',
  'net_file.c',
  'op.c',
  'op_file.c',
  'op_keys.c',
  'op_limits.c',
  'random.c',
  'safetensors.c',
  'spec_line.c',
  'stage.c',
)
