/*
 * Stands for a user's program. Its arguments are steps: say TEXT, load DLL, sleep MS, start ARGUMENTS, log FILE,
 * hold FILE, crash.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <windows.h>

#include "dlfcn.h"

static void start(const char *arguments)
{
    char line[4096];

    snprintf(line, sizeof line, "program %s", arguments);
    if (!CreateProcessA(_pgmptr, line, NULL, NULL, FALSE, CREATE_NEW_PROCESS_GROUP, NULL, NULL,
                        &(STARTUPINFOA){.cb = sizeof(STARTUPINFOA)}, &(PROCESS_INFORMATION){0}))
        exit(EXIT_FAILURE);
}

static void log_as_cudnn(const char *file)
{
    const char *name = getenv("CUDNN_LOGDEST_DBG");
    const char *hole = strstr(name, "%i");
    char path[4096];

    snprintf(path, sizeof path, "%.*s%lu%s", (int)(hole - name), name, GetCurrentProcessId(), hole + strlen("%i"));
    if (!CopyFileA(file, path, TRUE))
        exit(EXIT_FAILURE);
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i += 2) {
        const char *step = argv[i];
        const char *value = argv[i + 1];

        if (strcmp(step, "say") == 0)
            puts(value);
        else if (strcmp(step, "load") == 0 && !dlopen(value, RTLD_LAZY))
            return EXIT_FAILURE;
        else if (strcmp(step, "sleep") == 0)
            Sleep(strtoul(value, NULL, 10));
        else if (strcmp(step, "start") == 0)
            start(value);
        else if (strcmp(step, "log") == 0)
            log_as_cudnn(value);
        else if (strcmp(step, "hold") == 0)
            CreateFileA(value, GENERIC_READ, FILE_SHARE_READ, NULL, OPEN_EXISTING, 0, NULL);
        else if (strcmp(step, "crash") == 0)
            RaiseException(EXCEPTION_ACCESS_VIOLATION, EXCEPTION_NONCONTINUABLE, 0, NULL);
        fflush(stdout);
    }
    return EXIT_SUCCESS;
}
