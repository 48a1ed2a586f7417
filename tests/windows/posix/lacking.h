/* What the tests use and MinGW lacks. Every test for Windows includes this first. */
#pragma once

#include <stdio.h>

int setenv(const char *name, const char *value, int overwrite);
int unsetenv(const char *name);
void *memmem(const void *bytes, size_t length, const void *wanted, size_t wanted_length);
FILE *fmemopen(void *bytes, size_t length, const char *mode); /* for reading */
int pause(void);
