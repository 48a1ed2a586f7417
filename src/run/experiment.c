#include "run/experiment.h"

#include <stdio.h>

#include "engines/cudnn/pins.h"
#include "model/random.h"
#include "os/files.h"
#include "os/host.h"
#include "run/replay.h"

static enum status parse_modes(struct arena *arena, const char *list, bool wanted[MODE_COUNT], bool *by_name)
{
    struct strings names = text_split(arena, list, ", ");
    const char *choices[MODE_COUNT + 2] = {[MODE_COUNT] = "all"};
    int choice;

    for (int mode = 0; mode < MODE_COUNT; mode++)
        choices[mode] = known_modes[mode].name;
    if (!names.count)
        return FAIL(STATUS_BAD_INPUT, "--mode needs a mode: %s or all",
                    strings_join(arena, (struct strings){choices, MODE_COUNT}, ", "));
    for (int i = 0; i < names.count; i++) {
        if (text_choose("a mode", names.items[i], choices, &choice) != STATUS_OK)
            return FAIL(STATUS_BAD_INPUT, "--mode: %s", status_message());
        for (int mode = 0; mode < MODE_COUNT; mode++) {
            wanted[mode] |= choice == mode || choice == MODE_COUNT;
            by_name[mode] |= choice == mode;
        }
    }
    return STATUS_OK;
}

/* Beside a mode that has the half types, the others run in fp32, as its controls. */
static enum status check_precision(const struct settings *settings, const bool wanted[MODE_COUNT])
{
    const char *name = precision_names[settings->precision];

    if (!precision_is_half(settings->precision))
        return STATUS_OK;
    if (settings->api == API_LEGACY && wanted[MODE_CUDNN])
        return FAIL(STATUS_BAD_INPUT, "--precision %s needs cuDNN's graph API; leave out --api legacy", name);
    for (int mode = 0; mode < MODE_COUNT; mode++) {
        if (wanted[mode] && engine_for_mode(mode)->has_half_types)
            return STATUS_OK;
    }
    return FAIL(STATUS_BAD_INPUT, "--precision %s: --mode %s computes only in fp32; use --mode cuda or cudnn", name,
                settings->modes);
}

static enum status list_configurations(struct arena *arena, struct experiment *experiment)
{
    const struct settings *settings = experiment->settings;
    bool is_command = settings->command.count;
    bool wanted[MODE_PEERS] = {[MODE_COMMAND] = is_command, [MODE_OPS] = settings->ops};
    bool by_name[MODE_PEERS] = {[MODE_COMMAND] = is_command, [MODE_OPS] = settings->ops};
    struct stacks stacks;

    if (!is_command && !settings->ops)
        TRY(parse_modes(arena, settings->modes, wanted, by_name));
    TRY(check_precision(settings, wanted));
    TRY((is_command ? user_command_parse_stacks : stack_parse_all)(arena, settings->stacks, &stacks));
    if (!stacks.count)
        LIST_ADD(arena, stacks) = stack_of_system(arena);
    if (wanted[MODE_CUDA] || wanted[MODE_CUDNN] || wanted[MODE_OPS])
        preflight_choose_sets(arena, settings, stacks);

    for (int mode = 0; mode < MODE_PEERS; mode++) {
        bool has_stacks = mode_is_on_gpu(mode) && settings->stacks.count;

        for (int i = 0; wanted[mode] && i < (has_stacks ? stacks.count : 1); i++) {
            const struct stack *stack = &stacks.items[i];

            *ARENA_PUSH(arena, experiment->configurations, experiment->configuration_count) = (struct configuration){
                .mode = mode,
                .stack = mode_is_on_gpu(mode) ? *stack : (struct stack){.name = "", .origin = "", .borrowed = ""},
                .title = has_stacks ? text_format(arena, "%s on %s", known_modes[mode].name, stack->name)
                                    : known_modes[mode].name,
                .required = by_name[mode] || has_stacks || !mode_is_on_gpu(mode),
                .graphs = !settings->graphs_off,
            };
        }
    }
    return STATUS_OK;
}

static enum status parse_batches(struct arena *arena, const char *list, int **batches, int *count)
{
    struct strings words = text_split(arena, list, ", ");

    *count = MAX(words.count, 1);
    *batches = ARENA_NEW(arena, int, *count);
    for (int i = 0; i < *count; i++) {
        long long batch;

        if (!words.count || !text_to_integer(words.items[i], &batch) || batch < 1 || batch > MOST_BATCH)
            return FAIL(STATUS_BAD_INPUT, "--batch %s: give a whole number from 1 to %d, or several with commas", list,
                        MOST_BATCH);
        (*batches)[i] = (int)batch;
    }
    return STATUS_OK;
}

/* A list with commas between, in which "\," is a comma. One existing file needs no such care. */
static struct strings split_sources(struct arena *arena, const char *list)
{
    struct strings pieces = text_split(arena, list, file_exists(list) ? "" : ",");
    struct strings nets = {0};

    for (int i = 0; i < pieces.count; i++) {
        const char *net = pieces.items[i];

        while (text_ends_with(net, "\\") && i + 1 < pieces.count)
            net = text_format(arena, "%.*s,%s", (int)strlen(net) - 1, net, pieces.items[++i]);
        strings_add(arena, &nets, net);
    }
    return nets;
}

/* A source is a shipped file's name, FILE, or NAME=FILE. This gives the last one's "=", or NULL. */
static const char *find_equals(const char *source)
{
    const char *equals = file_exists(source) ? NULL : strchr(source, '=');

    while (equals && !file_exists(equals + 1))
        equals = strchr(equals + 1, '=');
    return equals;
}

static enum status load_net(const char *source, const struct dataset *dataset, struct net *net)
{
    const char *equals = find_equals(source);

    TRY(net_load(equals ? equals + 1 : source, dataset->shape, dataset->classes, net));
    if (equals && equals > source)
        snprintf(net->name, sizeof net->name, "%.*s", (int)(equals - source), source);
    return STATUS_OK;
}

static enum status add_workloads(struct arena *arena, struct experiment *experiment, const char *source,
                                 const int *batches, int batch_count)
{
    const struct dataset *dataset = &experiment->dataset;
    struct workload workload = {0};
    struct pins pins;

    TRY(load_net(source, dataset, &workload.net));
    TRY(pins_parse(experiment->settings->algo, experiment->settings->api, &workload.net, &pins));
    for (int i = 0; i < experiment->configuration_count; i++)
        experiment->configurations[i].api = pins.api;
    if (experiment->settings->init)
        TRY(safetensors_read(experiment->settings->init, &workload.net,
                             ARENA_NEW(arena, float, workload.net.parameter_count)));

    for (int i = 0; i < batch_count; i++) {
        workload.batch = MIN(batches[i], dataset->train.count);
        if (workload.batch < batches[i])
            note("There are only %d training images, so that is the batch size.", workload.batch);
        *ARENA_PUSH(arena, experiment->workloads, experiment->workload_count) = workload;
    }
    return STATUS_OK;
}

static enum status open_nets(struct arena *arena, struct experiment *experiment)
{
    const struct settings *settings = experiment->settings;
    struct strings nets = split_sources(arena, settings->nets);
    int *batches;
    int batch_count;

    TRY(parse_batches(arena, settings->batches, &batches, &batch_count));
    if (!nets.count)
        return FAIL(STATUS_BAD_INPUT, "--net needs a net's name or a file");
    if (strlen(settings->algo) >= ALGO_BYTES)
        return FAIL(STATUS_BAD_INPUT, "--algo is over the limit of %d characters", ALGO_BYTES - 1);
    if (settings->save && experiment->configuration_count * nets.count * batch_count > 1)
        return FAIL(STATUS_BAD_INPUT,
                    "--save needs a single mode, stack, net and batch size; for example, add --mode cpu");
    if (settings->save && file_check_writable(settings->save) != STATUS_OK)
        return FAIL(STATUS_BAD_INPUT, "--save: %s", status_message());

    double start_s = host_clock_s();
    TRY(dataset_open(&(struct dataset_request){settings->data, settings->dataset, settings->offline},
                     &experiment->dataset));
    experiment->data_s = host_clock_s() - start_s;

    for (int i = 0; i < nets.count; i++)
        TRY(add_workloads(arena, experiment, nets.items[i], batches, batch_count));
    return STATUS_OK;
}

static enum status open_command(struct arena *arena, struct experiment *experiment)
{
    struct user_command *command = ARENA_NEW(arena, struct user_command, 1);

    ARENA_PUSH(arena, experiment->workloads, experiment->workload_count)->command = command;
    return user_command_open(arena, experiment->settings, command, experiment->configurations,
                             experiment->configuration_count);
}

static enum status open_ops(struct arena *arena, struct experiment *experiment)
{
    struct strings sources = split_sources(arena, experiment->settings->ops);
    struct strings names = {0};

    if (!sources.count)
        return FAIL(STATUS_BAD_INPUT, "--ops needs a shipped file's name, or a file");

    for (int i = 0; i < sources.count; i++) {
        const char *source = sources.items[i];
        const char *equals = find_equals(source);
        struct op_file *ops = ARENA_NEW(arena, struct op_file, 1);

        TRY(op_file_load(arena, equals ? equals + 1 : source, ops));
        if (equals && equals > source)
            ops->name = text_format(arena, "%.*s", (int)(equals - source), source);
        if (strings_contain(names, ops->name))
            return FAIL(STATUS_BAD_INPUT, "--ops has two files named %s; give one as NAME=FILE", ops->name);
        strings_add(arena, &names, ops->name);
        ARENA_PUSH(arena, experiment->workloads, experiment->workload_count)->ops = ops;
    }
    return STATUS_OK;
}

enum status experiment_open(struct arena *arena, const struct settings *settings, struct experiment *experiment)
{
    *experiment = (struct experiment){.settings = settings};
    TRY(list_configurations(arena, experiment));

    /* Only the program itself can tell whether a stack suits it. */
    if (settings->command.count)
        return open_command(arena, experiment);
    TRY(settings->ops ? open_ops(arena, experiment) : open_nets(arena, experiment));
    if (settings->stacks.count)
        preflight_apply(arena, settings, experiment->configurations, experiment->configuration_count);
    return STATUS_OK;
}

void experiment_close(struct experiment *experiment)
{
    dataset_close(&experiment->dataset);
}

enum status experiment_make_job(const struct experiment *experiment, const struct workload *workload,
                                enum job_kind kind, struct shared_memory *memory)
{
    const struct settings *settings = experiment->settings;
    struct random random = random_new(settings->seed, RANDOM_WEIGHTS);

    if (workload->command)
        return user_command_make_job(workload->command, experiment->configurations, experiment->configuration_count,
                                     memory);
    if (workload->ops)
        return replay_make_job(workload->ops, settings->device, memory);
    TRY(shared_memory_create(memory, job_bytes(&workload->net)));

    struct job *job = memory->bytes;
    job->kind = kind;
    job->dataset = experiment->dataset;
    job->net = workload->net;
    job->epochs = settings->epochs;
    job->steps = settings->steps;
    job->seed = settings->seed;
    job->shuffle = !settings->no_shuffle;
    job->options = (struct engine_options){
        .batch = workload->batch,
        .optimizer = {settings->optimizer,
                      settings->rate > 0 ? settings->rate : optimizer_default_rate(settings->optimizer)},
        .precision = settings->precision,
        .threads = settings->threads ? settings->threads : cores_usable(cores_now()),
        .device = settings->device,
    };
    snprintf(job->options.algo, sizeof job->options.algo, "%s", settings->algo);

    if (settings->init)
        return safetensors_read(settings->init, &job->net, job->parameters);
    job->min_accuracy = job_min_accuracy(job);
    random_parameters(&random, &job->net, 0, job->parameters);
    return STATUS_OK;
}

struct outcome experiment_run(struct arena *arena, const struct experiment *experiment, const struct shared_memory *job,
                              const struct configuration *configuration, const char *title, int repeat)
{
    struct job *own = job->bytes;

    if (configuration->refusal)
        return *configuration->refusal;
    own->mode = configuration->mode;
    own->options.graphs = configuration->graphs;
    own->options.api = configuration->api;
    if (own->kind == JOB_COMMAND)
        return user_command_run(arena, experiment->workloads->command, job, configuration, title, repeat);
    if (own->kind == JOB_REPLAY)
        return replay_run(arena, job, &configuration->stack, title, experiment->settings->timeout_s, repeat);
    return supervisor_run(arena, job, &configuration->stack, title, experiment->settings->timeout_s);
}

void experiment_note_left_out(const struct experiment *experiment, const char *const *reasons)
{
    SCOPED_ARENA(arena);
    struct strings said = {0};

    for (int i = 0; i < experiment->configuration_count; i++) {
        struct text titles = text_new(&arena);

        if (!reasons[i] || strings_contain(said, reasons[i]))
            continue;
        for (int other = i; other < experiment->configuration_count; other++) {
            if (reasons[other] && text_equal(reasons[other], reasons[i]))
                text_add_item(&titles, " and ", "%s", experiment->configurations[other].title);
        }
        note("Left out %s: %s.", titles.bytes, reasons[i]);
        strings_add(&arena, &said, reasons[i]);
    }
}
