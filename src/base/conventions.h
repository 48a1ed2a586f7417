/* How the system that the program is built for spells things. Our own paths always use '/', which both systems take. */
#pragma once

#ifdef _WIN32
#define ON_WINDOWS 1 /* for picking a row or a column of a table */
#define PATH_SLASHES "/\\"
#define PATH_LIST_SEPARATOR ";"
#define PRINTF_DIALECT __MINGW_PRINTF_FORMAT
#include <stdio.h>
#else
#define ON_WINDOWS 0
#define PATH_SLASHES "/"
#define PATH_LIST_SEPARATOR ":"
#define PRINTF_DIALECT printf
#endif

#ifdef __APPLE__
#define ON_MACOS 1
#else
#define ON_MACOS 0
#endif
