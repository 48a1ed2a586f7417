#include "doctor/versions.h"

#include <string.h>

#include "base/numbers.h"
#include "os/files.h"
#include "os/host.h"
#include "os/process.h"

enum { HEADER_LIMIT_BYTES = 16 << 20 };

static const double NVCC_TIMEOUT_S = 10;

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
    struct strings roots = text_split(arena, stack->origin, ":");

    if (roots.count)
        return roots;
    if (host_variable("CUDA_HOME"))
        strings_add(arena, &roots, host_variable("CUDA_HOME"));
    if (nvcc)
        strings_add(arena, &roots, path_folder(arena, path_folder(arena, path_resolve(arena, nvcc))));
    strings_add(arena, &roots, host_system_path(arena, "/usr/local/cuda"));
    strings_add(arena, &roots, host_system_path(arena, "/usr"));
    return roots;
}

/* Returns its text, or "". */
static const char *read_header(struct arena *arena, struct strings roots, const char *name, const char **path)
{
    static const char *const layouts[] = {"include", "targets/*/include", "cuda/include",
                                          "lib/python*/*-packages/nvidia/*/include"};
    struct text content;

    for (int root = 0; root < roots.count; root++) {
        for (int layout = 0; layout < COUNT_OF(layouts); layout++) {
            struct strings found =
                path_glob(arena, text_format(arena, "%s/%s/%s", path_as_pattern(arena, roots.items[root]),
                                             layouts[layout], name));

            if (found.count && file_read(arena, found.items[0], HEADER_LIMIT_BYTES, &content) == STATUS_OK) {
                *path = found.items[0];
                return content.bytes;
            }
        }
    }
    *path = "";
    return "";
}

static void add_version(struct table *versions, const struct stack *stack, const char *of, const char *version,
                        const char *path, const char *note)
{
    table_add_row(versions);
    cell_set(versions, COL(stack), stack->name);
    cell_set(versions, COL(of), of);
    cell_set(versions, COL(cuda_version), version);
    cell_set(versions, COL(path), path);
    cell_set(versions, COL(note), note);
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
    add_version(versions, stack, "headers", version, path,
                *note ? note
                      : unless_same(version, loaded,
                                    "the headers are not those of the loaded libraries; that matters only to programs "
                                    "that are built with them"));
}

void versions_add(struct table *versions, const struct stack *stack, const struct outcome outcomes[CHECK_COUNT])
{
    struct arena *arena = versions->arena;
    const struct outcome *nvrtc = &outcomes[CHECK_NVRTC];
    const char *loaded = outcome_metadata(nvrtc, COL(cuda_version));
    const char *ceiling = outcome_metadata(&outcomes[CHECK_DRIVER], COL(driver_ceiling));
    const char *nvcc = process_find_program(arena, "nvcc");
    const char *compiler = nvcc ? nvcc_version(arena, nvcc) : "";
    bool is_above = nvrtc->status == STATUS_OK && *ceiling && text_compare_naturally(loaded, ceiling) > 0;

    add_version(versions, stack, "driver", ceiling, "",
                is_above ? "the libraries are a minor version ahead of the driver; that works, except for PTX" : "");
    add_version(versions, stack, "nvcc", compiler, nvcc ? nvcc : "",
                unless_same(compiler, loaded,
                            "the nvcc on PATH is from another CUDA than the loaded libraries; nothing here uses nvcc"));
    add_headers(versions, stack, outcomes, nvcc);
    add_version(versions, stack, "libraries", loaded, outcome_metadata(nvrtc, COL(path)), "");
}
