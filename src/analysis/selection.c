#include "analysis/selection.h"

#include "base/string_set.h"
#include "os/files.h"
#include "results/dates.h"

enum { MOST_LABELS_LISTED = 20 };

/* Runs that are further apart than this were not made as one measurement. */
static const double SITTING_S = 12 * 3600;

const char *const omission_names[] = {
    [OMITTED_REPLACED] = "replaced",         [OMITTED_OLDER_WORK] = "older work",
    [OMITTED_FAILED_CHECK] = "failed check", [OMITTED_WEAK_RUN] = "weak run",
    [OMITTED_BAD_MODE] = "bad mode",         [OMITTED_DAMAGED_RUN] = "damaged run",
    [OMITTED_DAMAGED_FILE] = "damaged file", [OMITTED_OTHER_WORKLOAD] = "other workload",
};

struct place {
    const char *host;
    const char *gpu;
    const char *device;
};

/* A run with the label that is being looked up. */
struct candidate {
    const struct saved_run *run;
    struct place place;
    struct series_list list;
    double started_s;
    bool is_failed_check;
    bool is_chosen;
    bool replaces_another;
};

struct candidates LIST_OF(struct candidate *);

static struct place place_of(const struct saved_run *run)
{
    const char *uuid = store_first_stated(run, COL(gpu_uuid));

    return (struct place){store_first_stated(run, COL(host)), *uuid ? uuid : store_first_stated(run, COL(gpu)),
                          store_first_stated(run, COL(device))};
}

/*
 * A GPU's UUID outlasts a container's host name. A run without a GPU stands for the device that it asked for, or older
 * figures would hide that the GPU has stopped working.
 */
static bool is_same_place(struct place one, struct place other)
{
    bool is_same_host = text_equal(one.host, other.host);

    if (*one.gpu && *other.gpu)
        return text_equal(one.gpu, other.gpu) && (is_same_host || text_starts_with(one.gpu, "GPU-"));
    return is_same_host && (!*one.device || !*other.device || text_equal(one.device, other.device));
}

static struct candidates at_place(struct arena *arena, struct candidates all, struct place place)
{
    struct candidates there = {0};

    FOR_EACH (candidate, all) {
        if (is_same_place((*candidate)->place, place))
            LIST_ADD(arena, there) = *candidate;
    }
    return there;
}

/* The series of `list` with the same mode, net and batch, or NULL. */
static const struct series *find_work(struct series_list list, const struct series *like)
{
    FOR_EACH (series, list) {
        if (series_agree(series, like, COLUMNS(COL(mode), COL(net), COL(batch))))
            return series;
    }
    return NULL;
}

/* Whether, as a baseline, it would lose what an older run of its place has. */
static bool is_passed_over(const struct candidate *own, struct candidates older)
{
    FOR_EACH (other, older) {
        if ((*other)->is_failed_check)
            continue;
        if (own->is_failed_check)
            return true;
        FOR_EACH (series, own->list) {
            const struct series *rival = find_work((*other)->list, series);

            if (rival && series_bears_verdict(rival) && !series_bears_verdict(series))
                return true;
        }
    }
    return false;
}

/* Other work from the same sitting and on the same stack, as when each mode is measured by a command of its own. */
static bool complements(const struct candidate *own, const struct candidate *newer)
{
    FOR_EACH (series, own->list) {
        if (find_work(newer->list, series))
            return false;
        FOR_EACH (other, newer->list) {
            if (!series_agree(series, other, COLUMNS(COL(driver_version), COL(cuda_version), COL(cudnn_version))))
                return false;
        }
    }
    return newer->started_s - own->started_s < SITTING_S;
}

/* Of a run that is replaced, notes the work that no newer run of its place has. */
static void omit_older_work(struct arena *arena, struct selection *selection, const struct candidate *own,
                            struct candidates newer)
{
    FOR_EACH (series, own->list) {
        bool is_covered = false;

        for (int i = 0; i < newer.count && !is_covered; i++)
            is_covered = find_work(newer.items[i]->list, series);
        if (!is_covered)
            LIST_ADD(arena, selection->omissions) =
                (struct omission){OMITTED_OLDER_WORK, .run = own->run, .series = series};
    }
}

/* `all` has the newest first. */
static void choose(struct arena *arena, struct candidates all, enum selection_role role, struct selection *selection)
{
    struct candidates kept = {0}; /* the chosen, and those that they replace */
    int replaced = 0;

    for (int i = 0; i < all.count; i++) {
        struct candidate *own = all.items[i];
        struct candidates newer = at_place(arena, kept, own->place);

        own->is_chosen = true;
        FOR_EACH (other, newer) {
            bool replaces = (*other)->is_chosen && !complements(own, *other);

            (*other)->replaces_another |= replaces;
            own->is_chosen &= !replaces;
        }
        if (role == SELECT_BASELINE && own->is_chosen &&
            is_passed_over(own,
                           at_place(arena, (struct candidates){all.items + i + 1, all.count - i - 1}, own->place))) {
            own->is_chosen = false;
            LIST_ADD(arena, selection->omissions) =
                (struct omission){own->is_failed_check ? OMITTED_FAILED_CHECK : OMITTED_WEAK_RUN, .run = own->run};
            continue;
        }

        int known = selection->omissions.count;
        if (!own->is_chosen && !(role == SELECT_BASELINE && own->is_failed_check))
            omit_older_work(arena, selection, own, newer);
        if (own->is_chosen || selection->omissions.count > known)
            LIST_ADD(arena, kept) = own;
        replaced += !own->is_chosen;
        selection->has_failed_check |= role == SELECT_BASELINE && own->is_chosen && own->is_failed_check;
    }
    if (replaced)
        LIST_ADD(arena, selection->omissions) = (struct omission){OMITTED_REPLACED, .count = replaced};
}

/* Where a label is used again and again, a machine that was left out must not pass on its result from last time. */
static void find_outdated(struct arena *arena, struct candidates all, struct selection *selection)
{
    struct numbers renewals_s = {0};

    FOR_EACH (each, all) {
        if ((*each)->is_chosen)
            numbers_add(arena, &renewals_s,
                        (*each)->replaces_another && isfinite((*each)->started_s) ? (*each)->started_s : 0);
    }
    (void)statistics_median(renewals_s); /* which sorts them */

    FOR_EACH (each, all) {
        if ((*each)->is_chosen && (*each)->started_s + SITTING_S < renewals_s.items[renewals_s.count / 2])
            strings_add(arena, &selection->outdated, (*each)->run->name);
    }
}

static bool is_one_place(struct saved_runs runs)
{
    FOR_EACH (run, runs) {
        if (!is_same_place(place_of(run), place_of(runs.items)))
            return false;
    }
    return true;
}

/* A damaged run is known only by its folder's name, which starts with its time. An older run never stands in for it. */
static void omit_damaged(struct arena *arena, const struct store *store, struct selection *selection)
{
    bool is_one = is_one_place(selection->runs);

    FOR_EACH (damaged, store->damaged) {
        const char *host = run_folder_host_if_labelled(arena, damaged->name, selection->name);
        bool is_latest = host;

        for (int i = 0; i < selection->runs.count && is_latest; i++) {
            const char *name = selection->runs.items[i].name;
            const char *its_host = run_folder_host_if_labelled(arena, name, selection->name);

            is_latest = !(its_host && strcmp(name, damaged->name) > 0 && (is_one || text_equal(its_host, host)));
        }
        if (host || !run_folder_host_if_labelled(arena, damaged->name, ""))
            LIST_ADD(arena, selection->omissions) =
                (struct omission){OMITTED_DAMAGED_RUN, .damage = damaged->message, .host = is_one ? NULL : host,
                                  .may_hide_regression = is_latest};
    }
}

static bool is_failed_check(struct arena *arena, const struct saved_run *run)
{
    return *store_first_stated(run, COL(checked_against)) && !file_exists(run_folder_passed_path(arena, run->folder));
}

static void select_label(struct arena *arena, struct store *store, enum selection_role role,
                         struct selection *selection)
{
    struct saved_runs runs = store_runs(arena, store);
    struct candidates all = {0};

    for (int i = runs.count - 1; i >= 0 && *selection->name; i--) {
        const struct saved_run *run = &runs.items[i];

        if (!text_equal(store_first_stated(run, COL(label)), selection->name))
            continue;

        struct candidate *candidate = LIST_ADD(arena, all) = ARENA_NEW(arena, struct candidate, 1);
        *candidate = (struct candidate){
            .run = run,
            .place = place_of(run),
            .list =
                series_collect(arena, store_join_timings(arena, (struct saved_runs){&runs.items[i], 1}), NO_COLUMNS),
            .started_s = date_seconds(store_first_stated(run, COL(started_utc))),
            .is_failed_check = is_failed_check(arena, run),
        };
    }

    choose(arena, all, role, selection);
    for (int i = all.count - 1; i >= 0; i--) {
        if (all.items[i]->is_chosen)
            LIST_ADD(arena, selection->runs) = *all.items[i]->run;
    }
    if (role == SELECT_NEWEST)
        find_outdated(arena, all, selection);
    omit_damaged(arena, store, selection);
    selection->is_label = all.count;
}

static enum status select_path(struct arena *arena, struct store *results, const char *path,
                               struct selection *selection)
{
    if (!file_is_folder(path) || store_is_run_folder(arena, path))
        return store_load(arena, path, &LIST_ADD(arena, selection->runs));

    struct store other = {.folder = path};
    struct store *store =
        text_equal(path_resolve(arena, path), path_resolve(arena, results->folder)) ? results : &other;
    struct saved_runs runs = store_runs(arena, store);

    FOR_EACH (run, runs)
        LIST_ADD(arena, selection->runs) = *run;
    FOR_EACH (damaged, store->damaged)
        LIST_ADD(arena, selection->omissions) =
            (struct omission){OMITTED_DAMAGED_RUN, .damage = damaged->message, .may_hide_regression = true};
    if (!runs.count)
        return FAIL(STATUS_BAD_INPUT, "%s holds neither %s nor runs; name a run's folder, a label or a CSV file", path,
                    run_file_names[RUN_TIMINGS]);
    return STATUS_OK;
}

static enum status fail_to_find(struct arena *arena, const struct store *store, const struct selection *selection)
{
    struct string_set labels = {0};

    FOR_EACH (omission, selection->omissions) {
        if (omission->may_hide_regression)
            return FAIL(STATUS_BAD_INPUT, "the run labelled '%s' cannot be read: %s", selection->name,
                        omission->damage);
    }
    for (int i = store->runs.count - 1; i >= 0 && labels.keys.count < MOST_LABELS_LISTED; i--) {
        if (*store_first_stated(&store->runs.items[i], COL(label)))
            string_set_add(arena, &labels, store_first_stated(&store->runs.items[i], COL(label)));
    }
    strings_add(arena, &labels.keys, NULL);
    return FAIL(STATUS_BAD_INPUT, "'%s' is neither a file nor the label or name of a run in %s; %s", selection->name,
                store->folder,
                labels.keys.count > 1 ? text_suggest(arena, selection->name, labels.keys.items)
                                      : "label a run with --label, or name another folder with --results");
}

/* A bare word is a label before it is a path, so that a stray file of that name does not get in the way. */
static enum status select_runs(struct arena *arena, struct store *store, const char *wanted, enum selection_role role,
                               struct selection *selection)
{
    const char *named = path_join(arena, store->folder, wanted ? wanted : "newest");
    bool is_path = wanted && (file_exists(wanted) || file_is_out_of_reach(wanted));

    if (is_path && (path_has_folder(wanted) || text_ends_with(wanted, ".csv")))
        return select_path(arena, store, wanted, selection);
    if (!is_path && file_is_out_of_reach(named))
        return FAIL(STATUS_BAD_INPUT, "you have no permission to read the runs in %s", store->folder);
    if (!wanted && !store_runs(arena, store).count)
        return FAIL(STATUS_BAD_INPUT, "there are no saved runs in %s; make one, or name their folder with --results",
                    store->folder);
    if (!wanted) {
        LIST_ADD(arena, selection->runs) = store->runs.items[store->runs.count - 1];
        return STATUS_OK;
    }
    if (store_is_run_folder(arena, named))
        return select_path(arena, store, named, selection);

    select_label(arena, store, role, selection);
    if (selection->is_label)
        return STATUS_OK;
    return is_path ? select_path(arena, store, wanted, selection) : fail_to_find(arena, store, selection);
}

struct selection selection_of_runs(struct arena *arena, const char *name, struct saved_runs runs)
{
    return (struct selection){name, .runs = runs,
                              .list = series_collect(arena, store_join_timings(arena, runs), NO_COLUMNS)};
}

enum status selection_find(struct arena *arena, struct store *store, const char *wanted, enum selection_role role,
                           struct selection *selection)
{
    *selection = (struct selection){.name = wanted};
    TRY(select_runs(arena, store, wanted, role, selection));
    selection->list = selection_of_runs(arena, wanted, selection->runs).list;
    return STATUS_OK;
}

static bool concerns(struct arena *arena, const struct selection *whole, const struct omission *omission,
                     struct saved_runs runs)
{
    FOR_EACH (run, runs) {
        const char *host = run_folder_host_if_labelled(arena, run->name, whole->name);

        if (omission->run ? is_same_place(place_of(omission->run), place_of(run))
                          : !omission->host || !host || text_equal(omission->host, host))
            return true;
    }
    return false;
}

struct selection selection_narrow(struct arena *arena, const struct selection *whole, struct saved_runs wanted)
{
    struct saved_runs runs = {0};

    FOR_EACH (other, whole->runs) {
        bool is_kept = false;

        FOR_EACH (run, wanted)
            is_kept |=
                other->timings == run->timings || (whole->is_label && is_same_place(place_of(other), place_of(run)));
        if (is_kept)
            LIST_ADD(arena, runs) = *other;
    }

    struct selection narrow = selection_of_runs(arena, whole->name, runs);
    narrow.has_failed_check = whole->has_failed_check;
    FOR_EACH (omission, whole->omissions) {
        if (concerns(arena, whole, omission, wanted))
            LIST_ADD(arena, narrow.omissions) = *omission;
    }
    return narrow;
}

void selection_restore(struct arena *arena, struct selection *selection, struct omission *omission)
{
    struct omissions *omissions = &selection->omissions;
    struct saved_runs runs = {0};

    FOR_EACH (run, selection->runs)
        LIST_ADD(arena, runs) = *run;
    store_add_once(arena, &runs, *omission->run);
    selection->runs = runs;
    LIST_ADD(arena, selection->list) = *omission->series;
    memmove(omission, omission + 1, (size_t)(omissions->items + --omissions->count - omission) * sizeof *omission);
}

static bool has_run(struct saved_runs runs, const char *name)
{
    FOR_EACH (run, runs) {
        if (text_equal(run->name, name))
            return true;
    }
    return false;
}

struct selection_move selection_label_move(struct arena *arena, const char *results, const char *label,
                                           const char *run_name)
{
    struct store with = {.folder = results, .is_quiet = true};
    struct store without = {.folder = results, .is_read = true};
    struct saved_runs all = store_runs(arena, &with);
    const struct saved_run *own = NULL;

    FOR_EACH (run, all) {
        if (text_equal(run->name, run_name))
            own = run;
        else
            LIST_ADD(arena, without.runs) = *run;
    }
    if (!own)
        return (struct selection_move){0};

    struct selection was = {.name = label};
    struct selection is = {.name = label};
    select_label(arena, &without, SELECT_BASELINE, &was);
    select_label(arena, &with, SELECT_BASELINE, &is);

    struct selection_move move = {has_run(is.runs, run_name), .is_failed_check = is_failed_check(arena, own)};
    FOR_EACH (run, was.runs) {
        if (is_same_place(place_of(run), place_of(own)) && has_run(is.runs, run->name) != move.is_taken)
            strings_add(arena, &move.others, run->name);
    }
    return move;
}
