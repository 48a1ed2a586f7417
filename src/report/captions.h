/* The words that every view uses: for a workload, a value, a series, a change and a call. */
#pragma once

#include "analysis/changes.h"
#include "analysis/pivot.h"
#include "results/modes.h"

enum { CAPTION_MOST_LISTED = 12 };

/* "lenet5 on MNIST, batch 64, nesterov", from what the series have in common. */
const char *caption_workload(struct arena *arena, struct series_list list);

/* False if --steps cut some short. */
bool caption_times_epochs(struct series_list list);

/* " -- COMMAND" if that is what was timed, or "". */
const char *caption_command(struct arena *arena, struct series_list list);

/* Whether all are replays of operations. */
bool caption_is_of_ops(struct series_list list);

/* "Time per epoch", or "Time for 50 steps". */
const char *caption_time_title(struct arena *arena, struct series_list list);

/* The GPUs' names, or failing that the CPUs'. */
const char *caption_hardware(struct arena *arena, struct series_list list);

/* A value with what it is: "batch 64", "cuDNN 9.14.0", or just "before" for a label. */
const char *caption_phrase(struct arena *arena, const struct column *column, const char *value);

/* The phrases of those of `columns` that the series states. */
const char *caption_cells(struct arena *arena, const struct series *series, struct columns columns);

/* Those of its keys in a pivot, but for `left_out`; and the same after its mode: "CUDA+cuDNN, old". */
const char *caption_series(struct arena *arena, const struct pivot *pivot, const struct series *series,
                           struct columns left_out);
const char *caption_mode_and_series(struct arena *arena, const struct pivot *pivot, const struct series *series,
                                    struct columns left_out);

/* "driver 575.57, not 580.82". */
const char *caption_contrast(struct arena *arena, const struct column *column, const char *value, const char *usual);

/* A column as a table's heading. */
const char *caption_heading(const struct column *column);

/* The first few, and how many more there are. */
const char *caption_list(struct arena *arena, struct strings items, const char *separator);

/* With no separator if either is empty. */
const char *caption_join(struct arena *arena, const char *one, const char *separator, const char *other);

/* "cuDNN 9.14.0 → 9.19.0, driver 550.54 → 580.95", or "". */
const char *caption_changes(struct arena *arena, struct changes changes);

/* Its time, or "wrong" or "failed". */
const char *caption_time(struct arena *arena, const struct series *series);

/* Why our cudnn mode is slower than our cuda mode, if some row shows that; or NULL. */
const char *caption_slow_cudnn(const struct pivot *pivot);

/* Of a series that was disturbed: "a thermal slowdown". */
const char *caption_disturbance(const struct series *series);

/* The noise between days, and where the figure is from. */
const char *caption_noise(struct arena *arena, struct day_noise noise);

/* A fused kernel lists its layers and directions side by side. These take a list apart, or put it on lines. */
struct strings calls_split(struct arena *arena, const char *list);
const char *calls_lines(struct arena *arena, const char *list);

/* "conv2 forward", or for a fused kernel "the kernel of ...". */
const char *calls_title(struct arena *arena, const struct call_site *site);
