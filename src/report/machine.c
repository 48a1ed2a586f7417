#include "report/machine.h"

#include <string.h>

#include "base/string_set.h"
#include "report/captions.h"
#include "stack/libraries.h"

#define STACK_VERSIONS COL(cuda_version), COL(cublas_version), COL(cudnn_version)

/* After the name of its stack, or failing that its label, if there are several to tell apart. */
static const char *describe_libraries(struct arena *arena, const struct series *series, bool names_stack,
                                      bool names_label)
{
    const char *stack = series_get(series, COL(stack));
    bool is_system = !*stack || text_equal(stack, "system");
    const char *name = caption_join(arena, names_stack || !is_system ? stack : "", ", ",
                                    names_label ? series_get(series, COL(label)) : "");
    const char *versions = caption_cells(arena, series, COLUMNS(STACK_VERSIONS));

    return *versions ? caption_join(arena, name, ": ", versions) : "";
}

/* What a reader would not expect of a stack. */
static void add_caveats(struct arena *arena, struct string_set *caveats, const struct series *series)
{
    const char *stack = series_get(series, COL(stack));
    const char *target = series_get(series, COL(kernel_target));

    if (text_starts_with(target, "compute_"))
        string_set_add(arena, caveats,
                       caption_join(arena, stack, ": ", text_format(arena, "%s PTX, finished by the driver", target)));
    for (int i = 0; i < STACK_LIBRARIES && !text_equal(stack, "system"); i++) {
        const char *borrowed = caption_cells(arena, series, COLUMNS(known_libraries[i].column));

        if (*borrowed && strstr(series_get(series, COL(stack_borrows)), known_libraries[i].name))
            string_set_add(arena, caveats, text_format(arena, "%s: %s is the system's", stack, borrowed));
    }
}

/* Its fastest variant depends on the net. */
static const char *describe_peer(struct arena *arena, const struct series *series, bool names_net)
{
    const char *details = caption_cells(arena, series, COLUMNS(COL(peer_version), COL(peer_variant)));
    const char *peer = caption_join(arena, mode_title(series_get(series, COL(mode))), " ", details);

    return *details ? caption_join(arena, peer, ", for ", names_net ? series_get(series, COL(net)) : "") : "";
}

/* Whether one stack's name stands for different libraries, as it does before and after an upgrade. */
static bool has_upgrades(struct arena *arena, struct series_list list)
{
    struct string_set stacks = {0};
    struct string_set versions = {0};

    for (const struct series *series = list.items; series < list.items + list.count; series++) {
        string_set_add(arena, &stacks, series_key(arena, series, COLUMNS(COL(mode), COL(stack))));
        string_set_add(arena, &versions, series_key(arena, series, COLUMNS(COL(mode), COL(stack), STACK_VERSIONS)));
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

        for (int other = 0; other < lines.count && lines.count <= 4 * CAPTION_MOST_LISTED; other++)
            is_covered |= text_starts_with(lines.items[other], start);
        if (!is_covered)
            strings_add(document->arena, &kept, lines.items[i]);
    }
    document_add_fact(document, name, caption_list(document->arena, kept, "\n"));
}

/* One of each that has other facts to tell. */
static struct series_list without_repeats(struct arena *arena, struct series_list list, bool names_label)
{
    struct columns told = COLUMNS(COL(mode), COL(stack), COL(net), COL(cpu), COL(threads), COL(gpu), COL(stack_borrows),
                                  COL(peer_version), COL(peer_variant));
    struct columns columns =
        columns_with(arena, columns_join(arena, told, names_label ? COLUMNS(COL(label)) : NO_COLUMNS), ROLE_SOFTWARE);
    struct series_list kept = {0};
    struct string_set seen = {0};

    for (const struct series *series = list.items; series < list.items + list.count; series++) {
        if (string_set_add(arena, &seen, series_key(arena, series, columns)) == kept.count)
            *ARENA_PUSH(arena, kept.items, kept.count) = *series;
    }
    return kept;
}

void machine_add_facts(struct document *document, struct series_list list)
{
    struct arena *arena = document->arena;
    struct series_list unlabelled = without_repeats(arena, list, false);
    bool names_label = has_upgrades(arena, unlabelled) && series_vary(list, COL(label));
    struct series_list telling = names_label ? without_repeats(arena, list, true) : unlabelled;
    bool names_stack = series_vary(telling, COL(stack));
    bool names_net = series_vary(telling, COL(net));
    struct string_set cpus = {0};
    struct string_set gpus = {0};
    struct string_set libraries = {0};
    struct string_set caveats = {0};
    struct string_set peers = {0};

    for (const struct series *series = telling.items; series < telling.items + telling.count; series++) {
        struct columns of_cpu = *series_get(series, COL(threads))
                                    ? COLUMNS(COL(cpu), COL(threads), COL(kernel_target), COL(openblas_version))
                                    : COLUMNS(COL(cpu));

        string_set_add(arena, &cpus, caption_cells(arena, series, of_cpu));
        string_set_add(arena, &gpus, caption_cells(arena, series, COLUMNS(COL(gpu), COL(driver_version))));
        string_set_add(arena, &libraries, describe_libraries(arena, series, names_stack, names_label));
        string_set_add(arena, &peers, describe_peer(arena, series, names_net));
        add_caveats(arena, &caveats, series);
    }
    document_add_fact(document, "Host", caption_list(arena, series_values(arena, list, COL(host)), ", "));
    add_lines(document, "CPU", cpus.keys);
    add_lines(document, "GPU", gpus.keys);
    add_lines(document, "Libraries", libraries.keys);
    add_lines(document, "Caveats", caveats.keys);
    add_lines(document, "Peers", peers.keys);
}
