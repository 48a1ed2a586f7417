/* What os/ declares and libuv lacks, for Windows: text, the environment, memory and cores. */
#include <stdlib.h>
#include <uv.h>

#include "os/host.h"
#include "os/shared_memory.h"
#include "os/system.h"
#include "os/windows/wide.h"

/* Text */

char *wide_to_text(struct arena *arena, const wchar_t *wide)
{
    int bytes = WideCharToMultiByte(CP_UTF8, 0, wide, -1, NULL, 0, NULL, NULL);
    char *text = ARENA_NEW(arena, char, bytes + 1);

    WideCharToMultiByte(CP_UTF8, 0, wide, -1, text, bytes, NULL, NULL);
    return text;
}

wchar_t *wide_from_text(struct arena *arena, const char *text)
{
    int units = MultiByteToWideChar(CP_UTF8, 0, text, -1, NULL, 0);
    wchar_t *wide = ARENA_NEW(arena, wchar_t, units + 1);

    MultiByteToWideChar(CP_UTF8, 0, text, -1, wide, units);
    return wide;
}

const char *wide_last_error(void)
{
    return host_error_text(uv_translate_sys_error((int)GetLastError()));
}

/* The environment. The C library's is a copy from the start of the process, so this asks Windows. */

const char *host_variable_or_empty(const char *name)
{
    static _Thread_local struct arena lifelong;
    SCOPED_ARENA(arena);
    const wchar_t *wide_name = wide_from_text(&arena, name);
    DWORD units = GetEnvironmentVariableW(wide_name, NULL, 0);
    wchar_t *value = ARENA_NEW(&arena, wchar_t, units + 1);

    GetEnvironmentVariableW(wide_name, value, units);
    return units ? wide_to_text(&lifelong, value) : NULL;
}

const char *host_home(void)
{
    return host_variable("USERPROFILE");
}

const char *host_temporary_folder(void)
{
    return host_variable("TEMP") ? host_variable("TEMP") : ".";
}

const char *system_user_folder(struct arena *arena, const char *under_home)
{
    (void)arena;
    (void)under_home;
    return host_variable("LOCALAPPDATA");
}

/* The machine */

char *host_cpu_name(struct arena *arena)
{
    wchar_t name[128] = {0};

    RegGetValueW(HKEY_LOCAL_MACHINE, L"HARDWARE\\DESCRIPTION\\System\\CentralProcessor\\0", L"ProcessorNameString",
                 RRF_RT_REG_SZ, NULL, name, &(DWORD){sizeof name});
    return text_trim(wide_to_text(arena, name));
}

/* Windows 11 calls itself 10.0, and only its build tells. */
char *host_system_name(struct arena *arena)
{
    enum { FIRST_BUILD_OF_11 = 22000 };
    OSVERSIONINFOEXW version = {.dwOSVersionInfoSize = sizeof version};
    bool is_wine = GetProcAddress(GetModuleHandleW(L"ntdll"), "wine_get_version");

    GetVersionExW((OSVERSIONINFOW *)&version);
    return text_format(arena, "Windows %s (build %lu)%s",
                       version.wProductType != VER_NT_WORKSTATION   ? "Server"
                       : version.dwBuildNumber >= FIRST_BUILD_OF_11 ? "11"
                                                                    : "10",
                       version.dwBuildNumber, is_wine ? " under Wine" : "");
}

bool host_is_wsl(struct arena *arena)
{
    (void)arena;
    return false;
}

/* The mask covers one processor group, of up to 64 cores. */
struct cores cores_now(void)
{
    DWORD_PTR mask = 0;

    GetProcessAffinityMask(GetCurrentProcess(), &mask, &(DWORD_PTR){0});
    return (struct cores){mask ? __builtin_popcountll(mask) : (int)GetActiveProcessorCount(0), .quota = INFINITY};
}

/* MinGW's OpenMP binds no thread, so none needs releasing. */
void cores_set_affinity(const int *cores, int count)
{
    (void)cores;
    (void)count;
}

/* Shared memory. A handle fits into 32 bits. */

enum status shared_memory_create(struct shared_memory *memory, size_t size_bytes)
{
    HANDLE mapping = CreateFileMappingW(INVALID_HANDLE_VALUE, NULL, PAGE_READWRITE, (DWORD)(size_bytes >> 32),
                                        (DWORD)size_bytes, NULL);

    if (!mapping)
        return FAIL(STATUS_FAILED, "cannot get %zu bytes of memory: %s", size_bytes, wide_last_error());

    enum status status = shared_memory_attach(memory, HandleToLong(mapping));
    if (status == STATUS_OK)
        SetHandleInformation(mapping, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT);
    else
        CloseHandle(mapping);
    return status;
}

enum status shared_memory_attach(struct shared_memory *memory, int handle)
{
    void *bytes = MapViewOfFile(LongToHandle(handle), FILE_MAP_WRITE, 0, 0, 0);
    MEMORY_BASIC_INFORMATION region;

    if (!bytes || !VirtualQuery(bytes, &region, sizeof region))
        return FAIL(STATUS_FAILED, "cannot map shared memory: %s", wide_last_error());

    /* A user's program must not get it in turn. */
    SetHandleInformation(LongToHandle(handle), HANDLE_FLAG_INHERIT, 0);
    *memory = (struct shared_memory){.bytes = bytes, .size_bytes = region.RegionSize, .handle = handle};
    return STATUS_OK;
}

void shared_memory_free(struct shared_memory *memory)
{
    if (memory->bytes) {
        UnmapViewOfFile(memory->bytes);
        CloseHandle(LongToHandle(memory->handle));
    }
    *memory = (struct shared_memory){0};
}
