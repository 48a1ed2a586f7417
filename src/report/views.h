/* What the commands print, but for a comparison. The first views each have a file of their name. */
#pragma once

#include "analysis/timeline.h"
#include "capture/capture.h"
#include "doctor/doctor.h"
#include "render/formats.h"
#include "run/devices.h"
#include "run/experiment.h"

/* Of a run, or one for each GPU: a table of times, whether it will do as a baseline, and its stacks against each other.
 */
void summary_print(struct arena *arena, const struct settings *settings, struct runs runs);

/* That advice comes at once, while the old stack is still there to be measured again. */
void summary_add_advice(struct document *document, const struct selection *run, struct comparison_options options,
                        const char *program);

/* Draws the charts of a run that was saved, and says where it is. */
void summary_finish_folder(struct arena *arena, const struct run *run, bool with_layers);

/* Says so if the run takes over its label from another, or fails to. */
void summary_note_label(struct arena *arena, const struct settings *settings, const struct run *run);

/* A page of tables and charts from saved runs. */
enum status page_print(struct arena *arena, const struct settings *settings, struct saved_runs runs);

void runs_print(struct arena *arena, struct saved_runs runs, enum format format);

/* A timeline for a person, or a row for each run and mode for a program. */
enum status history_print(struct arena *arena, const struct settings *settings, const struct timeline *timeline);

/* Where the time of a step goes. A program gets a row for each call and algorithm, with its median. */
void profile_print(struct arena *arena, const struct run *run, enum format format);

/* The calls that were found, and those that were left out. */
void capture_print(const struct capture *capture, enum format format);

/* inspection.c */
void report_doctor(struct document *document, const struct examination *examination);
json_t *report_doctor_json(const struct examination *examination);

/* `program` is this program as the user calls it. */
void report_stacks(struct document *document, const struct inventory *inventory, const char *program);
void report_verify(struct document *document, const struct verification *verification);
