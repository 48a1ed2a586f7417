#include "stack/sets.h"

#include "os/files.h"
#include "os/library.h"
#include "stack/places.h"

/* All the versions of one library that a stack can have. */
struct choices {
    struct strings paths;
    int root; /* that has them, or -1 for the system */
};

static const char *major_of(struct arena *arena, const char *version)
{
    return text_format(arena, "%.*s", (int)strcspn(version, "."), version);
}

static bool is_version_of(struct arena *arena, const char *version, const char *start)
{
    return text_equal(version, start) || text_starts_with(version, text_format(arena, "%s.", start));
}

/* A wheel has only libnvrtc.so.12, and CUDA 11.8 says libnvrtc.so.11.2. The builtins beside it tell the rest. */
const char *sets_cuda_version(struct arena *arena, const char *nvrtc)
{
    const char *version = library_version_in_name(path_resolve(arena, nvrtc));
    struct strings numbers = text_split(arena, *version ? version : library_version_in_name(nvrtc), ".");

    if (numbers.count == 1 || text_equal(version, "11.2")) {
        const char *major = text_format(arena, "%s.", numbers.items[0]);
        struct strings builtins =
            path_glob(arena, text_format(arena, "%s/%s*", path_as_pattern(arena, path_folder(arena, nvrtc)),
                                         libraries_files(LIBRARY_NVRTC)->part_prefix));

        for (int i = builtins.count - 1; i >= 0; i--) {
            if (text_starts_with(library_version_in_name(builtins.items[i]), major))
                numbers = text_split(arena, library_version_in_name(builtins.items[i]), ".");
        }
    }
    numbers.count = MIN(numbers.count, 2);
    return strings_join(arena, numbers, ".");
}

static struct choices find_choices(struct arena *arena, const struct strings *folders, int root_count,
                                   enum library_id library)
{
    for (int root = 0; root < root_count; root++) {
        struct strings paths = {0};
        struct strings real_paths = {0};

        FOR_EACH (folder, folders[root]) {
            struct strings found = libraries_in_folder(arena, *folder, library);

            FOR_EACH (path, found) {
                if (!strings_contain(real_paths, path_resolve(arena, *path)))
                    strings_add(arena, &paths, *path);
                strings_add(arena, &real_paths, path_resolve(arena, *path));
            }
        }
        if (paths.count)
            return (struct choices){paths, root};
    }

    struct strings paths = libraries_of_system(arena, library);
    if (!paths.count)
        strings_add(arena, &paths, "");
    return (struct choices){paths, -1};
}

static int shared_length(const char *one, const char *other)
{
    int length = 0;

    while (one[length] && one[length] == other[length])
        length++;
    return length;
}

/* By the name's version, or else its major version; and then the one that lies nearest. */
static const char *cublas_for(struct arena *arena, struct strings paths, const char *nvrtc)
{
    const char *version = library_version_in_name(nvrtc);
    const char *best = paths.items[0];
    int best_fit = 0;

    FOR_EACH (path, paths) {
        const char *own = library_version_in_name(*path);
        int fit = is_version_of(arena, version, own) + text_equal(major_of(arena, version), major_of(arena, own));

        if (fit > best_fit || (fit == best_fit && shared_length(*path, nvrtc) > shared_length(best, nvrtc))) {
            best = *path;
            best_fit = fit;
        }
    }
    return best;
}

static void add_once(struct arena *arena, struct strings *folders, const char *folder)
{
    if (!strings_contain(*folders, folder))
        strings_add(arena, folders, folder);
}

/* The roots keep their order. Within one, cuDNN's folder leads, since it is cuDNN that opens most parts by name. */
static struct library_set make_set(struct arena *arena, const char *const paths[STACK_LIBRARIES],
                                   const struct choices *choices, const struct strings *folders, int root_count)
{
    struct library_set set = {.cuda = sets_cuda_version(arena, paths[LIBRARY_NVRTC]),
                              .cudnn = major_of(arena, library_version_in_name(paths[LIBRARY_CUDNN]))};

    for (int library = 0; library < STACK_LIBRARIES; library++) {
        bool is_left_to_loader = choices[library].root < 0 && file_exists(paths[library]);

        set.files[library] = is_left_to_loader ? path_name(paths[library]) : paths[library];
    }
    for (int root = 0; root < root_count; root++) {
        for (int library = LIBRARY_CUDNN; library >= 0; library--) {
            if (choices[library].root == root)
                add_once(arena, &set.folders, path_folder(arena, paths[library]));
        }
        FOR_EACH (folder, folders[root])
            add_once(arena, &set.folders, *folder);
    }
    return set;
}

static int closeness(struct arena *arena, const char *cuda, const char *wanted)
{
    return *wanted ? text_equal(major_of(arena, cuda), major_of(arena, wanted)) + is_version_of(arena, wanted, cuda)
                   : 0;
}

static bool goes_before(struct arena *arena, const struct library_set *one, const struct library_set *other,
                        const char *framework_cuda)
{
    int lead = closeness(arena, one->cuda, framework_cuda) - closeness(arena, other->cuda, framework_cuda);

    if (lead)
        return lead > 0;
    if (!text_equal(one->files[LIBRARY_NVRTC], other->files[LIBRARY_NVRTC]))
        return text_compare_naturally(one->cuda, other->cuda) > 0;
    if (!text_equal(one->cudnn, other->cudnn))
        return text_compare_naturally(one->cudnn, other->cudnn) > 0;
    return shared_length(one->files[LIBRARY_CUDNN], one->files[LIBRARY_NVRTC]) >
           shared_length(other->files[LIBRARY_CUDNN], one->files[LIBRARY_NVRTC]);
}

/* The system's own order stands, since its first set is what any other program would load. */
static void sort_sets(struct arena *arena, struct library_sets sets, struct strings roots)
{
    const char *framework_cuda = "";

    for (int root = 0; root < roots.count && !*framework_cuda; root++)
        framework_cuda = places_framework_cuda(arena, roots.items[root]);
    for (int i = 1; i < sets.count && roots.count; i++) {
        struct library_set set = sets.items[i];
        int at = i;

        for (; at > 0 && goes_before(arena, &set, &sets.items[at - 1], framework_cuda); at--)
            sets.items[at] = sets.items[at - 1];
        sets.items[at] = set;
    }
}

struct library_sets sets_find(struct arena *arena, struct strings roots)
{
    struct strings *folders = ARENA_NEW(arena, struct strings, roots.count);
    struct choices choices[STACK_LIBRARIES];
    struct library_sets sets = {0};

    for (int root = 0; root < roots.count; root++)
        folders[root] = places_library_folders(arena, roots.items[root]);
    for (int library = 0; library < STACK_LIBRARIES; library++)
        choices[library] = find_choices(arena, folders, roots.count, library);

    FOR_EACH (nvrtc, choices[LIBRARY_NVRTC].paths) {
        FOR_EACH (cudnn, choices[LIBRARY_CUDNN].paths) {
            const char *paths[STACK_LIBRARIES] = {
                [LIBRARY_NVRTC] = *nvrtc,
                [LIBRARY_CUBLAS] = cublas_for(arena, choices[LIBRARY_CUBLAS].paths, *nvrtc),
                [LIBRARY_CUDNN] = *cudnn,
            };

            LIST_ADD(arena, sets) = make_set(arena, paths, choices, folders, roots.count);
        }
    }
    sort_sets(arena, sets, roots);
    return sets;
}

bool sets_match(struct arena *arena, const struct library_set *set, const char *wish)
{
    const char *cudnn = strchr(wish, '+');

    return is_version_of(arena, set->cuda, text_format(arena, "%.*s", (int)strcspn(wish, "+"), wish)) &&
           (!cudnn || text_equal(set->cudnn, cudnn + 1));
}
