#include "doctor/doctor.h"

#include "base/numbers.h"
#include "doctor/versions.h"

#define BIT(index) (1U << (index))
#define OTHER_STACK "reinstall it, or give --stack another install"

/* The checks from here on belong to the machine, not to a stack. */
enum { FIRST_HOST_CHECK = CHECK_OPENBLAS };

static const struct {
    const char *name;
    unsigned needs;  /* the checks that must pass before it is tried */
    bool optional;   /* training works without it */
    const char *fix; /* for a failure that brings none of its own */
} CHECKS[CHECK_COUNT] = {
    [CHECK_MODULE] = {"kernel module", 0, false, "see `sudo dmesg | grep NVRM`"},
    [CHECK_DRIVER] = {"libcuda", 0, false, "see `sudo dmesg | grep NVRM`; reboot; then reinstall the driver"},
    [CHECK_NVML] = {"NVML", 0, true, "see whether `nvidia-smi` works; if not, repair the driver's packages"},
    [CHECK_DEVICES] = {"devices", BIT(CHECK_DRIVER), false, "see `nvidia-smi` and `sudo dmesg | grep NVRM`"},
    [CHECK_NVRTC] = {"NVRTC", 0, false, OTHER_STACK},
    [CHECK_KERNEL] = {"kernel", BIT(CHECK_DEVICES) | BIT(CHECK_NVRTC), false,
                      "give --stack another CUDA; if that fails too, see `sudo dmesg | grep Xid`"},
    [CHECK_CUBLAS] = {"cuBLAS", 0, false, OTHER_STACK},
    [CHECK_CUDNN] = {"cuDNN", 0, false, OTHER_STACK},
    [CHECK_CONVOLUTION] = {"convolution", BIT(CHECK_DEVICES) | BIT(CHECK_NVRTC) | BIT(CHECK_CUBLAS) | BIT(CHECK_CUDNN),
                           false, "give --stack another cuDNN"},
    [CHECK_OPENBLAS] = {"OpenBLAS", 0, false, "sudo apt-get install --reinstall libopenblas0-pthread"},
    [CHECK_GNUPLOT] = {"gnuplot", 0, true, "for charts, sudo apt-get install gnuplot-nox"},
};

/* The check that trains in each mode. */
static const enum check MODE_CHECKS[MODE_COUNT] = {
    [MODE_CPU] = CHECK_OPENBLAS, [MODE_CUDA] = CHECK_KERNEL, [MODE_CUDNN] = CHECK_CONVOLUTION};

static void add_check(struct table *checks, const char *stack, const char *name, const char *status, const char *detail,
                      const char *fix)
{
    table_add_row(checks);
    cell_set(checks, COL(stack), stack);
    cell_set(checks, COL(link), name);
    cell_set(checks, COL(status), status);
    cell_set(checks, COL(detail), detail);
    cell_set(checks, COL(fix), fix);
}

static void add_outcome(struct table *checks, const char *stack, enum check check, const struct outcome *outcomes)
{
    const struct outcome *outcome = &outcomes[check];
    const char *name = CHECKS[check].name;
    const char *warning = outcome_metadata(outcome, COL(warning));

    /* Some sandboxes pass the GPU through and hide /proc/driver. */
    if (check == CHECK_MODULE && outcome->status != STATUS_OK && preflight_capability(&outcomes[CHECK_DEVICES]))
        add_check(checks, stack, name, "ok", "not shown in /proc, but the GPU answers", "");
    else if (outcome->status == STATUS_INCONCLUSIVE)
        add_check(checks, stack, name, "skipped", outcome->cause, "");
    else if (outcome->status != STATUS_OK)
        add_check(checks, stack, name, CHECKS[check].optional ? "warning" : "failed", outcome->cause,
                  *outcome->fix ? outcome->fix : CHECKS[check].fix);
    else if (*warning)
        add_check(checks, stack, name, "warning", warning, "");
    else
        add_check(checks, stack, name, "ok", outcome_metadata(outcome, COL(detail)), "");
}

/* Inconclusive if a check that it needs has not passed. */
static struct outcome run_check(struct arena *arena, const struct settings *settings, const struct stack *stack,
                                enum check check, const struct outcome *outcomes)
{
    struct text missing = text_new(arena);

    for (int other = 0; other < CHECK_COUNT; other++) {
        if (CHECKS[check].needs & BIT(other) && outcomes[other].status != STATUS_OK)
            text_add_item(&missing, " and ", "%s", CHECKS[other].name);
    }
    if (missing.length)
        return outcome_new(arena, FAIL(STATUS_INCONCLUSIVE, "needs %s", missing.bytes));
    return preflight_probe(arena, settings, stack, check,
                           check > CHECK_DEVICES ? preflight_capability(&outcomes[CHECK_DEVICES]) : 0);
}

/* The GPU that was used has its measurements, too. */
static struct table *gather_devices(const struct outcome *outcomes)
{
    const struct column *measured[] = {COL(gpu_uuid), COL(upload_gb_per_s), COL(download_gb_per_s), COL(copy_gb_per_s)};
    const struct outcome *outcome = &outcomes[CHECK_DEVICES];
    struct table *devices = outcome->reports[MESSAGE_DEVICES];

    for (int row = 0; row < devices->row_count; row++) {
        if (!text_equal(cell_get(devices, row, COL(device)), outcome_metadata(outcome, COL(device))))
            continue;
        for (int i = 0; i < COUNT_OF(measured); i++)
            table_put(devices, row, measured[i]->name, outcome_metadata(outcome, measured[i]));
        if (outcomes[CHECK_KERNEL].status == STATUS_OK)
            table_put(devices, row, COL(launch_us)->name, outcome_metadata(&outcomes[CHECK_KERNEL], COL(launch_us)));
    }
    return devices;
}

static bool examine_data(const struct settings *settings, struct table *checks)
{
    struct dataset dataset;

    if (dataset_open(&(struct dataset_request){settings->data, settings->dataset, settings->offline}, &dataset) !=
        STATUS_OK) {
        add_check(checks, "", "data", "failed", status_message(), "give --data a folder with the four IDX files");
        return false;
    }
    add_check(checks, "", "data", "ok",
              text_format(checks->arena, "%s, %d training and %d test images", dataset.name, dataset.train.count,
                          dataset.test.count),
              "");
    dataset_close(&dataset);
    return true;
}

enum status doctor_examine(struct arena *arena, const struct settings *settings, struct examination *examination)
{
    struct stack system = stack_of_system();
    struct outcome outcomes[CHECK_COUNT] = {0};
    unsigned failed = 0; /* a bit for each check that has failed on any stack */
    struct stacks stacks;

    TRY(stack_parse_all(arena, settings->stacks, &stacks));
    if (!stacks.count)
        *ARENA_PUSH(arena, stacks.items, stacks.count) = system;
    *examination = (struct examination){table_new(arena, ""), table_new(arena, ""), .stack_count = stacks.count};

    for (const struct stack *stack = stacks.items; stack < stacks.items + stacks.count; stack++) {
        for (int check = 0; check < FIRST_HOST_CHECK; check++)
            outcomes[check] = run_check(arena, settings, stack, check, outcomes);
        for (int check = 0; check < FIRST_HOST_CHECK; check++) {
            add_outcome(examination->checks, stack->name, check, outcomes);
            failed |= outcomes[check].status == STATUS_OK ? 0 : BIT(check);
        }
        versions_add(examination->versions, stack, outcomes);

        /* The GPUs are the same under every stack. */
        if (!examination->devices)
            examination->devices = gather_devices(outcomes);
    }
    for (int check = FIRST_HOST_CHECK; check < CHECK_COUNT; check++) {
        outcomes[check] = run_check(arena, settings, &system, check, outcomes);
        add_outcome(examination->checks, "", check, outcomes);
        failed |= outcomes[check].status == STATUS_OK ? 0 : BIT(check);
    }

    bool has_data = examine_data(settings, examination->checks);
    examination->all_can_train = true;
    for (int mode = 0; mode < MODE_COUNT; mode++) {
        examination->can_train[mode] = has_data && !(failed & BIT(MODE_CHECKS[mode]));
        examination->all_can_train &= examination->can_train[mode];
    }
    return STATUS_OK;
}

static void add_stack(struct table *rows, const struct stack *stack, const struct fitness *fitness)
{
    const char *reason = "";
    struct text usable = text_new(rows->arena);

    for (int mode = 0; mode < MODE_COUNT; mode++) {
        const struct outcome *obstacle = preflight_obstacle(fitness, mode);

        if (obstacle)
            reason = obstacle->message;
        else if (mode_is_on_gpu(mode))
            text_add_item(&usable, " ", "%s", known_modes[mode].name);
    }

    table_add_row(rows);
    cell_set(rows, COL(stack), stack->name);
    for (int library = 0; library < STACK_LIBRARIES; library++)
        cell_set(rows, known_libraries[library].column, outcome_metadata(&fitness->of[library], COL(version)));
    cell_set(rows, COL(modes), usable.bytes);
    cell_set(rows, COL(stack_folders), stack->origin);
    cell_set(rows, COL(stack_borrows), stack->borrowed);
    for (int library = 0; library < STACK_LIBRARIES; library++)
        TABLE_SET(rows, text_format(rows->arena, "%s_path", known_libraries[library].name), "%s",
                  outcome_metadata(&fitness->of[library], COL(path)));
    cell_set(rows, COL(reason), reason);
}

enum status doctor_list_stacks(struct arena *arena, const struct settings *settings, struct inventory *inventory)
{
    struct stack system = stack_of_system();
    struct stacks stacks;

    TRY(stack_parse_all(arena, settings->stacks, &stacks));
    stack_discover(arena, &stacks);

    struct outcome devices = preflight_probe(arena, settings, &system, CHECK_DEVICES, 0);
    int capability = preflight_capability(&devices);
    *inventory = (struct inventory){table_new(arena, ""), capability != 0};
    for (int i = 0; i < stacks.count; i++) {
        struct fitness fitness = preflight_fitness(arena, settings, &stacks.items[i], MODE_CUDNN, capability);

        add_stack(inventory->stacks, &stacks.items[i], &fitness);
    }
    return STATUS_OK;
}
