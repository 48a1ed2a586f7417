/* The CPU's name, from /proc/cpuinfo. On Arm that has only two numbers for each core: who designed it, and which. */
#include "os/host.h"

#include <stdlib.h>
#include <sys/utsname.h>

#include "os/files.h"

enum { ARM = 0x41, FUJITSU = 0x46, HISILICON = 0x48, NVIDIA = 0x4e, MICROSOFT = 0x6d, AMPERE = 0xc0 };

/* Those of servers, Jetsons and other machines that take an NVIDIA GPU. */
static const struct arm_core {
    int implementer;
    int part;
    const char *name;
} ARM_CORES[] = {
    {ARM, 0xd03, "Arm Cortex-A53"},     {ARM, 0xd05, "Arm Cortex-A55"},
    {ARM, 0xd07, "Arm Cortex-A57"},                                       /* Jetson Nano, TX1 and TX2 */
    {ARM, 0xd08, "Arm Cortex-A72"},                                       /* Graviton */
    {ARM, 0xd0b, "Arm Cortex-A76"},     {ARM, 0xd0c, "Arm Neoverse N1"},  /* Graviton2, Ampere Altra */
    {ARM, 0xd40, "Arm Neoverse V1"},                                      /* Graviton3 */
    {ARM, 0xd41, "Arm Cortex-A78"},     {ARM, 0xd42, "Arm Cortex-A78AE"}, /* Jetson Orin */
    {ARM, 0xd49, "Arm Neoverse N2"},    {ARM, 0xd4f, "Arm Neoverse V2"},  /* Grace, Graviton4 */
    {ARM, 0xd83, "Arm Neoverse V3AE"},                                    /* Jetson Thor */
    {ARM, 0xd84, "Arm Neoverse V3"},    {ARM, 0xd85, "Arm Cortex-X925"},  /* DGX Spark, with the next */
    {ARM, 0xd87, "Arm Cortex-A725"},    {ARM, 0xd8e, "Arm Neoverse N3"},
    {FUJITSU, 0x001, "Fujitsu A64FX"},  {HISILICON, 0xd01, "HiSilicon Kunpeng 920"},
    {NVIDIA, 0x003, "NVIDIA Denver 2"}, /* Jetson TX2 */
    {NVIDIA, 0x004, "NVIDIA Carmel"},   /* Jetson Xavier */
    {NVIDIA, 0x010, "NVIDIA Olympus"},  {MICROSOFT, 0xd49, "Microsoft Cobalt 100"},
    {AMPERE, 0xac3, "Ampere-1"},        {AMPERE, 0xac4, "Ampere-1a"},
};

static const char *arm_core_name(struct arena *arena, int implementer, int part)
{
    FOR_EACH_OF (core, ARM_CORES, COUNT_OF(ARM_CORES)) {
        if (core->implementer == implementer && core->part == part)
            return core->name;
    }
    return text_format(arena, "Arm core 0x%03x of implementer 0x%02x", part, implementer);
}

/* The values of all lines that read "KEY : VALUE", which is one for each core. */
static struct strings values_of(struct arena *arena, struct strings lines, const char *key)
{
    struct strings values = {0};

    FOR_EACH (line, lines) {
        if (text_starts_with(*line, key) && strchr(*line, ':'))
            strings_add(arena, &values, text_trim(text_copy(arena, strchr(*line, ':') + 1)));
    }
    return values;
}

char *host_cpu_name(struct arena *arena)
{
    struct strings lines = text_split(arena, file_peek(arena, host_system_path(arena, "/proc/cpuinfo")), "\n");
    struct strings implementers = values_of(arena, lines, "CPU implementer");
    struct strings parts = values_of(arena, lines, "CPU part");
    struct strings models = values_of(arena, lines, "model name");
    struct strings cores = {0};
    struct utsname system;

    for (int i = 0; i < MIN(implementers.count, parts.count); i++) {
        const char *name =
            arm_core_name(arena, (int)strtol(implementers.items[i], NULL, 16), (int)strtol(parts.items[i], NULL, 16));

        if (!strings_contain(cores, name))
            strings_add(arena, &cores, name);
    }
    strings_sort(&cores);

    /* Where an Arm kernel has a model name, as on a Jetson, it is only "ARMv8 Processor". */
    if (cores.count)
        return strings_join(arena, cores, " + ");
    return text_copy(arena, models.count ? models.items[0] : uname(&system) == 0 ? system.machine : "");
}
