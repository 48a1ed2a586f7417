#include "dataset/locate.h"

#include <ctype.h>

#include "dataset/known.h"
#include "os/files.h"

enum {
    MAX_DEPTH = 3,       /* torchvision's root/MNIST/raw, and one to spare */
    MAX_ENTRIES = 20000, /* so that --data ~ is refused soon */
    MAX_GLANCES = 1000,  /* at files with unusual names */
    FILES_SNIFFED = 100,
    NAMES_SHOWN = 8,
    CIFAR_PIXELS = 3 * 32 * 32, /* after a label or two, in each record */
};

struct search {
    struct arena *arena;
    struct location *found;
    int found_count;
    struct strings other_files;
    int entries;
    int glances;
};

static const char *const SPLIT_WORDS[] = {"train", "t10k", "test", "training", "testing", "trainset", "testset", NULL};
static const char *const ENDINGS[] = {"idx", "idx1", "idx2", "idx3", "idx4", "ubyte",
                                      "int", "gz",   "xz",   "bz2",  "zip",  NULL};

/* In pairs, by enum idx_content. MNIST's come first. */
static const char *const CONTENT_WORDS[] = {"images", "labels", "image", "label", "x", "y", NULL};

/* What a name says of its file. */
struct name {
    int split;          /* TRAIN_IMAGES, TEST_IMAGES, or -1 */
    int content;        /* an enum idx_content, or -1 */
    const char *prefix; /* its other words */
    bool is_usual;      /* [PREFIX] SPLIT CONTENT [ENDING...] */
};

/* In lower case. A word ends at punctuation, and before the capital of trainImages or XTrain. */
static struct strings words_of(struct arena *arena, const char *name, bool parts_at_capitals)
{
    struct text spaced = text_new(arena);

    for (const unsigned char *c = (const unsigned char *)name; *c; c++) {
        bool ends_word = isupper(c[1]) && (islower(*c) || islower(c[2]));

        text_add(&spaced, parts_at_capitals && ends_word ? "%c " : "%c", tolower(*c));
    }
    return text_split(arena, spaced.bytes, "-._ ");
}

/* Takes the last of `choices` out of `words`, and returns which it is, or -1. */
static int take_last(struct strings *words, const char *const *choices)
{
    for (int i = words->count - 1; i >= 0; i--) {
        int choice = text_choice(words->items[i], choices);

        if (choice >= 0) {
            memmove(words->items + i, words->items + i + 1, (size_t)(--words->count - i) * sizeof *words->items);
            return choice;
        }
    }
    return -1;
}

static struct name read_words(struct arena *arena, struct strings words)
{
    while (words.count && text_choice(words.items[words.count - 1], ENDINGS) >= 0)
        words.count--;

    int last = words.count > 1 ? text_choice(words.items[words.count - 1], CONTENT_WORDS) : -1;
    bool is_usual =
        (last == IDX_IMAGES || last == IDX_LABELS) && text_choice(words.items[words.count - 2], SPLIT_WORDS) >= 0;
    int split = take_last(&words, SPLIT_WORDS);
    int content = take_last(&words, CONTENT_WORDS);
    struct name name = {-1, content < 0 ? -1 : content % 2, .is_usual = is_usual};

    if (split >= 0)
        name.split = text_starts_with(SPLIT_WORDS[split], "train") ? TRAIN_IMAGES : TEST_IMAGES;
    while (!is_usual && take_last(&words, ENDINGS) >= 0)
        continue;
    name.prefix = strings_join(arena, words, "-");
    return name;
}

static struct name read_name(struct arena *arena, const char *path)
{
    struct name name = read_words(arena, words_of(arena, path_name(path), false));

    return name.split >= 0 && name.content >= 0 ? name : read_words(arena, words_of(arena, path_name(path), true));
}

static struct location *location_for(struct search *search, const char *folder, const char *prefix)
{
    for (int i = 0; i < search->found_count; i++) {
        if (text_equal(search->found[i].folder, folder) && text_equal(search->found[i].prefix, prefix))
            return &search->found[i];
    }

    struct location *location = ARENA_PUSH(search->arena, search->found, search->found_count);
    *location = (struct location){.folder = folder, .prefix = prefix};
    return location;
}

/* Kaggle's archive has a folder around each file, and some people have train/ and test/. */
static bool is_wrapper(struct arena *arena, const char *name)
{
    return read_name(arena, name).is_usual || text_choice(name, SPLIT_WORDS) >= 0;
}

/* Its name or its folder's gives the split, and its header the content. A damaged file goes by its name. */
static bool place_file(struct search *search, const char *path, const char *home)
{
    struct name name = read_name(search->arena, path);
    const char *folder = path_folder(search->arena, path);

    if (name.split < 0 && !text_equal(folder, home))
        name.split = read_name(search->arena, folder).split;
    if (name.split < 0 || (!name.is_usual && search->glances++ >= MAX_GLANCES))
        return false;

    struct idx_glance glance = idx_glance(path);
    if (!glance.is_idx && !name.is_usual)
        return false;

    struct location *location = location_for(search, home, name.prefix);
    int content = glance.is_idx ? (int)glance.content : name.content;
    strings_add(search->arena, &location->paths[name.split + content], path);
    if (name.content >= 0 && name.content != content)
        location->misnamed[name.split + name.content] = path;
    location->names_content |= name.content >= 0;
    location->has_unusual_names |= !name.is_usual;
    return true;
}

/* Files count as lying in `home`. That is `folder`, unless it is only a wrapper. */
static void walk(struct search *search, const char *folder, const char *home, int depth)
{
    struct strings names = folder_list(search->arena, folder);
    struct strings below = {0};

    for (int i = 0; i < names.count && search->entries++ < MAX_ENTRIES; i++) {
        const char *path = path_join(search->arena, folder, names.items[i]);

        if (file_is_folder(path))
            strings_add(search->arena, &below, path);
        else if (file_is_regular(path) && !place_file(search, path, home))
            strings_add(search->arena, &search->other_files, path);
    }
    for (int i = 0; i < below.count && depth < MAX_DEPTH; i++) {
        const char *path = below.items[i];

        walk(search, path, is_wrapper(search->arena, path_name(path)) ? home : path, depth + 1);
    }
}

static int first_missing(const struct location *location)
{
    for (int file = 0; file < DATASET_FILES; file++) {
        if (!location->paths[file].count)
            return file;
    }
    return -1;
}

static bool holds_only(const struct location *location, enum idx_content content)
{
    for (int file = 0; file < DATASET_FILES; file++) {
        if ((location->paths[file].count > 0) != (idx_content_of(file) == content))
            return false;
    }
    return true;
}

/* The one set of a folder's files that has only this content, or NULL. */
static struct location *find_half(const struct search *search, const char *folder, enum idx_content content)
{
    struct location *half = NULL;
    int count = 0;

    FOR_EACH_OF (location, search->found, search->found_count) {
        if (text_equal(location->folder, folder) && holds_only(location, content)) {
            half = location;
            count++;
        }
    }
    return count == 1 ? half : NULL;
}

/* In train-pictures and train-answers, what looks like two prefixes may be the user's words for the content. */
static void join_halves(struct search *search)
{
    FOR_EACH_OF (location, search->found, search->found_count) {
        if (!holds_only(location, IDX_IMAGES) || location != find_half(search, location->folder, IDX_IMAGES))
            continue;

        const struct location *labels = find_half(search, location->folder, IDX_LABELS);
        if (!labels || (location->names_content && labels->names_content))
            continue;
        location->paths[TRAIN_LABELS] = labels->paths[TRAIN_LABELS];
        location->paths[TEST_LABELS] = labels->paths[TEST_LABELS];
        location->prefix = "";
        location->has_unusual_names = true;
    }
}

/* The labels are small, and enough to tell the known data sets apart. */
static const char *name_of(const struct location *location)
{
    struct idx labels;
    const struct known_dataset *known = NULL;

    if (idx_read(location->paths[TRAIN_LABELS].items[0], IDX_LABELS, &labels) == STATUS_OK)
        known = known_by_sum(TRAIN_LABELS, &labels.sum);
    shared_memory_free(&labels.memory);
    return known ? known->name : known_name_or_custom(location->prefix);
}

/* A read-me may well be a web page. Only one that stands in for data tells of a failed download. */
static const char *wrong_format_of(struct arena *arena, const char *path)
{
    static const char *const documents[] = {"html", "htm", "xml", "svg", "md", "txt", "readme", NULL};
    struct strings words = words_of(arena, path_name(path), false);
    struct idx_glance glance = idx_glance(path);
    size_t bytes = file_size(path);

    if (text_ends_with(path, ".bin") && bytes && (bytes % (CIFAR_PIXELS + 1) == 0 || bytes % (CIFAR_PIXELS + 2) == 0))
        return "it seems to be CIFAR's, whose images are in colour; only grey images in IDX files are read";
    return glance.is_markup && take_last(&words, documents) >= 0 ? NULL : glance.wrong_format;
}

/* IDX files that were left out for their names. */
static enum status check_unplaced(const struct search *search, const char *lead)
{
    FOR_EACH_OF (path, search->other_files.items, MIN(search->other_files.count, FILES_SNIFFED)) {
        if (idx_glance(*path).is_idx && read_name(search->arena, *path).split < 0)
            return FAIL(STATUS_BAD_INPUT,
                        "%s%s is an IDX file, but its name does not say what it is for; put train or test in the "
                        "name of each of the four files",
                        lead, *path);
    }
    return STATUS_OK;
}

static enum status explain_incomplete(const struct search *search, const struct location *location)
{
    static const char *const contents[] = {"training images", "training labels", "test images", "test labels"};
    int file = first_missing(location);
    const char *lead = text_format(search->arena, "%s: the %s are missing; ", location->folder, contents[file]);

    if (location->misnamed[file])
        return FAIL(STATUS_BAD_INPUT, "%s%s: it holds %s; were the files mixed up?", lead, location->misnamed[file],
                    idx_content_of(file) == IDX_IMAGES ? "labels in place of images" : "images in place of labels");

    FOR_EACH_OF (path, search->other_files.items, MIN(search->other_files.count, FILES_SNIFFED)) {
        struct name name = read_name(search->arena, *path);
        bool is_meant = name.split >= 0 && name.content >= 0 && name.split + name.content == file;
        struct idx idx;

        if (is_meant && text_equal(name.prefix, location->prefix)) {
            TRY(idx_read(*path, idx_content_of(file), &idx));
            shared_memory_free(&idx.memory);
        }
    }
    TRY(check_unplaced(search, lead));
    return FAIL(STATUS_BAD_INPUT, "%sadd %s%s%s, compressed or not", lead, location->prefix,
                *location->prefix ? "-" : "", dataset_file_names[file]);
}

static int count_files(const struct location *location)
{
    int count = 0;

    for (int file = 0; file < DATASET_FILES; file++)
        count += location->paths[file].count > 0;
    return count;
}

static enum status explain_absence(const struct search *search, const char *folder)
{
    struct strings files = search->other_files;
    const struct location *fullest = search->found;

    FOR_EACH_OF (location, search->found, search->found_count)
        fullest = count_files(location) > count_files(fullest) ? location : fullest;
    if (fullest)
        return explain_incomplete(search, fullest);

    TRY(check_unplaced(search, ""));

    struct strings shown = {files.items, MIN(files.count, NAMES_SHOWN)};
    const char *content =
        text_format(search->arena, "holds %s%s", files.count ? strings_join(search->arena, shown, ", ") : "no files",
                    files.count > shown.count ? " and more" : "");
    FOR_EACH_OF (path, files.items, MIN(files.count, FILES_SNIFFED)) {
        const char *explanation = wrong_format_of(search->arena, *path);

        if (explanation)
            return FAIL(STATUS_BAD_INPUT, "%s has no IDX files; it %s.\n%s: %s", folder, content, *path, explanation);
    }
    return FAIL(STATUS_BAD_INPUT, "%s has no %s or the like; it %s", folder, dataset_file_names[TRAIN_IMAGES], content);
}

static enum status choose(const struct search *search, const char *folder, const char *name, struct location *chosen)
{
    struct text choices = text_new(search->arena);
    int matches = 0;
    int best_rank = 0;

    FOR_EACH_OF (location, search->found, search->found_count) {
        if (first_missing(location) >= 0)
            continue;

        const char *its_name = name_of(location);
        text_add(&choices, "\n  --data %s --dataset %s", text_quote_for_shell(search->arena, location->folder),
                 text_quote_for_shell(search->arena, its_name));
        if (name && !text_equal_ignoring_case(name, its_name))
            continue;

        /* Files in the very folder that was named go before those further down, and then the usual names. */
        int rank = 2 * text_equal(location->folder, folder) + !location->has_unusual_names;
        if (!matches || rank > best_rank) {
            *chosen = *location;
            best_rank = rank;
            matches = 0;
        }
        matches += rank == best_rank;
    }

    if (matches == 1)
        return STATUS_OK;
    if (matches)
        return FAIL(STATUS_BAD_INPUT, "%s holds several data sets. Which one do you mean?%s", folder, choices.bytes);
    if (choices.length)
        return FAIL(STATUS_BAD_INPUT, "%s does not hold %s. It has:%s", folder, name, choices.bytes);
    return explain_absence(search, folder);
}

enum status locate_dataset(struct arena *arena, const char *folder, const char *name, struct location *location)
{
    struct search search = {.arena = arena};

    if (file_is_regular(folder)) {
        const char *explanation = wrong_format_of(arena, folder);
        return FAIL(STATUS_BAD_INPUT, "%s: %s", folder,
                    explanation ? explanation : "it is a file; give the folder that holds all four");
    }
    if (!file_is_folder(folder))
        return FAIL(STATUS_BAD_INPUT, "there is no data folder %s", folder);

    walk(&search, folder, folder, 0);
    join_halves(&search);
    return choose(&search, folder, name, location);
}
