#include "tracking/cause.h"

#include <math.h>

#include "base/numbers.h"
#include "render/units.h"
#include "tracking/changes.h"
#include "tracking/reasons.h"

enum { MOST_CALLS_NAMED = 3 };

/* A control explains a change if it moved at least this share of the way itself. A call is named from this share. */
static const double CONTROL_SHARE = 0.5;
static const double CALL_SHARE = 0.1;

/* Set-up is measured once a process, and the file cache has a say in it. */
static const double SETUP_LEAST_CHANGE = 0.25;
static const double SETUP_LEAST_S = 0.25;

struct inquiry {
    struct arena *arena;
    const struct comparison *comparison;
    const struct finding *finding;
    struct call_changes calls;
};

static bool agree(struct arena *arena, const struct finding *one, const struct finding *other, const char *columns)
{
    struct strings names = text_split(arena, columns, ",");

    return !series_first_difference(one->before, other->before, names) &&
           !series_first_difference(one->after, other->after, names);
}

/* Another mode on the same machine, stacks and workload; failing that, on the machines like it. */
static const struct finding *find_control(const struct inquiry *inquiry, const char *mode)
{
    const struct findings *findings = &inquiry->comparison->findings;
    const struct finding *pooled = NULL;

    for (const struct finding *other = findings->items; other < findings->items + findings->count; other++) {
        if (!other->is_measured || !text_equal(finding_get(other, "mode"), mode) ||
            !agree(inquiry->arena, inquiry->finding, other, "stack,net,batch,gpu,driver_version,cuda_version"))
            continue;
        if (other->machines)
            pooled = other;
        else if (!inquiry->finding->machines && agree(inquiry->arena, inquiry->finding, other, "host,gpu_uuid"))
            return other;
    }
    return pooled;
}

static bool moved_too(const struct inquiry *inquiry, const struct finding *control)
{
    return control && control->estimate.change / inquiry->finding->estimate.change >= CONTROL_SHARE &&
           fabs(control->estimate.change) > control->margin;
}

static const char *changed(const struct inquiry *inquiry, unsigned kinds)
{
    return changes_describe(inquiry->arena, inquiry->finding->before, inquiry->finding->after, kinds);
}

static bool is_culprit(const struct inquiry *inquiry, const struct call_change *call)
{
    return call->has_moved && (call->after_us - call->before_us) * inquiry->finding->estimate.change > 0;
}

/* "SUSPECT (EVIDENCE)", and then the calls that bear most of the change. */
static const char *accuse(const struct inquiry *inquiry, const char *suspect, const char *evidence)
{
    struct arena *arena = inquiry->arena;
    struct text text = text_new(arena);
    int named = 0;

    if (text_starts_with(evidence, suspect))
        text_add(&text, "%s", evidence);
    else
        text_add(&text, *evidence ? "%s (%s)" : "%s", suspect, evidence);
    for (int i = 0; i < inquiry->calls.count && named < MOST_CALLS_NAMED; i++) {
        const struct call_change *call = &inquiry->calls.items[i];

        if (!is_culprit(inquiry, call) || (named && call->share < CALL_SHARE))
            continue;
        text_add(&text, "%s %s takes %s, not %s", named++ ? ";" : ":", calls_title(arena, call->after),
                 units_time(arena, call->after_us * 1e-6), units_time(arena, call->before_us * 1e-6));
        if (call->reasons.count)
            text_add(&text, " (%s)", strings_join(arena, call->reasons, "; "));
    }
    return text.bytes;
}

static const char *accuse_machine(const struct inquiry *inquiry, const char *argument)
{
    const char *evidence = changed(inquiry, CHANGE_MACHINE);

    return text_format(inquiry->arena, "the driver, the clocks or the power limit (%s); %s",
                       *evidence ? evidence : "though nothing that was recorded of them has changed", argument);
}

/* PTX is finished by the driver, so the driver can be the compiler too. */
static const char *accuse_compiler(const struct inquiry *inquiry)
{
    bool is_ptx = text_starts_with(finding_get(inquiry->finding, "kernel_target"), "compute_");
    const char *evidence = changed(inquiry, CHANGE_COMPILER | (is_ptx ? CHANGE_DRIVER : 0));

    if (*evidence)
        return accuse(inquiry, "the kernel compiler", evidence);
    return accuse(inquiry, "not clear, since the kernel compiler is the same", changed(inquiry, CHANGE_SUSPECT));
}

static const char *accuse_library(const struct inquiry *inquiry)
{
    for (const struct call_change *call = inquiry->calls.items; call < inquiry->calls.items + inquiry->calls.count;
         call++) {
        if (!is_culprit(inquiry, call))
            continue;

        bool is_cudnn = text_equal(call->after->call, "cudnn");
        if (!is_cudnn && !text_equal(call->after->call, "cublas"))
            return accuse_compiler(inquiry);

        const char *evidence = changed(inquiry, is_cudnn ? CHANGE_CUDNN : CHANGE_CUBLAS);
        return accuse(inquiry, is_cudnn ? "cuDNN" : "cuBLAS", *evidence ? evidence : changed(inquiry, CHANGE_SUSPECT));
    }
    if (inquiry->calls.is_known)
        return accuse(inquiry,
                      "the cost of launching or overlapping calls, since no call's own time has moved that way",
                      changed(inquiry, CHANGE_SUSPECT));
    return accuse(inquiry, "cuDNN or cuBLAS", changed(inquiry, CHANGE_SUSPECT));
}

static const char *cause_on_gpu(const struct inquiry *inquiry, bool is_cudnn)
{
    const struct finding *cpu = find_control(inquiry, "cpu");
    const struct finding *twin = find_control(inquiry, is_cudnn ? "cuda" : "cudnn");
    bool has_new_code = *changed(inquiry, CHANGE_GPU_CODE);
    bool has_new_machine = *changed(inquiry, CHANGE_MACHINE);

    if (moved_too(inquiry, cpu) && !changes_find(inquiry->arena, cpu->before, cpu->after, CHANGE_OPENBLAS).count)
        return "the host, since cpu moved too: look at its load and its frequency governor";
    if (moved_too(inquiry, twin) && (has_new_machine || !has_new_code))
        return accuse_machine(inquiry, "cuda and cudnn both moved");
    if (!twin && has_new_machine && !has_new_code)
        return accuse_machine(inquiry, "the other GPU mode did not run, as a control");
    return is_cudnn ? accuse_library(inquiry) : accuse_compiler(inquiry);
}

const char *cause_of_speed(struct arena *arena, const struct comparison *comparison, const struct finding *finding,
                           struct call_changes calls)
{
    const struct inquiry inquiry = {arena, comparison, finding, calls};
    const char *mode = finding_get(finding, "mode");

    if (finding->verdict != VERDICT_SLOWER && finding->verdict != VERDICT_FASTER)
        return "";
    if (finding->differences.count)
        return accuse(&inquiry, "the difference that --force let through", reasons_differences(arena, finding));
    if (text_equal(mode, "cuda") || text_equal(mode, "cudnn"))
        return cause_on_gpu(&inquiry, text_equal(mode, "cudnn"));
    if (!text_equal(mode, "cpu"))
        return changed(&inquiry, CHANGE_SUSPECT);
    if (*changed(&inquiry, CHANGE_OPENBLAS))
        return accuse(&inquiry, "OpenBLAS", changed(&inquiry, CHANGE_OPENBLAS));
    if (*changed(&inquiry, CHANGE_COMPILER | CHANGE_SETTING | CHANGE_HOST))
        return accuse(&inquiry, "the host's set-up", changed(&inquiry, CHANGE_COMPILER | CHANGE_SETTING | CHANGE_HOST));
    return "the host: look at its load and its frequency governor";
}

const char *cause_of_setup(struct arena *arena, const struct finding *finding)
{
    static const char *const parts[][2] = {
        {"setup_data_s", "reading the data"},       {"setup_context_s", "making the context"},
        {"setup_libraries_s", "loading libraries"}, {"setup_compile_s", "compilation"},
        {"setup_upload_s", "uploading the data"},   {"setup_search_s", "the algorithm search"},
        {"setup_graphs_s", "recording graphs"},     {"setup_check_s", "checking the numbers"},
        {"setup_warm_up_s", "warming up"},
    };

    /* The median of fewer may be the one process that filled the caches. */
    if (!finding->is_measured || finding->estimate.count < 3)
        return "";

    double was_s = series_median(finding->before, "setup_s");
    double is_s = series_median(finding->after, "setup_s");
    if (!(fabs(is_s - was_s) >= SETUP_LEAST_S && fabs(is_s - was_s) >= SETUP_LEAST_CHANGE * fmin(was_s, is_s)))
        return "";

    const char *culprit = "";
    double largest_share = 0;
    for (int i = 0; i < COUNT_OF(parts); i++) {
        double part_was_s = series_median(finding->before, parts[i][0]);
        double part_is_s = series_median(finding->after, parts[i][0]);

        if ((part_is_s - part_was_s) / (is_s - was_s) > largest_share) {
            largest_share = (part_is_s - part_was_s) / (is_s - was_s);
            culprit = text_format(arena, ", above all in %s (%s → %s)", parts[i][1], units_time(arena, part_was_s),
                                  units_time(arena, part_is_s));
        }
    }
    return text_format(arena, "Set-up, which no verdict counts, went from %s to %s%s.", units_time(arena, was_s),
                       units_time(arena, is_s), culprit);
}
