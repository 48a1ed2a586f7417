/*
 * Under Wine, a copy called NAME.exe runs the Linux program NAME, from UNIX_PATH, and passes on its output and its exit
 * code. So the tests use the real gnuplot and curl, of which the distribution has no builds for Windows.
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
    char *name = strdup(strrchr(_pgmptr, '\\') + 1);
    char log[4096];
    const char *words[MOST_WORDS] = {"/bin/sh", "-c", SCRIPT, log, name};
    int count = 5;

    *strrchr(name, '.') = '\0';
    snprintf(log, sizeof log, "%s/relay-%lu.log", getenv("WINEPREFIX"), GetCurrentProcessId());
    for (int i = 1; i < argc && count + 1 < MOST_WORDS; i++)
        words[count++] = argv[i] + (strncmp(argv[i], "Z:", 2) == 0 ? 2 : 0);

    int exit_code = spawn(words, TRUE);
    FILE *output = fopen(log, "rb");

    _setmode(_fileno(stdout), _O_BINARY);
    for (int byte; (byte = getc(output)) != EOF;)
        putchar(byte);
    fclose(output);
    remove(log);
    free(name);
    return exit_code;
}
