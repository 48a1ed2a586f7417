/*
 * Preloaded into the program, to bring about a fault at an exact moment. SABOTAGE names the fault, and SABOTAGE_AT the
 * moment: for a worker's fault the Nth epoch that any worker finishes, and otherwise the Nth write to a file.
 */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { PAUSE_US = 5000 };

static bool is_fault(const char *name)
{
    const char *fault = getenv("SABOTAGE");
    return fault && strcmp(fault, name) == 0;
}

static long moment(void)
{
    const char *at = getenv("SABOTAGE_AT");
    return at ? strtol(at, NULL, 10) : 0;
}

/* Workers share the count as the length of a file. */
static long count_epoch(void)
{
    int file = open("epochs", O_WRONLY | O_CREAT | O_APPEND, 0600);

    syscall(SYS_write, file, ".", 1);
    long count = lseek(file, 0, SEEK_END);
    close(file);
    return count;
}

/* Until the test removes the link, which tells it who is waiting. */
static void wait_for_the_test(void)
{
    char id[16];
    struct stat info;

    snprintf(id, sizeof id, "%d", getpid());
    if (symlink(id, "waiting") != 0)
        abort();
    while (lstat("waiting", &info) == 0)
        usleep(PAUSE_US);
}

static void strike_worker(void)
{
    if (is_fault("crash"))
        raise(SIGSEGV);
    if (is_fault("kill"))
        raise(SIGKILL);
    if (is_fault("exit"))
        _exit(EXIT_SUCCESS);
    if (is_fault("wait"))
        wait_for_the_test();
    if (is_fault("abort")) {
        fputs("a library's last words\n", stderr);
        abort();
    }
    while (is_fault("chatter")) {
        fputs("still trying\n", stderr);
        usleep(PAUSE_US);
    }
    if (is_fault("hang-with-closed-pipes")) {
        closefrom(0);
        pause();
    }
}

static ssize_t write_file(int file, const void *bytes, size_t length)
{
    static long writes;
    bool is_now = ++writes == moment();

    if (is_now && is_fault("kill-in-mid-write")) {
        syscall(SYS_write, file, bytes, length / 2);
        raise(SIGKILL);
    }
    if ((is_now && is_fault("disk-full-once")) || (writes >= moment() && is_fault("disk-full"))) {
        errno = ENOSPC;
        return -1;
    }
    return syscall(SYS_write, file, bytes, length);
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
__attribute__((visibility("default"))) ssize_t write(int file, const void *bytes, size_t length)
{
    struct stat info;

    if (fstat(file, &info) == 0 && S_ISREG(info.st_mode))
        return write_file(file, bytes, length);

    ssize_t written = syscall(SYS_write, file, bytes, length);
    if (memmem(bytes, length, "train_s", sizeof "train_s") && count_epoch() == moment())
        strike_worker();
    return written;
}
