/* This process itself: how it starts, and how it takes an interrupt. */
#include "os/process.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/numbers.h"

/* A broken pipe is one of them: Ctrl-C also ends the tee that was reading our notes. */
static const int INTERRUPTS[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE};
static volatile sig_atomic_t deferred_signal;

void process_restart_with(const char *setting, char **words, char **environment)
{
    /* The path by which it was started. */
    const char *program = (const char *)getauxval(AT_EXECFN); // NOLINT(performance-no-int-to-ptr)
    struct arena arena = {0};
    struct strings changed = {0};

    for (char **variable = environment; *variable; variable++) {
        if (text_equal(*variable, setting))
            return;
    }
    for (; *environment; environment++) {
        if (strncmp(*environment, setting, strcspn(setting, "=") + 1) != 0)
            strings_add(&arena, &changed, *environment);
    }
    strings_add(&arena, &changed, setting);
    strings_add(&arena, &changed, NULL);

    execve(program, words, (char *const *)changed.items);
    arena_free(&arena);
}

void process_set_up(void)
{
    /* Otherwise our own files would get the numbers of closed standard streams. */
    for (int handle = STDIN_FILENO; handle <= STDERR_FILENO; handle++) {
        if (fcntl(handle, F_GETFD) < 0)
            (void)open("/dev/null", O_RDONLY);
    }
    signal(SIGCHLD, SIG_DFL);
    signal(SIGXFSZ, SIG_IGN);

    /* Or top and nvidia-smi would call a worker "exe". */
    prctl(PR_SET_NAME, "lenet-bench");
}

const char *process_own_program(void)
{
    return "/proc/self/exe";
}

static void remember_signal(int signal)
{
    if (!deferred_signal)
        deferred_signal = signal;
}

static void handle_interrupts(void (*handler)(int))
{
    const struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESTART};

    for (int i = 0; i < COUNT_OF(INTERRUPTS); i++) {
        struct sigaction before;

        /* What nohup has told us to ignore stays ignored. */
        if (sigaction(INTERRUPTS[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
            sigaction(INTERRUPTS[i], &action, NULL);
    }
}

void process_defer_interrupts(void)
{
    handle_interrupts(remember_signal);
}

bool process_interrupted(void)
{
    return deferred_signal != 0;
}

void process_honour_interrupt(void)
{
    (void)fflush(NULL);
    handle_interrupts(SIG_DFL);
    if (deferred_signal)
        raise(deferred_signal);
}
