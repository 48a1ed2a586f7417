/* What OpenMP's environment variables may do to a run. */
#pragma once

#include "base/status.h"

/*
 * With OMP_PROC_BIND or OMP_PLACES set, OpenMP ties the first thread to one core as it loads, and child processes
 * inherit that. This gives it all of OpenMP's places back. A team's other threads are still bound.
 */
void openmp_release_first_thread(void);

/* Fails unless every parallel region gets so many threads. A team with one missing would wait for ever. */
enum status openmp_check_threads(int wanted);
