/* The commands. One that has told the user of its trouble itself leaves an empty message. */
#pragma once

#include "run/settings.h"

enum status command_run(struct arena *arena, const struct settings *settings);
enum status command_compare(struct arena *arena, const struct settings *settings);
enum status command_check(struct arena *arena, const struct settings *settings);
enum status command_history(struct arena *arena, const struct settings *settings);
enum status command_report(struct arena *arena, const struct settings *settings);
enum status command_profile(struct arena *arena, const struct settings *settings);
enum status command_verify(struct arena *arena, const struct settings *settings);
enum status command_stacks(struct arena *arena, const struct settings *settings);
enum status command_doctor(struct arena *arena, const struct settings *settings);
