/* compare: a verdict for each mode of two runs, or for each stack of one. */
#include "cli/commands.h"

#include <stdio.h>

#include "cli/compare.h"
#include "results/json.h"
#include "tracking/account.h"

struct comparison_options compare_options(const struct settings *settings)
{
    return (struct comparison_options){settings->threshold_percent, settings->force, settings->results};
}

void compare_print(struct arena *arena, const struct settings *settings, const struct comparison *comparison)
{
    struct account account = account_make(arena, comparison);
    struct document document = {.arena = arena};

    if (settings->format == FORMAT_JSON) {
        fputs(json_render(arena, account_json(&account)), stdout);
        return;
    }
    account_add_to_document(&account, &document);
    command_print(settings, &document, account_table(&account));
}

enum status command_compare(struct arena *arena, const struct settings *settings)
{
    const char *const *names = settings->arguments.items;
    struct comparison_options options = compare_options(settings);
    struct saved_runs before = {0};
    struct saved_runs after = {0};
    struct comparison comparison;

    TRY(store_find(arena, settings->results, names[0], &before));
    if (settings->arguments.count == 1) {
        comparison = comparison_of_stacks(arena, names[0], before, options);
        if (!comparison.findings.count)
            return FAIL(STATUS_BAD_INPUT,
                        "no mode of %s ran on two stacks; name a second run, as in: %s compare OLD NEW", names[0],
                        settings->program);
    } else {
        TRY(store_find(arena, settings->results, names[1], &after));
        if (text_equal(before.items[0].path, after.items[0].path))
            note("Both sides hold the very same run, %s.", before.items[0].name);
        comparison = comparison_of_sides(arena, comparison_side_of(arena, names[0], before),
                                         comparison_side_of(arena, names[1], after), options);
    }
    compare_print(arena, settings, &comparison);
    return command_told(comparison.status);
}
