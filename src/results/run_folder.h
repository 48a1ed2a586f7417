/* A run and its folder. Nobody else writes there, and every file in it is whole at every moment. */
#pragma once

#include "model/op_file.h"
#include "results/columns.h"

enum { RESULTS_FORMAT = 1 };

enum run_file { RUN_LOSS, RUN_CALLS, RUN_LIBRARIES, RUN_TIMINGS, RUN_FILE_COUNT };

extern const char *const run_file_names[RUN_FILE_COUNT];

/* What ties a row of the other files to a process in timings.csv. */
#define RUN_PROCESS_COLUMNS COLUMNS(COL(mode), COL(stack), COL(net), COL(batch), COL(repeat))

/* What `check` needs to repeat a workload, and the files that hold it. */
struct run_workload {
    const struct net *net;
    float *initial;            /* NULL unless the weights came from a file */
    const struct op_file *ops; /* in place of both */
};

/* A process's rows of loss.csv, as numbers: they can be many. */
struct run_curve {
    const struct table *process; /* one row, with RUN_PROCESS_COLUMNS */
    const float *losses;         /* of step 1, step 1 + stride, and so on */
    int count;
    int stride;
    int epoch_steps;
    int first_row;
};

/* How much of a table a file holds. */
struct run_extent {
    int rows;
    int columns;
    size_t bytes;
};

struct run {
    struct arena *arena;
    const char *folder;
    struct table *identity;              /* one row: what every row of timings.csv says of the run and the machine */
    struct table *files[RUN_FILE_COUNT]; /* a row must not change once it is saved; loss.csv's are in `curves` */
    struct run_curve *curves;
    int curve_count;
    int loss_rows;
    struct run_workload *workloads;
    int workload_count;
    int workloads_saved;
    struct run_extent visible[RUN_FILE_COUNT];
    struct run_extent spare[RUN_FILE_COUNT];
    bool exists;  /* the folder */
    bool saved;   /* all of the run is in it */
    bool is_full; /* a file has reached the size that can be read back, so no later save can work */
};

/* Names the run, and makes sure that `results` can be written to. The folder appears with the first save. */
enum status run_folder_begin(struct arena *arena, const char *results, const char *label, struct run *run);

void run_folder_attach_workload(struct run *run, const struct net *net, const float *initial);
void run_folder_attach_ops(struct run *run, const struct op_file *ops);

/* Adds a row to timings.csv, with the run's identity in it. */
void run_add_timing(struct run *run);

/* Copies it in. */
void run_add_curve(struct run *run, struct run_curve curve);

/* Writes what is new. Each call makes up for those that failed before it. */
enum status run_folder_save(struct run *run);

/* After the last save: removes the spare copies. */
void run_folder_end(struct run *run);

/* A file that is there only if the run was a check, and passed. */
char *run_folder_passed_path(struct arena *arena, const char *folder);

/* What a folder's name tells when its files cannot be read: the host, simplified; NULL unless it has that label. */
const char *run_folder_host_if_labelled(struct arena *arena, const char *name, const char *label);

/* Where a run folder keeps a net or operations, and the initial weights if they came from a file. */
char *run_folder_net_path(struct arena *arena, const char *folder, const char *net_name, const char *net_hash);
char *run_folder_ops_path(struct arena *arena, const char *folder, const char *name, const char *hash);
char *run_folder_initial_path(struct arena *arena, const char *folder);

/* And the output of a command that failed. Names are simplified, so the stack's number keeps two of them apart. */
char *run_folder_output_path(struct arena *arena, const char *folder, const char *stack, int stack_number, int repeat);
