/* The view of compare and check: a comparison with all that there is to say of it, for a person or a program. */
#pragma once

#include "analysis/changes.h"
#include "analysis/comparison.h"
#include "report/output.h"

struct entry {
    const struct finding *finding;
    const char *name; /* its mode, and whatever else it takes to tell it from the others */
    const char *reason;
    const char *cause;
    struct strings notes;
    struct call_changes calls;

    /* In a cluster, a person is shown only the worst of a node's findings with one verdict. */
    bool is_folded;
    const char *fold_name; /* of that worst one, if it stands for others; or NULL */
};

/* A change in the stack, and how widely it was seen. */
struct tallied_change {
    struct change change;
    const char *stack; /* the new one, if there are several */
    int hosts;
};

struct comparison_report {
    struct arena *arena;
    const struct comparison *comparison;
    const char *title;     /* the user's, or NULL */
    struct entry *entries; /* among many machines: the pooled ones, then the worst first */
    int count;
    struct tallied_change *changes;
    int change_count;
    struct strings warnings;
    struct omissions omissions[2]; /* of the old side and of the new */
};

struct comparison_report comparison_report_make(struct arena *arena, const struct comparison *comparison);

/* comparison_document.c. A terminal shows the end, so the verdict is there. A page has it first, and charts. */
void comparison_add_to_document(struct document *document, const struct comparison_report *report);
void comparison_add_page(struct chart_writer *writer, const struct comparison_report *report);

/* comparison_figures.c */
void comparison_draw(struct chart_writer *writer, const struct comparison_report *report);

/* comparison_data.c. The CSV has a row for each finding. Only saving the page of --out can fail. */
enum status comparison_print(struct arena *arena, const struct settings *settings, const struct comparison *comparison);

/* That of the page's files. */
#define COMPARISON_PAGE "verdict"
