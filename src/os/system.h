/* What the rest of os/ needs from the file of each operating system, such as linux.c. For os/ only. */
#pragma once

#include "os/process.h"

extern const char system_library_path_variable[];

/* The folders in a value of that variable, or of PATH. It may be NULL. */
struct strings system_split_path(struct arena *arena, const char *list);

/* With '/' between its parts, and as the system spells it. */
char *system_path_as_ours(struct arena *arena, const char *path);
char *system_path_as_native(struct arena *arena, const char *path);

/* Where programs keep a user's files: `under_home`, or the system's counterpart. NULL with no home. */
const char *system_user_folder(struct arena *arena, const char *under_home);

/* Why a library did not load, given the loader's words; NULL if it is simply not there. */
const char *system_explain_load(struct arena *arena, const char *name, const char *error);

/* Where a program's name is looked up, and what may be missing from its end. The endings are NULL-terminated. */
struct strings system_program_folders(struct arena *arena);
extern const char *const system_program_endings[];

/* Whether the terminal on standard error knows escape sequences. */
bool system_terminal_draws(void);

/* The file descriptors of our shared memory, which a child must keep. */
struct file_handles LIST_OF(int);
struct file_handles system_shared_handles(struct arena *arena);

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

/* "exited with code 3", or the like. */
const char *system_describe_end(struct arena *arena, int exit_code, int signal);

/* What posix.c needs in turn, on the systems that use it. */

/* The system's own part of process_set_up(). */
void posix_set_up(void);

/* An empty file in memory that has no name and closes on exec, or -1 with errno. */
int posix_anonymous_file(void);

/* For linux_audit.c: as library_list_mapped(), of any process that we may look into. */
struct strings linux_list_mapped(struct arena *arena, int process_id);

/* And what it offers them. */
bool posix_is_among(struct process_ids ids, int id);
