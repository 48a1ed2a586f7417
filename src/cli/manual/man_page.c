/* Run by the build: prints the man page, from the tables of commands and flags. */
#include <stdio.h>

#include "cli/options.h"
#include "version.h"

static const char EXAMPLES[] = ".SH EXAMPLES\n"
                               ".TP\n.B lenet\\-bench \\-\\-label before \\-\\-repeat 10\n"
                               "Measure a baseline.\n"
                               ".TP\n.B lenet\\-bench check before\n"
                               "After an upgrade, run the same again, and get a verdict.\n"
                               ".TP\n.B lenet\\-bench \\-\\-stack old=DIR \\-\\-stack new=DIR \\-\\-repeat 10\n"
                               "Measure two installs in turn.\n"
                               ".TP\n.B lenet\\-bench \\-\\-label before \\-\\-repeat 10 \\-\\- python train.py\n"
                               "Measure a baseline of your own program.\n"
                               ".SH SEE ALSO\n"
                               "The full manual is in share/doc/lenet\\-bench, under the prefix of this install.\n";

/* As text that roff leaves alone, even at the start of a line. */
static const char *plain(struct arena *arena, const char *words)
{
    struct text text = text_new(arena);

    text_add(&text, "\\&");
    for (; *words; words++)
        text_add(&text, *words == '-' ? "\\-" : *words == '\\' ? "\\e" : "%c", *words);
    return text.bytes;
}

static void print_entry(struct arena *arena, const char *name, const char *value, const char *help)
{
    printf(".TP\n\\fB%s\\fR \\fI%s\\fR\n%s\n", plain(arena, name), plain(arena, value ? value : ""),
           plain(arena, help));
}

static void print_flag(struct arena *arena, const struct option *option)
{
    struct text users = text_new(arena);
    bool is_for_all = true;

    for (const struct command *command = commands; command->name; command++) {
        if (option->commands & command->bit)
            text_add_item(&users, ", ", "%s", command->name);
        else
            is_for_all = false;
    }

    print_entry(arena, option->name, option->value_name, option->help);
    printf(".br\nFor %s.\n", is_for_all ? "every command" : users.bytes);
    if (option->fallback && *option->fallback)
        printf("The default is \\fB%s\\fR.\n", plain(arena, option->fallback));
}

int main(void)
{
    SCOPED_ARENA(arena);

    puts(".TH LENET\\-BENCH 1 \"\" \"lenet\\-bench " BENCH_VERSION "\"\n.nh\n.ad l");
    puts(".SH NAME\nlenet\\-bench \\- time LeNet\\-5 training on the CPU, with CUDA and with cuDNN");
    puts(".SH SYNOPSIS\n\\fBlenet\\-bench\\fR [\\fICOMMAND\\fR] [\\fIFLAG\\fR...]");
    printf(".SH DESCRIPTION\n%s\n.SH COMMANDS\n", plain(&arena, options_purpose));
    for (const struct command *command = commands; command->name; command++)
        print_entry(&arena, command->name, command->arguments, command->help);
    printf(".PP\n%s\n.SH FLAGS\n", plain(&arena, options_run_meaning));
    for (const struct option *option = options; option->name; option++)
        print_flag(&arena, option);

    puts(".SH ENVIRONMENT");
    for (const struct option *option = options; option->name; option++) {
        if (option->variable)
            print_entry(&arena, option->variable, NULL, text_format(&arena, "the default for %s", option->name));
    }
    puts(".SH EXIT STATUS");
    for (int code = 0; options_exit_meanings[code]; code++)
        print_entry(&arena, text_format(&arena, "%d", code), NULL, options_exit_meanings[code]);
    fputs(EXAMPLES, stdout);

    return fflush(stdout) != 0 || ferror(stdout);
}
