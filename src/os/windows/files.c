/* What os/ declares and libuv lacks, for Windows: paths, patterns and DLLs. */
#include "os/files.h"

#include <ctype.h>

#include "os/host.h"
#include "os/library.h"
#include "os/process.h"
#include "os/system.h"
#include "os/windows/wide.h"

#include <psapi.h>

enum { LONGEST_PATH = 32768, MOST_MODULES = 4096 };

/* Paths */

static char *replace(struct arena *arena, const char *path, char from, char to)
{
    char *copy = text_copy(arena, path);

    for (char *c = copy; (c = strchr(c, from));)
        *c = to;
    return copy;
}

char *system_path_as_ours(struct arena *arena, const char *path)
{
    return replace(arena, path, '\\', '/');
}

char *system_path_as_native(struct arena *arena, const char *path)
{
    return replace(arena, path, '/', '\\');
}

/* People put quotes round a folder with a space, which cmd.exe tolerates. */
struct strings system_split_path(struct arena *arena, const char *list)
{
    return text_split(arena, system_path_as_ours(arena, list ? list : ""), ";\"");
}

/* What lies under a user's profile is private already. */
enum status folder_make_private(const char *path)
{
    return folder_make(path);
}

/* Whether the first item of the pattern, a character or [a set], matches. Sets `next` to the item after it. */
static bool matches_one(const char *pattern, char character, const char **next)
{
    const char *end = *pattern == '[' && pattern[1] ? strchr(pattern + 2, ']') : NULL;
    bool found = false;

    *next = end ? end + 1 : pattern + 1;
    if (!end)
        return *pattern == '?' || tolower((unsigned char)*pattern) == tolower((unsigned char)character);
    for (const char *c = pattern + 1; c < end; c++)
        found |=
            *c == '-' && c > pattern + 1 && c + 1 < end ? c[-1] <= character && character <= c[1] : *c == character;
    return found;
}

static bool matches(const char *pattern, const char *name)
{
    const char *next;

    if (*pattern == '*')
        return matches(pattern + 1, name) || (*name && matches(pattern, name + 1));
    if (!*pattern || !*name)
        return *pattern == *name;
    return matches_one(pattern, *name, &next) && matches(next, name + 1);
}

/* `found` is a folder with its last slash, or "". The part of the pattern up to its first wildcard needs no search. */
static void add_matches(struct arena *arena, const char *found, const char *pattern, struct strings *paths)
{
    const char *start = strpbrk(pattern, "*?[");

    if (!start) {
        const char *path = text_format(arena, "%s%s", found, pattern);

        if (file_exists(path))
            strings_add(arena, paths, path);
        return;
    }
    while (start > pattern && start[-1] != '/')
        start--;

    int length = (int)strcspn(start, "/");
    const char *part = text_format(arena, "%.*s", length, start);
    const char *folder = text_format(arena, "%s%.*s", found, (int)(start - pattern), pattern);
    struct strings names = folder_list(arena, *folder ? folder : ".");

    FOR_EACH (name, names) {
        if (matches(part, *name))
            add_matches(arena, text_format(arena, "%s%s", folder, *name), start + length, paths);
    }
}

struct strings path_glob(struct arena *arena, const char *pattern)
{
    struct strings paths = {0};

    add_matches(arena, "", system_path_as_ours(arena, pattern), &paths);
    return paths;
}

/* Libraries */

const char system_library_path_variable[] = "PATH";

/* Windows looks into the program's folder and System32 before PATH. */
struct strings library_path_folders(struct arena *arena)
{
    wchar_t system[MAX_PATH] = {0};
    const char *staged = host_variable("BENCH_SYSTEM_ROOT") ? host_system_path(arena, "/System32") : NULL;

    GetSystemDirectoryW(system, MAX_PATH);
    return system_split_path(arena, text_format(arena, "%s;%s;%s", path_folder(arena, process_own_program()),
                                                staged ? staged : wide_to_text(arena, system),
                                                host_variable("PATH") ? host_variable("PATH") : ""));
}

struct strings library_list_registered(struct arena *arena)
{
    (void)arena;
    return (struct strings){0};
}

/* Windows has one error for a missing DLL and for a missing dependency, and its words are in the user's language. */
const char *system_explain_load(struct arena *arena, const char *name, const char *error)
{
    if (!path_has_folder(name) || !file_exists(name))
        return NULL;

    HMODULE module =
        LoadLibraryExW(wide_from_text(arena, system_path_as_native(arena, name)), NULL, LOAD_WITH_ALTERED_SEARCH_PATH);
    return !module && GetLastError() == ERROR_MOD_NOT_FOUND
               ? "a DLL that it needs was not found, such as a part of its own or Microsoft's Visual C++ runtime"
               : text_trim(text_copy(arena, error));
}

struct modules wide_list_dlls(struct arena *arena, HANDLE process)
{
    HMODULE *modules = ARENA_NEW(arena, HMODULE, MOST_MODULES);
    DWORD bytes;

    if (!EnumProcessModules(process, modules, MOST_MODULES * sizeof(HMODULE), &bytes) || !bytes)
        return (struct modules){0};

    /* The first is the program. */
    return (struct modules){modules + 1, MIN((int)(bytes / sizeof(HMODULE)), MOST_MODULES) - 1};
}

const char *wide_dll_path(struct arena *arena, HANDLE process, HMODULE module)
{
    wchar_t path[LONGEST_PATH];

    return GetModuleFileNameExW(process, module, path, LONGEST_PATH) ? path_resolve(arena, wide_to_text(arena, path))
                                                                     : "";
}

struct strings library_list_mapped(struct arena *arena)
{
    struct modules modules = wide_list_dlls(arena, GetCurrentProcess());
    struct strings paths = {0};

    FOR_EACH (module, modules)
        strings_add(arena, &paths, wide_dll_path(arena, GetCurrentProcess(), *module));
    strings_sort(&paths);
    return paths;
}

/* NVIDIA leaves the dot out: nvrtc-builtins64_129.dll is of 12.9, and cublas64_92.dll of 9.2. */
const char *library_version_in_name(const char *path)
{
    static _Thread_local struct arena lifelong;
    struct arena *arena = &lifelong;
    const char *suffix = strstr(path_name(path), "64_");
    const char *digits = suffix ? suffix + strlen("64_") : "";
    int count = (int)strspn(digits, "0123456789");
    bool has_minor = count == 3 || (count == 2 && *digits == '9');

    /* From CUDA 12 on, nvrtc64_120_0.dll is the name for every minor version. */
    if (count == 3 && strcmp(digits, "120") >= 0 && text_starts_with(digits + 2, "0_0"))
        return text_format(arena, "%.2s", digits);
    return has_minor ? text_format(arena, "%.*s.%c", count - 1, digits, digits[count - 1])
                     : text_format(arena, "%.*s", count, digits);
}

const char *library_version_of_file(struct arena *arena, const char *path)
{
    if (*library_version_in_name(path))
        return library_version_in_name(path);

    const wchar_t *wide = wide_from_text(arena, system_path_as_native(arena, path));
    DWORD bytes = GetFileVersionInfoSizeW(wide, NULL);
    void *resource = ARENA_NEW(arena, char, bytes);
    VS_FIXEDFILEINFO *info;

    if (!bytes || !GetFileVersionInfoW(wide, 0, bytes, resource) ||
        !VerQueryValueW(resource, L"\\", (void **)&info, &(UINT){0}))
        return "";
    return text_format(arena, "%u.%u.%u.%u", HIWORD(info->dwFileVersionMS), LOWORD(info->dwFileVersionMS),
                       HIWORD(info->dwFileVersionLS), LOWORD(info->dwFileVersionLS));
}
