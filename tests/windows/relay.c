/*
 * Under Wine, a copy called NAME.exe runs the Linux program NAME, from its own folder or UNIX_PATH, and passes on its
 * output and its exit code. So the tests use the real gnuplot and curl, of which the distribution has no builds for
 * Windows.
 */
#include <fcntl.h>
#include <io.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <windows.h>

#include "dlfcn.h"

enum { MOST_WORDS = 100 };

static const char SCRIPT[] = "unset FONTCONFIG_FILE; PATH=$UNIX_PATH; exec \"$@\" >\"$0\" 2>&1";

int main(int argc, char **argv)
{
    int (*spawn)(const char **words, int waits) = dlsym(dlopen("ntdll", RTLD_LAZY), "__wine_unix_spawnvp");
    char *path = strdup(_pgmptr + strlen("Z:"));
    char log[4096];
    const char *words[MOST_WORDS] = {"/bin/sh", "-c", SCRIPT, log, "/usr/bin/env"};
    int count = 5;
    const char *name = path;

    *strrchr(path, '.') = '\0';
    for (char *slash = path; (slash = strchr(slash, '\\'));)
        *slash = '/';
    if (_access(path, 0) != 0)
        name = strrchr(path, '/') + 1;
    snprintf(log, sizeof log, "%s/relay-%lu.log", getenv("WINEPREFIX"), GetCurrentProcessId());

    /* Linux does not see what Windows programs have set, such as the variables of CUDA and its libraries. */
    for (char **setting = _environ; *setting && count < MOST_WORDS / 2; setting++) {
        char *drive = strstr(*setting, "=Z:");

        if (strncmp(*setting, "CU", 2) != 0)
            continue;
        if (drive)
            memmove(drive + 1, drive + strlen("=Z:"), strlen(drive + strlen("=Z:")) + 1);
        words[count++] = *setting;
    }
    words[count++] = name;
    for (int i = 1; i < argc && count + 1 < MOST_WORDS; i++)
        words[count++] = argv[i] + (strncmp(argv[i], "Z:", 2) == 0 ? 2 : 0);

    int exit_code = spawn(words, TRUE);
    FILE *output = fopen(log, "rb");

    _setmode(_fileno(stdout), _O_BINARY);
    for (int byte; (byte = getc(output)) != EOF;)
        putchar(byte);
    fclose(output);
    remove(log);
    free(path);
    return exit_code;
}
