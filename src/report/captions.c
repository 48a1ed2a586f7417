#include "report/captions.h"

#include "base/unicode.h"
#include "render/units.h"
#include "results/modes.h"

const char *caption_heading(const struct column *column)
{
    return column->heading ? column->heading : column->name;
}

const char *caption_phrase(struct arena *arena, const struct column *column, const char *value)
{
    if (!*value)
        return "";
    if (column == COL(dataset))
        return text_equal(value, "mnist") ? "MNIST" : text_equal(value, "fashion-mnist") ? "Fashion-MNIST" : value;
    if (!column->phrase)
        return text_format(arena, "%s %s", column->name, value);

    /* "1 thread", not "1 threads". */
    const char *phrase = text_format(arena, column->phrase, value);
    bool is_singular = column->type == COLUMN_WHOLE && text_starts_with(phrase, "1 ");
    return text_format(arena, "%.*s", (int)strlen(phrase) - is_singular, phrase);
}

const char *caption_cells(struct arena *arena, const struct series *series, struct columns columns)
{
    const char *words = "";

    for (int i = 0; i < columns.count; i++)
        words = caption_join(arena, words, ", ",
                             caption_phrase(arena, columns.items[i], series_get(series, columns.items[i])));
    return words;
}

const char *caption_contrast(struct arena *arena, const struct column *column, const char *value, const char *usual)
{
    return caption_join(arena, caption_phrase(arena, column, value), ", not ", usual);
}

const char *caption_join(struct arena *arena, const char *one, const char *separator, const char *other)
{
    if (!*one || !*other)
        return *one ? one : other;
    return text_format(arena, "%s%s%s", one, separator, other);
}

const char *caption_list(struct arena *arena, struct strings items, const char *separator)
{
    int more = items.count - CAPTION_MOST_LISTED;

    items.count = MIN(items.count, CAPTION_MOST_LISTED);
    return text_format(arena, more > 0 ? "%s%sand %d more" : "%s", strings_join(arena, items, separator), separator,
                       more);
}

static const char *common_phrase(struct arena *arena, struct series_list list, const struct column *column)
{
    struct strings values = series_values(arena, list, column);
    return values.count == 1 ? caption_phrase(arena, column, values.items[0]) : "";
}

const char *caption_command(struct arena *arena, struct series_list list)
{
    struct strings commands = series_values(arena, list, COL(command));

    if (!commands.count)
        return "";

    /* Without its line ends or other control characters, it would be another command. */
    bool can_be_pasted = text_equal(commands.items[0], unicode_clean(arena, commands.items[0], " "));
    return text_format(arena, " -- %s", can_be_pasted ? commands.items[0] : "COMMAND...");
}

static bool is_of_ops(const struct series *series)
{
    return mode_find(series_get(series, COL(mode))) == MODE_OPS;
}

static bool is_cut_short(const struct series *series)
{
    const char *limit = series_get(series, COL(step_limit));
    return *limit && text_equal(limit, series_get(series, COL(steps)));
}

bool caption_times_epochs(struct series_list list)
{
    FOR_EACH (series, list) {
        if (*series_get(series, COL(command)) || is_of_ops(series) || is_cut_short(series))
            return false;
    }
    return true;
}

bool caption_is_of_ops(struct series_list list)
{
    return list.count && is_of_ops(list.items) && !series_vary(list, COL(mode));
}

const char *caption_time_title(struct arena *arena, struct series_list list)
{
    const char *steps = common_phrase(arena, list, COL(steps));
    struct strings timings = series_values(arena, list, COL(timing));

    if (caption_is_of_ops(list))
        return "Time in cuDNN and cuBLAS";
    if (timings.count)
        return timings.count > 1 || series_vary(list, COL(mode)) ? "Time"
               : text_equal(timings.items[0], "wall")            ? "Wall time"
               : text_equal(timings.items[0], "rate")            ? "Time per item, from the program's own rate"
                                                                 : "Time, as the program gives it";
    if (caption_times_epochs(list))
        return "Time per epoch";
    return *steps ? text_format(arena, "Time for %s", steps) : "Time per epoch, or for the steps given";
}

/* Where only some nets were cut short, or not all alike, those have their steps in brackets. */
static struct strings name_nets(struct arena *arena, struct series_list list)
{
    bool steps_vary = series_vary(list, COL(steps));
    struct string_set names = {0};

    FOR_EACH (series, list) {
        const char *net = series_get(series, COL(net));

        if (*net && steps_vary && is_cut_short(series))
            net = text_format(arena, "%s (%s)", net, caption_cells(arena, series, COLUMNS(COL(steps))));
        if (*net)
            string_set_add(arena, &names, net);
    }
    return names.keys;
}

const char *caption_workload(struct arena *arena, struct series_list list)
{
    const char *dataset = common_phrase(arena, list, COL(dataset));
    bool is_cut = !caption_times_epochs(list);
    const char *details[] = {common_phrase(arena, list, COL(batch)),
                             is_cut ? common_phrase(arena, list, COL(steps)) : "",
                             common_phrase(arena, list, COL(optimizer)), common_phrase(arena, list, COL(precision))};
    struct text text = text_new(arena);

    text_add(&text, "%s", caption_list(arena, name_nets(arena, list), ", "));
    if (*dataset)
        text_add_item(&text, " on ", "%s", dataset);
    for (int i = 0; i < COUNT_OF(details); i++) {
        if (*details[i])
            text_add_item(&text, ", ", "%s", details[i]);
    }
    return text.bytes;
}

const char *caption_hardware(struct arena *arena, struct series_list list)
{
    struct strings gpus = series_values(arena, list, COL(gpu));
    return caption_list(arena, gpus.count ? gpus : series_values(arena, list, COL(cpu)), ", ");
}

const char *caption_series(struct arena *arena, const struct pivot *pivot, const struct series *series,
                           struct columns left_out)
{
    return caption_cells(arena, series, columns_without(arena, pivot->key_columns, left_out));
}

const char *caption_mode_and_series(struct arena *arena, const struct pivot *pivot, const struct series *series,
                                    struct columns left_out)
{
    return caption_join(arena, mode_title(series_get(series, COL(mode))), ", ",
                        caption_series(arena, pivot, series, left_out));
}

const char *caption_changes(struct arena *arena, struct changes changes)
{
    struct text text = text_new(arena);

    FOR_EACH (change, changes)
        text_add_item(&text, ", ", "%s %s → %s", change->column->title, change->before, change->after);
    return text.bytes;
}

const char *caption_time(struct arena *arena, const struct series *series)
{
    return series_is_good(series) ? units_time(arena, series->time_s) : health_names[series_health(series)];
}

static double own_time_s(const struct pivot *pivot, const struct pivot_row *row, enum mode mode)
{
    FOR_EACH_OF (cell, row->cells, pivot->modes.count) {
        if (series_is_good(*cell) && mode_find(series_get(*cell, COL(mode))) == (int)mode &&
            *series_get(*cell, COL(bench_version)))
            return (*cell)->time_s;
    }
    return NAN;
}

const char *caption_slow_cudnn(const struct pivot *pivot)
{
    const double clearly = 1.1;

    FOR_EACH_OF (row, pivot->rows, pivot->row_count) {
        if (own_time_s(pivot, row, MODE_CUDNN) > clearly * own_time_s(pivot, row, MODE_CUDA))
            return "Why cuDNN can be slower than CUDA: it is called for each layer, and in a small net the fixed "
                   "cost of those calls outweighs their work, while the CUDA mode fuses a step into a few kernels "
                   "compiled for this net.";
    }
    return NULL;
}

const char *caption_disturbance(const struct series *series)
{
    static const char *const words[] = {
        [DISTURBED_BY_HEAT] = "a thermal slowdown",
        [DISTURBED_BY_HARDWARE] = "a hardware slowdown",
        [DISTURBED_BY_PROCESS] = "another compute process on the GPU",
    };
    return words[series_disturbance(series)];
}

const char *caption_noise(struct arena *arena, struct day_noise noise)
{
    if (noise.source == NOISE_INTERLEAVED)
        return "none, as the stacks were interleaved in one run";
    return text_format(arena, "%.1f%%, %s", 100 * noise.deviation,
                       noise.source == NOISE_HISTORY ? "from this machine's saved runs" : "assumed");
}

struct strings calls_split(struct arena *arena, const char *list)
{
    struct strings items = text_split(arena, list, ";");

    for (int i = 0; i < items.count; i++)
        items.items[i] += *items.items[i] == ' ';
    return items;
}

const char *calls_title(struct arena *arena, const struct call_site *site)
{
    struct strings layers = calls_split(arena, site->layer);
    struct strings directions = calls_split(arena, site->direction);
    struct strings parts = {0};

    for (int i = 0; i < layers.count; i++)
        strings_add(arena, &parts,
                    caption_join(arena, layers.items[i], " ", i < directions.count ? directions.items[i] : ""));
    return text_format(arena, "%s%s", parts.count > 1 ? "the kernel of " : "", strings_enumerate(arena, parts));
}

const char *calls_lines(struct arena *arena, const char *list)
{
    return strings_join(arena, calls_split(arena, list), "\n");
}
