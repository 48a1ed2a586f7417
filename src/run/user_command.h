/* The parent's side of `-- COMMAND`: the user's own program as a workload. */
#pragma once

#include "run/preflight.h"

/* The stack of a program that is left to find its libraries by itself. */
#define OWN_STACK "own"

struct user_command {
    const struct settings *settings;
    const char *line; /* as a shell would take it */
    const char *name; /* a short form of that */
    struct digest hash;
    enum timing timing;
    const char *pattern; /* "" for wall time */
    struct outcome devices;
    struct table *versions; /* by path, of the libraries that have been asked */
    struct table *stacks;   /* that have run, each with the versions that it came to */
};

/* As stack_parse_all(), with OWN_STACK as one more place, and as the default. */
enum status user_command_parse_stacks(struct arena *arena, struct strings values, struct stacks *stacks);

/* The files that a program must load to be on this stack. For OWN_STACK it leaves `libraries` alone. */
enum status user_command_list_libraries(struct arena *arena, const struct stack *stack, struct strings *libraries);

/* Also gives each configuration the files of its stack. */
enum status user_command_open(struct arena *arena, const struct settings *settings, struct user_command *command,
                              struct configuration *configurations, int count);

/* With room for any of the configurations. The caller frees it. */
enum status user_command_make_job(const struct user_command *command, const struct configuration *configurations,
                                  int count, struct shared_memory *memory);

/* As supervisor_run(), with one epoch. A stack's first repeat starts with the warm-up. */
struct outcome user_command_run(struct arena *arena, const struct user_command *command,
                                const struct shared_memory *job, const struct configuration *configuration,
                                const char *title, int repeat);

/* Sets the workload's columns in the last row. */
void user_command_describe(struct table *row, const struct user_command *command);

/* Whether the command that was typed is the one with this `net_hash`. */
bool user_command_has_hash(struct arena *arena, const struct settings *settings, const char *hash);

/* For `check`: the command that was typed must be the baseline's, and a baseline of another kind takes none. */
enum status user_command_require_same(struct arena *arena, const struct settings *settings,
                                      const struct series *baseline);
