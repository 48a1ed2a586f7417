/* The one table of commands and the one of flags. Parsing, defaults and help all come from them. */
#pragma once

#include "run/settings.h"

enum command_bit {
    FOR_RUN = 1 << 0,
    FOR_COMPARE = 1 << 1,
    FOR_CHECK = 1 << 2,
    FOR_HISTORY = 1 << 3,
    FOR_REPORT = 1 << 4,
    FOR_PROFILE = 1 << 5,
    FOR_VERIFY = 1 << 6,
    FOR_STACKS = 1 << 7,
    FOR_DOCTOR = 1 << 8,
    FOR_CAPTURE = 1 << 9,
    FOR_RUNS = 1 << 15,

    FOR_COMMAND = 1 << 16, /* no command of ours: the flag may stand beside `-- COMMAND` */
    FOR_OPS = 1 << 17,     /* likewise, beside --ops */
};

struct command {
    const char *name; /* NULL ends the table */
    enum command_bit bit;
    const char *arguments;
    int least_arguments;
    int most_arguments;
    const char *help;
    enum status (*run)(struct arena *arena, const struct settings *settings);
};

enum option_kind {
    OPTION_SWITCH, /* bool */
    OPTION_TEXT,   /* const char * */
    OPTION_PATH,   /* the same, with ~/ expanded */
    OPTION_TEXTS,  /* struct strings: it may be given several times */
    OPTION_WHOLE,  /* int, from `least` to `most` */
    OPTION_REAL,   /* double, above 0 and up to `most` */
    OPTION_CHOICE, /* int, an index into `choices` */
};

struct option {
    const char *name; /* NULL ends the table */
    const char *value_name;
    enum option_kind kind;
    size_t offset; /* in struct settings */
    unsigned commands;
    const char *help;
    const char *fallback; /* the default, as a user would write it */
    const char *variable; /* of the environment, which goes before the default */
    int least;
    int most;
    bool takes_all; /* the word "all" is -1 */
    const char *const *choices;
};

extern const struct command commands[];
extern const struct option options[];

/* parse.c. `command` is NULL if none was named. */
enum status options_parse(struct arena *arena, int count, char **words, const struct command **command,
                          struct settings *settings);

/* Sets one flag, as if the user had given it. */
enum status options_set(struct arena *arena, const char *name, const char *value, struct settings *settings);

/* help.c has the words that --help shares with the man page. The meanings go by exit code, and end in NULL. */
extern const char options_purpose[];
extern const char options_run_meaning[];
extern const char *const options_exit_meanings[];

/* With NULL, for the program as a whole. */
char *options_help(struct arena *arena, const char *program, const struct command *command);

/* commands.c. One that has told the user of its trouble itself leaves an empty message. */
enum status command_run(struct arena *arena, const struct settings *settings);
enum status command_compare(struct arena *arena, const struct settings *settings);
enum status command_check(struct arena *arena, const struct settings *settings);
enum status command_history(struct arena *arena, const struct settings *settings);
enum status command_runs(struct arena *arena, const struct settings *settings);
enum status command_report(struct arena *arena, const struct settings *settings);
enum status command_profile(struct arena *arena, const struct settings *settings);
enum status command_verify(struct arena *arena, const struct settings *settings);
enum status command_capture(struct arena *arena, const struct settings *settings);
enum status command_stacks(struct arena *arena, const struct settings *settings);
enum status command_doctor(struct arena *arena, const struct settings *settings);
