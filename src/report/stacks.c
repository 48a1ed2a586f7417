/* The view of stacks: a row for each install, and why one cannot be used. */
#include "report/inspection.h"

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
