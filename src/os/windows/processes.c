/* What os/ declares and libuv lacks, for Windows: the console, Ctrl-C, and finding and describing processes. */
#include <fcntl.h>
#include <io.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <uv.h>

#include "os/files.h"
#include "os/host.h"
#include "os/process.h"
#include "os/system.h"
#include "os/windows/wide.h"

enum { LONGEST_PATH = 32768, MOST_DESCENDANTS = 4096, BUFFER_BYTES = 1 << 20 };

/* NOLINTNEXTLINE(bugprone-reserved-identifier): how msvcrt.dll splits the command line for a wmain() */
int __wgetmainargs(int *argc, wchar_t ***argv, wchar_t ***environment, int expands_wildcards, int *new_mode);

static struct arena lifelong;
static UINT usual_code_page;
static atomic_bool interrupted;

/* The console belongs to the shell, and outlives us. */
static void restore_console(void)
{
    SetConsoleOutputCP(usual_code_page);
}

static void set_up_console(void)
{
    HANDLE console = GetStdHandle(STD_ERROR_HANDLE);
    DWORD mode;

    /* The same bytes as on Linux: CSV ends its own lines. */
    _setmode(_fileno(stdout), _O_BINARY);
    _setmode(_fileno(stderr), _O_BINARY);

    /* Without a buffer, a console gets each byte by itself, and spoils every character that has several. */
    setvbuf(stdout, NULL, _IOFBF, BUFFER_BYTES);
    setvbuf(stderr, NULL, _IOFBF, BUFFER_BYTES);
    if (GetConsoleMode(console, &mode))
        SetConsoleMode(console, mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);

    usual_code_page = GetConsoleOutputCP();
    if (usual_code_page != CP_UTF8 && SetConsoleOutputCP(CP_UTF8))
        atexit(restore_console);
}

bool system_terminal_draws(void)
{
    DWORD mode;
    return GetConsoleMode(GetStdHandle(STD_ERROR_HANDLE), &mode) && mode & ENABLE_VIRTUAL_TERMINAL_PROCESSING;
}

void process_set_up(void)
{
    /* A crash, or a DLL that does not load, must not wait for a click. Children inherit this. */
    SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX | SEM_NOOPENFILEERRORBOX);
    set_up_console();

    /* libuv starts no program without one. */
    if (!host_variable("PATH"))
        host_set_variable("PATH", PATH_LIST_SEPARATOR);
}

static struct strings split_command_line(bool expands_wildcards)
{
    struct strings words = {0};
    wchar_t **wide;
    int count = 0;

    __wgetmainargs(&count, &wide, &(wchar_t **){NULL}, expands_wildcards, &(int){0});
    for (int i = 0; i < count; i++)
        strings_add(&lifelong, &words, wide_to_text(&lifelong, wide[i]));
    return words;
}

/* No shell on Windows expands results\*, so each program does. That goes for a user's program after "--" too. */
struct process_arguments process_arguments(int argc, char **argv)
{
    struct strings words = split_command_line(!strings_contain(split_command_line(false), "--"));
    const char *program = process_own_program();

    if (!words.count)
        return (struct process_arguments){argv, argc};

    /* PowerShell passes the whole path, whatever was typed, and messages repeat it. */
    if (text_equal(path_folder(&lifelong, program), path_resolve(&lifelong, ".")))
        words.items[0] = text_format(&lifelong, ".\\%s", path_name(program));
    strings_add(&lifelong, &words, NULL);
    return (struct process_arguments){(char **)words.items, words.count - 1};
}

/* libuv puts each child into a job that ends with the parent. */
void process_end_with_parent(void) {}

/* Windows refuses memory to the process that asks, and kills no other. */
void system_sacrifice_first(struct arena *arena, int process_id)
{
    (void)arena;
    (void)process_id;
}

static char *program_of(struct arena *arena, HANDLE process)
{
    wchar_t *path = ARENA_NEW(arena, wchar_t, LONGEST_PATH);

    QueryFullProcessImageNameW(process, 0, path, &(DWORD){LONGEST_PATH});
    return wide_to_text(arena, path);
}

const char *process_own_program(void)
{
    static const char *path;

    if (!path)
        path = path_resolve(&lifelong, program_of(&lifelong, GetCurrentProcess()));
    return path;
}

char *process_name(struct arena *arena, int id)
{
    HANDLE process = OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION, FALSE, (DWORD)id);
    char *name = text_copy(arena, process ? path_name(program_of(arena, process)) : "");

    if (process)
        CloseHandle(process);
    return name;
}

const char *const system_program_endings[] = {".exe", ".com", ".bat", ".cmd", NULL};

struct strings system_program_folders(struct arena *arena)
{
    /* gnuplot's installer leaves PATH alone, unless it is asked. Windows itself brings curl. */
    static const struct {
        const char *variable;
        const char *folder;
    } usual[] = {{"ProgramFiles", "gnuplot/bin"},
                 {"ProgramFiles(x86)", "gnuplot/bin"},
                 {"LOCALAPPDATA", "Programs/gnuplot/bin"},
                 {"SystemRoot", "System32"}};
    struct strings folders = system_split_path(arena, host_variable("PATH"));

    FOR_EACH_OF (place, usual, COUNT_OF(usual)) {
        if (host_variable(place->variable))
            strings_add(arena, &folders, path_join(arena, host_variable(place->variable), place->folder));
    }
    return folders;
}

/* Windows has no signals: a crash shows in the exit code. libuv reports a signal only for what it has killed. */
const char *system_describe_end(struct arena *arena, int exit_code, int signal)
{
    static const struct {
        DWORD code;
        const char *meaning;
    } crashes[] = {
        {0xC0000005, "access violation"},       {0xC0000017, "out of memory"},
        {0xC000001D, "illegal instruction"},    {0xC0000094, "division by zero"},
        {0xC00000FD, "stack overflow"},         {0xC0000135, "a DLL was not found"},
        {0xC0000139, "a DLL lacks a function"}, {0xC000013A, "Ctrl-C"},
        {0xC0000374, "heap corruption"},        {0xC0000409, "it aborted"},
        {0xC06D007E, "a DLL was not found"},    {0xC06D007F, "a DLL lacks a function"},
        {0xE06D7363, "a C++ exception"},
    };

    if (signal)
        return "was killed";
    FOR_EACH_OF (crash, crashes, COUNT_OF(crashes)) {
        if (crash->code == (DWORD)exit_code)
            return text_format(arena, "ended with error 0x%08X (%s)", exit_code, crash->meaning);
    }
    return text_format(arena, exit_code < 0 ? "ended with error 0x%08X" : "exited with code %d", exit_code);
}

/* Descendants. We join a job that none of them can leave, and that ends with us, however we end. */

static HANDLE family;

void system_adopt_orphans(void)
{
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits = {.BasicLimitInformation.LimitFlags =
                                                       JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE};

    if (family)
        return;
    family = CreateJobObjectW(NULL, NULL);
    SetInformationJobObject(family, JobObjectExtendedLimitInformation, &limits, sizeof limits);
    AssignProcessToJobObject(family, GetCurrentProcess());
}

struct process_ids system_list_descendants(struct arena *arena, struct process_ids spared)
{
    DWORD bytes = sizeof(JOBOBJECT_BASIC_PROCESS_ID_LIST) + MOST_DESCENDANTS * sizeof(ULONG_PTR);
    JOBOBJECT_BASIC_PROCESS_ID_LIST *list = (void *)ARENA_NEW(arena, char, bytes);
    struct process_ids found = {0};

    QueryInformationJobObject(family, JobObjectBasicProcessIdList, list, bytes, NULL);
    FOR_EACH_OF (id, (ULONG_PTR *)list->ProcessIdList, list->NumberOfProcessIdsInList) {
        bool is_spared = *id == GetCurrentProcessId();

        FOR_EACH (other, spared)
            is_spared |= *id == (ULONG_PTR)*other;
        if (!is_spared)
            LIST_ADD(arena, found) = (int)*id;
    }
    return found;
}

/* A job lists only those that run. */
/* A mapping is no file descriptor here, and a child inherits it by itself. */
struct file_handles system_shared_handles(struct arena *arena)
{
    (void)arena;
    return (struct file_handles){0};
}

bool system_reap(int process_id)
{
    (void)process_id;
    return false;
}

/* The job does the tidying up. */
void system_interrupt_with_parent(void) {}

/* Ctrl-C */

bool system_ignores_interrupts(void)
{
    return false;
}

/* It runs in a thread of its own. When the window closes, the process ends as soon as this returns. */
static BOOL WINAPI remember_interrupt(DWORD event)
{
    interrupted = true;
    if (event != CTRL_C_EVENT && event != CTRL_BREAK_EVENT)
        Sleep(INFINITE);
    return TRUE;
}

static bool defers_interrupts;

void process_defer_interrupts(void)
{
    if (!defers_interrupts)
        defers_interrupts = SetConsoleCtrlHandler(remember_interrupt, TRUE);
}

bool process_interrupted(void)
{
    return interrupted;
}

void process_honour_interrupt(void)
{
    (void)fflush(NULL);
    if (interrupted)
        exit((int)STATUS_CONTROL_C_EXIT);
    if (defers_interrupts)
        defers_interrupts = !SetConsoleCtrlHandler(remember_interrupt, FALSE);
}
