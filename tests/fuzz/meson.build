# scripts/fuzz builds these with clang. Here they are only compiled, so that every build and the linters see them.
static_library(
  'fuzz-targets', 'csv.c', 'idx.c', 'log.c', 'net.c', 'ops.c', 'output.c', 'safetensors.c',
  dependencies: core,
)
