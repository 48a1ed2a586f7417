/* The machine and its software, as a list of facts. */
#include "report/context.h"

#include <string.h>

#include "base/numbers.h"
#include "base/string_set.h"

/* The phrases of one series' `columns`. */
static const char *describe(struct arena *arena, const struct series *series, const char *columns)
{
    struct strings names = text_split(arena, columns, ",");
    struct text text = text_new(arena);

    for (int i = 0; i < names.count; i++) {
        const char *phrase = context_phrase(arena, names.items[i], series_get(series, names.items[i]));

        if (*phrase)
            text_add_item(&text, ", ", "%s", phrase);
    }
    return text.bytes;
}

/* After the name of its stack, or failing that its label, if there are several to tell apart. */
static const char *describe_libraries(struct arena *arena, const struct series *series, bool names_stack,
                                      bool names_label)
{
    const char *stack = series_get(series, "stack");
    bool is_system = !*stack || text_equal(stack, "system");
    const char *name = context_join(arena, names_stack || !is_system ? stack : "", ", ",
                                    names_label ? series_get(series, "label") : "");
    const char *versions = describe(arena, series, "cuda_version,cublas_version,cudnn_version");

    return *versions ? context_join(arena, name, ": ", versions) : "";
}

/* What a reader would not expect of a stack. */
static void add_caveats(struct arena *arena, struct string_set *caveats, const struct series *series)
{
    static const struct {
        const char *part;
        const char *column;
    } parts[] = {{"nvrtc", "cuda_version"}, {"cublas", "cublas_version"}, {"cudnn", "cudnn_version"}};
    const char *stack = series_get(series, "stack");
    const char *target = series_get(series, "kernel_target");

    if (text_starts_with(target, "compute_"))
        string_set_add(arena, caveats,
                       context_join(arena, stack, ": ", text_format(arena, "%s PTX, finished by the driver", target)));
    for (int i = 0; i < COUNT_OF(parts) && !text_equal(stack, "system"); i++) {
        const char *borrowed = context_phrase(arena, parts[i].column, series_get(series, parts[i].column));

        if (*borrowed && strstr(series_get(series, "stack_borrows"), parts[i].part))
            string_set_add(arena, caveats, text_format(arena, "%s: %s is the system's", stack, borrowed));
    }
}

/* Its fastest variant depends on the net. */
static const char *describe_peer(struct arena *arena, const struct series *series, bool names_net)
{
    const char *details = describe(arena, series, "peer_version,peer_variant");
    const char *peer = context_join(arena, context_mode_title(series_get(series, "mode")), " ", details);

    return *details ? context_join(arena, peer, ", for ", names_net ? series_get(series, "net") : "") : "";
}

/* Whether one stack's name stands for different libraries, as it does before and after an upgrade. */
static bool has_upgrades(struct arena *arena, struct series_list list)
{
    struct strings columns = text_split(arena, "mode,stack,cuda_version,cublas_version,cudnn_version", ",");
    struct string_set stacks = {0};
    struct string_set versions = {0};

    for (const struct series *series = list.items; series < list.items + list.count; series++) {
        string_set_add(arena, &stacks, series_key(arena, series, (struct strings){columns.items, 2}));
        string_set_add(arena, &versions, series_key(arena, series, columns));
    }
    return versions.keys.count > stacks.keys.count;
}

/* A line that only starts another, as the cuda mode's does the cudnn mode's, says nothing new. */
static void add_lines(struct document *document, const char *name, struct strings lines)
{
    struct strings kept = {0};

    for (int i = 0; i < lines.count; i++) {
        const char *start = text_format(document->arena, "%s,", lines.items[i]);
        bool is_covered = !*lines.items[i];

        for (int other = 0; other < lines.count && lines.count <= 4 * CONTEXT_MOST_LISTED; other++)
            is_covered |= text_starts_with(lines.items[other], start);
        if (!is_covered)
            strings_add(document->arena, &kept, lines.items[i]);
    }
    document_add_fact(document, name, context_list(document->arena, kept, "\n"));
}

/* One of each that has other facts to tell. */
static struct series_list without_repeats(struct arena *arena, struct series_list list, bool names_label)
{
    const char *told = "mode,stack,net,cpu,threads,gpu,stack_borrows,peer_version,peer_variant," SERIES_SOFTWARE;
    struct strings columns = text_split(arena, context_join(arena, told, ",", names_label ? "label" : ""), ",");
    struct series_list kept = {0};
    struct string_set seen = {0};

    for (const struct series *series = list.items; series < list.items + list.count; series++) {
        if (string_set_add(arena, &seen, series_key(arena, series, columns)) == kept.count)
            *ARENA_PUSH(arena, kept.items, kept.count) = *series;
    }
    return kept;
}

void context_add_facts(struct document *document, struct series_list list)
{
    struct arena *arena = document->arena;
    struct series_list unlabelled = without_repeats(arena, list, false);
    bool names_label = has_upgrades(arena, unlabelled) && context_values(arena, list, "label").count > 1;
    struct series_list telling = names_label ? without_repeats(arena, list, true) : unlabelled;
    bool names_stack = context_values(arena, telling, "stack").count > 1;
    bool names_net = context_values(arena, telling, "net").count > 1;
    struct string_set cpus = {0};
    struct string_set gpus = {0};
    struct string_set libraries = {0};
    struct string_set caveats = {0};
    struct string_set peers = {0};

    for (const struct series *series = telling.items; series < telling.items + telling.count; series++) {
        bool is_on_cpu = *series_get(series, "threads");

        string_set_add(arena, &cpus,
                       describe(arena, series, is_on_cpu ? "cpu,threads,kernel_target,openblas_version" : "cpu"));
        string_set_add(arena, &gpus, describe(arena, series, "gpu,driver_version"));
        string_set_add(arena, &libraries, describe_libraries(arena, series, names_stack, names_label));
        string_set_add(arena, &peers, describe_peer(arena, series, names_net));
        add_caveats(arena, &caveats, series);
    }
    document_add_fact(document, "Host", context_list(arena, context_values(arena, list, "host"), ", "));
    add_lines(document, "CPU", cpus.keys);
    add_lines(document, "GPU", gpus.keys);
    add_lines(document, "Libraries", libraries.keys);
    add_lines(document, "Caveats", caveats.keys);
    add_lines(document, "Peers", peers.keys);
}
