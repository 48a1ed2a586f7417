/* history: every saved run over time. It shows verdicts, and exits on none. */
#include "cli/commands.h"

#include <limits.h>
#include <string.h>

#include "os/files.h"
#include "results/csv/csv.h"
#include "tracking/history.h"

/* Each takes gnuplot a tenth of a second, and a cluster has a page for each node. */
enum { MOST_UNASKED_CHARTS = 8 };

static enum status write_out(struct arena *arena, const char *folder, const struct document *document,
                             const struct table *data)
{
    const char *markdown = document_render(document, FORMAT_MARKDOWN);
    struct text csv = csv_write(arena, data);

    TRY(file_write(path_join(arena, folder, "history.md"), markdown, strlen(markdown)));
    return file_write(path_join(arena, folder, "history.csv"), csv.bytes, csv.length);
}

static bool has_chart(const struct document *document)
{
    for (int i = 0; i < document->count; i++) {
        if (document->blocks[i].kind == BLOCK_CHART)
            return true;
    }
    return false;
}

static enum status present(struct arena *arena, const struct settings *settings, const struct timeline *timeline)
{
    const char *folder = settings->out ? settings->out : path_join(arena, settings->results, "history");
    bool is_for_program = format_is_data(settings->format);
    struct table *data = is_for_program || settings->out ? history_table(arena, timeline) : NULL;
    struct document document = {.arena = arena};
    int most_charts = settings->out ? INT_MAX : MOST_UNASKED_CHARTS;

    if (settings->out)
        TRY(folder_make(folder));
    if (!settings->out && !is_for_program && folder_make(folder) != STATUS_OK) {
        note("No charts are drawn: %s. --out names another folder.", status_message());
        most_charts = 0;
    }
    if (settings->out || !is_for_program)
        history_add_to_document(&(struct easel){&document, folder, false}, timeline, most_charts);

    command_print(settings, &document, data);
    if (settings->out)
        TRY(write_out(arena, folder, &document, data));
    if (settings->out || has_chart(&document))
        note("\n%s in %s", settings->out ? "Saved" : "The charts are", folder);
    return STATUS_OK;
}

enum status command_history(struct arena *arena, const struct settings *settings)
{
    struct saved_runs baselines = {0};

    if (settings->baseline)
        TRY(store_find(arena, settings->results, settings->baseline, &baselines));

    struct saved_runs runs = store_list(arena, settings->results);
    struct timeline timeline = timeline_make(arena, runs, baselines, settings->threshold_percent);
    if (!runs.count) {
        note("There are no saved runs in %s yet. --results names another folder.", settings->results);
        command_print(settings, &(struct document){.arena = arena}, history_table(arena, &timeline));
        return STATUS_OK;
    }
    if (settings->baseline && !timeline.has_chosen_baseline)
        return FAIL(STATUS_BAD_INPUT, "--baseline %s: no run in %s has its workload, mode and machine",
                    settings->baseline, settings->results);
    return present(arena, settings, &timeline);
}
