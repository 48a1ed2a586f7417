#include "dataset/locate.h"

#include "dataset/known.h"
#include "os/files.h"

enum {
    MAX_DEPTH = 3,       /* torchvision's root/MNIST/raw, and one to spare */
    MAX_ENTRIES = 20000, /* so that --data ~ is refused soon */
    FILES_SNIFFED = 100,
    NAMES_SHOWN = 8,
};

struct search {
    struct arena *arena;
    struct location *found;
    int found_count;
    struct strings other_files;
    int entries;
};

static const char *const SPLIT_WORDS[] = {"train", "t10k", "test", NULL};
static const char *const CONTENT_WORDS[] = {"images", "labels", NULL};
static const char *const ENDINGS[] = {"idx", "idx1", "idx2", "idx3", "ubyte", "int", "gz", "xz", "bz2", "zip", NULL};

/* A name is [PREFIX] SPLIT CONTENT [ENDING...], with any punctuation. Returns which file it is, or -1. */
static int classify(struct arena *arena, const char *name, const char **prefix)
{
    struct strings words = text_split(arena, text_lower(arena, name), "-._ ");

    while (words.count && text_choice(words.items[words.count - 1], ENDINGS) >= 0)
        words.count--;
    if (words.count < 2)
        return -1;

    int content = text_choice(words.items[--words.count], CONTENT_WORDS);
    int split = text_choice(words.items[--words.count], SPLIT_WORDS);
    *prefix = strings_join(arena, words, "-");
    return content < 0 || split < 0 ? -1 : (split ? TEST_IMAGES : TRAIN_IMAGES) + content;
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
    const char *prefix;
    return classify(arena, name, &prefix) >= 0 || text_choice(name, SPLIT_WORDS) >= 0;
}

/* Files count as lying in `home`. That is `folder`, unless it is only a wrapper. */
static void walk(struct search *search, const char *folder, const char *home, int depth)
{
    struct strings names = folder_list(search->arena, folder);
    struct strings below = {0};
    const char *prefix;

    for (int i = 0; i < names.count && search->entries++ < MAX_ENTRIES; i++) {
        const char *path = path_join(search->arena, folder, names.items[i]);
        int file = classify(search->arena, names.items[i], &prefix);

        if (file_is_folder(path))
            strings_add(search->arena, &below, path);
        else if (file_is_regular(path) && file >= 0)
            strings_add(search->arena, &location_for(search, home, prefix)->paths[file], path);
        else if (file_is_regular(path))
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

static enum status explain_incomplete(const struct location *location)
{
    static const char *const contents[] = {"training images", "training labels", "test images", "test labels"};
    int file = first_missing(location);

    return FAIL(STATUS_BAD_INPUT, "%s: the %s are missing; add %s%s%s, packed or not", location->folder, contents[file],
                location->prefix, *location->prefix ? "-" : "", dataset_file_names[file]);
}

static enum status explain_absence(const struct search *search, const char *folder)
{
    struct strings files = search->other_files;

    if (search->found_count)
        return explain_incomplete(&search->found[0]);

    for (int i = 0; i < MIN(files.count, FILES_SNIFFED); i++) {
        const char *explanation = idx_explain_wrong_format(files.items[i]);

        if (explanation)
            return FAIL(STATUS_BAD_INPUT, "%s has no IDX files, and %s is not one: %s", folder, files.items[i],
                        explanation);
    }

    files.count = MIN(files.count, NAMES_SHOWN);
    return FAIL(STATUS_BAD_INPUT, "%s has no %s or the like; %s%s%s", folder, dataset_file_names[TRAIN_IMAGES],
                files.count ? "it holds " : "it holds no files", strings_join(search->arena, files, ", "),
                search->other_files.count > files.count ? " and more" : "");
}

static enum status choose(const struct search *search, const char *folder, const char *name, struct location *chosen)
{
    struct text choices = text_new(search->arena);
    int matches = 0;
    int direct_matches = 0;

    FOR_EACH_OF (location, search->found, search->found_count) {
        if (first_missing(location) >= 0)
            continue;

        const char *its_name = name_of(location);
        bool direct = text_equal(location->folder, folder);
        text_add(&choices, "\n  --data %s --dataset %s", text_quote_for_shell(search->arena, location->folder),
                 text_quote_for_shell(search->arena, its_name));
        if (name && !text_equal_ignoring_case(name, its_name))
            continue;
        if (direct || !direct_matches)
            *chosen = *location;
        matches++;
        direct_matches += direct;
    }

    /* Files in the very folder that was named go before those further down. */
    if (matches == 1 || direct_matches == 1)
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
        const char *explanation = idx_explain_wrong_format(folder);
        return FAIL(STATUS_BAD_INPUT, "%s: %s", folder,
                    explanation ? explanation : "it is a file; give the folder that holds all four");
    }
    if (!file_is_folder(folder))
        return FAIL(STATUS_BAD_INPUT, "there is no data folder %s", folder);

    walk(&search, folder, folder, 0);
    return search.found_count ? choose(&search, folder, name, location) : explain_absence(&search, folder);
}
