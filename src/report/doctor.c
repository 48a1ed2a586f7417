/* The view of doctor: the GPUs, the CUDA versions, and each check with its fix. */
#include "report/inspection.h"

#include "render/formats.h"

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
    struct table *shown = table_new(document->arena, "");

    for (int row = 0; row < versions->row_count; row++) {
        const char *version = cell_get(versions, row, COL(cuda_version));

        table_add_row(shown);
        TABLE_SET(shown, "stack", "%s", several_stacks ? cell_get(versions, row, COL(stack)) : "");
        TABLE_SET(shown, "CUDA version of", "%s", titles[text_choice(cell_get(versions, row, COL(of)), names)]);
        TABLE_SET(shown, "version", "%s", *version ? version : "none");
        TABLE_SET(shown, "from", "%s", cell_get(versions, row, COL(path)));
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
