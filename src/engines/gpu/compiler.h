/* Compiles kernels with the stack's own NVRTC, once: the result is cached on disk. */
#pragma once

#include "engines/gpu/gpu.h"
#include "model/op.h"
#include "model/optimizer.h"

struct compiler_target {
    int capability;
    bool native; /* machine code; otherwise PTX, which the driver finishes */
};

/* The closest that the loaded NVRTC comes to a GPU. Unavailable if it has dropped that generation. */
enum status compiler_choose_target(int capability, struct compiler_target *target);

/* Needs no GPU. `source` may include any embedded kernel file by its name. */
enum status compiler_compile(struct arena *arena, const char *source, struct compiler_target target,
                             struct text *image);

/* Compiles for this GPU and loads. Adds the compiler's version, the target and the time taken to `metadata`. */
enum status compiler_load(struct gpu *gpu, const char *source, struct table *metadata, struct CUmod_st **module);

/* What common.cuh calls the type that stores a value. */
const char *compiler_type(enum precision precision);

/* The start of a source: common.cuh with its constants, and the kernels that fill slots with `images` of that type. */
struct text compiler_preamble(struct arena *arena, enum optimizer_kind optimizer, enum precision images);
