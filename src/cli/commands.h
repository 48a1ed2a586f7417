/*
 * The commands, each in a file of its name. One that has told the user of its trouble itself leaves an empty message.
 */
#pragma once

#include "render/document.h"
#include "results/store.h"
#include "run/run.h"

enum status command_run(struct arena *arena, const struct settings *settings);
enum status command_compare(struct arena *arena, const struct settings *settings);
enum status command_check(struct arena *arena, const struct settings *settings);
enum status command_history(struct arena *arena, const struct settings *settings);
enum status command_report(struct arena *arena, const struct settings *settings);
enum status command_profile(struct arena *arena, const struct settings *settings);
enum status command_verify(struct arena *arena, const struct settings *settings);
enum status command_stacks(struct arena *arena, const struct settings *settings);
enum status command_doctor(struct arena *arena, const struct settings *settings);

/* For a command to end with, when the user has been told all. */
enum status command_told(enum status status);

/* Prints `data` as CSV or JSON, or the document in the other formats. */
void command_print(const struct settings *settings, const struct document *document, const struct table *data);

/* What run, check and profile share. `outcome` is the worst that happened, of which the user has been told. */
enum status command_measure(struct arena *arena, const struct experiment *experiment, struct run *run,
                            enum status *outcome);

/* The whole of a command that trains as its flags say, and then shows the run if anything was measured. */
enum status command_measure_and_present(struct arena *arena, const struct settings *settings,
                                        void (*present)(struct arena *, const struct settings *, const struct run *));

/* Draws a saved run's charts, and says where it is. */
void command_finish_folder(struct arena *arena, const struct run *run, bool with_layers);

/* A run that has just ended, as if it had been read back. */
struct saved_runs command_as_saved(struct arena *arena, const struct run *run);
