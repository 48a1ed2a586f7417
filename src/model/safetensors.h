/* A net's parameters in a safetensors file: <layer>.weight and <layer>.bias, float32, in PyTorch's shapes. */
#pragma once

#include "model/net.h"

enum status safetensors_read(const char *path, const struct net *net, float *values);
enum status safetensors_parse(const char *bytes, size_t length, const struct net *net, float *values);
enum status safetensors_write(const char *path, const struct net *net, const float *values);
