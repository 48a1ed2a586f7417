#include "lacking.h"

#include <stdlib.h>
#include <string.h>
#include <windows.h>

#include "dlfcn.h"

int setenv(const char *name, const char *value, int overwrite)
{
    return overwrite || !getenv(name) ? _putenv_s(name, value) : 0;
}

int unsetenv(const char *name)
{
    return _putenv_s(name, "");
}

void *memmem(const void *bytes, size_t length, const void *wanted, size_t wanted_length)
{
    for (size_t at = 0; at + wanted_length <= length; at++) {
        if (memcmp((const char *)bytes + at, wanted, wanted_length) == 0)
            return (char *)bytes + at;
    }
    return NULL;
}

FILE *fmemopen(void *bytes, size_t length, const char *mode)
{
    char path[MAX_PATH];
    FILE *file = GetTempFileNameA(getenv("TEMP"), "mem", 0, path) ? fopen(path, "w+bD") : NULL;

    (void)mode;
    return file && fwrite(bytes, 1, length, file) == length && fseek(file, 0, SEEK_SET) == 0 ? file : NULL;
}

int pause(void)
{
    Sleep(INFINITE);
    return -1;
}

void *dlopen(const char *path, int flags)
{
    (void)flags;
    return LoadLibraryA(path);
}

void *dlsym(void *library, const char *name)
{
    return GetProcAddress(library, name);
}

int dladdr(const void *address, Dl_info *info)
{
    HMODULE module;

    return GetModuleHandleExA(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, address, &module) &&
           GetModuleFileNameA(module, info->dli_fname, sizeof info->dli_fname);
}
