#include "cli/options.h"

#include <limits.h>

#include "engines/engine.h"
#include "render/formats.h"

#define AT(field) offsetof(struct settings, field)

enum {
    FOR_ALL = 2 * FOR_DOCTOR - 1,
    FOR_TIMING = FOR_RUN | FOR_PROFILE,
    FOR_TRAINING = FOR_TIMING | FOR_VERIFY,
    FOR_WORKERS = FOR_TRAINING | FOR_CHECK | FOR_STACKS | FOR_DOCTOR,
    FOR_DATA = FOR_TRAINING | FOR_CHECK | FOR_DOCTOR,
    FOR_VERDICTS = FOR_RUN | FOR_COMPARE | FOR_CHECK | FOR_HISTORY,
    FOR_RESULTS = FOR_VERDICTS | FOR_PROFILE | FOR_REPORT,
};

static const char *const GRAPHS_CHOICES[] = {"auto", "off", NULL};

/* clang-format off */
const struct command commands[] = {
    {"run", FOR_RUN, "", 0, 0, "Train and time. This is the default.", command_run},
    {"compare", FOR_COMPARE, "OLD [NEW]", 1, 2,
     "Give a verdict per mode, and its likely cause. With one run, compare its stacks.", command_compare},
    {"check", FOR_CHECK, "BASELINE", 1, 1, "Run a baseline's workload again, and compare.", command_check},
    {"history", FOR_HISTORY, "", 0, 0, "Show every saved run over time, with stack changes marked.", command_history},
    {"report", FOR_REPORT, "[RUN...]", 0, INT_MAX, "Make tables and charts from saved runs.", command_report},
    {"profile", FOR_PROFILE, "", 0, 0, "Time each kernel or library call of a step.", command_profile},
    {"verify", FOR_VERIFY, "", 0, 0, "Hold every mode's outputs and gradients against float64.", command_verify},
    {"stacks", FOR_STACKS, "", 0, 0, "List the CUDA and cuDNN installs on this machine.", command_stacks},
    {"doctor", FOR_DOCTOR, "", 0, 0, "Find what is broken, and print the fix.", command_doctor},
    {0},
};

const struct option options[] = {
    {"--mode", "LIST", OPTION_TEXT, AT(modes), FOR_TRAINING, .fallback = "all",
     .help = "cpu, cuda, cudnn, or all that can run here"},
    {"--net", "NAME|FILE", OPTION_TEXT, AT(nets), FOR_TRAINING, .fallback = "lenet5",
     .help = "lenet5, lenet5-classic, mlp, vgg or a net file; several make a sweep"},
    {"--epochs", "N", OPTION_WHOLE, AT(epochs), FOR_TIMING, .fallback = "1", .least = 1, .most = 100000,
     .help = "passes over the training images"},
    {"--batch", "N", OPTION_TEXT, AT(batches), FOR_TRAINING, .fallback = "64",
     .help = "images per step; several make a sweep"},
    {"--steps", "N", OPTION_WHOLE, AT(steps), FOR_TIMING, .least = 1, .most = INT_MAX,
     .help = "end the training after so many steps"},
    {"--optimizer", "NAME", OPTION_CHOICE, AT(optimizer), FOR_TRAINING, .fallback = "nesterov",
     .choices = optimizer_names, .help = "nesterov, adam or sgd"},
    {"--lr", "X", OPTION_REAL, AT(rate), FOR_TRAINING, .most = 1000000,
     .help = "the learning rate; by default 0.01, and for adam 0.001"},
    {"--seed", "N", OPTION_WHOLE, AT(seed), FOR_TIMING, .fallback = "123", .most = INT_MAX,
     .help = "of the initial weights and the order of images"},
    {"--no-shuffle", NULL, OPTION_SWITCH, AT(no_shuffle), FOR_TIMING,
     .help = "take the images in the order of their file"},
    {"--precision", "NAME", OPTION_CHOICE, AT(precision), FOR_TRAINING, .fallback = "fp32",
     .choices = precision_names, .help = "fp32, or in the cudnn mode tf32, bf16 or fp16"},
    {"--api", "NAME", OPTION_CHOICE, AT(api), FOR_TRAINING, .fallback = "auto",
     .choices = cudnn_api_names, .help = "of cuDNN: graph, legacy, or auto for graph where it can be"},
    {"--algo", "HOW", OPTION_TEXT, AT(algo), FOR_TRAINING, .fallback = "autotune",
     .help = "autotune, heuristic, or pins such as conv2.forward=fft"},
    {"--graphs", "WHEN", OPTION_CHOICE, AT(graphs_off), FOR_TRAINING, .fallback = "auto",
     .choices = GRAPHS_CHOICES, .help = "auto or off, for CUDA graphs"},
    {"--threads", "N", OPTION_WHOLE, AT(threads), FOR_TRAINING, .least = 1, .most = 1024,
     .help = "of the cpu mode; by default the usable cores"},
    {"--device", "N", OPTION_WHOLE, AT(device), FOR_TRAINING | FOR_CHECK | FOR_DOCTOR, .fallback = "0", .most = 1023,
     .help = "the GPU, as CUDA numbers them"},
    {"--repeat", "N", OPTION_WHOLE, AT(repeat), FOR_TIMING, .fallback = "1", .least = 1, .most = 10000,
     .help = "fresh processes per mode and stack, interleaved"},
    {"--stack", "[NAME=]DIR[:DIR...]", OPTION_TEXTS, AT(stacks), FOR_WORKERS,
     .help = "an install of CUDA or cuDNN to use, with @12 for one of several; repeat it to compare"},
    {"--timeout", "SECONDS", OPTION_REAL, AT(timeout_s), FOR_WORKERS, .fallback = "300", .most = 1000000,
     .help = "kill a worker that shows no sign of life for so long"},
    {"--data", "DIR", OPTION_PATH, AT(data), FOR_DATA, .variable = "BENCH_DATA",
     .help = "a folder with the four IDX files"},
    {"--dataset", "NAME", OPTION_TEXT, AT(dataset), FOR_TRAINING | FOR_DOCTOR,
     .help = "mnist, fashion-mnist, or one of several in --data"},
    {"--offline", NULL, OPTION_SWITCH, AT(offline), FOR_DATA, .variable = "BENCH_OFFLINE",
     .help = "never download"},
    {"--init", "FILE", OPTION_PATH, AT(init), FOR_TIMING,
     .help = "start from these weights, in safetensors"},
    {"--save", "FILE", OPTION_PATH, AT(save), FOR_RUN,
     .help = "save the final weights; needs a single mode and stack"},
    {"--label", "TEXT", OPTION_TEXT, AT(label), FOR_TIMING | FOR_CHECK, .fallback = "",
     .help = "a name to find this run by"},
    {"--results", "DIR", OPTION_PATH, AT(results), FOR_RESULTS, .fallback = "results", .variable = "BENCH_RESULTS",
     .help = "where runs are kept"},
    {"--encoding", "NAME", OPTION_TEXT, AT(encoding), FOR_RESULTS | FOR_TRAINING,
     .help = "of CSV and net files that are not in UTF-8, such as gbk or windows-1251"},
    {"--threshold", "PERCENT", OPTION_REAL, AT(threshold_percent), FOR_VERDICTS | FOR_REPORT, .fallback = "5",
     .most = 1000, .help = "the smallest change that counts"},
    {"--force", NULL, OPTION_SWITCH, AT(force), FOR_COMPARE | FOR_CHECK,
     .help = "compare runs that differ in workload or hardware"},
    {"--baseline", "RUN", OPTION_TEXT, AT(baseline), FOR_HISTORY,
     .help = "the run to hold the others against; by default the first"},
    {"--by", "COLUMN", OPTION_TEXT, AT(by), FOR_REPORT,
     .help = "what makes a row: stack, label, host, gpu, batch, net or any other column"},
    {"--out", "DIR", OPTION_PATH, AT(out), FOR_REPORT | FOR_HISTORY,
     .help = "write the tables and charts there"},
    {"--format", "NAME", OPTION_CHOICE, AT(format), FOR_ALL, .fallback = "table", .choices = format_names,
     .help = "table, md, csv or json; for report also html or github-benchmark"},
    {"--help", NULL, OPTION_SWITCH, AT(help), FOR_ALL, .help = "show this"},
    {"--version", NULL, OPTION_SWITCH, AT(version), FOR_ALL, .help = "show the version"},
    {0},
};
/* clang-format on */
