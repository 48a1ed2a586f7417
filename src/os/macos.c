/* What os/ declares, and neither libuv nor POSIX has, for macOS. Only the cpu mode runs there. */
#include "os/system.h"

#include <fcntl.h>
#include <libproc.h>
#include <mach-o/dyld.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/sysctl.h>
#include <unistd.h>
#include <uv.h>

#include "os/audit.h"
#include "os/files.h"
#include "os/host.h"
#include "os/library.h"

enum { LAUNCHD = 1, MOST_CHILDREN = 4096 };

static const double PARENT_POLL_S = 0.2;

const char system_library_path_variable[] = "DYLD_LIBRARY_PATH";

/* Processes */

static _Atomic int parent_death_signal;

/* The kernel sends an orphan no signal, but gives it to launchd. */
static void *watch_parent(void *unused)
{
    while (getppid() != LAUNCHD)
        host_sleep(PARENT_POLL_S);
    kill(getpid(), parent_death_signal);
    return unused;
}

void process_end_with_parent(void)
{
    pthread_t watcher;

    parent_death_signal = SIGKILL;
    if (pthread_create(&watcher, NULL, watch_parent, NULL) == 0)
        pthread_detach(watcher);
}

void system_interrupt_with_parent(void)
{
    parent_death_signal = SIGTERM;
}

/* libuv starts children with posix_spawn() here, and they are named after their file. */
void posix_set_up(void) {}

const char *process_own_program(void)
{
    static char path[PATH_MAX];

    return *path || uv_exepath(path, &(size_t){sizeof path}) == 0 ? path : "lenet-bench";
}

char *process_name(struct arena *arena, int id)
{
    char name[PATH_MAX] = "";

    proc_name(id, name, sizeof name);
    return text_copy(arena, name);
}

void system_sacrifice_first(struct arena *arena, int process_id)
{
    (void)arena;
    (void)process_id;
}

/* macOS cannot, so a daemon escapes. */
void system_adopt_orphans(void) {}

struct process_ids system_list_descendants(struct arena *arena, struct process_ids spared)
{
    struct process_ids found = {0};
    pid_t children[MOST_CHILDREN];

    /* Breadth first, starting from ourselves. */
    for (int next = -1; next < found.count; next++) {
        int count = proc_listchildpids(next < 0 ? getpid() : found.items[next], children, sizeof children);

        FOR_EACH_OF (child, children, MAX(count, 0)) {
            if (!posix_is_among(spared, *child) && !posix_is_among(found, *child))
                LIST_ADD(arena, found) = *child;
        }
    }
    return found;
}

/* The machine */

/* The performance cores only. A thread on an efficiency core would hold up every barrier. */
struct cores cores_now(void)
{
    int count;

    if (sysctlbyname("hw.perflevel0.logicalcpu", &count, &(size_t){sizeof count}, NULL, 0) != 0)
        count = (int)sysconf(_SC_NPROCESSORS_ONLN);
    return (struct cores){count, .quota = INFINITY};
}

/* macOS has no affinity masks. */
void cores_set_affinity(const int *cores, int count)
{
    (void)cores;
    (void)count;
}

static char *system_fact(struct arena *arena, const char *name)
{
    char value[256] = "";

    sysctlbyname(name, value, &(size_t){sizeof value - 1}, NULL, 0);
    return text_copy(arena, value);
}

char *host_cpu_name(struct arena *arena)
{
    return system_fact(arena, "machdep.cpu.brand_string");
}

char *host_system_name(struct arena *arena)
{
    return text_format(arena, "macOS %s", system_fact(arena, "kern.osproductversion"));
}

bool host_is_wsl(struct arena *arena)
{
    (void)arena;
    return false;
}

int posix_anonymous_file(void)
{
    char name[32]; /* the most that macOS takes */

    snprintf(name, sizeof name, "/lenet-bench-%08x", host_random());

    int file = shm_open(name, O_RDWR | O_CREAT | O_EXCL, S_IRUSR | S_IWUSR);
    if (file >= 0)
        shm_unlink(name);
    return file;
}

/* Libraries */

/* Apple's own are left out: they are in the loader's cache, and have no file. */
struct strings library_list_mapped(struct arena *arena)
{
    struct strings paths = {0};

    for (uint32_t i = 0; i < _dyld_image_count(); i++) {
        const char *path = _dyld_get_image_name(i);

        if (path && text_ends_with(path, ".dylib") && file_exists(path))
            strings_add(arena, &paths, path_resolve(arena, path));
    }
    strings_sort(&paths);
    return paths;
}

struct strings library_list_registered(struct arena *arena)
{
    (void)arena;
    return (struct strings){0};
}

/* Only NVIDIA's libraries are told apart by the versions in their names. */
const char *library_version_in_name(const char *path)
{
    (void)path;
    return "";
}

const char *system_explain_load(struct arena *arena, const char *name, const char *error)
{
    return file_exists(name) ? text_copy(arena, error) : NULL;
}

enum status audit_open(struct arena *arena, struct strings files, struct audit *audit, struct strings *environment)
{
    (void)arena;
    (void)files;
    (void)environment;
    *audit = (struct audit){0};
    return FAIL(STATUS_UNAVAILABLE, "lenet-bench cannot time a command on macOS; only --mode cpu runs there");
}

void audit_poll(struct audit *audit)
{
    (void)audit;
}

enum status audit_list_loaded(struct arena *arena, struct audit *audit, struct strings *paths)
{
    (void)arena;
    (void)audit;
    *paths = (struct strings){0};
    return STATUS_OK;
}

void audit_close(struct audit *audit)
{
    (void)audit;
}
