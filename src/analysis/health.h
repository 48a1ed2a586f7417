/* What can go wrong between two series besides their speed: crashes, accuracy, and the costs around the training. */
#pragma once

#include "analysis/series.h"

/* Bits: what a reader should know, though it decides no verdict. */
enum symptom {
    SYMPTOM_ERROR_GREW = 1 << 0,
    SYMPTOM_ACCURACY_DIPPED = 1 << 1,
    SYMPTOM_MEMORY = 1 << 2,
    SYMPTOM_EVALUATION = 1 << 3,
    SYMPTOM_SETUP = 1 << 4,
    SYMPTOM_DISTURBED = 1 << 5,
    SYMPTOM_LAST = SYMPTOM_DISTURBED,
};

unsigned health_symptoms(const struct series *before, const struct series *after);

/* Whether a larger share of the processes died; and whether by more than chance explains. */
bool health_crashes_more(const struct series *before, const struct series *after);
bool health_crashes_surely_more(const struct series *before, const struct series *after);

struct accuracy_fall {
    bool is_real; /* more than rounding explains */
    double before;
    double after;
};

/* For two series of one workload, at the last epoch that both have reached. */
struct accuracy_fall health_accuracy_fall(const struct series *before, const struct series *after);
