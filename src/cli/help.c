/* What --help prints. */
#include "cli/options.h"

enum { NAME_COLUMNS = 22 };

const char options_purpose[] =
    "Trains LeNet-5 on MNIST on the CPU, with its own CUDA kernels and with cuDNN, and times it.";
const char options_run_meaning[] = "A RUN is a label, a run's name, a run's folder or a CSV file.";
const char *const options_exit_meanings[] = {
    "done", "could not run", "bad input", "a regression", "inconclusive or not comparable", NULL,
};

static void add_entry(struct text *text, const char *name, const char *value, const char *help)
{
    struct text usage = text_new(text->arena);

    text_add(&usage, "%s %s", name, value ? value : "");
    if (usage.length >= NAME_COLUMNS)
        text_add(text, "  %s\n  %*s%s", usage.bytes, NAME_COLUMNS, "", help);
    else
        text_add(text, "  %-*s%s", NAME_COLUMNS, usage.bytes, help);
}

static void add_flags(struct text *text, const struct command *command)
{
    text_add(text, "\nFlags of %s:\n", command->name);
    for (const struct option *option = options; option->name; option++) {
        if (!(option->commands & command->bit))
            continue;
        add_entry(text, option->name, option->value_name, option->help);
        if (option->fallback && *option->fallback)
            text_add(text, " [%s]", option->fallback);
        if (option->variable)
            text_add(text, " [$%s]", option->variable);
        text_add(text, "\n");
    }
}

char *options_help(struct arena *arena, const char *program, const struct command *command)
{
    struct text text = text_new(arena);

    if (command) {
        text_add(&text, "Usage: %s %s %s%s[FLAG...]\n\n%s\n", program, command->name, command->arguments,
                 *command->arguments ? " " : "", command->help);
        add_flags(&text, command);
        return text.bytes;
    }

    text_add(&text, "Usage: %s [COMMAND] [FLAG...]\n       %s [FLAG...] -- PROGRAM [ARGUMENT...]\n\n%s\n\nCommands:\n",
             program, program, options_purpose);
    for (command = commands; command->name; command++) {
        add_entry(&text, command->name, command->arguments, command->help);
        text_add(&text, "\n");
    }
    add_flags(&text, &commands[0]);

    text_add(&text, "\n%s\nExit codes:", options_run_meaning);
    for (int code = 0; options_exit_meanings[code]; code++)
        text_add(&text, " %d %s%s", code, options_exit_meanings[code], options_exit_meanings[code + 1] ? "," : ".\n");
    return text.bytes;
}
