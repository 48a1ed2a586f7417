/* Run by the build: prints the completion script for bash, from the tables of commands and flags. */
#include <stdio.h>

#include "base/embedded.h"
#include "cli/options.h"
#include "engines/engine.h"

/* Bash makes the "=" of --flag=value a word of its own. */
static const char HEAD[] = "# Completion for lenet-bench, generated from its table of options.\n"
                           "_lenet_bench() {\n"
                           "    local word=${COMP_WORDS[COMP_CWORD]} flag=${COMP_WORDS[COMP_CWORD - 1]} words=\n"
                           "    if [[ $word == = ]]; then\n"
                           "        word=\n"
                           "    elif [[ $flag == = ]]; then\n"
                           "        flag=${COMP_WORDS[COMP_CWORD - 2]}\n"
                           "    fi\n\n";

/* Where no word fits, bash offers file names. */
static const char TAIL[] = "    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$word\")\n"
                           "}\n"
                           "complete -o default -F _lenet_bench lenet-bench\n";

static const char *values_of(struct arena *arena, const struct option *option)
{
    bool is_mode = option->offset == offsetof(struct settings, modes);
    struct text words = text_new(arena);

    for (int mode = 0; is_mode && mode < MODE_COUNT; mode++)
        text_add_item(&words, " ", "%s", known_modes[mode].name);
    for (const char *const *choice = option->choices; choice && *choice; choice++)
        text_add_item(&words, " ", "%s", *choice);
    if (is_mode)
        text_add(&words, " all");

    if (option->offset == offsetof(struct settings, nets)) {
        for (const struct embedded_file *net = embedded_nets; net->name; net++)
            text_add_item(&words, " ", "%s", text_split(arena, net->name, ".").items[0]);
    }
    return words.bytes;
}

static const char *flags_of(struct arena *arena, const struct command *command)
{
    struct text words = text_new(arena);

    for (const struct option *option = options; option->name; option++) {
        if (option->commands & command->bit)
            text_add_item(&words, " ", "%s", option->name);
    }
    return words.bytes;
}

int main(void)
{
    SCOPED_ARENA(arena);
    struct text names = text_new(&arena);

    printf("%s    case $flag,$word,${COMP_WORDS[1]} in\n", HEAD);
    for (const struct option *option = options; option->name; option++) {
        if (option->kind != OPTION_SWITCH)
            printf("    %s,*) words='%s' ;;\n", option->name, values_of(&arena, option));
    }
    for (const struct command *command = commands; command->name; command++) {
        printf("    *,-*,%s) words='%s' ;;\n", command->name, flags_of(&arena, command));
        text_add_item(&names, " ", "%s", command->name);
    }
    printf("    *,-*,*) words='%s' ;;\n", flags_of(&arena, &commands[0]));
    printf("    *) ((COMP_CWORD > 1)) || words='%s' ;;\n    esac\n%s", names.bytes, TAIL);

    return fflush(stdout) != 0 || ferror(stdout);
}
