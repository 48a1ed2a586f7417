/* What the files of os/windows/ share. Windows' own text is wide: UTF-16. */
#pragma once

#include <windows.h>

#include "base/text.h"

char *wide_to_text(struct arena *arena, const wchar_t *wide);
wchar_t *wide_from_text(struct arena *arena, const char *text);

/* What GetLastError() means. */
const char *wide_last_error(void);

struct modules LIST_OF(HMODULE);

/* Of a process that may be read; none if it has ended. */
struct modules wide_list_dlls(struct arena *arena, HANDLE process);

/* The real path, or "". */
const char *wide_dll_path(struct arena *arena, HANDLE process, HMODULE module);
