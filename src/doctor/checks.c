#include "doctor/checks.h"

#include <string.h>

#include "stack/diagnosis.h"

#define BIT(link) (1U << (link))
#define OTHER_STACK "reinstall it, or give --stack another install"

/* The links from here on belong to the machine, not to a stack. */
enum { FIRST_HOST_LINK = CHECK_OPENBLAS };

static const struct {
    const char *name;
    unsigned needs;  /* the links without which it is not tried */
    bool optional;   /* training works without it */
    const char *fix; /* for a failure that brings none of its own */
} LINKS[CHECK_COUNT] = {
    [CHECK_MODULE] = {"kernel module", 0, false, "see `sudo dmesg | grep NVRM`"},
    [CHECK_DRIVER] = {"libcuda", 0, false, "see `sudo dmesg | grep NVRM`; reboot; then reinstall the driver"},
    [CHECK_NVML] = {"NVML", 0, true, "see whether `nvidia-smi` works; if not, repair the driver's packages"},
    [CHECK_DEVICES] = {"devices", BIT(CHECK_DRIVER), false, "see `nvidia-smi` and `sudo dmesg | grep NVRM`"},
    [CHECK_NVRTC] = {"NVRTC", 0, false, OTHER_STACK},
    [CHECK_KERNEL] = {"kernel", BIT(CHECK_DEVICES) | BIT(CHECK_NVRTC), false,
                      "give --stack another CUDA; if that fails too, see `sudo dmesg | grep Xid`"},
    [CHECK_CUBLAS] = {"cuBLAS", 0, false, OTHER_STACK},
    [CHECK_CUDNN] = {"cuDNN", 0, false, OTHER_STACK},
    [CHECK_CONVOLUTION] = {"convolution", BIT(CHECK_DEVICES) | BIT(CHECK_NVRTC) | BIT(CHECK_CUBLAS) | BIT(CHECK_CUDNN),
                           false, "give --stack another cuDNN"},
    [CHECK_OPENBLAS] = {"OpenBLAS", 0, false, "sudo apt-get install --reinstall libopenblas0-pthread"},
    [CHECK_GNUPLOT] = {"gnuplot", 0, true, "for charts, sudo apt-get install gnuplot-nox"},
};

/* `finding` may end in a fix of its own, which goes before `fix`. */
static void add_link(struct table *links, const char *stack, const char *name, const char *status, const char *finding,
                     const char *fix)
{
    const char *own_fix = strstr(finding, DIAGNOSIS_FIX);

    table_add_row(links);
    TABLE_SET(links, "stack", "%s", stack);
    TABLE_SET(links, "link", "%s", name);
    TABLE_SET(links, "status", "%s", status);
    TABLE_SET(links, "detail", "%.*s", (int)(own_fix ? (size_t)(own_fix - finding) : strlen(finding)), finding);
    TABLE_SET(links, "fix", "%s", own_fix ? own_fix + strlen(DIAGNOSIS_FIX) : fix);
}

static void add_outcome(struct table *links, const char *stack, enum check link, const struct outcome *outcome)
{
    const char *warning = outcome_metadata(outcome, "warning");

    if (outcome->status == STATUS_INCONCLUSIVE)
        add_link(links, stack, LINKS[link].name, "skipped", outcome->message, "");
    else if (outcome->status != STATUS_OK)
        add_link(links, stack, LINKS[link].name, LINKS[link].optional ? "warning" : "failed", outcome->message,
                 LINKS[link].fix);
    else if (*warning)
        add_link(links, stack, LINKS[link].name, "warning", warning, "");
    else
        add_link(links, stack, LINKS[link].name, "ok", outcome_metadata(outcome, "detail"), "");
}

/* Inconclusive if a link that it needs is broken. */
static struct outcome try_link(struct arena *arena, const struct settings *settings,
                               const struct examination *examination, enum check link)
{
    struct text missing = text_new(arena);

    for (int other = 0; other < CHECK_COUNT; other++) {
        if (LINKS[link].needs & BIT(other) && examination->outcomes[other].status != STATUS_OK)
            text_add_item(&missing, " and ", "%s", LINKS[other].name);
    }
    if (missing.length)
        return (struct outcome){.status = STATUS_INCONCLUSIVE,
                                .message = text_format(arena, "needs %s", missing.bytes)};
    return preflight_probe(arena, settings, &examination->stack, link,
                           preflight_capability(&examination->outcomes[CHECK_DEVICES]));
}

static void examine_stack(struct arena *arena, const struct settings *settings, struct examination *examination,
                          struct chain *chain)
{
    struct outcome *outcomes = examination->outcomes;

    for (int link = 0; link < FIRST_HOST_LINK; link++)
        outcomes[link] = try_link(arena, settings, examination, link);

    for (int link = 0; link < FIRST_HOST_LINK; link++) {
        /* Some sandboxes pass the GPU through and hide /proc/driver. */
        if (link == CHECK_MODULE && outcomes[link].status != STATUS_OK &&
            preflight_capability(&outcomes[CHECK_DEVICES]))
            add_link(chain->links, examination->stack.name, LINKS[link].name, "ok",
                     "not shown in /proc, but the GPU answers", "");
        else
            add_outcome(chain->links, examination->stack.name, link, &outcomes[link]);
    }
    chain->can_train[MODE_CUDA] &= outcomes[CHECK_KERNEL].status == STATUS_OK;
    chain->can_train[MODE_CUDNN] &= outcomes[CHECK_CONVOLUTION].status == STATUS_OK;
}

static bool examine_data(const struct settings *settings, struct table *links)
{
    struct dataset dataset;

    if (dataset_open(&(struct dataset_request){settings->data, settings->dataset, settings->offline}, &dataset) !=
        STATUS_OK) {
        add_link(links, "", "data", "failed", text_copy(links->arena, status_message()),
                 "give --data a folder with the four IDX files");
        return false;
    }
    add_link(links, "", "data", "ok",
             text_format(links->arena, "%s, %d training and %d test images", dataset.name, dataset.train.count,
                         dataset.test.count),
             "");
    dataset_close(&dataset);
    return true;
}

static void examine_host(struct arena *arena, const struct settings *settings, struct chain *chain)
{
    struct examination host = {.stack = stack_of_system()};

    for (int link = FIRST_HOST_LINK; link < CHECK_COUNT; link++) {
        host.outcomes[link] = try_link(arena, settings, &host, link);
        add_outcome(chain->links, "", link, &host.outcomes[link]);
    }
    chain->can_train[MODE_CPU] &= host.outcomes[CHECK_OPENBLAS].status == STATUS_OK;

    if (!examine_data(settings, chain->links))
        memset(chain->can_train, 0, sizeof chain->can_train);
}

enum status chain_walk(struct arena *arena, const struct settings *settings, struct chain *chain)
{
    struct stacks stacks;

    TRY(stack_parse_all(arena, settings->stacks, &stacks));
    if (!stacks.count)
        *ARENA_PUSH(arena, stacks.items, stacks.count) = stack_of_system();

    *chain = (struct chain){
        .links = table_new(arena, "stack,link,status,detail,fix"),
        .examinations = ARENA_NEW(arena, struct examination, stacks.count),
        .examination_count = stacks.count,
        .can_train = {true, true, true},
    };
    for (int i = 0; i < stacks.count; i++) {
        chain->examinations[i].stack = stacks.items[i];
        examine_stack(arena, settings, &chain->examinations[i], chain);
    }
    examine_host(arena, settings, chain);
    return STATUS_OK;
}
