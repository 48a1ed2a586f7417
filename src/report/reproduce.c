#include "report/reproduce.h"

#include <string.h>

#include "base/string_set.h"
#include "report/captions.h"
#include "run/rerun.h"

enum { LINE_COLUMNS = 96 };

/* Of the runs that this program measured. */
struct record {
    struct string_set commands;
    struct string_set versions;
    struct string_set days;
};

static const char *quote(struct arena *arena, const char *value)
{
    return text_quote_for_shell(arena, unicode_clean(arena, value, " "));
}

static const char *write_command(struct arena *arena, const char *program, struct series_list list, const char *folder)
{
    struct flags flags = rerun_flags(arena, list, folder, RERUN_SHORT);
    struct strings limits = series_values(arena, list, COL(gpu_limits));
    struct text command = text_new(arena);
    size_t line_start = 0;

    if (limits.count)
        text_add(&command, "BENCH_GPU_LIMITS=%s ", quote(arena, limits.items[0]));
    text_add(&command, "%s", text_quote_for_shell(arena, program));
    for (const struct flag *flag = flags.items; flag < flags.items + flags.count; flag++) {
        const char *words = flag->name;

        if (flag->value)
            words = text_format(arena, "%s%c%s", words, *flag->value == '-' ? '=' : ' ', quote(arena, flag->value));
        if (command.length - line_start + strlen(words) >= LINE_COLUMNS) {
            text_add(&command, " \\\n");
            line_start = command.length;
            text_add(&command, "   ");
        }
        text_add(&command, " %s", words);
    }
    return command.bytes;
}

/* A file may hold several runs, and rows from elsewhere: typed in, or timed beside ours by compare-peers. */
static void record_file(struct arena *arena, struct record *record, const char *program, const struct saved_run *saved)
{
    struct series_list all =
        series_collect(arena, saved->timings, COLUMNS(COL(run), COL(bench_version), COL(peer_variant)));
    struct series_list *ours = ARENA_NEW(arena, struct series_list, all.count);
    bool *has_peers = ARENA_NEW(arena, bool, all.count);
    struct string_set runs = {0};

    for (const struct series *series = all.items; series < all.items + all.count; series++) {
        int run = string_set_add(arena, &runs, series_get(series, COL(run)));

        if (*series_get(series, COL(bench_version)))
            *ARENA_PUSH(arena, ours[run].items, ours[run].count) = *series;
        has_peers[run] |= *series_get(series, COL(run)) && *series_get(series, COL(peer_variant));
    }
    for (int run = 0; run < runs.keys.count; run++) {
        if (!ours[run].count)
            continue;

        const char *utc = series_get(ours[run].items, COL(started_utc));
        string_set_add(arena, &record->versions, series_get(ours[run].items, COL(bench_version)));
        if (*utc)
            string_set_add(arena, &record->days, text_format(arena, "%.10s", utc));
        if (record->commands.keys.count <= CAPTION_MOST_LISTED)
            string_set_add(arena, &record->commands,
                           has_peers[run] ? "scripts/compare-peers"
                                          : write_command(arena, program, ours[run], saved->folder));
    }
}

static const char *describe_days(struct arena *arena, struct strings days)
{
    strings_sort(&days);
    if (days.count < 2)
        return days.count ? days.items[0] : "";
    return text_format(arena, "%s to %s", days.items[0], days.items[days.count - 1]);
}

void reproduce_add(struct document *document, const char *program, struct saved_runs runs)
{
    struct arena *arena = document->arena;
    struct record record = {0};

    for (int i = 0; i < runs.count; i++)
        record_file(arena, &record, program, &runs.items[i]);
    if (!record.commands.keys.count)
        return;

    struct strings commands = record.commands.keys;
    bool has_more = commands.count > CAPTION_MOST_LISTED;
    commands.count -= has_more;
    document_add_fact(
        document, "Measured",
        caption_join(arena, describe_days(arena, record.days.keys), ", ",
                     text_format(arena, "with lenet-bench %s", caption_list(arena, record.versions.keys, ", "))));
    DOCUMENT_ADD(document, BLOCK_PARAGRAPH, "To measure %s again:", has_more ? "the first of these" : "this");
    DOCUMENT_ADD(document, BLOCK_COMMAND, "%s", strings_join(arena, commands, "\n"));
}
