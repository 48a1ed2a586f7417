/* A comparison with all that there is to say of it, ready to be shown to a person or given to a program. */
#pragma once

#include <jansson.h>

#include "analysis/comparison.h"
#include "render/document.h"
#include "tracking/call_changes.h"
#include "tracking/changes.h"

struct entry {
    const struct finding *finding;
    const char *name; /* its mode, and whatever else it takes to tell it from the others */
    const char *reason;
    const char *cause;
    struct strings notes;
    struct call_changes calls;
};

/* A change in the stack, and how widely it was seen. */
struct tallied_change {
    struct change change;
    const char *stack; /* the new one, if there are several */
    int hosts;
};

struct account {
    struct arena *arena;
    const struct comparison *comparison;
    struct entry *entries; /* among many machines: the pooled ones, then the worst first */
    int count;
    struct tallied_change *changes;
    int change_count;
};

struct account account_make(struct arena *arena, const struct comparison *comparison);

/* account_document.c */
void account_add_to_document(const struct account *account, struct document *document);

/* account_data.c. The table has a row for each finding. */
struct table *account_table(const struct account *account);
json_t *account_json(const struct account *account);
