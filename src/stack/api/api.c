#include "stack/api/api.h"

#include <string.h>

enum status api_load_from_stack(const char *title, const struct library *library, void *functions)
{
    /* Where NVIDIA's installer leaves a toolkit without telling the loader. */
    enum status status = library_load(library, "/usr/local/cuda/lib64", functions);

    if (status == STATUS_UNAVAILABLE)
        return status_fix(
            FAIL(status, "%s was not found: neither %s nor an older one is on the library path", title,
                 library->names[0]),
            "give its install to --stack (`stacks` lists them), or get one: scripts/install-stack 12.9 9.10");
    if (status != STATUS_OK && strstr(status_message(), "No such file"))
        return status_fix(FAIL(status, "%s", status_message()),
                          "add the missing file to the stack, or install the %s for your CUDA; a link from one major "
                          "version's name to another's does not work",
                          title);
    return status;
}

enum status api_load(enum library_id id, const struct library_symbol *symbols, int symbol_count, void *functions)
{
    struct library library = {libraries_files(id)->names, symbols, symbol_count};

    return id < STACK_LIBRARIES ? api_load_from_stack(known_libraries[id].title, &library, functions)
                                : library_load(&library, NULL, functions);
}
