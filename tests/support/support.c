#include "support.h"

#include <stdlib.h>
#include <string.h>

#include "model/random.h"
#include "os/files.h"
#include "os/host.h"

struct arena scratch;

void support_assert_contains(const char *text, const char *words, const char *file, int line)
{
    if (*words && !strstr(text, words)) {
        print_error("\"%s\" is not in: %s\n", words, text);
        _fail(file, line);
    }
}

void support_assert_status(enum status status, enum status wanted, const char *words, const char *file, int line)
{
    if (status != wanted) {
        print_error("status %d, not %d: %s\n", status, wanted, status == STATUS_OK ? "" : status_message());
        _fail(file, line);
    }
    support_assert_contains(status_message(), words, file, line);
}

/* Written so that NaN fails. */
void support_assert_at_most(double value, double limit, const char *what, const char *file, int line)
{
    if (!(value <= limit)) {
        print_error("%s is %g, over %g\n", what, value, limit);
        _fail(file, line);
    }
}

void support_skip(void)
{
    print_message("skipped: %s\n", status_message());
    skip();
}

const char *support_folder(void)
{
    const char *path = text_format(&scratch, "%s/lenet-bench-%08x", host_temporary_folder(), host_random());

    assert_ok(folder_make_private(path));
    return path;
}

const char *support_write(const char *folder, const char *name, const char *content)
{
    const char *path = path_join(&scratch, folder, name);

    assert_ok(folder_make(path_folder(&scratch, path)));
    assert_ok(file_write(path, content, strlen(content)));
    return path;
}

static struct split make_split(struct random *random, struct shape shape, int classes, int count)
{
    uint8_t *images = ARENA_NEW(&scratch, uint8_t, (size_t)count * shape_values(shape));
    uint8_t *labels = ARENA_NEW(&scratch, uint8_t, count);

    for (int i = 0; i < count * shape_values(shape); i++) {
        bool is_border = i % shape.width < shape.width / 8 || i / shape.width % shape.height < shape.height / 8;
        images[i] = is_border ? 0 : (uint8_t)random_below(random, 256);
    }
    for (int i = 0; i < count; i++)
        labels[i] = (uint8_t)random_below(random, classes);
    return (struct split){count, images, labels};
}

struct dataset support_dataset(int height, int width, int classes, int train_count, int test_count)
{
    struct random random = random_new(1, RANDOM_ORDER);
    struct dataset dataset = {.name = "made-up", .shape = {1, height, width}, .classes = classes};
    int sizes[] = {height, width, classes, train_count, test_count};

    dataset.train = make_split(&random, dataset.shape, classes, train_count);
    dataset.test = make_split(&random, dataset.shape, classes, test_count);
    dataset.hash = digest_of(sizes, sizeof sizes);
    return dataset;
}

struct engine_options support_options(int batch)
{
    return (struct engine_options){
        .batch = batch,
        .optimizer = {OPTIMIZER_NESTEROV, optimizer_default_rate(OPTIMIZER_NESTEROV)},
        .algo = "autotune",
        .graphs = true,
        .threads = 3,
    };
}

struct rig *rig_open(const struct engine *engine, const struct net *net, const struct dataset *dataset,
                     struct engine_options options)
{
    struct rig *rig = ARENA_NEW(&scratch, struct rig, 1);

    rig->engine = engine;
    rig->setup =
        (struct engine_setup){net, dataset, options, table_new(&scratch, ""), table_new(&scratch, ""), &rig->progress};
    table_add_row(rig->setup.metadata);

    enum status status = engine->open(&rig->setup, &rig->state);
    if (status != STATUS_OK)
        rig_close(rig);
    if (status == STATUS_UNAVAILABLE)
        support_skip();
    assert_ok(status);
    return rig;
}

void rig_close(struct rig *rig)
{
    rig->engine->close(rig->state);
}
