/* The program's entry, and the only place that picks an exit code. */
#include <stdio.h>

#include "cli/options.h"
#include "engines/cpu/team.h"
#include "os/process.h"
#include "version.h"
#include "worker/job.h"

static const int EXIT_CODES[] = {
    [STATUS_OK] = 0,        [STATUS_UNAVAILABLE] = 1, [STATUS_FAILED] = 1,
    [STATUS_BAD_INPUT] = 2, [STATUS_REGRESSION] = 3,  [STATUS_INCONCLUSIVE] = 4,
};

static enum status dispatch(struct arena *arena, int argc, char **argv)
{
    const struct command *command;
    struct settings settings;
    long long handle;

    if (argc == 3 && text_equal(argv[1], WORKER_COMMAND) && text_to_integer(argv[2], &handle)) {
        process_end_with_parent();
        return worker_main((int)handle);
    }

    TRY(options_parse(arena, argc, argv, &command, &settings));
    if (settings.help)
        fputs(options_help(arena, settings.program, command), stdout);
    else if (settings.version)
        puts("lenet-bench " BENCH_VERSION);
    else
        return (command ? command : &commands[0])->run(arena, &settings);
    return STATUS_OK;
}

int main(int argc, char **argv)
{
    struct arena arena = {0};

    process_set_up();
    team_release_first_thread();

    struct process_arguments arguments = process_arguments(argc, argv);
    enum status status = dispatch(&arena, arguments.count, arguments.items);
    arena_free(&arena);
    process_honour_interrupt();

    if (status != STATUS_OK && *status_message())
        note("lenet-bench: %s", status_message());
    if (fflush(stdout) != 0 || ferror(stdout)) {
        note("lenet-bench: cannot write to standard output; is the disk full?");
        status = status_worst(status, STATUS_FAILED);
    }
    return EXIT_CODES[status];
}
