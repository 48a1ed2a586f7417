#include "report/views.h"

#include "os/files.h"
#include "render/units.h"
#include "report/captions.h"
#include "report/figures.h"
#include "report/output.h"
#include "results/csv/csv.h"

enum { MOST_CHART_POINTS = 400 }; /* on one line */

/* Of one track. A year of nights in three modes then takes two screens at most. */
enum { MOST_UNFOLDED = 20, LATEST_RUNS = 5, LATEST_EVENTS = 8 };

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

static bool is_an_event(struct arena *arena, const struct point *point)
{
    return point->to_previous.verdict == VERDICT_SLOWER || point->to_previous.verdict == VERDICT_FASTER ||
           *stack_change(arena, point);
}

static const char *label_and_warning(struct arena *arena, const struct series *series)
{
    static const char *const warnings[] = {
        [UNDISTURBED] = "",
        [DISTURBED_BY_HEAT] = "(GPU too hot)",
        [DISTURBED_BY_HARDWARE] = "(GPU throttled)",
        [DISTURBED_BY_PROCESS] = "(GPU shared)",
    };
    return caption_join(arena, series_get(series, COL(label)), " ", warnings[series_disturbance(series)]);
}

static void add_point(struct table *table, const char *name, const struct point *point)
{
    struct arena *arena = table->arena;
    const struct series *series = point->series;
    const char *utc = series_get(series, COL(started_utc));
    bool has_time = strlen(utc) > strlen("2026-01-31T23:59");

    TABLE_ADD(table, name, has_time ? text_format(arena, "%.10s %.5s", utc, utc + strlen("2026-01-31T")) : "",
              label_and_warning(arena, series), caption_time(arena, series), step_in_words(arena, &point->to_previous),
              point->is_baseline ? "baseline" : step_in_words(arena, &point->to_baseline), stack_change(arena, point));
}

struct points LIST_OF(const struct point *);

/* One row for a stretch of runs, with their median time. */
static void add_stretch(struct table *table, const char *name, struct points stretch)
{
    struct arena *arena = table->arena;
    struct numbers times_s = {0};
    int events = 0;

    FOR_EACH (point, stretch) {
        if (series_is_good((*point)->series))
            numbers_add(arena, &times_s, (*point)->series->time_s);
        events += is_an_event(arena, *point) || !series_is_good((*point)->series);
    }
    if (stretch.count == 1)
        add_point(table, name, stretch.items[0]);
    else if (stretch.count)
        TABLE_ADD(table, name, text_format(arena, "... %d runs", stretch.count), "",
                  units_time(arena, statistics_median(times_s)),
                  events ? text_format(arena, "%d changed or failed", events) : "");
}

/* Of a long track: the first run, the baseline, the latest events and the latest runs. */
static bool *choose_shown(struct arena *arena, struct points points, bool shows_all)
{
    bool *shown = ARENA_NEW(arena, bool, points.count);
    int events = 0;

    for (int i = points.count - 1; i >= 0; i--) {
        const struct point *point = points.items[i];

        shown[i] = shows_all || points.count <= MOST_UNFOLDED || i == 0 || i >= points.count - LATEST_RUNS ||
                   point->is_baseline ||
                   ((is_an_event(arena, point) || !series_is_good(point->series)) && events++ < LATEST_EVENTS);
    }
    return shown;
}

static void add_points(struct document *document, const struct page *page, bool shows_all)
{
    struct arena *arena = document->arena;
    struct table *table =
        table_new(arena, "mode,started (UTC),label,time,against previous,against baseline,stack change");

    FOR_EACH (track, page->tracks) {
        const char *name = track_name(arena, page, track);
        struct points points = {0};
        int start = 0;

        FOR_EACH (point, page->points) {
            if (point->track == track - page->tracks.items)
                LIST_ADD(arena, points) = point;
        }

        const bool *shown = choose_shown(arena, points, shows_all);
        for (int i = 0; i < points.count; i++) {
            if (!shown[i])
                continue;
            add_stretch(table, name, (struct points){points.items + start, i - start});
            add_point(table, name, points.items[i]);
            start = i + 1;
        }
    }
    document_add_table(document, table, "time");
    if (table->row_count < page->points.count)
        DOCUMENT_ADD(document, BLOCK_PARAGRAPH,
                     "A row for several runs gives their median time. --since DATE shows each run from that day on.");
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

/*
 * A lone run with other flags makes no line. And of more points than the chart has room for, it gets the two ends, the
 * events, and an even sample.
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
    FOR_EACH (track, page->tracks) {
        if (track->point_count > 1)
            return true;
    }
    return false;
}

/* Draws the charts of the last `most_charts` pages that have more than one run. */
static void add_pages(struct chart_writer *writer, const struct settings *settings, const struct timeline *timeline,
                      int most_charts)
{
    struct document *document = writer->document;
    struct arena *arena = document->arena;
    int charts_left = 0;
    int drawn = 0;

    if (settings->title)
        DOCUMENT_ADD(document, BLOCK_HEADING, "%s", settings->title);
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
        add_points(document, page, settings->since);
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

static enum status print_page(const struct settings *settings, const struct timeline *timeline,
                              struct document *document)
{
    struct arena *arena = document->arena;
    struct table *data = make_table(arena, timeline);
    struct text csv = csv_write(arena, data);

    TRY(output_prepare(arena, settings, "history"));
    if (settings->out)
        TRY(file_write(path_join(arena, settings->out, "history.csv"), csv.bytes, csv.length));

    struct chart_writer writer = output_open(settings, document);
    add_pages(&writer, settings, timeline, timeline->pages.count);
    format_print(settings->format, document, data);
    return output_close(settings, &writer, "history");
}

enum status history_print(struct arena *arena, const struct settings *settings, const struct timeline *timeline)
{
    const char *folder = path_join(arena, settings->results, "history");
    struct document document = {.arena = arena};

    if ((settings->out || settings->format == FORMAT_HTML) && timeline->pages.count)
        return print_page(settings, timeline, &document);
    if (format_is_data(settings->format) || !timeline->pages.count) {
        format_print(settings->format, &document, make_table(arena, timeline));
        return STATUS_OK;
    }

    bool can_draw = folder_make(folder) == STATUS_OK;
    if (!can_draw)
        note("No charts are drawn: %s. --out names another folder.", status_message());
    add_pages(&(struct chart_writer){&document, .folder = folder, .heading = settings->title}, settings, timeline,
              can_draw ? MOST_UNASKED_CHARTS : 0);
    format_print(settings->format, &document, NULL);

    if (document_has_chart(&document))
        note("\nThe charts are in %s", folder);
    return STATUS_OK;
}
