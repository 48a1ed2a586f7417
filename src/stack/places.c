#include "stack/places.h"

#include "os/files.h"
#include "os/host.h"
#include "stack/libraries.h"

/* Shell patterns, which may start with ~ or a variable. Of two that reach one folder, the first gives its name. */
static const char *const USUAL_PLACES[] = {
    /* scripts/install-stack */
    "$XDG_DATA_HOME/lenet-bench/stacks/*",
    /* Toolkits */
    "/usr/local/cuda-*",
    "/usr/local/cuda",
    "/opt/cuda*",
    "/opt/nvidia/hpc_sdk/*/*/cuda/[0-9]*",
    "$NVHPC_ROOT/cuda/[0-9]*",
    /* conda, mamba and pixi */
    "/opt/conda",
    "/opt/conda/envs/*",
    "~/*conda*",
    "~/*conda*/envs/*",
    "~/.conda/envs/*",
    "~/*forge*",
    "~/*forge*/envs/*",
    "~/*mamba*/envs/*",
    "$XDG_DATA_HOME/mamba/envs/*",
    "$MAMBA_ROOT_PREFIX/envs/*",
    ".pixi/envs/*",
    "~/.pixi/envs/*",
    "$PIXI_PROJECT_ROOT/.pixi/envs/*",
    /* pip, venv, virtualenvwrapper, Pipenv, Poetry, pipx, uv and pyenv */
    "~/.local",
    "~/.virtualenvs/*",
    "$WORKON_HOME/*",
    ".venv",
    "venv",
    "$XDG_DATA_HOME/virtualenvs/*",
    "$XDG_CACHE_HOME/pypoetry/virtualenvs/*",
    "$POETRY_VIRTUALENVS_PATH/*",
    "$XDG_DATA_HOME/pipx/venvs/*",
    "~/.local/pipx/venvs/*",
    "$PIPX_HOME/venvs/*",
    "$XDG_DATA_HOME/uv/tools/*",
    "$UV_TOOL_DIR/*",
    "$UV_PROJECT_ENVIRONMENT",
    "~/.pyenv/versions/*",
    "$PYENV_ROOT/versions/*",
    /* Windows: toolkits, cuDNN's installer, conda, Python's installer, pip --user, and the Microsoft Store's Python */
    "$ProgramFiles/NVIDIA GPU Computing Toolkit/CUDA/v*",
    "$ProgramFiles/NVIDIA/CUDNN/v*",
    "$LOCALAPPDATA/lenet-bench/stacks/*",
    "$ProgramData/*conda*",
    "$ProgramData/*conda*/envs/*",
    "$ProgramData/*forge*",
    "$ProgramData/*forge*/envs/*",
    "$LOCALAPPDATA/*conda*",
    "$LOCALAPPDATA/*conda*/envs/*",
    "$LOCALAPPDATA/*forge*",
    "$LOCALAPPDATA/*forge*/envs/*",
    "$APPDATA/mamba/envs/*",
    "$LOCALAPPDATA/Programs/Python/Python*",
    "$ProgramFiles/Python*",
    "$APPDATA/Python/Python*",
    "$LOCALAPPDATA/Packages/PythonSoftwareFoundation.*/LocalCache/local-packages/Python*",
    "$LOCALAPPDATA/pypoetry/Cache/virtualenvs/*",
    /* Whatever is active */
    "$CONDA_PREFIX",
    "$VIRTUAL_ENV",
};

/* An environment module sets one of these. A cuDNN module goes with the CUDA module that is loaded beside it. */
static const char *const CUDA_VARIABLES[] = {"CUDA_HOME", "CUDA_PATH", "CUDA_ROOT", "EBROOTCUDA"};
static const char *const CUDNN_VARIABLES[] = {"CUDNN_HOME", "CUDNN_PATH", "CUDNN_ROOT", "CUDNN_DIR", "EBROOTCUDNN"};

static const struct {
    const char *variable;
    const char *under_home;
} DEFAULTS[] = {{"XDG_DATA_HOME", ".local/share"}, {"XDG_CACHE_HOME", ".cache"}};

/* Under a root. Where two hold the same version, the first wins. */
static const struct layout {
    const char *pattern;  /* {} is the root's own name */
    bool in_packages;     /* it starts at Python's packages */
    bool needs_all;       /* its other folders hold what these libraries need */
    const char *only_for; /* roots of this name */
} LAYOUTS[] = {
    {.pattern = ""},
    {.pattern = "/lib64"},
    {.pattern = "/lib"},
    {.pattern = "/targets/*/lib"},
    {.pattern = "/lib/*-linux-gnu"},
    /* A cuDNN archive; the HPC SDK, from a release's folder, from its cuda/, and from its cuda/VERSION/ */
    {.pattern = "/cuda/lib64"},
    {.pattern = "/cuda/[0-9]*/lib64"},
    {.pattern = "/math_libs/[0-9]*/lib64"},
    {.pattern = "/../math_libs/lib64", .only_for = "cuda"},
    {.pattern = "/../../math_libs/{}/lib64"},
    /* Older PyTorch bundles its own; NVIDIA's wheels; what auditwheel has bundled */
    {.pattern = "/torch/lib", .in_packages = true},
    {.pattern = "/nvidia/*/lib", .in_packages = true, .needs_all = true},
    {.pattern = "/*/lib", .needs_all = true, .only_for = "nvidia"},
    {.pattern = "/*.libs", .in_packages = true},
    /* Windows: a toolkit; cuDNN's zip; its installer, with a folder for each CUDA; conda; NVIDIA's wheels */
    {.pattern = "/bin"},
    {.pattern = "/bin/x64"},
    {.pattern = "/cuda/bin"},
    {.pattern = "/bin/[0-9]*"},
    {.pattern = "/bin/[0-9]*/x64"},
    {.pattern = "/Library/bin"},
    {.pattern = "/Library/bin/x64"},
    {.pattern = "/nvidia/*/bin", .in_packages = true, .needs_all = true},
    {.pattern = "/nvidia/*/bin/x86_64", .in_packages = true},
    {.pattern = "/*/bin", .needs_all = true, .only_for = "nvidia"},
    {.pattern = "/*/bin/x86_64", .only_for = "nvidia"},
};

/* An environment; Debian's /usr; a folder of pip install --target; an environment and pip --user on Windows. */
static const char *const PACKAGES[] = {"/lib/python*/*-packages", "/local/lib/python*/*-packages", "",
                                       "/Lib/site-packages", "/site-packages"};

/* The version is the first number after `lead`: in the file's name, or else on a line of the file. */
static const struct framework {
    const char *pattern;
    const char *lead;
} FRAMEWORKS[] = {
    {"/torch/version.py", "\ncuda"},
    {"/jax_cuda[0-9]*_plugin", "jax_cuda"},
    {"/tensorflow/python/platform/build_info.py", "'cuda_version'"},
    {"/cupy_cuda[0-9][0-9]x-*", "cupy_cuda"},
};

/* NixOS, WSL, Kubernetes, Colab, Apptainer, Debian, and Jetson. */
static const char *const DRIVER_FOLDERS[] = {
    "/run/opengl-driver/lib",      "/usr/lib/wsl/lib",           "/usr/local/nvidia/lib64",
    "/usr/lib64-nvidia",           "/.singularity.d/libs",       "/usr/lib/*-linux-gnu/nvidia/current",
    "/usr/lib/*-linux-gnu/nvidia", "/usr/lib/*-linux-gnu/tegra",
};

static void add_matches(struct arena *arena, const char *pattern, struct strings *paths)
{
    struct strings found = path_glob(arena, pattern);

    FOR_EACH (path, found)
        strings_add(arena, paths, *path);
}

static const char *variable_or_default(struct arena *arena, const char *name)
{
    FOR_EACH_OF (row, DEFAULTS, COUNT_OF(DEFAULTS)) {
        if (text_equal(row->variable, name) && !host_variable(name) && host_home())
            return path_join(arena, host_home(), row->under_home);
    }
    return host_variable(name);
}

/* NULL if it starts with a variable that is not set. */
static const char *expand(struct arena *arena, const char *place)
{
    int length = (int)strcspn(place, "/");
    const char *start;

    if (*place == '/')
        start = host_system_path(arena, "");
    else if (*place == '~')
        start = host_home();
    else if (*place == '$')
        start = variable_or_default(arena, text_format(arena, "%.*s", length - 1, place + 1));
    else
        return place;
    return start ? text_format(arena, "%s%s", path_as_pattern(arena, start), place + length) : NULL;
}

/* On Windows, each toolkit's installer sets one such as CUDA_PATH_V12_8, wherever it has put the toolkit. */
static void add_versioned_toolkits(struct arena *arena, struct strings *places)
{
    enum { FIRST = 90, LAST = 139 };

    for (int version = FIRST; version <= LAST; version++) {
        const char *root = host_variable(text_format(arena, "CUDA_PATH_V%d_%d", version / 10, version % 10));

        if (root)
            strings_add(arena, places, root);
    }
}

struct strings places_usual(struct arena *arena)
{
    struct strings places = {0};
    const char *cuda = NULL;

    FOR_EACH_OF (place, USUAL_PLACES, COUNT_OF(USUAL_PLACES)) {
        const char *pattern = expand(arena, *place);

        if (pattern)
            add_matches(arena, pattern, &places);
    }
    add_versioned_toolkits(arena, &places);
    FOR_EACH_OF (variable, CUDA_VARIABLES, COUNT_OF(CUDA_VARIABLES)) {
        const char *root = host_variable(*variable);

        if (root)
            strings_add(arena, &places, root);
        if (root && !cuda && places_library_folders(arena, path_resolve(arena, root)).count)
            cuda = root;
    }
    FOR_EACH_OF (variable, CUDNN_VARIABLES, COUNT_OF(CUDNN_VARIABLES)) {
        const char *root = host_variable(*variable);

        if (root)
            strings_add(arena, &places,
                        cuda && !text_equal(root, cuda) ? text_format(arena, "%s" PATH_LIST_SEPARATOR "%s", root, cuda)
                                                        : root);
    }
    return places;
}

static struct strings in_packages(struct arena *arena, const char *root, const char *pattern)
{
    struct strings paths = {0};

    FOR_EACH_OF (packages, PACKAGES, COUNT_OF(PACKAGES))
        add_matches(arena, text_format(arena, "%s%s%s", path_as_pattern(arena, root), *packages, pattern), &paths);
    return paths;
}

static struct strings match_layout(struct arena *arena, const char *root, const struct layout *layout)
{
    const char *pattern = layout->pattern;
    const char *hole = strstr(pattern, "{}");

    if (layout->only_for && !text_equal(path_name(root), layout->only_for))
        return (struct strings){0};
    if (hole)
        pattern = text_format(arena, "%.*s%s%s", (int)(hole - pattern), pattern,
                              path_as_pattern(arena, path_name(root)), hole + strlen("{}"));
    return layout->in_packages ? in_packages(arena, root, pattern)
                               : path_glob(arena, text_format(arena, "%s%s", path_as_pattern(arena, root), pattern));
}

static bool has_a_library(struct arena *arena, const char *folder)
{
    for (int library = 0; library < STACK_LIBRARIES; library++) {
        if (libraries_in_folder(arena, folder, library).count)
            return true;
    }
    return false;
}

struct strings places_library_folders(struct arena *arena, const char *root)
{
    struct strings folders = {0};

    FOR_EACH_OF (layout, LAYOUTS, COUNT_OF(LAYOUTS)) {
        struct strings found = match_layout(arena, root, layout);
        bool takes_all = false;

        FOR_EACH (folder, found)
            takes_all = takes_all || (layout->needs_all && has_a_library(arena, *folder));
        FOR_EACH (folder, found) {
            const char *resolved = path_resolve(arena, *folder);

            if (!strings_contain(folders, resolved) && (takes_all || has_a_library(arena, *folder)))
                strings_add(arena, &folders, resolved);
        }
    }
    return folders;
}

static const char *version_after(struct arena *arena, const char *text, const char *lead)
{
    const char *at = strstr(text, lead);

    if (!at)
        return "";
    at += strlen(lead);
    at += strcspn(at, "0123456789\n");
    return text_format(arena, "%.*s", (int)strspn(at, "0123456789."), at);
}

const char *places_framework_cuda(struct arena *arena, const char *root)
{
    FOR_EACH_OF (framework, FRAMEWORKS, COUNT_OF(FRAMEWORKS)) {
        struct strings paths = in_packages(arena, root, framework->pattern);

        FOR_EACH (path, paths) {
            const char *text = file_is_regular(*path) ? file_peek(arena, *path) : path_name(*path);
            const char *version = version_after(arena, text, framework->lead);

            if (*version)
                return version;
        }
    }
    return "";
}

const char *places_driver_folder(struct arena *arena)
{
    FOR_EACH_OF (place, DRIVER_FOLDERS, COUNT_OF(DRIVER_FOLDERS)) {
        struct strings folders = path_glob(arena, expand(arena, *place));

        FOR_EACH (folder, folders) {
            if (file_is_regular(path_join(arena, *folder, libraries_files(LIBRARY_DRIVER)->names[0])))
                return *folder;
        }
    }
    return NULL;
}
