#include "stack/stack.h"

#include "os/files.h"
#include "os/library.h"
#include "stack/places.h"

struct stack stack_of_system(struct arena *arena)
{
    return (struct stack){
        .name = "system", .origin = "", .borrowed = "", .sets = sets_find(arena, (struct strings){0})};
}

static enum status resolve(struct arena *arena, const char *name, struct strings roots, struct stack *stack)
{
    struct text borrowed = text_new(arena);

    *stack = (struct stack){.name = name};
    for (int i = 0; i < roots.count; i++) {
        const char *root = path_resolve(arena, path_expand_home(arena, roots.items[i]));

        TRY(file_check_link(root));
        if (!file_is_folder(root))
            return FAIL(STATUS_BAD_INPUT, "there is no folder %s; `stacks` lists the installs on this machine", root);
        if (strpbrk(root, PATH_LIST_SEPARATOR ";"))
            return FAIL(STATUS_BAD_INPUT, "the loader would split the path %s at ':' or ';'; rename that folder", root);
        if (!places_library_folders(arena, root).count)
            return FAIL(STATUS_BAD_INPUT,
                        "%s holds no NVRTC, cuBLAS or cuDNN of a supported version; give a toolkit, an "
                        "environment, a cuDNN archive, or the folder of %s or the like",
                        root, libraries_files(LIBRARY_CUDNN)->names[0]);
        strings_add(arena, &stack->roots, root);
    }

    stack->sets = sets_find(arena, stack->roots);
    const struct library_set *set = stack->sets.items;
    for (int library = 0; library < STACK_LIBRARIES; library++) {
        if (!strings_contain(set->folders, path_folder(arena, set->files[library])))
            text_add_item(&borrowed, " ", "%s", known_libraries[library].name);
    }
    stack->origin = strings_join(arena, stack->roots, PATH_LIST_SEPARATOR);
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
    static const char *const generic[] = {"lib", "lib64", "bin", "x64", ".", "..", NULL};
    struct strings parts = text_split(arena, path, PATH_SLASHES);

    while (parts.count > 1 && text_choice(parts.items[parts.count - 1], generic) >= 0)
        parts.count--;
    return parts.count ? parts.items[parts.count - 1] : path;
}

void stack_discover(struct arena *arena, struct stacks *stacks)
{
    struct strings places = places_usual(arena);

    if (!find_named(stacks, "system"))
        LIST_ADD(arena, *stacks) = stack_of_system(arena);

    FOR_EACH (place, places) {
        struct strings roots = text_split(arena, *place, PATH_LIST_SEPARATOR);
        struct stack stack;
        bool is_new = roots.count && resolve(arena, default_name(arena, roots.items[0]), roots, &stack) == STATUS_OK;

        for (int known = 0; known < stacks->count && is_new; known++)
            is_new = !text_equal(stacks->items[known].origin, stack.origin);
        if (is_new && find_named(stacks, stack.name))
            stack.name = stack.origin;
        if (is_new)
            LIST_ADD(arena, *stacks) = stack;
    }
}

struct stack stack_with_set(const struct stack *stack, struct library_set *set)
{
    struct stack narrowed = *stack;

    narrowed.sets = (struct library_sets){set, 1};
    return narrowed;
}

/* The cuDNN is spelt out only where it makes a difference. */
static const char *wish_for(struct arena *arena, const struct stack *stack, const struct library_set *set)
{
    FOR_EACH (other, stack->sets) {
        if (!text_equal(other->cudnn, set->cudnn))
            return text_format(arena, "%s+%s", set->cuda, set->cudnn);
    }
    return set->cuda;
}

static void add_wish(struct arena *arena, struct stack *stack, const char *wish)
{
    stack->name = text_format(arena, "%s@%s", stack->name, wish);
    stack->origin = text_format(arena, "%s@%s", *stack->origin ? stack->origin : "system", wish);
}

struct stack stack_naming_set(struct arena *arena, const struct stack *stack, struct library_set *set)
{
    struct stack narrowed = stack_with_set(stack, set);

    add_wish(arena, &narrowed, wish_for(arena, stack, set));
    return narrowed;
}

static enum status keep_wished_sets(struct arena *arena, struct stack *stack, const char *wish)
{
    struct library_sets kept = {0};
    struct strings others = {0};

    FOR_EACH (set, stack->sets) {
        const char *spelling = text_format(arena, "@%s", wish_for(arena, stack, set));

        if (sets_match(arena, set, wish))
            LIST_ADD(arena, kept) = *set;
        else if (*set->cuda && !strings_contain(others, spelling))
            strings_add(arena, &others, spelling);
    }
    if (!kept.count)
        return FAIL(STATUS_BAD_INPUT, "%s has no such set of libraries; it has %s", stack->name,
                    others.count ? strings_enumerate(arena, others) : "no NVRTC");
    stack->sets = kept;
    add_wish(arena, stack, wish);
    return STATUS_OK;
}

static enum status find(struct arena *arena, const char *place, struct stack *stack)
{
    struct strings roots = text_split(arena, place, PATH_LIST_SEPARATOR);

    if (!roots.count)
        return FAIL(STATUS_BAD_INPUT, "write it as [NAME=]DIR[" PATH_LIST_SEPARATOR "DIR...]");
    if (!path_has_folder(place) && !file_is_folder(place)) {
        struct stacks known = {0};

        stack_discover(arena, &known);

        const struct stack *found = find_named(&known, place);
        if (found) {
            *stack = *found;
            return STATUS_OK;
        }
    }
    return resolve(arena, default_name(arena, roots.items[0]), roots, stack);
}

/* Cuts @CUDA[+CUDNN] off `place` and returns it, unless that is part of a folder's name. */
static const char *take_wish(struct arena *arena, char *place)
{
    char *at = strrchr(place, '@');
    const char *separator = strrchr(place, *PATH_LIST_SEPARATOR);
    const char *last_root = separator ? separator + 1 : place;

    if (!at || !at[1] || at[1 + strspn(at + 1, "0123456789.+")] || file_exists(path_expand_home(arena, last_root)))
        return NULL;
    *at = '\0';
    return at + 1;
}

static enum status parse(struct arena *arena, const char *value, struct stack *stack)
{
    size_t name_length = strcspn(value, "=" PATH_SLASHES);
    bool is_named = value[name_length] == '=';
    char *place = text_copy(arena, is_named ? value + name_length + 1 : value);
    const char *wish = take_wish(arena, place);

    TRY(find(arena, is_named && !name_length ? "" : place, stack));
    if (wish)
        TRY(keep_wished_sets(arena, stack, wish));
    if (is_named)
        stack->name = text_format(arena, "%.*s", (int)name_length, value);
    return STATUS_OK;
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

/* The libraries open their own parts by name, so naming the files is not enough: their folders must lead the path. */
struct strings stack_environment(struct arena *arena, const struct stack *stack)
{
    const struct library_set *set = stack->sets.items;
    struct strings settings = {0};

    for (int library = 0; set && library < STACK_LIBRARIES; library++)
        strings_add(arena, &settings,
                    text_format(arena, "%s=%s", known_libraries[library].variable, set->files[library]));
    if (set && set->folders.count)
        strings_add(arena, &settings, library_path_setting(arena, set->folders));
    return settings;
}
