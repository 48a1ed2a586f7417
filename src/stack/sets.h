/* A folder may hold several versions of each library. This groups them into sets, by their files alone. */
#pragma once

#include "stack/libraries.h"

/* An NVRTC, its cuBLAS, and a cuDNN. Which CUDA a cuDNN was built for shows only when it is loaded. */
struct library_set {
    const char *files[STACK_LIBRARIES]; /* to load: a path, or a name for the system's loader; "" if there is none */
    const char *cuda;                   /* such as "12.4"; "" if there is no NVRTC */
    const char *cudnn;                  /* its major version, or "" */
    struct strings folders;             /* for the library path, so that each of the files finds its own parts */
};

struct library_sets LIST_OF(struct library_set);

/*
 * Each library comes from the first of `roots` that has any version of it, or else from the system. There is always a
 * set. Those that the roots' framework would load come first, and then the newest.
 */
struct library_sets sets_find(struct arena *arena, struct strings roots);

/* Whether it is what CUDA[+CUDNN], such as "12", "12.4" or "11.8+8", asks for. */
bool sets_match(struct arena *arena, const struct library_set *set, const char *wish);

/* As "12.9", from the names of that NVRTC and of the files beside it. */
const char *sets_cuda_version(struct arena *arena, const char *nvrtc);
