/* Child processes: started without a shell, listened to, and never left behind. */
#pragma once

#include "base/text.h"

struct process_ids LIST_OF(int);

/* Is given a child's standard output and error as they come. */
struct process_listener {
    void (*hear)(void *context, const char *bytes, size_t length);
    void *context;
};

struct process_launch {
    const char *const *arguments;     /* NULL-terminated; the first is looked up on PATH */
    struct strings environment;       /* NAME=VALUE, on top of ours */
    const char *folder;               /* NULL for ours */
    bool with_descendants;            /* process_kill() also ends all that it has started, daemons too */
    struct process_listener listener; /* only for another's program, which inherits no handle of ours */
};

/* It must stay where it is until it has ended. Children are started and heard one at a time, by one thread. */
struct process {
    int id;
    struct process_handles *handles;
    struct text output;  /* the end of its standard output and error */
    struct text reports; /* all that it has passed to process_report() */
    bool ended;
    int exit_code; /* when it has ended and `signal` is 0 */
    int signal;
    double start_s; /* by host_clock_s() */
    double end_s;
};

/* For the start of main(). Whoever started us, a child's end can then be told, and a file size limit is an error. */
void process_set_up(void);

/* Those of main(), in UTF-8 and with wildcards expanded, as a POSIX shell would pass them. */
struct process_arguments {
    char **items;
    int count;
} process_arguments(int argc, char **argv);

/* For the start of a child of our own. process_start() sees to it too, but only while libuv starts children by fork. */
void process_end_with_parent(void);

/* For a child of our own that runs another's program: its parent's end is then an interrupt, and it can tidy up. */
void process_become_guardian(void);

/* Of any process on this machine, or "". */
char *process_name(struct arena *arena, int id);

/* Where PATH or its usual folder has it, or NULL. */
const char *process_find_program(struct arena *arena, const char *name);

/* Unavailable if there is no such program. The child dies with this process, even under kill -9. */
enum status process_start(struct arena *arena, const struct process_launch *launch, struct process *process);

/* Collects what the child writes, until it ends or `timeout_s` has passed. */
void process_listen(struct process *process, double timeout_s);

/* With descendants, call it also after the child has ended by itself. They all get a moment to tidy up. */
void process_kill(struct process *process);

/* Gives those of a child that has ended a moment to follow it, and returns how many still run. */
int process_await_descendants(const struct process *process);

/* How it ended, with its last words: "was killed by signal 11 (Segmentation fault): ...". */
char *process_describe_end(const struct process *process);

/* Starts it and waits. Anything but exit code 0 within `timeout_s` is a failure. */
enum status process_run(struct arena *arena, const struct process_launch *launch, double timeout_s,
                        struct process *process);

/* In a child: writes to the parent, over a pipe that no library prints to. */
enum status process_report(const void *bytes, size_t length);

/* A path that starts this very program, even if its file has been replaced since. */
const char *process_own_program(void);

/* From now on, Ctrl-C, termination and a broken pipe only set a flag. */
void process_defer_interrupts(void);
bool process_interrupted(void);

/* Ends the deferral, and dies of the signal if there was one, so that the shell sees an interrupt. */
void process_honour_interrupt(void);
