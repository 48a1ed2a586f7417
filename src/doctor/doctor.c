#include "doctor/doctor.h"

#include "doctor/windows.h"
#include "os/files.h"
#include "os/host.h"
#include "os/process.h"
#include "stack/platform.h"

#define BIT(index) (1U << (index))

/* The checks from here on belong to the machine, not to a stack. */
enum { FIRST_HOST_CHECK = CHECK_OPENBLAS };
enum { HEADER_LIMIT_BYTES = 16 << 20 };

static const double NVCC_TIMEOUT_S = 10;

static const struct {
    const char *name;
    unsigned needs; /* the checks that must pass before it is tried */
    bool optional;  /* training works without it */
} CHECKS[CHECK_COUNT] = {
    [CHECK_MODULE] = {"kernel module", 0, false},
    [CHECK_DRIVER] = {ON_WINDOWS ? "nvcuda" : "libcuda", 0, false},
    [CHECK_NVML] = {"NVML", 0, true},
    [CHECK_DEVICES] = {"devices", BIT(CHECK_DRIVER), false},
    [CHECK_NVRTC] = {"NVRTC", 0, false},
    [CHECK_KERNEL] = {"kernel", BIT(CHECK_DEVICES) | BIT(CHECK_NVRTC), false},
    [CHECK_CUBLAS] = {"cuBLAS", 0, false},
    [CHECK_CUDNN] = {"cuDNN", 0, false},
    [CHECK_CONVOLUTION] = {"convolution", BIT(CHECK_DEVICES) | BIT(CHECK_NVRTC) | BIT(CHECK_CUBLAS) | BIT(CHECK_CUDNN),
                           false},
    [CHECK_OPENBLAS] = {"OpenBLAS", 0, false},
    [CHECK_GNUPLOT] = {"gnuplot", 0, true},
};

/* The check that trains in each mode. */
static const enum check MODE_CHECKS[MODE_COUNT] = {
    [MODE_CPU] = CHECK_OPENBLAS, [MODE_CUDA] = CHECK_KERNEL, [MODE_CUDNN] = CHECK_CONVOLUTION};

/* For a failure that brings none of its own. */
static const char *usual_fix(struct arena *arena, enum check check)
{
    const struct system_advice *advice = platform_system();
    const char *const fixes[CHECK_COUNT] = {
        [CHECK_MODULE] = advice->read_log,
        [CHECK_DRIVER] = advice->repair_driver,
        [CHECK_NVML] = advice->repair_driver,
        [CHECK_DEVICES] = advice->read_log,
        [CHECK_KERNEL] = text_format(arena, "give --stack another CUDA; if that fails too, %s", advice->read_log),
        [CHECK_CONVOLUTION] = "give --stack another cuDNN",
        [CHECK_OPENBLAS] = advice->get_openblas,
        [CHECK_GNUPLOT] = advice->get_gnuplot,
    };

    return fixes[check] ? fixes[check] : "reinstall it, or give --stack another install";
}

static void add_outcome(struct table *checks, const char *stack, enum check check, const struct outcome *outcomes)
{
    const struct outcome *outcome = &outcomes[check];
    const char *name = CHECKS[check].name;
    const char *warning = outcome_metadata(outcome, COL(warning));

    /* Some sandboxes pass the GPU through and hide /proc/driver. */
    if (check == CHECK_MODULE && outcome->status != STATUS_OK && preflight_capability(&outcomes[CHECK_DEVICES]))
        TABLE_ADD(checks, stack, name, "ok", "not shown in /proc, but the GPU answers", "");
    else if (outcome->status == STATUS_INCONCLUSIVE)
        TABLE_ADD(checks, stack, name, "skipped", outcome->cause, "");
    else if (outcome->status != STATUS_OK)
        TABLE_ADD(checks, stack, name, CHECKS[check].optional ? "warning" : "failed", outcome->cause,
                  *outcome->fix ? outcome->fix : usual_fix(checks->arena, check));
    else if (*warning)
        TABLE_ADD(checks, stack, name, "warning", warning, "");
    else
        TABLE_ADD(checks, stack, name, "ok", outcome_metadata(outcome, COL(detail)), "");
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

/* The digits and dots after `lead` and any blanks, or "". */
static const char *number_after(struct arena *arena, const char *text, const char *lead)
{
    const char *at = strstr(text, lead);

    if (!at)
        return "";
    at += strlen(lead);
    at += strspn(at, " \t");
    return text_format(arena, "%.*s", (int)strspn(at, "0123456789."), at);
}

static const char *nvcc_version(struct arena *arena, const char *nvcc)
{
    const char *const arguments[] = {nvcc, "--version", NULL};
    struct process process;

    if (process_run(arena, &(struct process_launch){.arguments = arguments}, NVCC_TIMEOUT_S, &process) != STATUS_OK)
        return "";
    return number_after(arena, process.output.bytes, "release ");
}

/* A stack's own headers; for the system's, those that a build would most likely pick up. */
static struct strings header_roots(struct arena *arena, const struct stack *stack, const char *nvcc)
{
    struct strings roots = {0};

    if (stack->roots.count)
        return stack->roots;
    if (host_variable("CUDA_HOME"))
        strings_add(arena, &roots, host_variable("CUDA_HOME"));
    if (host_variable("CUDA_PATH"))
        strings_add(arena, &roots, host_variable("CUDA_PATH"));
    if (nvcc)
        strings_add(arena, &roots, path_folder(arena, path_folder(arena, path_resolve(arena, nvcc))));
    strings_add(arena, &roots, host_system_path(arena, "/usr/local/cuda"));
    strings_add(arena, &roots, host_system_path(arena, "/usr"));
    return roots;
}

/* Returns its text, or "". */
static const char *read_header(struct arena *arena, struct strings roots, const char *name, const char **path)
{
    static const char *const layouts[] = {"include",         "targets/*/include",
                                          "cuda/include",    "lib/python*/*-packages/nvidia/*/include",
                                          "Library/include", "Lib/site-packages/nvidia/*/include"};
    struct text content;

    FOR_EACH (root, roots) {
        FOR_EACH_OF (layout, layouts, COUNT_OF(layouts)) {
            struct strings found =
                path_glob(arena, text_format(arena, "%s/%s/%s", path_as_pattern(arena, *root), *layout, name));

            if (found.count && file_read(arena, found.items[0], HEADER_LIMIT_BYTES, &content) == STATUS_OK) {
                *path = found.items[0];
                return content.bytes;
            }
        }
    }
    *path = "";
    return "";
}

static const char *unless_same(const char *version, const char *loaded, const char *note)
{
    return *version && *loaded && !text_equal(version, loaded) ? note : "";
}

/* cuDNN 7 has its version in cudnn.h. */
static const char *cudnn_header_note(struct arena *arena, struct strings roots, const char *loaded)
{
    const char *path;
    const char *header = read_header(arena, roots, "cudnn_version.h", &path);

    if (!*header)
        header = read_header(arena, roots, "cudnn.h", &path);

    const char *major = number_after(arena, header, "#define CUDNN_MAJOR ");
    const char *version = text_format(arena, "%s.%s.%s", major, number_after(arena, header, "#define CUDNN_MINOR "),
                                      number_after(arena, header, "#define CUDNN_PATCHLEVEL "));
    return unless_same(*major ? version : "", loaded,
                       text_format(arena, "%s is of cuDNN %s, and the loaded library is %s: there are two installs",
                                   path, version, loaded));
}

static void add_headers(struct table *versions, const struct stack *stack, const struct outcome *outcomes,
                        const char *nvcc)
{
    struct arena *arena = versions->arena;
    struct strings roots = header_roots(arena, stack, nvcc);
    const char *loaded = outcome_metadata(&outcomes[CHECK_NVRTC], COL(cuda_version));
    const char *version = "";
    const char *path;
    long long number;

    if (text_to_integer(number_after(arena, read_header(arena, roots, "cuda.h", &path), "#define CUDA_VERSION "),
                        &number))
        version = text_format(arena, "%lld.%lld", number / 1000, number % 1000 / 10);

    const char *note = cudnn_header_note(arena, roots, outcome_metadata(&outcomes[CHECK_CUDNN], COL(cudnn_version)));
    TABLE_ADD(versions, stack->name, "headers", version, path,
              *note ? note
                    : unless_same(version, loaded,
                                  "the headers are not those of the loaded libraries; that matters only to programs "
                                  "that are built with them"));
}

/* The four things that people call "the CUDA version", told apart. */
static void add_versions(struct table *versions, const struct stack *stack, const struct outcome *outcomes)
{
    struct arena *arena = versions->arena;
    const struct outcome *nvrtc = &outcomes[CHECK_NVRTC];
    const char *loaded = outcome_metadata(nvrtc, COL(cuda_version));
    const char *ceiling = outcome_metadata(&outcomes[CHECK_DRIVER], COL(driver_ceiling));
    const char *nvcc = process_find_program(arena, "nvcc");
    const char *compiler = nvcc ? nvcc_version(arena, nvcc) : "";
    bool is_above = nvrtc->status == STATUS_OK && *ceiling && text_compare_naturally(loaded, ceiling) > 0;

    TABLE_ADD(versions, stack->name, "driver", ceiling, "",
              is_above ? "the libraries are a minor version ahead of the driver; that works, except for PTX" : "");
    TABLE_ADD(versions, stack->name, "nvcc", compiler, nvcc ? nvcc : "",
              unless_same(compiler, loaded,
                          "the nvcc on PATH is from another CUDA than the loaded libraries; nothing here uses nvcc"));
    add_headers(versions, stack, outcomes, nvcc);
    TABLE_ADD(versions, stack->name, "libraries", loaded, outcome_metadata(nvrtc, COL(path)), "");
}

static bool examine_data(const struct settings *settings, struct table *checks)
{
    struct dataset dataset;

    if (dataset_open(&(struct dataset_request){settings->data, settings->dataset, settings->offline}, &dataset) !=
        STATUS_OK) {
        TABLE_ADD(checks, "", "data", "failed", text_copy(checks->arena, status_message()),
                  "give --data a folder with the four IDX files");
        return false;
    }
    TABLE_ADD(checks, "", "data", "ok",
              text_format(checks->arena, "%s, %d training and %d test images", dataset.name, dataset.train.count,
                          dataset.test.count),
              "");
    dataset_close(&dataset);
    return true;
}

enum status doctor_examine(struct arena *arena, const struct settings *settings, struct examination *examination)
{
    struct stack system = stack_of_system(arena);
    struct outcome outcomes[CHECK_COUNT] = {0};
    unsigned failed = 0; /* a bit for each check that has failed on any stack */
    struct stacks stacks;

    TRY(stack_parse_all(arena, settings->stacks, &stacks));
    if (!stacks.count)
        LIST_ADD(arena, stacks) = system;
    preflight_choose_sets(arena, settings, stacks);
    *examination = (struct examination){
        .checks = columns_table(arena, COLUMNS(COL(stack), COL(link), COL(status), COL(detail), COL(fix))),
        .versions = columns_table(arena, COLUMNS(COL(stack), COL(of), COL(cuda_version), COL(path), COL(note))),
        .stack_count = stacks.count,
    };

    FOR_EACH (stack, stacks) {
        for (int check = 0; check < FIRST_HOST_CHECK; check++)
            outcomes[check] = run_check(arena, settings, stack, check, outcomes);
        for (int check = ON_WINDOWS ? CHECK_DRIVER : CHECK_MODULE; check < FIRST_HOST_CHECK; check++) {
            add_outcome(examination->checks, stack->name, check, outcomes);
            failed |= outcomes[check].status == STATUS_OK ? 0 : BIT(check);
        }
        add_versions(examination->versions, stack, outcomes);

        /* The GPUs are the same under every stack. */
        if (!examination->devices)
            examination->devices = gather_devices(outcomes);
    }
    if (ON_WINDOWS)
        windows_examine_folders(examination->checks);
    if (ON_WINDOWS && outcomes[CHECK_DEVICES].status == STATUS_OK)
        windows_examine_display(examination->checks, outcomes[CHECK_DEVICES].reports[MESSAGE_METADATA],
                                examination->devices);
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

static void add_stack(struct table *rows, const struct stack *stack, struct fitness fitness)
{
    const char *reason = "";
    struct text usable = text_new(rows->arena);

    for (int mode = 0; mode < MODE_COUNT; mode++) {
        const struct outcome *obstacle = preflight_obstacle(&fitness, mode);

        if (obstacle)
            reason = obstacle->message;
        else if (mode_is_on_gpu(mode))
            text_add_item(&usable, " ", "%s", known_modes[mode].name);
    }

    table_add_row(rows);
    cell_set(rows, COL(stack), stack->name);
    for (int library = 0; library < STACK_LIBRARIES; library++)
        cell_set(rows, known_libraries[library].column, outcome_metadata(&fitness.of[library], COL(version)));
    cell_set(rows, COL(modes), usable.bytes);
    cell_set(rows, COL(stack_folders), stack->origin);
    cell_set(rows, COL(stack_borrows), stack->borrowed);
    for (int library = 0; library < STACK_LIBRARIES; library++)
        TABLE_SET(rows, text_format(rows->arena, "%s_path", known_libraries[library].name), "%s",
                  outcome_metadata(&fitness.of[library], COL(path)));
    cell_set(rows, COL(reason), reason);
}

/* Its best set, and then each that shows a library of its own for the first time. */
static void add_sets(struct table *rows, const struct settings *settings, const struct stack *stack, int capability)
{
    struct arena *arena = rows->arena;
    struct ranked_set *ranking = preflight_rank_sets(arena, settings, stack, capability);
    struct strings files = {0};
    struct strings names = {0};

    FOR_EACH_OF (ranked, ranking, stack->sets.count) {
        struct stack named = stack_naming_set(arena, stack, ranked->set);
        bool shows_more = false;

        for (int library = 0; library < STACK_LIBRARIES; library++) {
            const char *file = ranked->set->files[library];

            shows_more |= !strings_contain(files, file) && !strstr(stack->borrowed, known_libraries[library].name);
            strings_add(arena, &files, file);
        }
        if (shows_more && !strings_contain(names, named.name))
            add_stack(rows, ranked == ranking ? stack : &named, ranked->fitness);
        strings_add(arena, &names, named.name);
    }
}

enum status doctor_list_stacks(struct arena *arena, const struct settings *settings, struct inventory *inventory)
{
    struct stacks stacks;

    TRY(stack_parse_all(arena, settings->stacks, &stacks));
    stack_discover(arena, &stacks);

    struct outcome devices = preflight_devices(arena, settings);
    int capability = preflight_capability(&devices);
    *inventory = (struct inventory){table_new(arena, ""), capability != 0};
    FOR_EACH (stack, stacks)
        add_sets(inventory->stacks, settings, stack, capability);
    return STATUS_OK;
}
