/* The accuracy below which a well-known workload has surely gone wrong. */
#pragma once

#include "worker/job.h"

/* 0 unless it is a shipped net on a known data set, shuffled, at the default batch size and rate. */
double min_accuracy_of(const struct job *job);
