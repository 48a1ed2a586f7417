#include "report/recipe.h"

#include <string.h>

#include "base/embedded.h"
#include "base/numbers.h"
#include "base/string_set.h"
#include "model/optimizer.h"
#include "os/files.h"
#include "report/context.h"

enum { LINE_COLUMNS = 96 };

/* A flag with a usual value is left out when it has that. */
static const struct {
    const char *column;
    const char *flag;
    const char *usual;
    bool takes_list;
} FLAGS[] = {
    {"mode", "--mode", "", true},
    {"batch", "--batch", "", true},
    {"epochs", "--epochs", "", false},
    {"step_limit", "--steps", "", false},
    {"dataset", "--dataset", "mnist", false},
    {"optimizer", "--optimizer", "nesterov", false},
    {"seed", "--seed", "123", false},
    {"precision", "--precision", "fp32", false},
    {"algo", "--algo", "autotune", false},
    {"graphs", "--graphs", "on", false},
    {"threads", "--threads", "", false},
    {"device", "--device", "0", false},
    {"label", "--label", "", false},
};

/* The rows of one run that this program measured. */
struct recipe {
    const struct saved_run *saved;
    int *rows;
    int row_count;
    bool has_peers; /* that compare-peers timed beside it */
    struct text command;
    size_t line_start;
};

static const char *get(const struct recipe *recipe, int index, const char *column)
{
    return table_get(recipe->saved->timings, recipe->rows[index], column);
}

static struct strings unusual_values(const struct recipe *recipe, const char *column, const char *usual)
{
    int number = table_column(recipe->saved->timings, column);
    struct string_set values = {0};

    for (int i = 0; i < recipe->row_count; i++) {
        const char *value = table_cell(recipe->saved->timings, recipe->rows[i], number);

        if (*value && !text_equal(value, usual))
            string_set_add(recipe->command.arena, &values, value);
    }
    return values.keys;
}

static const char *quote(struct arena *arena, const char *value)
{
    return text_quote_for_shell(arena, document_clean(arena, value, " "));
}

/* `value` is NULL for a switch. */
static void add_flag(struct recipe *recipe, const char *flag, const char *value)
{
    struct text *command = &recipe->command;
    const char *words = flag;

    if (value)
        words = text_format(command->arena, "%s%c%s", flag, *value == '-' ? '=' : ' ', quote(command->arena, value));
    if (command->length - recipe->line_start + strlen(words) >= LINE_COLUMNS) {
        text_add(command, " \\\n");
        recipe->line_start = command->length;
        text_add(command, "   ");
    }
    text_add(command, " %s", words);
}

static bool is_shipped(struct arena *arena, const char *net)
{
    for (const struct embedded_file *file = embedded_nets; file->name; file++) {
        if (text_equal(file->name, text_format(arena, "%s.net", net)))
            return true;
    }
    return false;
}

/* The first that has this value. There must be one. */
static int find_row(const struct recipe *recipe, const char *column, const char *value)
{
    int index = 0;

    while (!text_equal(get(recipe, index, column), value))
        index++;
    return index;
}

/* A net of the user's own, and weights that came from a file, are kept in the run's folder. */
static void add_files(struct arena *arena, struct recipe *recipe)
{
    const char *folder = recipe->saved->folder;
    struct strings nets = unusual_values(recipe, "net", "");

    for (const char **net = nets.items; net < nets.items + nets.count; net++) {
        if (!is_shipped(arena, *net))
            *net = folder ? run_folder_net_path(arena, folder, *net,
                                                get(recipe, find_row(recipe, "net", *net), "net_hash"))
                          : text_format(arena, "%s.net", *net);
    }
    if (nets.count)
        add_flag(recipe, "--net", strings_join(arena, nets, ","));
    if (folder && file_exists(run_folder_initial_path(arena, folder)))
        add_flag(recipe, "--init", run_folder_initial_path(arena, folder));
    if (!text_ends_with(get(recipe, 0, "dataset"), "mnist") && *get(recipe, 0, "data_folder"))
        add_flag(recipe, "--data", get(recipe, 0, "data_folder"));
}

static void add_stacks(struct arena *arena, struct recipe *recipe)
{
    struct strings stacks = unusual_values(recipe, "stack", "");

    for (int i = 0; i < stacks.count; i++) {
        const char *folders = get(recipe, find_row(recipe, "stack", stacks.items[i]), "stack_folders");
        const char *source = *folders ? folders : "system";

        if (!text_equal(source, stacks.items[i]))
            add_flag(recipe, "--stack", text_format(arena, "%s=%s", stacks.items[i], source));
        else if (*folders || stacks.count > 1)
            add_flag(recipe, "--stack", source);
    }
}

static const char *write_command(struct arena *arena, struct recipe *recipe, const char *program)
{
    int optimizer = text_choice(get(recipe, 0, "optimizer"), optimizer_names);
    double usual_rate = optimizer_default_rate((enum optimizer_kind)MAX(optimizer, 0));
    struct strings rates = unusual_values(recipe, "lr", text_format(arena, "%.15g", usual_rate));
    struct strings limits = unusual_values(recipe, "gpu_limits", "");
    int repeats = unusual_values(recipe, "repeat", "").count;

    recipe->command = text_new(arena);
    if (limits.count)
        text_add(&recipe->command, "BENCH_GPU_LIMITS=%s ", quote(arena, limits.items[0]));
    text_add(&recipe->command, "%s", text_quote_for_shell(arena, program));
    for (int i = 0; i < COUNT_OF(FLAGS); i++) {
        struct strings values = unusual_values(recipe, FLAGS[i].column, FLAGS[i].usual);

        if (values.count)
            add_flag(recipe, FLAGS[i].flag, FLAGS[i].takes_list ? strings_join(arena, values, ",") : values.items[0]);
    }
    if (rates.count)
        add_flag(recipe, "--lr", rates.items[0]);
    if (text_equal(get(recipe, 0, "shuffle"), "no"))
        add_flag(recipe, "--no-shuffle", NULL);
    if (repeats > 1)
        add_flag(recipe, "--repeat", text_format(arena, "%d", repeats));
    add_files(arena, recipe);
    add_stacks(arena, recipe);
    return recipe->command.bytes;
}

struct recipes {
    struct recipe *items;
    int count;
};

/* A file may hold several runs, and rows from elsewhere. */
static void find_recipes(struct arena *arena, const struct saved_run *saved, struct recipes *recipes)
{
    int version = table_column(saved->timings, "bench_version");
    int run = table_column(saved->timings, "run");
    int peer = table_column(saved->timings, "peer_variant");
    int first = recipes->count;
    struct string_set names = {0};

    for (int row = 0; row < saved->timings->row_count; row++) {
        if (!*table_cell(saved->timings, row, version))
            continue;

        int number = first + string_set_add(arena, &names, table_cell(saved->timings, row, run));
        if (number == recipes->count)
            *ARENA_PUSH(arena, recipes->items, recipes->count) = (struct recipe){saved, .command.arena = arena};
        *ARENA_PUSH(arena, recipes->items[number].rows, recipes->items[number].row_count) = row;
    }

    for (int row = 0, known = names.keys.count; row < saved->timings->row_count; row++) {
        const char *name = table_cell(saved->timings, row, run);
        int number = *name && *table_cell(saved->timings, row, peer) ? string_set_add(arena, &names, name) : known;

        if (number < known)
            recipes->items[first + number].has_peers = true;
    }
}

static const char *describe_days(struct arena *arena, struct strings days)
{
    strings_sort(&days);
    if (days.count < 2)
        return days.count ? days.items[0] : "";
    return text_format(arena, "%s to %s", days.items[0], days.items[days.count - 1]);
}

void recipe_add(struct document *document, const char *program, struct saved_runs runs)
{
    struct arena *arena = document->arena;
    struct recipes recipes = {0};
    struct string_set commands = {0};
    struct string_set versions = {0};
    struct string_set days = {0};

    for (int i = 0; i < runs.count; i++)
        find_recipes(arena, &runs.items[i], &recipes);
    if (!recipes.count)
        return;

    for (struct recipe *recipe = recipes.items; recipe < recipes.items + recipes.count; recipe++) {
        string_set_add(arena, &versions, get(recipe, 0, "bench_version"));
        if (*get(recipe, 0, "started_utc"))
            string_set_add(arena, &days, text_format(arena, "%.10s", get(recipe, 0, "started_utc")));
        if (commands.keys.count <= CONTEXT_MOST_LISTED)
            string_set_add(arena, &commands,
                           recipe->has_peers ? "scripts/compare-peers" : write_command(arena, recipe, program));
    }

    bool has_more = commands.keys.count > CONTEXT_MOST_LISTED;
    commands.keys.count -= has_more;
    document_add_fact(
        document, "Measured",
        context_join(arena, describe_days(arena, days.keys), ", ",
                     text_format(arena, "with lenet-bench %s", context_list(arena, versions.keys, ", "))));
    DOCUMENT_ADD(document, BLOCK_PARAGRAPH, "To measure %s again:", has_more ? "the first of these" : "this");
    DOCUMENT_ADD(document, BLOCK_COMMAND, "%s", strings_join(arena, commands.keys, "\n"));
}
