sources += files(
  'net.c',
  'net_file.c',
  'op.c',
  'random.c',
  'safetensors.c',
  'stage.c',
)
