/* What the rest of os/ needs from the file of each operating system, such as linux.c. For os/ only. */
#pragma once

#include "os/process.h"

extern const char system_library_path_variable[];
extern const char system_path_separator[]; /* between the folders of that variable, and of PATH */

/* When the machine runs out of memory, the kernel should take this child, and not the parent with its results. */
void system_sacrifice_first(struct arena *arena, int process_id);

/* From now on, a descendant whose parent ends becomes our child, and so stays a descendant. */
void system_adopt_orphans(void);

/* Ours, also those that have ended and are not reaped; but not `spared` and theirs. */
struct process_ids system_list_descendants(struct arena *arena, struct process_ids spared);

/* Returns whether it was a child of ours that had ended. It is then gone. */
bool system_reap(int process_id);

/* In place of process_end_with_parent(). */
void system_interrupt_with_parent(void);

/* Whether we were started with an interrupt ignored, as by nohup. */
bool system_ignores_interrupts(void);

const char *system_signal_name(int signal);

/* What posix.c needs in turn, on the systems that use it. */

void posix_name_process(const char *name);

/* An empty file in memory that has no name and closes on exec, or -1 with errno. */
int posix_anonymous_file(void);
