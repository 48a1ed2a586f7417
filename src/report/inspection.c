/* The views of doctor, stacks and verify. */
#include "report/views.h"

static void show_devices(struct document *document, const struct table *devices)
{
    for (int row = 0; row < devices->row_count; row++) {
        DOCUMENT_ADD(document, BLOCK_HEADING, "GPU %s", cell_get(devices, row, COL(device)));
        for (int column = 1; column < devices->columns.count; column++)
            document_add_fact(document, devices->columns.items[column], table_cell(devices, row, column));
    }
}

static void show_versions(struct document *document, const struct table *versions, bool several_stacks)
{
    static const char *const names[] = {"driver", "nvcc", "headers", "libraries", NULL};
    static const char *const titles[] = {"the driver's ceiling, as in nvidia-smi", "nvcc on PATH", "the headers",
                                         "the loaded libraries: what is measured"};
    struct table *shown = table_new(document->arena, "stack,CUDA version of,version,from");

    for (int row = 0; row < versions->row_count; row++) {
        const char *version = cell_get(versions, row, COL(cuda_version));

        TABLE_ADD(shown, several_stacks ? cell_get(versions, row, COL(stack)) : "",
                  titles[text_choice(cell_get(versions, row, COL(of)), names)], *version ? version : "none",
                  cell_get(versions, row, COL(path)));
    }
    document_add_table(document, shown, "");

    for (int row = 0; row < versions->row_count; row++) {
        if (*cell_get(versions, row, COL(note)))
            DOCUMENT_ADD(document, BLOCK_PARAGRAPH, "Note%s%s: %s.", several_stacks ? " on " : "",
                         table_get(shown, row, "stack"), cell_get(versions, row, COL(note)));
    }
}

static void show_checks(struct document *document, const struct table *checks, bool several_stacks)
{
    for (int row = 0; row < checks->row_count; row++) {
        const char *stack = cell_get(checks, row, COL(stack));
        const char *status = cell_get(checks, row, COL(status));
        const char *fix = cell_get(checks, row, COL(fix));

        if (row == 0 || (several_stacks && !text_equal(stack, cell_get(checks, row - 1, COL(stack)))))
            DOCUMENT_ADD(document, BLOCK_HEADING, "%s%s", *stack ? "Checks on the stack " : "Other checks", stack);
        document_add_fact(document, cell_get(checks, row, COL(link)),
                          text_format(document->arena, "%-8s %s%s%s", text_equal(status, "failed") ? "FAILED" : status,
                                      cell_get(checks, row, COL(detail)), *fix ? "\n         Fix: " : "", fix));
    }
}

static void show_verdict(struct document *document, const struct examination *examination)
{
    struct text able = text_new(document->arena);
    struct text unable = text_new(document->arena);

    for (int mode = 0; mode < MODE_COUNT; mode++)
        text_add_item(examination->can_train[mode] ? &able : &unable, ", ", "%s", known_modes[mode].name);
    if (unable.length)
        DOCUMENT_ADD(document, BLOCK_PARAGRAPH, "Can train: %s. Cannot train: %s. Start with the first failed check.",
                     able.length ? able.bytes : "none", unable.bytes);
    else
        DOCUMENT_ADD(document, BLOCK_PARAGRAPH, "All three modes can train.");
}

void report_doctor(struct document *document, const struct examination *examination)
{
    /* The checks go last, so that they are what stays on the screen. */
    show_devices(document, examination->devices);
    show_versions(document, examination->versions, examination->stack_count > 1);
    show_checks(document, examination->checks, examination->stack_count > 1);
    show_verdict(document, examination);
}

static json_t *json_of_property(const char *name, const char *value)
{
    long long whole;
    double real;

    if (text_equal(name, "name") || text_equal(name, "compute_capability"))
        return json_of_text(value);
    if (text_equal(value, "yes") || text_equal(value, "no"))
        return json_boolean(text_equal(value, "yes"));
    if (text_to_integer(value, &whole))
        return json_integer(whole);
    if (text_to_real(value, &real))
        return json_real(real);
    return *value ? json_of_text(value) : json_null();
}

json_t *report_doctor_json(const struct examination *examination)
{
    const struct table *devices = examination->devices;
    json_t *modes = json_object();
    json_t *gpus = json_array();

    for (int mode = 0; mode < MODE_COUNT; mode++)
        json_object_set_new(modes, known_modes[mode].name, json_boolean(examination->can_train[mode]));
    for (int row = 0; row < devices->row_count; row++) {
        json_t *gpu = json_object();

        for (int column = 0; column < devices->columns.count; column++) {
            const char *name = devices->columns.items[column];

            json_object_set_new(gpu, name, json_of_property(name, table_cell(devices, row, column)));
        }
        json_array_append_new(gpus, gpu);
    }
    return json_pack("{sisosososo}", "format", 1, "can_train", modes, "links", json_of_table(examination->checks),
                     "versions", json_of_table(examination->versions), "gpus", gpus);
}

/* Returns whether the library is there, and borrowed. */
static bool show_version(struct table *shown, const struct table *data, int row, enum library_id id)
{
    const struct known_library *library = &known_libraries[id];
    const char *version = cell_get(data, row, library->column);
    struct strings borrowed = text_split(data->arena, cell_get(data, row, COL(stack_borrows)), " ");
    bool is_borrowed = *version && strings_contain(borrowed, library->name);

    TABLE_SET(shown, library->column->title, "%s%s", *version ? version : "none", is_borrowed ? "*" : "");
    return is_borrowed;
}

void report_stacks(struct document *document, const struct inventory *inventory, const char *program)
{
    const struct table *data = inventory->stacks;
    struct table *shown = table_new(document->arena, "");
    bool borrows = false;

    for (int row = 0; row < data->row_count; row++) {
        const char *modes = cell_get(data, row, COL(modes));

        table_add_row(shown);
        TABLE_SET(shown, "stack", "%s", cell_get(data, row, COL(stack)));
        for (int library = 0; library < STACK_LIBRARIES; library++)
            borrows |= show_version(shown, data, row, library);
        TABLE_SET(shown, "modes", "%s", *modes ? modes : "none");
        TABLE_SET(shown, "folders", "%s", cell_get(data, row, COL(stack_folders)));
    }
    document_add_table(document, shown, "");

    if (borrows)
        DOCUMENT_ADD(document, BLOCK_PARAGRAPH, "* The stack lacks it, so it comes from the system's.");
    for (int row = 0; row < data->row_count; row++) {
        if (*cell_get(data, row, COL(reason)))
            DOCUMENT_ADD(document, BLOCK_PARAGRAPH, "%s: %s.", cell_get(data, row, COL(stack)),
                         cell_get(data, row, COL(reason)));
    }
    if (!inventory->has_gpu)
        DOCUMENT_ADD(document, BLOCK_PARAGRAPH,
                     "No GPU can be used here, so the libraries were only checked against each other. See: %s doctor",
                     program);
}

/* A configuration's column: the largest error of each tensor and quantity, over the full and the short batch. */
static void add_column(struct table *shown, const char *title, const struct table *tensors)
{
    for (int i = 0; i < tensors->row_count; i++) {
        const char *what =
            text_format(shown->arena, "%s %s", cell_get(tensors, i, COL(tensor)), cell_get(tensors, i, COL(quantity)));
        bool wrong = !text_equal(cell_get(tensors, i, COL(status)), "ok");
        int row = 0;

        while (row < shown->row_count && !text_equal(table_get(shown, row, "relative error of"), what))
            row++;
        if (row == shown->row_count)
            table_put(shown, table_add_row(shown), "relative error of", what);

        if (wrong || !*table_get(shown, row, title) ||
            cell_number(tensors, i, COL(error)) > table_number(shown, row, title))
            table_put(shown, row, title,
                      text_format(shown->arena, "%s%s", wrong ? "WRONG " : "", cell_get(tensors, i, COL(error))));
    }
}

static double widest_tolerance(const struct table *tensors)
{
    double widest = 0;

    for (int row = 0; row < tensors->row_count; row++)
        widest = fmax(widest, cell_number(tensors, row, COL(tolerance)));
    return widest;
}

void report_verify(struct document *document, const struct verification *verification)
{
    const struct experiment *experiment = &verification->experiment;
    const struct outcome *outcome = verification->outcomes;

    for (int workload = 0; workload < experiment->workload_count; workload++) {
        struct table *shown = table_new(document->arena, "relative error of");
        struct text passed = text_new(document->arena);
        struct text titles = text_new(document->arena);

        for (int i = 0; i < experiment->configuration_count; i++, outcome++) {
            const char *title = experiment->configurations[i].title;
            const struct table *tensors = outcome->reports[MESSAGE_TENSORS];

            add_column(shown, title, tensors);
            text_add_item(&titles, ",", "%s", title);
            if (outcome->status == STATUS_OK)
                text_add_item(&passed, ", ", "%s (within %.1e)", title, widest_tolerance(tensors));
        }

        DOCUMENT_ADD(document, BLOCK_HEADING, "%s, batch %d: one training step compared with a float64 reference",
                     experiment->workloads[workload].net.name, experiment->workloads[workload].batch);
        document_add_table(document, shown, titles.bytes);
        if (passed.length)
            DOCUMENT_ADD(document, BLOCK_PARAGRAPH, "Right: %s.", passed.bytes);
    }
}
