/* Runs a program with the libraries' logs on, on its own libraries or on a stack. */
#include "capture/capture.h"

#include <stdio.h>

#include "os/audit.h"
#include "os/files.h"
#include "os/process.h"
#include "stack/loaded.h"

static const double POLL_S = 0.1;

/* With "%i" each process has logs of its own. Without, a child would truncate its parent's. */
static struct strings logging_environment(struct arena *arena, const char *folder)
{
    struct strings settings = {0};

    strings_add(arena, &settings, "CUDNN_LOGLEVEL_DBG=3");
    strings_add(arena, &settings, "CUDNN_LOGINFO_DBG=1"); /* for cuDNN 8 */
    strings_add(arena, &settings, text_format(arena, "CUDNN_LOGDEST_DBG=%s", path_join(arena, folder, "dnn_%i.log")));
    strings_add(arena, &settings, "CUBLASLT_LOG_LEVEL=2");
    strings_add(arena, &settings, text_format(arena, "CUBLASLT_LOG_FILE=%s", path_join(arena, folder, "lt_%i.log")));
    return settings;
}

/* Our standard output is for what we found. */
static void pass_on(void *context, const char *bytes, size_t length)
{
    (void)context;
    fwrite(bytes, 1, length, stderr);
    (void)fflush(stderr);
}

/* `audit` may be NULL. */
static enum status run_to_end(struct arena *arena, const struct process_launch *launch, struct audit *audit,
                              struct process *process)
{
    if (process_start(arena, launch, process) != STATUS_OK)
        return FAIL(STATUS_BAD_INPUT, "%s", status_message());
    while (!process->ended && !process_interrupted()) {
        process_listen(process, POLL_S);
        if (audit && !process->ended)
            audit_poll(audit);
    }
    process_kill(process);
    return STATUS_OK;
}

/* A framework picks its calls by the libraries' versions, so calls made on other libraries would mislead. */
static enum status run_on_stack(struct arena *arena, struct process_launch launch, struct strings libraries,
                                struct process *process)
{
    struct strings loaded = {0};
    struct audit audit;
    enum status status = audit_open(arena, libraries, &audit, &launch.environment);

    strings_add(arena, &launch.environment, LOADED_ALLOW_OLDER_CUDNN);
    if (status == STATUS_OK)
        status = run_to_end(arena, &launch, &audit, process);
    if (status == STATUS_OK)
        status = audit_list_loaded(arena, &audit, &loaded);
    audit_close(&audit);
    TRY(status);

    return loaded_check_stack(arena, loaded, libraries,
                              !process_interrupted() && !process->signal && !process->exit_code);
}

enum status capture_run(struct capture *capture, struct strings command, struct strings libraries, const char *folder)
{
    struct arena *arena = capture->arena;
    const char **arguments = ARENA_NEW(arena, const char *, command.count + 1);
    struct process process;

    memcpy(arguments, command.items, command.count * sizeof *arguments);
    process_defer_interrupts();
    TRY(folder_make_private(folder));

    struct process_launch launch = {
        .arguments = arguments,
        .environment = logging_environment(arena, path_resolve(arena, folder)),
        .with_descendants = true,
        .listener = {.hear = pass_on},
    };
    enum status status =
        libraries.count ? run_on_stack(arena, launch, libraries, &process) : run_to_end(arena, &launch, NULL, &process);
    capture->program_failed = status == STATUS_OK && !process_interrupted() && (process.signal || process.exit_code);
    if (capture->program_failed || process_interrupted())
        strings_add(arena, &capture->notes,
                    text_format(arena, "The program %s, so these are its calls up to then.",
                                process_interrupted() ? "was interrupted" : process_describe_end(&process)));

    struct strings logs = folder_list(arena, folder);
    for (int i = 0; i < logs.count; i++) {
        const char *path = path_join(arena, folder, logs.items[i]);

        if (status == STATUS_OK)
            status = capture_read_quietly(capture, path);
        file_remove(path);
    }
    file_remove(folder);
    return status;
}
