sources += files(
  'net.c',
  'net_file.c',
  'op.c',
  'optimizer.c',
  'random.c',
  'safetensors.c',
  'stage.c',
)
