#include "report/context.h"

#include <string.h>

#include "base/numbers.h"
#include "base/string_set.h"

static const struct {
    const char *column;
    const char *heading;
    const char *before; /* its value, in a phrase */
    const char *after;
} WORDS[] = {
    {"stack", "stack", "", ""},
    {"label", "label", "", ""},
    {"run", "run", "", ""},
    {"host", "host", "", ""},
    {"net", "net", "", ""},
    {"dataset", "data", "", ""},
    {"optimizer", "optimizer", "", ""},
    {"precision", "precision", "", ""},
    {"algo", "algorithms", "", ""},
    {"gpu", "GPU", "", ""},
    {"gpu_uuid", "GPU UUID", "", ""},
    {"cpu", "processor", "", ""},
    {"steps", "steps", "", " steps"},
    {"threads", "threads", "", " threads"},
    {"epochs", "epochs", "", " epochs"},
    {"peer_version", "version", "", ""},
    {"peer_variant", "variant", "", ""},
    {"lr", "rate", "rate ", ""},
    {"cuda_version", "CUDA version", "CUDA ", ""},
    {"cudnn_version", "cuDNN version", "cuDNN ", ""},
    {"cublas_version", "cuBLAS version", "cuBLAS ", ""},
    {"driver_version", "driver", "driver ", ""},
    {"openblas_version", "OpenBLAS", "OpenBLAS ", ""},
    {"kernel_target", "kernels", "", " kernels"},
    {"engine_revision", "engine revision", "engine revision ", ""},
};

const char *context_heading(const char *column)
{
    for (int i = 0; i < COUNT_OF(WORDS); i++) {
        if (text_equal(column, WORDS[i].column))
            return WORDS[i].heading;
    }
    return column;
}

const char *context_phrase(struct arena *arena, const char *column, const char *value)
{
    if (!*value)
        return "";
    if (text_equal(column, "dataset") && text_ends_with(value, "mnist"))
        return text_equal(value, "mnist") ? "MNIST" : text_equal(value, "fashion-mnist") ? "Fashion-MNIST" : value;
    if (text_equal(value, "1") && text_choice(column, (const char *const[]){"threads", "epochs", "steps", NULL}) >= 0)
        return text_format(arena, "1 %.*s", (int)strlen(column) - 1, column);

    for (int i = 0; i < COUNT_OF(WORDS); i++) {
        if (text_equal(column, WORDS[i].column))
            return text_format(arena, "%s%s%s", WORDS[i].before, value, WORDS[i].after);
    }
    return text_format(arena, "%s %s", column, value);
}

const char *context_contrast(struct arena *arena, const char *column, const char *value, const char *usual)
{
    return context_join(arena, context_phrase(arena, column, value), ", not ", usual);
}

const char *context_mode_title(const char *mode)
{
    static const char *const modes[] = {"cpu", "cuda", "cudnn", "pytorch", "pytorch-cpu", "jax", "tensorflow", NULL};
    static const char *const titles[] = {"CPU", "CUDA", "CUDA+cuDNN", "PyTorch", "PyTorch CPU", "JAX", "TensorFlow"};
    int known = text_choice(mode, modes);

    return known < 0 ? mode : titles[known];
}

struct strings context_values(struct arena *arena, struct series_list list, const char *column)
{
    struct string_set values = {0};
    const char *last = "";
    int number = -1;

    for (const struct series *series = list.items; series < list.items + list.count; series++) {
        if (series == list.items || series->table != series[-1].table)
            number = table_column(series->table, column);

        const char *value = table_cell(series->table, series->row, number);
        if (*value && !text_equal(value, last))
            string_set_add(arena, &values, last = value);
    }
    return values.keys;
}

const char *context_join(struct arena *arena, const char *one, const char *separator, const char *other)
{
    if (!*one || !*other)
        return *one ? one : other;

    char *joined = ARENA_NEW(arena, char, strlen(one) + strlen(separator) + strlen(other) + 1);
    stpcpy(stpcpy(stpcpy(joined, one), separator), other);
    return joined;
}

const char *context_list(struct arena *arena, struct strings items, const char *separator)
{
    int more = items.count - CONTEXT_MOST_LISTED;

    items.count = MIN(items.count, CONTEXT_MOST_LISTED);
    return text_format(arena, more > 0 ? "%s%sand %d more" : "%s", strings_join(arena, items, separator), separator,
                       more);
}

static const char *common_phrase(struct arena *arena, struct series_list list, const char *column)
{
    struct strings values = context_values(arena, list, column);
    return values.count == 1 ? context_phrase(arena, column, values.items[0]) : "";
}

bool context_times_epochs(struct series_list list)
{
    for (const struct series *series = list.items; series < list.items + list.count; series++) {
        const char *limit = series_get(series, "step_limit");

        if (*limit && text_equal(limit, series_get(series, "steps")))
            return false;
    }
    return true;
}

const char *context_time_title(struct arena *arena, struct series_list list)
{
    const char *steps = common_phrase(arena, list, "steps");

    if (context_times_epochs(list))
        return "Time per epoch";
    return *steps ? text_format(arena, "Time for %s", steps) : "Time per epoch, or for the steps given";
}

const char *context_workload(struct arena *arena, struct series_list list)
{
    const char *dataset = common_phrase(arena, list, "dataset");
    bool is_cut = !context_times_epochs(list);
    const char *details[] = {common_phrase(arena, list, "batch"), is_cut ? common_phrase(arena, list, "steps") : "",
                             common_phrase(arena, list, "optimizer"), common_phrase(arena, list, "precision")};
    struct text text = text_new(arena);

    text_add(&text, "%s", context_list(arena, context_values(arena, list, "net"), ", "));
    if (*dataset)
        text_add_item(&text, " on ", "%s", dataset);
    for (int i = 0; i < COUNT_OF(details); i++) {
        if (*details[i])
            text_add_item(&text, ", ", "%s", details[i]);
    }
    return text.bytes;
}

const char *context_hardware(struct arena *arena, struct series_list list)
{
    struct strings gpus = context_values(arena, list, "gpu");
    return context_list(arena, gpus.count ? gpus : context_values(arena, list, "cpu"), ", ");
}
