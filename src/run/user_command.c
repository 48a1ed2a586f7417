#include "run/user_command.h"

#include <stdio.h>

#include "base/unicode.h"
#include "os/files.h"
#include "os/host.h"
#include "os/library.h"
#include "os/process.h"
#include "stack/loaded.h"

/* Raise it with any change to what is timed. */
enum { REVISION = 1 };

enum { NAME_END_CHARACTERS = 32 };

/* The worker has its own clock for the program, and needs a moment before and after it. */
static const double LEAST_WORKER_TIMEOUT_S = 60;

enum status user_command_parse_stacks(struct arena *arena, struct strings values, struct stacks *stacks)
{
    struct strings renamed = {0};
    bool *is_own = ARENA_NEW(arena, bool, values.count + 1);

    if (!values.count)
        strings_add(arena, &values, OWN_STACK);
    for (int i = 0; i < values.count; i++) {
        const char *value = values.items[i];
        int name_length = (int)strcspn(value, "=/");

        is_own[i] = text_equal(value, OWN_STACK) || text_equal(value + name_length, "=" OWN_STACK);
        strings_add(arena, &renamed, is_own[i] ? text_format(arena, "%.*s=system", name_length, value) : value);
    }

    TRY(stack_parse_all(arena, renamed, stacks));
    for (int i = 0; i < stacks->count; i++) {
        if (is_own[i])
            stacks->items[i] = (struct stack){.name = stacks->items[i].name, .origin = OWN_STACK, .borrowed = ""};
    }
    return STATUS_OK;
}

enum status user_command_list_libraries(struct arena *arena, const struct stack *stack, struct strings *libraries)
{
    if (text_equal(stack->origin, OWN_STACK))
        return STATUS_OK;
    *libraries = loaded_list_wanted(arena, stack);
    if (!libraries->count)
        return status_fix(FAIL(STATUS_BAD_INPUT, "--stack %s has no NVRTC, cuBLAS or cuDNN", stack->name),
                          "for the libraries that the program finds by itself, give --stack " OWN_STACK);
    return STATUS_OK;
}

static enum status find_program(struct arena *arena, const char *name)
{
    const char *path = process_find_program(arena, name);

    if (path && file_is_program(path))
        return STATUS_OK;
    if (path && file_is_regular(path))
        return status_fix(FAIL(STATUS_BAD_INPUT, "%s is not executable", name),
                          "put its interpreter before it, or run chmod +x on it");
    if (strpbrk(name, " ="))
        return status_fix(
            FAIL(STATUS_BAD_INPUT, "there is no program '%s'", name),
            "no shell reads the command, so give its words one by one, or start it with `env` or `sh -c`");
    if (!path && file_is_regular(name))
        return status_fix(FAIL(STATUS_BAD_INPUT, "there is no program %s on PATH", name),
                          "write ./%s, or put its interpreter before it", name);
    return FAIL(STATUS_BAD_INPUT, "there is no program '%s'%s", name, path ? "" : " on PATH");
}

static enum status choose_timing(struct arena *arena, const struct settings *settings, struct user_command *command)
{
    struct pattern pattern;

    if (settings->time_from && settings->rate_from)
        return FAIL(STATUS_BAD_INPUT, "give --time-from or --rate-from, not both");
    if (!settings->time_from && !settings->rate_from)
        return STATUS_OK;

    command->timing = settings->time_from ? TIMING_TIME : TIMING_RATE;
    command->pattern = settings->time_from ? settings->time_from : settings->rate_from;
    TRY(pattern_open(arena, command->timing, command->pattern, &pattern));
    pattern_close(&pattern);
    return STATUS_OK;
}

/* Without the program's folder, and without its middle: two runs of one program most often differ at the end. */
static const char *shorten(struct arena *arena, struct strings words)
{
    const char *arguments = strings_quote_for_shell(arena, (struct strings){words.items + 1, words.count - 1});
    const char *clean =
        text_trim(unicode_clean(arena, text_format(arena, "%s %s", path_name(words.items[0]), arguments), " "));
    const char *head_end = clean;
    const char *tail = clean;
    int length = 0;

    for (const char *c = clean; *c; unicode_next(&c))
        length++;
    if (length <= 2 * NAME_END_CHARACTERS)
        return clean;
    for (int i = 0; i < length - NAME_END_CHARACTERS; i++) {
        unicode_next(&tail);
        head_end = i < NAME_END_CHARACTERS ? tail : head_end;
    }
    return text_format(arena, "%.*s...%s", (int)(head_end - clean), clean, tail);
}

enum status user_command_open(struct arena *arena, const struct settings *settings, struct user_command *command,
                              struct configuration *configurations, int count)
{
    const char *line = strings_quote_for_shell(arena, settings->command);

    *command = (struct user_command){settings, line, shorten(arena, settings->command), digest_of(line, strlen(line)),
                                     .pattern = ""};
    command->versions = table_new(arena, "");
    command->stacks = table_new(arena, "");
    TRY(find_program(arena, settings->command.items[0]));
    TRY(choose_timing(arena, settings, command));
    FOR_EACH_OF (configuration, configurations, count)
        TRY(user_command_list_libraries(arena, &configuration->stack, &configuration->libraries));

    /* A program may need no GPU at all. */
    command->devices = preflight_devices(arena, settings);
    if (settings->device && !*outcome_metadata(&command->devices, COL(gpu_uuid)))
        return FAIL(STATUS_FAILED, "--device %d: %s", settings->device, command->devices.message);
    return STATUS_OK;
}

/* The GPU that is watched becomes the program's first. It still sees the others. */
static const char *put_device_first(struct arena *arena, const struct user_command *command)
{
    const char *inherited = host_variable("CUDA_VISIBLE_DEVICES");
    struct strings names = text_split(arena, inherited ? inherited : "", ", ");
    int count = command->devices.reports[MESSAGE_DEVICES]->row_count;
    struct text list = text_new(arena);

    for (int i = 0; i < count; i++) {
        int device = (command->settings->device + i) % count;

        text_add_item(&list, ",", "%s", device < names.count ? names.items[device] : text_format(arena, "%d", device));
    }
    return text_format(arena, "CUDA_VISIBLE_DEVICES=%s", list.bytes);
}

static struct text pack_lists(struct arena *arena, const struct user_command *command,
                              const struct configuration *configuration)
{
    struct strings lists[COMMAND_LISTS] = {
        [COMMAND_WORDS] = command->settings->command, [COMMAND_LIBRARIES] = configuration->libraries};
    struct strings *environment = &lists[COMMAND_ENVIRONMENT];

    strings_add(arena, &lists[COMMAND_PATTERN], command->pattern);

    /* Or what Python has printed would be lost when it is killed. */
    if (!host_variable_or_empty("PYTHONUNBUFFERED"))
        strings_add(arena, environment, "PYTHONUNBUFFERED=1");
    if (configuration->libraries.count)
        strings_add(arena, environment, LOADED_ALLOW_OLDER_CUDNN);
    if (command->settings->device)
        strings_add(arena, environment, put_device_first(arena, command));
    return job_pack_lists(arena, lists);
}

enum status user_command_make_job(const struct user_command *command, const struct configuration *configurations,
                                  int count, struct shared_memory *memory)
{
    SCOPED_ARENA(arena);
    size_t room = 0;

    FOR_EACH_OF (configuration, configurations, count)
        room = MAX(room, pack_lists(&arena, command, configuration).length);
    TRY(shared_memory_create(memory, sizeof(struct job) + room));

    struct job *job = memory->bytes;
    job->kind = JOB_COMMAND;
    job->command = (struct command_job){.timing = command->timing, .timeout_s = command->settings->timeout_s};
    snprintf(job->command.gpu_uuid, sizeof job->command.gpu_uuid, "%s",
             outcome_metadata(&command->devices, COL(gpu_uuid)));
    return STATUS_OK;
}

static const char *version_of(const struct user_command *command, enum library_id library, const char *path,
                              const char *parts_folder)
{
    struct table *known = command->versions;
    const char *key = path_join(known->arena, parts_folder, path);

    for (int row = 0; row < known->row_count; row++) {
        if (text_equal(cell_get(known, row, COL(path)), key))
            return cell_get(known, row, COL(version));
    }
    if (!text_equal(parts_folder, path_folder(known->arena, path)))
        note("The program loads %s, but that library's parts from %s. Check the library path.", path, parts_folder);

    const char *version = preflight_version(known->arena, command->settings, library, path, parts_folder);
    table_add_row(known);
    cell_set(known, COL(path), key);
    cell_set(known, COL(version), *version || process_interrupted() ? version : library_version_in_name(path));
    return cell_get(known, known->row_count - 1, COL(version));
}

/* Left to itself, a program may load two versions of a library, as one with two frameworks does. */
static void add_versions(struct arena *arena, const struct user_command *command, struct outcome *outcome)
{
    struct table *rows = outcome->reports[MESSAGE_LIBRARIES];
    struct strings loaded = {0};

    for (int row = 0; row < rows->row_count; row++)
        strings_add(arena, &loaded, cell_get(rows, row, COL(path)));
    cell_set(outcome->reports[MESSAGE_METADATA], COL(frameworks), loaded_frameworks(arena, loaded));

    for (int library = 0; library < STACK_LIBRARIES; library++) {
        struct strings versions = {0};

        for (int row = 0; row < loaded.count; row++) {
            const char *path = loaded.items[row];

            if (!libraries_is_file_of(path, library))
                continue;

            const char *version = version_of(command, library, path, loaded_parts_folder(arena, loaded, path, library));
            table_put(rows, row, COL(version)->name, version);
            if (*version && !strings_contain(versions, version))
                strings_add(arena, &versions, version);
        }
        cell_set(outcome->reports[MESSAGE_METADATA], known_libraries[library].column,
                 strings_enumerate(arena, versions));
    }
}

/* Neither is a mistake, but either could make "no change" mean less than the user thinks. */
static void warn_of_idle_stack(struct arena *arena, const struct user_command *command,
                               const struct configuration *configuration, const struct outcome *outcome)
{
    struct table *stacks = command->stacks;
    struct text versions = text_new(arena);

    if (loaded_wants(configuration->libraries, LIBRARY_CUDNN) && !*outcome_metadata(outcome, COL(cudnn_version)))
        note("%s: the program did not load cuDNN, so its time says nothing about this stack's.", configuration->title);

    for (int library = 0; library < STACK_LIBRARIES; library++)
        text_add(&versions, "%s;", outcome_metadata(outcome, known_libraries[library].column));
    for (int row = 0; row < stacks->row_count; row++) {
        if (text_equal(cell_get(stacks, row, COL(version)), versions.bytes)) {
            note("The program loads the same versions of NVRTC, cuBLAS and cuDNN on %s as on %s.",
                 configuration->stack.name, cell_get(stacks, row, COL(stack)));
            return;
        }
    }
    table_add_row(stacks);
    cell_set(stacks, COL(stack), configuration->stack.name);
    cell_set(stacks, COL(version), versions.bytes);
}

struct outcome user_command_run(struct arena *arena, const struct user_command *command,
                                const struct shared_memory *job, const struct configuration *configuration,
                                const char *title, int repeat)
{
    struct text lists = pack_lists(arena, command, configuration);
    struct job *own = job->bytes;

    own->command.warm_ups = repeat == 1 ? command->settings->warm_ups : 0;
    memcpy(own + 1, lists.bytes, lists.length);

    /* Not on the stack's library path, which the program would inherit: a folder may also hold another Python. */
    struct outcome outcome = supervisor_run(arena, job, &(struct stack){0}, title,
                                            MAX(command->settings->timeout_s, LEAST_WORKER_TIMEOUT_S));
    add_versions(arena, command, &outcome);
    if (outcome.status == STATUS_OK && repeat == 1)
        warn_of_idle_stack(arena, command, configuration, &outcome);
    if (outcome.status == STATUS_OK && cell_number(outcome.reports[MESSAGE_EPOCHS], 0, COL(left_running)) > 0)
        note("%s: the program left processes running, which were killed. Their work is not in its time.", title);
    return outcome;
}

void user_command_describe(struct table *row, const struct user_command *command)
{
    const struct column *of_gpu[] = {COL(gpu), COL(gpu_uuid), COL(driver_version)};

    CELL_SET(row, net_hash, "%.*s", DIGEST_SHORT_DIGITS, command->hash.hex);
    CELL_SET(row, engine_revision, "%d", REVISION);
    cell_set(row, COL(command), command->line);
    cell_set(row, COL(timing), known_timings[command->timing].name);
    cell_set(row, COL(pattern), command->pattern);
    CELL_SET(row, warm_ups, "%d", command->settings->warm_ups);
    CELL_SET(row, timeout_s, "%g", command->settings->timeout_s);
    for (int i = 0; i < COUNT_OF(of_gpu); i++)
        cell_set(row, of_gpu[i], outcome_metadata(&command->devices, of_gpu[i]));
}

bool user_command_has_hash(struct arena *arena, const struct settings *settings, const char *hash)
{
    const char *line = strings_quote_for_shell(arena, settings->command);

    return text_starts_with(digest_of(line, strlen(line)).hex, hash);
}

enum status user_command_require_same(struct arena *arena, const struct settings *settings,
                                      const struct series *baseline)
{
    const char *name = text_quote_for_shell(arena, settings->arguments.items[0]);
    const char *saved = unicode_clean(arena, series_get(baseline, COL(command)), " ");
    const char *line = strings_quote_for_shell(arena, settings->command);

    if (mode_find(series_get(baseline, COL(mode))) != MODE_COMMAND)
        return *line ? FAIL(STATUS_BAD_INPUT, "%s did not time a command; leave out -- and what follows it", name)
                     : STATUS_OK;
    if (!*line)
        return status_fix(
            FAIL(STATUS_BAD_INPUT, "%s timed a command, and none is ever started from a saved file", name),
            "type it again, as in: %s check %s -- COMMAND... The baseline says that it was: %s", settings->program,
            name, saved);
    if (!settings->force && !user_command_has_hash(arena, settings, series_get(baseline, COL(net_hash))))
        return status_fix(FAIL(STATUS_INCONCLUSIVE, "not comparable: the baseline timed another command, %s", saved),
                          "give that one, or --force");
    return STATUS_OK;
}
