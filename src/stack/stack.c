#include "stack/stack.h"

#include "os/files.h"
#include "os/host.h"
#include "stack/libraries.h"

/* A plain folder; a toolkit, conda or an archive; Debian's multiarch; wheels, in an environment or as a target. */
static const char *const LAYOUTS[] = {
    "",
    "/lib64",
    "/lib",
    "/targets/*/lib",
    "/cuda/lib64",
    "/lib/*-linux-gnu",
    "/lib/python*/*-packages/nvidia/*/lib",
    "/nvidia/*/lib",
    "/*/lib",
};

static const char *const USUAL_PLACES[] = {
    "/usr/local/cuda-*",
    "/usr/local/cuda",
    "/opt/cuda*",
    "/opt/nvidia/hpc_sdk/*/*/cuda/[0-9]*",
    "/opt/conda",
    "/opt/conda/envs/*",
    "~/*conda*",
    "~/*conda*/envs/*",
    "~/.conda/envs/*",
    "~/*forge*",
    "~/*forge*/envs/*",
    "~/*mamba*/envs/*",
    "~/.local/share/mamba/envs/*",
    "~/.local",
    "~/.virtualenvs/*",
    ".venv",
    "venv",
};

static const char *const USUAL_VARIABLES[] = {"CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX", "VIRTUAL_ENV"};

struct stack stack_of_system(void)
{
    return (struct stack){.name = "system", .origin = "", .borrowed = ""};
}

static bool has_library(struct arena *arena, struct strings folders, enum library_id library)
{
    for (int i = 0; i < folders.count; i++) {
        for (const char *const *file = libraries_files(library)->names; *file; file++) {
            if (file_is_regular(path_join(arena, folders.items[i], *file)))
                return true;
        }
    }
    return false;
}

/* Returns whether it found any. Wheels keep the libraries that these three need in folders of their own. */
static bool add_folders(struct arena *arena, const char *root, struct strings *folders)
{
    const char *pattern = path_as_pattern(arena, root);
    bool any = false;

    for (int layout = 0; layout < COUNT_OF(LAYOUTS); layout++) {
        struct strings found = path_glob(arena, text_format(arena, "%s%s", pattern, LAYOUTS[layout]));
        bool is_last_resort = layout == COUNT_OF(LAYOUTS) - 1;
        bool has_any_library = false;

        for (int library = 0; library < STACK_LIBRARIES; library++)
            has_any_library |= has_library(arena, found, library);
        if (!has_any_library || (is_last_resort && !text_equal(path_name(root), "nvidia")))
            continue;

        any = true;
        for (int i = 0; i < found.count; i++) {
            const char *folder = path_resolve(arena, found.items[i]);

            if (!strings_contain(*folders, folder))
                strings_add(arena, folders, folder);
        }
    }
    return any;
}

static enum status resolve(struct arena *arena, const char *name, struct strings roots, struct stack *stack)
{
    struct text borrowed = text_new(arena);
    struct text origin = text_new(arena);

    *stack = (struct stack){.name = name};
    for (int i = 0; i < roots.count; i++) {
        const char *root = path_resolve(arena, path_expand_home(arena, roots.items[i]));

        if (!file_is_folder(root))
            return FAIL(STATUS_BAD_INPUT, "there is no folder %s; `stacks` lists the installs on this machine", root);
        if (strpbrk(root, ":;"))
            return FAIL(STATUS_BAD_INPUT, "the loader would split the path %s at ':' or ';'; rename that folder", root);
        if (!add_folders(arena, root, &stack->folders))
            return FAIL(STATUS_BAD_INPUT,
                        "%s holds no NVRTC, cuBLAS or cuDNN of a supported version; give a toolkit, an "
                        "environment, a cuDNN archive, or the folder of libcudnn.so.9 or the like",
                        root);
        text_add_item(&origin, ":", "%s", root);
    }
    for (int library = 0; library < STACK_LIBRARIES; library++) {
        if (!has_library(arena, stack->folders, library))
            text_add_item(&borrowed, " ", "%s", known_libraries[library].name);
    }
    stack->origin = origin.bytes;
    stack->borrowed = borrowed.bytes;
    return STATUS_OK;
}

static const struct stack *find_named(const struct stacks *stacks, const char *name)
{
    FOR_EACH (stack, *stacks) {
        if (text_equal(stack->name, name))
            return stack;
    }
    return NULL;
}

/* The last part of the path that is not a generic name. */
static const char *default_name(struct arena *arena, const char *path)
{
    static const char *const generic[] = {"lib", "lib64", ".", "..", NULL};
    struct strings parts = text_split(arena, path, "/");

    while (parts.count > 1 && text_choice(parts.items[parts.count - 1], generic) >= 0)
        parts.count--;
    return parts.count ? parts.items[parts.count - 1] : path;
}

static void discover_at(struct arena *arena, const char *pattern, struct stacks *stacks)
{
    struct strings roots = path_glob(arena, pattern);

    for (int i = 0; i < roots.count; i++) {
        const char *name = default_name(arena, roots.items[i]);
        struct stack stack;
        bool is_new = resolve(arena, name, (struct strings){&roots.items[i], 1}, &stack) == STATUS_OK;

        for (int known = 0; known < stacks->count && is_new; known++)
            is_new = !text_equal(stacks->items[known].origin, stack.origin);
        if (is_new && find_named(stacks, name))
            stack.name = stack.origin;
        if (is_new)
            LIST_ADD(arena, *stacks) = stack;
    }
}

void stack_discover(struct arena *arena, struct stacks *stacks)
{
    const char *own = path_for_user(arena, "XDG_DATA_HOME", ".local/share");

    if (!find_named(stacks, "system"))
        LIST_ADD(arena, *stacks) = stack_of_system();
    if (own)
        discover_at(arena, text_format(arena, "%s/stacks/*", path_as_pattern(arena, own)), stacks);
    for (int i = 0; i < COUNT_OF(USUAL_PLACES); i++)
        discover_at(arena, path_expand_home(arena, USUAL_PLACES[i]), stacks);
    for (int i = 0; i < COUNT_OF(USUAL_VARIABLES); i++) {
        if (host_variable(USUAL_VARIABLES[i]))
            discover_at(arena, path_as_pattern(arena, host_variable(USUAL_VARIABLES[i])), stacks);
    }
}

static enum status parse(struct arena *arena, const char *value, struct stack *stack)
{
    size_t name_length = strcspn(value, "=/");
    bool is_named = value[name_length] == '=';
    const char *name = text_format(arena, "%.*s", (int)name_length, value);
    const char *place = is_named ? value + name_length + 1 : value;
    struct strings roots = text_split(arena, place, ":");

    if (!roots.count || (is_named && !name_length))
        return FAIL(STATUS_BAD_INPUT, "write it as [NAME=]DIR[:DIR...]");

    if (!strchr(place, '/') && !file_is_folder(place)) {
        struct stacks known = {0};

        stack_discover(arena, &known);

        const struct stack *found = find_named(&known, place);
        if (found) {
            *stack = *found;
            stack->name = name;
            return STATUS_OK;
        }
    }
    return resolve(arena, is_named ? name : default_name(arena, roots.items[0]), roots, stack);
}

enum status stack_parse_all(struct arena *arena, struct strings values, struct stacks *stacks)
{
    *stacks = (struct stacks){0};
    for (int i = 0; i < values.count; i++) {
        struct stack stack;

        if (parse(arena, values.items[i], &stack) != STATUS_OK)
            return FAIL(STATUS_BAD_INPUT, "--stack %s: %s", values.items[i], status_message());
        if (find_named(stacks, stack.name))
            return FAIL(STATUS_BAD_INPUT, "two stacks are called %s; name them, as in --stack old=DIR --stack new=DIR",
                        stack.name);
        LIST_ADD(arena, *stacks) = stack;
    }
    return STATUS_OK;
}
