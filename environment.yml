# What it takes to build and run lenet-bench with no root:
#   micromamba create --file environment.yml && micromamba run --name lenet-bench ./bench
name: lenet-bench
channels:
  - conda-forge
  - nodefaults
dependencies:
  - c-compiler
  - meson >=1.0.1
  - ninja
  - pkg-config
  - openblas
  - zlib
  - jansson >=2.10
  - libuv >=1.41
  - libutf8proc
  - pcre2
  - openssl
  - gnuplot
  - curl
