/* As much of it as the tests use. */
#pragma once

#define RTLD_LAZY 0

typedef struct {
    char dli_fname[4096];
} Dl_info;

void *dlopen(const char *path, int flags);
void *dlsym(void *library, const char *name);
int dladdr(const void *address, Dl_info *info);
