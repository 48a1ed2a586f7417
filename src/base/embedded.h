/* Files that the build puts inside the program, so that it works wherever it is copied. */
#pragma once

#include <stddef.h>

struct embedded_file {
    const char *name;    /* NULL ends a list */
    const char *content; /* with a NUL after it */
    size_t size_bytes;
};

extern const struct embedded_file embedded_nets[];
extern const struct embedded_file embedded_ops[];
extern const struct embedded_file embedded_kernels[];
extern const struct embedded_file embedded_audit_module[];
