#include "doctor/windows.h"

#include "os/files.h"
#include "os/host.h"
#include "os/library.h"
#include "stack/places.h"

/* A desktop with a browser takes less than this share of a card's memory, or leaves more than this. */
static const double USUAL_SHARE = 0.5;
static const double AMPLE_MIB = 4096;

static void add_row(struct table *checks, const char *name, const char *detail, const char *fix)
{
    TABLE_ADD(checks, "", name, *fix ? "warning" : "ok", detail, fix);
}

static void examine_system_folder(struct table *checks)
{
    struct arena *arena = checks->arena;
    const char *folder = library_path_folders(arena).items[LIBRARY_PATH_SYSTEM32];
    struct strings strays = {0};

    for (int library = 0; library < STACK_LIBRARIES; library++) {
        const char *const prefixes[] = {libraries_files(library)->prefix, libraries_files(library)->part_prefix};

        FOR_EACH_OF (prefix, prefixes, COUNT_OF(prefixes)) {
            struct strings paths =
                path_glob(arena, text_format(arena, "%s/%s*.dll", path_as_pattern(arena, folder), *prefix));

            FOR_EACH (path, paths)
                strings_add(arena, &strays, path_name(*path));
        }
    }
    if (strays.count)
        add_row(checks, "System32",
                text_format(arena, "%s has %s, and Windows looks there before it looks on PATH", folder,
                            strings_enumerate(arena, strays)),
                "as an administrator, delete those files; the driver puts none of them there");
    else
        add_row(checks, "System32", "has no stray NVRTC, cuBLAS or cuDNN", "");
}

/* The folders on PATH that have any version of it, in order. */
static struct strings folders_with(struct arena *arena, enum library_id library)
{
    struct strings all = library_path_folders(arena);
    struct strings folders = {0};

    for (int i = LIBRARY_PATH_SYSTEM32 + 1; i < all.count; i++) {
        const char *folder = path_resolve(arena, all.items[i]);

        if (libraries_in_folder(arena, folder, library).count && !strings_contain(folders, folder))
            strings_add(arena, &folders, folder);
    }
    return folders;
}

static const char *version_in(struct arena *arena, const char *folder, enum library_id library)
{
    const char *path = libraries_in_folder(arena, folder, library).items[0];

    return library == LIBRARY_NVRTC ? sets_cuda_version(arena, path) : library_version_in_name(path);
}

/* cuDNN's name tells only its major version, so any second copy of that may be the newer one. */
static void examine_path(struct table *checks)
{
    static const enum library_id libraries[] = {LIBRARY_NVRTC, LIBRARY_CUDNN};
    struct arena *arena = checks->arena;

    FOR_EACH_OF (library, libraries, COUNT_OF(libraries)) {
        struct strings folders = folders_with(arena, *library);

        for (int later = 1; later < folders.count; later++) {
            const char *title = known_libraries[*library].title;
            const char *used = version_in(arena, folders.items[0], *library);
            const char *hidden = version_in(arena, folders.items[later], *library);

            if (text_compare_naturally(hidden, used) < (*library == LIBRARY_CUDNN ? 0 : 1))
                continue;
            add_row(checks, "PATH",
                    text_format(arena, "%s %s in %s comes before %s %s in %s", title, used, folders.items[0], title,
                                hidden, folders.items[later]),
                    "move the folder that you want up, in 'Edit the system environment variables', and open a new "
                    "terminal; or choose with --stack");
            return;
        }
    }
    add_row(checks, "PATH", "no CUDA or cuDNN on it hides a newer one", "");
}

static bool has_library(struct arena *arena, struct strings folders, enum library_id library)
{
    FOR_EACH (folder, folders) {
        if (libraries_in_folder(arena, *folder, library).count)
            return true;
    }
    return false;
}

/* People copy cuDNN's zip into the toolkit. The next toolkit gets a folder of its own, beside that one. */
static void examine_toolkits(struct table *checks)
{
    struct arena *arena = checks->arena;
    struct strings on_path = folders_with(arena, LIBRARY_NVRTC);
    struct strings with_cudnn = folders_with(arena, LIBRARY_CUDNN);
    const char *bin = on_path.count ? strstr(on_path.items[0], "/bin") : NULL;

    for (const char *next = bin; next; next = strstr(next + 1, "/bin"))
        bin = next;
    if (!bin)
        return;

    const char *toolkit = text_format(arena, "%.*s", (int)(bin - on_path.items[0]), on_path.items[0]);
    struct strings toolkits =
        path_glob(arena, path_join(arena, path_as_pattern(arena, path_folder(arena, toolkit)), "v[0-9]*"));

    FOR_EACH (other, toolkits) {
        struct strings folders = places_library_folders(arena, *other);
        bool has_another = with_cudnn.count && !strings_contain(folders, with_cudnn.items[0]);

        if (text_equal(*other, toolkit) || has_another || !has_library(arena, folders, LIBRARY_CUDNN))
            continue;
        add_row(checks, "toolkit",
                text_format(arena, "cuDNN was copied into %s, but not into %s, which is in use", *other, toolkit),
                text_format(arena, "get the cuDNN for CUDA %s, and copy its DLLs into %s",
                            version_in(arena, on_path.items[0], LIBRARY_NVRTC), on_path.items[0]));
        return;
    }
}

void windows_examine_folders(struct table *checks)
{
    examine_system_folder(checks);
    examine_path(checks);
    examine_toolkits(checks);
}

void windows_examine_display(struct table *checks, const struct table *metadata, const struct table *devices)
{
    struct arena *arena = checks->arena;
    const char *model = cell_get(metadata, 0, COL(driver_model));
    int row = (int)cell_number(metadata, 0, COL(device));
    double total_mib = cell_number(devices, row, COL(memory_mib));
    double held_mib = cell_number(metadata, 0, COL(other_memory_mb)) * 1e6 / (1 << 20);

    if (*model)
        add_row(checks, "driver model",
                text_format(arena, "%s%s", model,
                            text_equal(model, "WDDM") ? ": Windows schedules the GPU, so a launch costs more than "
                                                        "under TCC or on Linux"
                                                      : ""),
                "");
    if (text_equal(table_get(devices, row, "kernel_time_limit"), "yes"))
        add_row(checks, "time limit",
                "Windows resets this GPU if a kernel holds it for 2 s (TdrDelay); only a very large operation does",
                "");
    if (text_equal(model, "WDDM") && held_mib > USUAL_SHARE * total_mib && total_mib - held_mib < AMPLE_MIB)
        add_row(checks, "desktop",
                text_format(arena,
                            "the desktop and other programs hold %.0f of the GPU's %.0f MiB; Windows moves what does "
                            "not fit into RAM, which makes training slow without any error",
                            held_mib, total_mib),
                "close games, browsers and video; Task Manager's column 'Dedicated GPU memory' shows who holds it");
}
