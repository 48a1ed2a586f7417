#include "report/views.h"

#include "os/files.h"
#include "render/units.h"
#include "report/captions.h"
#include "report/figures.h"
#include "results/csv/csv.h"

enum { MOST_CHART_POINTS = 400 }; /* on one line */

/* Each takes gnuplot a tenth of a second, and a cluster has a page for each node. */
enum { MOST_UNASKED_CHARTS = 8 };

static const char *stack_change(struct arena *arena, const struct point *point)
{
    return caption_changes(arena, changes_find(arena, point->to_previous.before, point->series, CHANGE_STACK));
}

/* The mode, and whatever tells the track from the others of that mode. */
static const char *track_name(struct arena *arena, const struct page *page, const struct track *track)
{
    const char *mode = series_get(track->first, COL(mode));
    struct series_list rivals = {0};

    FOR_EACH (other, page->tracks) {
        if (text_equal(series_get(other->first, COL(mode)), mode))
            LIST_ADD(arena, rivals) = *other->first;
    }
    return caption_join(
        arena, caption_join(arena, mode, " on ", track->stack), ", ",
        caption_cells(arena, track->first, series_varying(arena, rivals, timeline_track_columns(arena))));
}

static const char *step_in_words(struct arena *arena, const struct finding *finding)
{
    if (finding->is_measured)
        return text_format(arena, "%s %s", units_change(arena, exp(finding->estimate.change)),
                           verdict_names[finding->verdict]);
    return finding->before && series_is_good(finding->after) ? verdict_names[finding->verdict] : "";
}

static void add_points(struct document *document, const struct page *page)
{
    struct arena *arena = document->arena;
    struct table *table =
        table_new(arena, "mode,started (UTC),label,time,against previous,against baseline,stack change");

    FOR_EACH (track, page->tracks) {
        const char *name = track_name(arena, page, track);

        FOR_EACH (point, page->points) {
            if (point->track != track - page->tracks.items)
                continue;

            const struct series *series = point->series;
            const char *utc = series_get(series, COL(started_utc));
            bool has_time = strlen(utc) > strlen("2026-01-31T23:59");

            TABLE_ADD(table, name, has_time ? text_format(arena, "%.10s %.5s", utc, utc + strlen("2026-01-31T")) : "",
                      series_get(series, COL(label)), caption_time(arena, series),
                      step_in_words(arena, &point->to_previous),
                      point->is_baseline ? "baseline" : step_in_words(arena, &point->to_baseline),
                      stack_change(arena, point));
        }
    }
    document_add_table(document, table, "time");
}

static void add_noise(struct document *document, const struct page *page)
{
    struct arena *arena = document->arena;
    struct text lines = text_new(arena);

    FOR_EACH (track, page->tracks) {
        if (track->noise.source == NOISE_HISTORY)
            text_add_item(&lines, "\n", "%s: %s", track_name(arena, page, track), caption_noise(arena, track->noise));
    }
    document_add_fact(document, "Day noise", lines.bytes);
}

static bool is_an_event(struct arena *arena, const struct point *point)
{
    return point->to_previous.verdict == VERDICT_SLOWER || point->to_previous.verdict == VERDICT_FASTER ||
           *stack_change(arena, point);
}

/*
 * The chart has a line for each mode, in which a lone run with other flags would only be a spike. And of more points
 * than it has room for, it gets the two ends, the events, and an even sample.
 */
static struct series_list list_for_chart(struct arena *arena, const struct page *page)
{
    int *passed = ARENA_NEW(arena, int, page->tracks.count);
    struct series_list list = {0};

    FOR_EACH (point, page->points) {
        int count = page->tracks.items[point->track].point_count;
        int number = passed[point->track]++;

        if (count > 1 &&
            (number % CEIL_DIV(count, MOST_CHART_POINTS) == 0 || number == count - 1 || is_an_event(arena, point)))
            LIST_ADD(arena, list) = *point->series;
    }
    return list;
}

static bool has_chart(const struct page *page)
{
    return page->points.count > page->tracks.count;
}

/* Draws the charts of the last `most_charts` pages that have more than one run. */
static void add_pages(struct chart_writer *writer, const struct timeline *timeline, int most_charts)
{
    struct document *document = writer->document;
    struct arena *arena = document->arena;
    int charts_left = 0;
    int drawn = 0;

    for (int i = 0; i < timeline->pages.count; i++)
        charts_left += has_chart(&timeline->pages.items[i]);

    FOR_EACH (page, timeline->pages) {
        struct series_list firsts = {0};

        for (int i = 0; i < page->tracks.count; i++)
            LIST_ADD(arena, firsts) = *page->tracks.items[i].first;

        const char *workload = caption_workload(arena, firsts);
        DOCUMENT_ADD(document, BLOCK_HEADING, "%s", *workload ? workload : "Runs");
        document_add_fact(document, "Host", page->machine);
        document_add_fact(document, "Hardware", caption_hardware(arena, firsts));
        add_noise(document, page);
        add_points(document, page);
        if (has_chart(page) && charts_left-- <= most_charts)
            figure_history(writer, text_format(arena, "history-%d", ++drawn), list_for_chart(arena, page));
    }
}

static void set_step(struct table *table, const struct finding *finding, const struct column *ratio,
                     const struct column *verdict)
{
    cell_set_real(table, ratio, exp(finding->estimate.change));
    if (finding->before)
        cell_set(table, verdict, verdict_names[finding->verdict]);
}

static void add_data_row(struct table *table, const struct point *point, struct columns copied)
{
    const struct series *series = point->series;

    table_add_row(table);
    series_copy_cells(table, series, copied);
    cell_set(table, COL(run), point->run->name);
    cell_set(table, COL(status), health_names[series_health(series)]);
    CELL_SET(table, processes, "%d", series->log_times.count);
    cell_set_real(table, COL(train_s), point->to_previous.after_s);
    cell_set_real(table, COL(test_accuracy), series->accuracy);
    cell_set_real(table, COL(day_noise), point->noise.deviation);
    cell_set(table, COL(day_noise_source), noise_source_names[point->noise.source]);
    set_step(table, &point->to_previous, COL(previous_ratio), COL(previous_verdict));
    set_step(table, &point->to_baseline, COL(baseline_ratio), COL(baseline_verdict));
    if (point->is_baseline)
        cell_set(table, COL(baseline_verdict), "baseline");
    cell_set(table, COL(stack_change), stack_change(table->arena, point));
}

static struct table *make_table(struct arena *arena, const struct timeline *timeline)
{
    struct columns copied =
        columns_named(arena, "run,label,started_utc,host,gpu,gpu_uuid,net,dataset,batch,mode,stack,"
                             "driver_version,cuda_version,cudnn_version,cublas_version,openblas_version");
    struct columns figures =
        columns_named(arena, "status,processes,train_s,test_accuracy,day_noise,day_noise_source,"
                             "previous_ratio,previous_verdict,baseline_ratio,baseline_verdict,stack_change");
    struct table *table = columns_table(arena, columns_join(arena, copied, figures));

    FOR_EACH (page, timeline->pages) {
        for (int i = 0; i < page->points.count; i++)
            add_data_row(table, &page->points.items[i], copied);
    }
    return table;
}

static enum status print_and_save(const struct settings *settings, const struct timeline *timeline,
                                  struct document *document)
{
    struct arena *arena = document->arena;
    struct table *data = make_table(arena, timeline);
    struct text csv = csv_write(arena, data);

    TRY(folder_make(settings->out));
    add_pages(&(struct chart_writer){document, .folder = settings->out}, timeline, timeline->pages.count);
    format_print(settings->format, document, data);
    TRY(document_save(document, FORMAT_MARKDOWN, settings->out, "history.md"));
    TRY(file_write(path_join(arena, settings->out, "history.csv"), csv.bytes, csv.length));
    note("\nSaved in %s", settings->out);
    return STATUS_OK;
}

enum status history_print(struct arena *arena, const struct settings *settings, const struct timeline *timeline)
{
    const char *folder = path_join(arena, settings->results, "history");
    struct document document = {.arena = arena};
    bool has_charts = false;

    if (settings->out && timeline->pages.count)
        return print_and_save(settings, timeline, &document);
    if (format_is_data(settings->format) || !timeline->pages.count) {
        format_print(settings->format, &document, make_table(arena, timeline));
        return STATUS_OK;
    }

    bool can_draw = folder_make(folder) == STATUS_OK;
    if (!can_draw)
        note("No charts are drawn: %s. --out names another folder.", status_message());
    add_pages(&(struct chart_writer){&document, .folder = folder}, timeline, can_draw ? MOST_UNASKED_CHARTS : 0);
    format_print(settings->format, &document, NULL);

    for (int i = 0; i < document.count; i++)
        has_charts |= document.blocks[i].kind == BLOCK_CHART;
    if (has_charts)
        note("\nThe charts are in %s", folder);
    return STATUS_OK;
}
