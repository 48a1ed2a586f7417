/* stacks: the CUDA and cuDNN installs on this machine, as each library describes itself once it is loaded. */
#include "cli/commands.h"

#include "run/preflight.h"

static const char COLUMNS[] = "stack,cuda_version,cublas_version,cudnn_version,modes,stack_folders,stack_borrows,"
                              "nvrtc_path,cublas_path,cudnn_path,reason";

static void add_stack(struct table *data, const struct stack *stack, const struct fitness *fitness)
{
    const struct outcome *obstacle = preflight_obstacle(fitness, MODE_CUDNN);

    table_add_row(data);
    TABLE_SET(data, "stack", "%s", stack->name);
    TABLE_SET(data, "cuda_version", "%s", outcome_metadata(&fitness->nvrtc, "version"));
    TABLE_SET(data, "cublas_version", "%s", outcome_metadata(&fitness->cublas, "version"));
    TABLE_SET(data, "cudnn_version", "%s", outcome_metadata(&fitness->cudnn, "version"));
    TABLE_SET(data, "modes", "%s", !obstacle ? "cuda cudnn" : preflight_obstacle(fitness, MODE_CUDA) ? "" : "cuda");
    TABLE_SET(data, "stack_folders", "%s", stack->origin);
    TABLE_SET(data, "stack_borrows", "%s", stack->borrowed);
    TABLE_SET(data, "nvrtc_path", "%s", outcome_metadata(&fitness->nvrtc, "path"));
    TABLE_SET(data, "cublas_path", "%s", outcome_metadata(&fitness->cublas, "path"));
    TABLE_SET(data, "cudnn_path", "%s", outcome_metadata(&fitness->cudnn, "path"));
    TABLE_SET(data, "reason", "%s", obstacle ? obstacle->message : "");
}

/* Returns whether the library is there, and borrowed. */
static bool show_version(struct table *shown, const char *title, const struct table *data, const char *column,
                         const char *part)
{
    int row = shown->row_count - 1;
    const char *version = table_get(data, row, column);
    bool is_borrowed =
        *version && strings_contain(text_split(data->arena, table_get(data, row, "stack_borrows"), " "), part);

    TABLE_SET(shown, title, "%s%s", *version ? version : "none", is_borrowed ? "*" : "");
    return is_borrowed;
}

static void show_stacks(struct document *document, const struct table *data)
{
    struct table *shown = table_new(document->arena, "");
    bool borrows = false;

    for (int row = 0; row < data->row_count; row++) {
        const char *modes = table_get(data, row, "modes");

        table_add_row(shown);
        TABLE_SET(shown, "stack", "%s", table_get(data, row, "stack"));
        borrows |= show_version(shown, "CUDA", data, "cuda_version", "nvrtc");
        borrows |= show_version(shown, "cuBLAS", data, "cublas_version", "cublas");
        borrows |= show_version(shown, "cuDNN", data, "cudnn_version", "cudnn");
        TABLE_SET(shown, "modes", "%s", *modes ? modes : "none");
        TABLE_SET(shown, "folders", "%s", table_get(data, row, "stack_folders"));
    }
    document_add_table(document, shown, "");

    if (borrows)
        DOCUMENT_ADD(document, BLOCK_PARAGRAPH, "* The stack lacks it, so it comes from the system's.");
    for (int row = 0; row < data->row_count; row++) {
        if (*table_get(data, row, "reason"))
            DOCUMENT_ADD(document, BLOCK_PARAGRAPH, "%s: %s.", table_get(data, row, "stack"),
                         table_get(data, row, "reason"));
    }
}

enum status command_stacks(struct arena *arena, const struct settings *settings)
{
    struct stack system = stack_of_system();
    struct table *data = table_new(arena, COLUMNS);
    struct document document = {.arena = arena};
    struct stacks stacks;

    TRY(stack_parse_all(arena, settings->stacks, &stacks));
    stack_discover(arena, &stacks);

    struct outcome devices = preflight_probe(arena, settings, &system, CHECK_DEVICES, 0);
    int capability = preflight_capability(&devices);
    for (int i = 0; i < stacks.count; i++) {
        struct fitness fitness = preflight_fitness(arena, settings, &stacks.items[i], MODE_CUDNN, capability);

        add_stack(data, &stacks.items[i], &fitness);
    }

    show_stacks(&document, data);
    if (!capability)
        DOCUMENT_ADD(&document, BLOCK_PARAGRAPH,
                     "No GPU can be used here, so the libraries were only held against each other. See: %s doctor",
                     settings->program);
    command_print(settings, &document, data);
    return STATUS_OK;
}
