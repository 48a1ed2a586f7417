embedded_ops = custom_target(
  input: ['resnet50.ops', 'mobilenet.ops', 'transformer.ops', 'video.ops', 'style-transfer.ops', 'known-faults.ops'],
  output: 'embedded_ops.c',
  command: [embed, '@OUTPUT@', 'embedded_ops', '@INPUT@'],
)
