#include "analysis/attribution.h"

#include "results/modes.h"

/* A control explains a change if it moved at least this share of the way itself. */
static const double CONTROL_SHARE = 0.5;

static bool agree(const struct finding *one, const struct finding *other, struct columns columns)
{
    return series_agree(one->before, other->before, columns) && series_agree(one->after, other->after, columns);
}

/* Another mode on the same machine, stacks and workload; failing that, on the machines like it. */
static const struct finding *find_control(struct findings all, const struct finding *finding, enum mode mode)
{
    struct columns alike = COLUMNS(COL(stack), COL(net), COL(batch), COL(gpu), COL(driver_version), COL(cuda_version));
    const struct finding *pooled = NULL;

    FOR_EACH (other, all) {
        if (!other->is_measured || mode_find(finding_get(other, COL(mode))) != (int)mode ||
            !agree(finding, other, alike))
            continue;
        if (other->machines)
            pooled = other;
        else if (!finding->machines && agree(finding, other, COLUMNS(COL(host), COL(gpu_uuid))))
            return other;
    }
    return pooled;
}

static bool moved_too(const struct finding *finding, const struct finding *control)
{
    return control && control->estimate.change / finding->estimate.change >= CONTROL_SHARE &&
           fabs(control->estimate.change) > control->margin;
}

static struct attribution attribute(struct arena *arena, const struct finding *finding, enum cause cause,
                                    unsigned kinds)
{
    return (struct attribution){cause, changes_find(arena, finding->before, finding->after, kinds)};
}

static bool has_changed(struct arena *arena, const struct finding *finding, unsigned kinds)
{
    return changes_find(arena, finding->before, finding->after, kinds).count;
}

bool attribution_includes(const struct finding *finding, const struct call_change *call)
{
    return call->has_moved && (call->after_us - call->before_us) * finding->estimate.change > 0;
}

/* PTX is finished by the driver, so the driver can be the compiler too. */
static struct attribution attribute_to_compiler(struct arena *arena, const struct finding *finding)
{
    bool is_ptx = text_starts_with(finding_get(finding, COL(kernel_target)), "compute_");
    unsigned kinds = CHANGE_COMPILER | (is_ptx ? CHANGE_DRIVER : 0);

    if (has_changed(arena, finding, kinds))
        return attribute(arena, finding, CAUSE_COMPILER, kinds);
    return attribute(arena, finding, CAUSE_NOT_COMPILER, CHANGE_SUSPECT);
}

static struct attribution attribute_to_library(struct arena *arena, const struct finding *finding,
                                               struct call_changes calls)
{
    FOR_EACH (call, calls) {
        if (!attribution_includes(finding, call))
            continue;

        bool is_cudnn = text_equal(call->after->call, "cudnn");
        if (!is_cudnn && !text_equal(call->after->call, "cublas"))
            return attribute_to_compiler(arena, finding);

        unsigned kind = is_cudnn ? CHANGE_CUDNN : CHANGE_CUBLAS;
        return attribute(arena, finding, is_cudnn ? CAUSE_CUDNN : CAUSE_CUBLAS,
                         has_changed(arena, finding, kind) ? kind : CHANGE_SUSPECT);
    }
    return attribute(arena, finding, calls.is_known ? CAUSE_LAUNCHES : CAUSE_EITHER_LIBRARY, CHANGE_SUSPECT);
}

static struct attribution attribute_on_gpu(struct arena *arena, struct findings all, const struct finding *finding,
                                           enum mode mode, struct call_changes calls)
{
    const struct finding *cpu = find_control(all, finding, MODE_CPU);
    const struct finding *twin = find_control(all, finding, mode == MODE_CUDNN ? MODE_CUDA : MODE_CUDNN);
    bool has_new_code = has_changed(arena, finding, CHANGE_GPU_CODE);
    bool has_new_machine = has_changed(arena, finding, CHANGE_MACHINE);

    if (moved_too(finding, cpu) && !has_changed(arena, cpu, CHANGE_OPENBLAS))
        return attribute(arena, finding, CAUSE_HOST_BY_CONTROL, 0);
    if (moved_too(finding, twin) && (has_new_machine || !has_new_code))
        return attribute(arena, finding, CAUSE_MACHINE_BY_CONTROL, CHANGE_MACHINE);
    if (!twin && has_new_machine && !has_new_code)
        return attribute(arena, finding, CAUSE_MACHINE, CHANGE_MACHINE);
    return mode != MODE_CUDA ? attribute_to_library(arena, finding, calls) : attribute_to_compiler(arena, finding);
}

struct attribution attribute_speed(struct arena *arena, struct findings all, const struct finding *finding,
                                   struct call_changes calls)
{
    const unsigned of_host = CHANGE_COMPILER | CHANGE_SETTING | CHANGE_HOST;
    int mode = mode_find(finding_get(finding, COL(mode)));

    if (finding->verdict != VERDICT_SLOWER && finding->verdict != VERDICT_FASTER)
        return attribute(arena, finding, CAUSE_NONE, 0);
    if (finding->differences.count)
        return attribute(arena, finding, CAUSE_FORCED, 0);
    if (!series_agree(finding->before, finding->after, finding->after->own) &&
        !has_changed(arena, finding, CHANGE_SUSPECT))
        return attribute(arena, finding, CAUSE_NONE, 0); /* only the user knows what their column means */
    if (mode < 0 || mode == MODE_COMMAND)
        return attribute(arena, finding, CAUSE_OF_PEER, CHANGE_SUSPECT);
    if (mode_is_on_gpu(mode))
        return attribute_on_gpu(arena, all, finding, mode, calls);
    if (has_changed(arena, finding, CHANGE_OPENBLAS))
        return attribute(arena, finding, CAUSE_OPENBLAS, CHANGE_OPENBLAS);
    return attribute(arena, finding, has_changed(arena, finding, of_host) ? CAUSE_HOST_SETUP : CAUSE_HOST, of_host);
}

static double growth_s(const struct finding *finding, const struct column *column)
{
    return series_median(finding->after, column) - series_median(finding->before, column);
}

const struct column *attribute_setup(struct arena *arena, const struct finding *finding)
{
    struct columns parts = columns_with(arena, NO_COLUMNS, ROLE_SETUP);
    const struct column *largest = NULL;
    double largest_share = 0;

    FOR_EACH (part, parts) {
        double share = growth_s(finding, *part) / growth_s(finding, COL(setup_s));

        if (share > largest_share) {
            largest_share = share;
            largest = *part;
        }
    }
    return largest;
}
