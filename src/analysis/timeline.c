#include "analysis/timeline.h"

#include "results/dates.h"

struct builder {
    struct arena *arena;
    struct timeline timeline;
    struct links *links;
    struct rule rule; /* for the links */
    struct columns page_columns;
    struct columns track_columns;
    MAP_OF(const char *) machines; /* by GPU: the host on which it was first seen */
};

struct columns timeline_track_columns(struct arena *arena)
{
    return columns_with(arena, COLUMNS(COL(mode), COL(gpu), COL(gpu_uuid), COL(cpu)), ROLE_METHOD);
}

/* A container has a new host name each time. Its GPU tells that it is the same machine. */
static const char *machine_of(struct builder *builder, struct series_list list)
{
    const char *host = series_get(&list.items[0], COL(host));

    for (int i = 0; i < list.count; i++) {
        const char *uuid = series_get(&list.items[i], COL(gpu_uuid));

        if (!*uuid)
            continue;

        const char **machine = MAP_ITEM(builder->arena, builder->machines, uuid);
        return *machine = *machine ? *machine : host;
    }
    return host;
}

static struct page *find_page(struct builder *builder, const char *machine, const struct series *series)
{
    const char *key =
        text_format(builder->arena, "%s%s", series_key(builder->arena, series, builder->page_columns), machine);
    struct page *page = MAP_ITEM(builder->arena, builder->timeline.pages, key);

    page->machine = machine;
    return page;
}

/* A track goes on from stack to stack, which is its point. But stacks that run side by side each need their own. */
static const char *stack_among_several(struct series_list list, const struct series *series)
{
    const char *stack = series_get(series, COL(stack));

    for (int i = 0; i < list.count && *stack; i++) {
        const char *other = series_get(&list.items[i], COL(stack));

        if (*other && !text_equal(other, stack))
            return stack;
    }
    return "";
}

static struct finding compare(const struct builder *builder, const struct series *before, const struct series *after,
                              struct day_noise noise)
{
    struct finding finding = finding_prepare(builder->arena, before, after, noise, GATE_STRICT);

    links_apply(builder->links, &finding, builder->rule);
    return finding;
}

/* The track of another engine revision to which the series is linked, or else a new one. */
static int start_track(struct builder *builder, struct page *page, const char *stack, const struct series *series)
{
    for (int i = page->tracks.count - 1; i >= 0; i--) {
        const struct series *first = page->tracks.items[i].first;

        if (text_equal(page->tracks.items[i].stack, stack) && series_agree(first, series, COLUMNS(COL(mode))) &&
            compare(builder, first, series, (struct day_noise){0}).link)
            return i;
    }
    LIST_ADD(builder->arena, page->tracks) = (struct track){.first = series, .newest = series, .stack = stack};
    return page->tracks.count - 1;
}

static int find_track(struct builder *builder, struct page *page, struct series_list list, const struct series *series)
{
    const char *stack = stack_among_several(list, series);

    /* A worker that died early has stated too little to be told apart. */
    for (int i = page->tracks.count - 1; i >= 0 && !series_is_good(series); i--) {
        if (text_equal(page->tracks.items[i].stack, stack) &&
            series_agree(page->tracks.items[i].newest, series, builder->track_columns))
            return i;
    }

    const char *key =
        text_format(builder->arena, "%s%s", series_key(builder->arena, series, builder->track_columns), stack);
    int *number = MAP_ITEM(builder->arena, page->track_numbers, key);
    if (!*number)
        *number = 1 + start_track(builder, page, stack, series);
    return *number - 1;
}

static void add_run(struct builder *builder, struct noise_history *history, const struct saved_run *run,
                    struct series_list list)
{
    const char *machine = machine_of(builder, list);

    FOR_EACH (series, list) {
        struct page *page = find_page(builder, machine, series);
        int track = find_track(builder, page, list, series);

        page->tracks.items[track].point_count++;
        if (series_is_good(series))
            page->tracks.items[track].newest = series;
        LIST_ADD(builder->arena, page->points) = (struct point){
            .run = run,
            .series = series,
            .track = track,
            .modes = list.count,
            .noise = noise_history_estimate(history, series),
        };
    }
    for (int i = 0; i < list.count; i++)
        noise_history_add(history, &list.items[i]);
}

static void add_baseline(struct builder *builder, const struct saved_run *run)
{
    struct series_list list = series_collect(builder->arena, run->timings, NO_COLUMNS);
    const char *machine = machine_of(builder, list);

    FOR_EACH (series, list) {
        struct page *page = find_page(builder, machine, series);
        int known = page->tracks.count;
        int track = find_track(builder, page, list, series);

        page->tracks.items[track].baseline = series;
        builder->timeline.has_chosen_baseline |= track < known;
    }
}

static void choose_baselines(struct page *page)
{
    FOR_EACH (point, page->points) {
        const struct series **baseline = &page->tracks.items[point->track].baseline;

        if (series_is_good(point->series) &&
            (!*baseline || (!series_bears_verdict(*baseline) && series_bears_verdict(point->series))))
            *baseline = point->series;
    }
}

static bool is_same_run(const struct series *one, const struct series *other)
{
    return one == other ||
           (*series_get(one, COL(run)) && text_equal(series_get(one, COL(run)), series_get(other, COL(run))));
}

/* A night on a shared or throttled GPU must not hide a change between the nights around it. */
static const struct series *previous_of(const struct track *track, const struct series *series)
{
    return track->latest_undisturbed && !series_disturbance(series) ? track->latest_undisturbed : track->latest;
}

static void judge(const struct builder *builder, struct page *page, struct noise_history *history,
                  double threshold_percent)
{
    FOR_EACH (point, page->points) {
        struct track *track = &page->tracks.items[point->track];
        struct rule rule = rule_new(threshold_percent, point->modes);

        point->is_baseline = track->baseline && is_same_run(track->baseline, point->series);
        point->to_previous = compare(builder, previous_of(track, point->series), point->series, point->noise);
        point->to_baseline = compare(builder, point->is_baseline ? NULL : track->baseline, point->series, point->noise);
        finding_judge(&point->to_previous, rule);
        finding_judge(&point->to_baseline, rule);
        if (series_is_good(point->series))
            track->latest = point->series;
        if (series_is_good(point->series) && !series_disturbance(point->series))
            track->latest_undisturbed = point->series;
    }
    FOR_EACH (track, page->tracks)
        track->noise = noise_history_estimate(history, track->latest ? track->latest : track->first);
}

struct timeline timeline_make(struct arena *arena, struct saved_runs runs, struct saved_runs baselines,
                              double threshold_percent)
{
    struct noise_history *history = noise_history_new(arena);
    struct builder builder = {
        .arena = arena,
        .links = links_new(arena),
        .rule = rule_new(threshold_percent, 1),
        .track_columns = timeline_track_columns(arena),
        .page_columns = COLUMNS(COL(net), COL(net_hash), COL(dataset), COL(dataset_hash), COL(batch), COL(step_limit),
                                COL(optimizer), COL(lr)),
    };

    struct series_list *lists = ARENA_NEW(arena, struct series_list, runs.count);
    for (int i = 0; i < runs.count; i++) {
        lists[i] = series_collect(arena, runs.items[i].timings, NO_COLUMNS);
        links_add(builder.links, lists[i]);
    }
    for (int i = 0; i < runs.count; i++)
        add_run(&builder, history, &runs.items[i], lists[i]);

    int page_count = builder.timeline.pages.count;
    for (int i = 0; i < baselines.count; i++)
        add_baseline(&builder, &baselines.items[i]);
    builder.timeline.pages.count = page_count;

    for (int i = 0; i < page_count; i++) {
        if (!baselines.count)
            choose_baselines(&builder.timeline.pages.items[i]);
        judge(&builder, &builder.timeline.pages.items[i], history, threshold_percent);
    }
    return builder.timeline;
}

void timeline_drop_before(struct timeline *timeline, double since_s)
{
    int pages = 0;

    FOR_EACH (page, timeline->pages) {
        int kept = 0;

        FOR_EACH (point, page->points) {
            if (date_seconds(series_get(point->series, COL(started_utc))) < since_s)
                page->tracks.items[point->track].point_count--;
            else
                page->points.items[kept++] = *point;
        }
        page->points.count = kept;
        if (kept)
            timeline->pages.items[pages++] = *page;
    }
    timeline->pages.count = pages;
}
