#include "engines/gpu/compiler.h"

#include "base/embedded.h"
#include "os/files.h"
#include "os/host.h"
#include "stack/api/nvrtc.h"
#include "stack/diagnosis.h"

enum { MAX_TARGETS = 64 };

/* NVRTC can be asked from 11.2 on. For earlier ones, these are the generations that count. */
static enum status list_targets(int targets[MAX_TARGETS], int *count)
{
    static const struct {
        int capability;
        struct api_version since;
    } old[] = {{35, {9, 0, 0}}, {50, {9, 0, 0}},  {52, {9, 0, 0}},  {60, {9, 0, 0}}, {61, {9, 0, 0}},
               {70, {9, 0, 0}}, {75, {10, 0, 0}}, {80, {11, 0, 0}}, {86, {11, 1, 0}}};

    *count = 0;
    if (nvrtc.nvrtcGetSupportedArchs) {
        TRY(NVRTC(nvrtcGetNumSupportedArchs, count));
        if (*count < 1 || *count > MAX_TARGETS)
            return FAIL(STATUS_FAILED, "NVRTC claims %d targets", *count);
        return NVRTC(nvrtcGetSupportedArchs, targets);
    }
    for (int i = 0; i < COUNT_OF(old) && !api_is_older(nvrtc.version, old[i].since); i++)
        targets[(*count)++] = old[i].capability;
    return STATUS_OK;
}

/* Jetson and its kin. Their machine code runs on no other chip, and no other chip's runs on them. */
static bool is_tegra(int capability)
{
    static const int chips[] = {32, 53, 62, 72, 87, 88, 101, 110};

    FOR_EACH_OF (chip, chips, COUNT_OF(chips)) {
        if (*chip == capability)
            return true;
    }
    return false;
}

enum status compiler_choose_target(int capability, struct compiler_target *target)
{
    int targets[MAX_TARGETS] = {0};
    int count;

    TRY(nvrtc_load());
    TRY(list_targets(targets, &count));

    *target = (struct compiler_target){0};
    for (int i = 0; i < count; i++) {
        if (targets[i] == capability || (targets[i] < capability && !is_tegra(targets[i])))
            target->capability = MAX(target->capability, targets[i]);
    }
    if (!target->capability)
        return status_fix(
            FAIL(STATUS_UNAVAILABLE,
                 "CUDA %d.%d has dropped this GPU: it starts at compute capability %d.%d, and the GPU has %d.%d",
                 nvrtc.version.major, nvrtc.version.minor, targets[0] / 10, targets[0] % 10, capability / 10,
                 capability % 10),
            "use CUDA %d or older", capability >= 50 ? 12 : 11);

    /* Other machine code runs on the later GPUs of its own generation. */
    target->native = nvrtc.nvrtcGetCUBIN && target->capability / 10 == capability / 10 &&
                     (target->capability == capability || !is_tegra(capability));
    return STATUS_OK;
}

static const char *target_name(struct arena *arena, struct compiler_target target)
{
    return text_format(arena, "%s_%d", target.native ? "sm" : "compute", target.capability);
}

static enum status build(struct arena *arena, struct _nvrtcProgram *program, struct compiler_target target,
                         struct text *image)
{
    const char *options[] = {"--std=c++11", text_format(arena, "--gpu-architecture=%s", target_name(arena, target))};
    size_t bytes;

    if (NVRTC(nvrtcCompileProgram, program, COUNT_OF(options), options) != STATUS_OK) {
        TRY(NVRTC(nvrtcGetProgramLogSize, program, &bytes));
        char *log = ARENA_NEW(arena, char, bytes + 1);
        TRY(NVRTC(nvrtcGetProgramLog, program, log));
        return FAIL(STATUS_FAILED, "%s: %s", status_message(), text_trim(log));
    }

    TRY(target.native ? NVRTC(nvrtcGetCUBINSize, program, &bytes) : NVRTC(nvrtcGetPTXSize, program, &bytes));
    char *code = ARENA_NEW(arena, char, bytes);
    TRY(target.native ? NVRTC(nvrtcGetCUBIN, program, code) : NVRTC(nvrtcGetPTX, program, code));
    *image = text_new(arena);
    text_add_bytes(image, code, bytes);
    return STATUS_OK;
}

enum status compiler_compile(struct arena *arena, const char *source, struct compiler_target target, struct text *image)
{
    struct strings names = {0};
    struct strings contents = {0};
    struct _nvrtcProgram *program;

    for (const struct embedded_file *file = embedded_kernels; file->name; file++) {
        strings_add(arena, &names, file->name);
        strings_add(arena, &contents, file->content);
    }

    /* NVRTC tells no patch level, so its file's name stands in. */
    const char *key =
        text_format(arena, "kernels\n%s %d.%d %s\n%s\n%s", libraries_path(arena, LIBRARY_NVRTC), nvrtc.version.major,
                    nvrtc.version.minor, target_name(arena, target), source, strings_join(arena, contents, "\n"));
    if (cache_get(arena, key, image))
        return STATUS_OK;

    TRY(NVRTC(nvrtcCreateProgram, &program, source, "generated.cu", names.count, contents.items, names.items));
    enum status status = build(arena, program, target, image);
    (void)nvrtc.nvrtcDestroyProgram(&program);
    if (status == STATUS_OK)
        cache_put(key, image->bytes, image->length);
    return status;
}

enum status compiler_load(struct gpu *gpu, const char *source, struct table *metadata, struct CUmod_st **module)
{
    double start_s = host_clock_s();
    struct compiler_target target;
    struct text image;

    TRY(nvrtc_load());
    CELL_SET(metadata, cuda_version, "%d.%d", nvrtc.version.major, nvrtc.version.minor);
    TRY(diagnosis_check_driver_age());
    TRY(compiler_choose_target(gpu->limits.capability, &target));
    target.native &= gpu->limits.capability == gpu->capability;
    gpu->compiled_capability = target.capability;
    cell_set(metadata, COL(kernel_target), target_name(&gpu->arena, target));

    TRY(compiler_compile(&gpu->arena, source, target, &image));
    TRY(diagnosis_explain_module(driver.cuModuleLoadData(module, image.bytes), target_name(&gpu->arena, target)));
    *ARENA_PUSH(&gpu->arena, gpu->modules, gpu->module_count) = *module; // NOLINT(bugprone-sizeof-expression)
    CELL_SET(metadata, setup_compile_s, "%.6f", host_clock_s() - start_s);
    return STATUS_OK;
}

const char *compiler_type(enum precision precision)
{
    static const char *const types[] = {[PRECISION_FP32] = "float",
                                        [PRECISION_TF32] = "Tf32",
                                        [PRECISION_BF16] = "Bfloat16",
                                        [PRECISION_FP16] = "Half"};

    return types[precision];
}

struct text compiler_preamble(struct arena *arena, enum optimizer_kind optimizer, enum precision images)
{
    struct text source = text_new(arena);

    text_add(&source, "constexpr int THREADS = %d;\n", GPU_BLOCK_THREADS);
    text_add(&source, "constexpr bool ADAM = %s;\n", optimizer == OPTIMIZER_ADAM ? "true" : "false");
    text_add(&source, "constexpr double L2 = %g, MOMENTUM = %g, BETA2 = %g, EPSILON = %g;\n", OPTIMIZER_L2,
             optimizer_momentum(optimizer), OPTIMIZER_BETA2, OPTIMIZER_EPSILON);
    text_add(&source, "#include \"common.cuh\"\ntypedef %s Image;\n#include \"feed.cu\"\n", compiler_type(images));
    return source;
}
