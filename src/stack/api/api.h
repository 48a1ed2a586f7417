/*
 * NVIDIA's libraries are opened at run time, so one build serves every version and needs no CUDA to compile. Each
 * header here lists the entry points that are used, as X(REQUIRED or OPTIONAL, result, name, parameters...), with
 * `unsigned` for NVIDIA's enums. tests/stack/nvidia_headers.c holds the lists against the real headers.
 */
#pragma once

#include <stddef.h>

#include "os/library.h"
#include "stack/libraries.h"

#define API_REQUIRED true
#define API_OPTIONAL false

/* NOLINTNEXTLINE(bugprone-macro-parentheses): this is a declarator, not an expression */
#define API_POINTER(need, result, name, ...) result (*name)(__VA_ARGS__);

/* Wants `api_table` to name the struct of pointers. */
#define API_SYMBOL(need, result, name, ...) {#name, offsetof(api_table, name), API_##need},

/* Optional entry points that serve only together are a list of their own. Follow this with NULL; it wants `table`. */
#define API_FIRST_MISSING(need, result, name, ...) !table->name ? #name:

/* Opens a library of the table, and fills in `functions`. */
enum status api_load(enum library_id id, const struct library_symbol *symbols, int symbol_count, void *functions);

/* Its way for NVRTC, cuBLAS and cuDNN, which says what to do if the library is missing or incomplete. */
enum status api_load_from_stack(const char *title, const struct library *library, void *functions);

struct api_version {
    int major;
    int minor;
    int patch;
};

/* What cublasGetProperty and cudnnGetProperty take. */
enum { API_MAJOR, API_MINOR, API_PATCH };

static inline bool api_is_older(struct api_version one, struct api_version other)
{
    return one.major != other.major ? one.major < other.major : one.minor < other.minor;
}
