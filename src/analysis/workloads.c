#include "analysis/workloads.h"

#include "results/modes.h"

/* One run can repeat all nets, all operations, or one command. */
static const char *workload_of(const struct saved_run *run)
{
    int mode = mode_find(store_first_stated(run, COL(mode)));

    return mode == MODE_COMMAND ? store_first_stated(run, COL(net_hash)) : (mode == MODE_OPS ? "ops" : "nets");
}

void workloads_keep(struct arena *arena, struct selection *label, struct saved_runs wanted)
{
    struct strings workloads = {0};
    struct saved_runs kept = {0};

    FOR_EACH (run, wanted)
        strings_add(arena, &workloads, workload_of(run));
    FOR_EACH (run, label->runs) {
        if (strings_contain(workloads, workload_of(run)))
            LIST_ADD(arena, kept) = *run;
    }
    if (!label->is_label || !kept.count || kept.count == label->runs.count)
        return;

    FOR_EACH (run, label->runs) {
        if (!strings_contain(workloads, workload_of(run)))
            LIST_ADD(arena, label->omissions) = (struct omission){OMITTED_OTHER_WORKLOAD, .run = run};
    }
    label->runs = kept;
    label->list = selection_of_runs(arena, label->name, kept).list;
}
