/* Reads the command line and the environment, as the tables say. */
#include "cli/options.h"

#include "os/files.h"
#include "os/host.h"
#include "os/process.h"
#include "render/formats.h"

static enum status set_number(const struct option *option, const char *value, void *field)
{
    long long whole;
    double real;

    if (option->kind == OPTION_REAL) {
        if (!text_to_real(value, &real) || real <= 0 || real > option->most)
            return FAIL(STATUS_BAD_INPUT, "'%s' is not a number above 0 and up to %d", value, option->most);
        *(double *)field = real;
        return STATUS_OK;
    }

    if (option->takes_all && text_equal_ignoring_case(value, "all")) {
        *(int *)field = -1;
        return STATUS_OK;
    }
    if (!text_to_integer(value, &whole) || whole < option->least || whole > option->most)
        return FAIL(STATUS_BAD_INPUT, "'%s' is not a whole number from %d to %d", value, option->least, option->most);
    *(int *)field = (int)whole;
    return STATUS_OK;
}

static enum status set_value(struct arena *arena, const struct option *option, const char *value,
                             struct settings *settings)
{
    static const char *const noes[] = {"0", "no", "false", "off", NULL};
    void *field = (char *)settings + option->offset;

    switch (option->kind) {
    case OPTION_SWITCH:
        *(bool *)field = text_choice(value, noes) < 0;
        break;
    case OPTION_TEXT:
        *(const char **)field = value;
        break;
    case OPTION_PATH:
        if (!*value)
            return FAIL(STATUS_BAD_INPUT, "the path is empty");
        *(const char **)field = path_expand_home(arena, value);
        break;
    case OPTION_TEXTS:
        strings_add(arena, field, value);
        break;
    case OPTION_WHOLE:
    case OPTION_REAL:
        return set_number(option, value, field);
    case OPTION_CHOICE:
        return text_choose("one of its values", value, option->choices, field);
    }
    return STATUS_OK;
}

static enum status find_option(struct arena *arena, const char *name, const struct command *command,
                               const struct option **found)
{
    struct strings names = {0};

    for (const struct option *option = options; option->name; option++) {
        bool applies = !command || option->commands & command->bit;

        *found = option;
        if (text_equal(option->name, name))
            return applies ? STATUS_OK
                           : FAIL(STATUS_BAD_INPUT, "%s is not a flag of %s; see %s --help", name, command->name,
                                  command->name);
        if (applies)
            strings_add(arena, &names, option->name);
    }
    strings_add(arena, &names, NULL);
    return FAIL(STATUS_BAD_INPUT, "there is no flag %s; %s", name, text_suggest(arena, name, names.items));
}

enum status options_set(struct arena *arena, const char *name, const char *value, struct settings *settings)
{
    const struct option *option;

    TRY(find_option(arena, name, NULL, &option));
    if (set_value(arena, option, value, settings) != STATUS_OK)
        return FAIL(STATUS_BAD_INPUT, "%s: %s", name, status_message());
    return STATUS_OK;
}

static enum status set_defaults(struct arena *arena, struct settings *settings)
{
    for (const struct option *option = options; option->name; option++) {
        const char *value =
            option->variable && host_variable(option->variable) ? host_variable(option->variable) : option->fallback;

        if (value)
            TRY(options_set(arena, option->name, value, settings));
    }
    return STATUS_OK;
}

/* For a word that has no place, and may be the start of the user's own command. */
static enum status suggest_dashes(struct arena *arena, enum status status, const char *word)
{
    if (status == STATUS_OK || !process_find_program(arena, word))
        return status;
    return status_fix(status, "to time %s, put -- before it", word);
}

static enum status find_command(struct arena *arena, const char *name, const struct command **command)
{
    struct strings names = {0};
    int choice;

    for (const struct command *each = commands; each->name; each++)
        strings_add(arena, &names, each->name);
    strings_add(arena, &names, NULL);
    TRY(suggest_dashes(arena, text_choose("a command", name, names.items, &choice), name));
    *command = &commands[choice];
    return STATUS_OK;
}

/* Reads the flag at words[*at], and its value, which follows "=" or is the next word. */
static enum status parse_flag(struct arena *arena, int count, char **words, int *at, const struct command *command,
                              struct settings *settings)
{
    const char *word = text_equal(words[*at], "-h") ? "--help" : words[*at];
    const char *equals = strchr(word, '=');
    const char *name = text_format(arena, "%.*s", (int)strcspn(word, "="), word);
    const struct option *option;

    TRY(find_option(arena, name, command, &option));
    strings_add(arena, &settings->given, option->name);
    if (option->kind == OPTION_SWITCH)
        return equals ? FAIL(STATUS_BAD_INPUT, "%s takes no value", name) : options_set(arena, name, "yes", settings);
    if (!equals && (*at + 1 == count || text_starts_with(words[*at + 1], "--")))
        return FAIL(STATUS_BAD_INPUT, "%s needs a value: %s %s", name, name, option->value_name);
    return options_set(arena, name, equals ? equals + 1 : words[++*at], settings);
}

/* A flag that would be ignored is a mistake. */
static enum status check_workload_flags(const struct settings *settings)
{
    for (const struct option *option = options; option->name; option++) {
        if (!strings_contain(settings->given, option->name))
            continue;
        if (settings->command.count && !(option->commands & FOR_COMMAND))
            return FAIL(STATUS_BAD_INPUT, "%s does not apply to a command; the program's own flags go after its name",
                        option->name);
        if (!settings->command.count && option->commands == (FOR_RUN | FOR_COMMAND))
            return FAIL(STATUS_BAD_INPUT, "%s needs a command to time: %s [FLAG...] -- COMMAND...", option->name,
                        settings->program);
        if (settings->ops && !(option->commands & FOR_OPS))
            return FAIL(STATUS_BAD_INPUT,
                        "%s does not apply to --ops; each operation's line has its sizes and its type", option->name);
    }
    return STATUS_OK;
}

static enum status check_format(struct arena *arena, const struct command *command, enum format format)
{
    static const unsigned having[] = {
        [FORMAT_HTML] = FOR_REPORT | FOR_COMPARE | FOR_CHECK | FOR_HISTORY,
        [FORMAT_GITHUB_BENCHMARK] = FOR_REPORT,
        [FORMAT_JUNIT] = FOR_COMPARE | FOR_CHECK,
        [FORMAT_PROMETHEUS] = FOR_RUN | FOR_REPORT | FOR_COMPARE | FOR_CHECK,
    };
    struct strings names = {0};

    if (!having[format] || having[format] & command->bit)
        return STATUS_OK;
    for (const struct command *each = commands; each->name; each++) {
        if (having[format] & each->bit)
            strings_add(arena, &names, each->name);
    }
    return FAIL(STATUS_BAD_INPUT, "--format %s is only for %s", format_names[format], strings_enumerate(arena, names));
}

static enum status check_all_devices(const struct command *command, const struct settings *settings)
{
    if (settings->device != ALL_DEVICES)
        return STATUS_OK;
    if (!(command->bit & (FOR_RUN | FOR_CHECK)))
        return FAIL(STATUS_BAD_INPUT, "--device all is only for run and check; give %s one GPU's number",
                    command->name);
    if (settings->save || settings->same_model)
        return FAIL(STATUS_BAD_INPUT, "%s is for one GPU, so it cannot go with --device all",
                    settings->save ? "--save" : "--same-model");
    return STATUS_OK;
}

static enum status check_whole(struct arena *arena, const struct command *command, const struct settings *settings)
{
    struct strings arguments = settings->arguments;

    if (settings->help || settings->version)
        return STATUS_OK;
    if (arguments.count > command->most_arguments)
        return FAIL(STATUS_BAD_INPUT, "'%s' was not expected here; a command goes first, as in: %s %s %s [FLAG...]",
                    arguments.items[command->most_arguments], settings->program, command->name, command->arguments);
    if (arguments.count < command->least_arguments)
        return FAIL(STATUS_BAD_INPUT, "a run is missing: %s %s %s", settings->program, command->name,
                    command->arguments);
    TRY(check_format(arena, command, settings->format));
    TRY(check_all_devices(command, settings));
    return command->bit == FOR_CAPTURE ? STATUS_OK : check_workload_flags(settings);
}

/* What follows "--" is the user's command, where one is taken. A run's name that starts with a dash may come first. */
static void take_rest(struct arena *arena, struct strings rest, const struct command *command,
                      struct settings *settings)
{
    FOR_EACH (word, rest) {
        if (!(command->bit & (FOR_RUN | FOR_CHECK | FOR_CAPTURE)) ||
            settings->arguments.count < command->least_arguments)
            strings_add(arena, &settings->arguments, *word);
        else if (settings->command.count || !text_equal(*word, "--"))
            strings_add(arena, &settings->command, *word);
    }
}

enum status options_parse(struct arena *arena, int count, char **words, const struct command **command,
                          struct settings *settings)
{
    int at = 1;

    *settings = (struct settings){.program = words[0]};
    *command = NULL;
    TRY(set_defaults(arena, settings));
    if (at < count && text_equal(words[at], "help")) {
        settings->help = true;
        at++;
    }
    if (at < count && words[at][0] != '-')
        TRY(find_command(arena, words[at++], command));

    const struct command *meant = *command ? *command : &commands[0];
    for (; at < count && !text_equal(words[at], "--"); at++) {
        if (words[at][0] != '-')
            strings_add(arena, &settings->arguments, words[at]);
        else
            TRY(parse_flag(arena, count, words, &at, meant, settings));
    }
    if (at < count)
        take_rest(arena, (struct strings){(const char **)words + at + 1, count - at - 1}, meant, settings);
    if (unicode_set_encoding(settings->encoding) != STATUS_OK)
        return FAIL(STATUS_BAD_INPUT, "--encoding: %s", status_message());

    enum status status = check_whole(arena, meant, settings);
    return meant->bit == FOR_RUN && settings->arguments.count
               ? suggest_dashes(arena, status, settings->arguments.items[0])
               : status;
}
