/* doctor, stacks and verify: the commands that test this machine and save nothing. */
#include <stdio.h>

#include "cli/commands.h"
#include "report/inspection.h"

enum status command_doctor(struct arena *arena, const struct settings *settings)
{
    struct document document = {.arena = arena};
    struct findings findings;

    TRY(doctor_examine(arena, settings, &findings));
    report_doctor(&document, &findings);
    if (settings->format == FORMAT_JSON)
        fputs(report_doctor_json(arena, &findings), stdout);
    else
        command_print(settings, &document, findings.checks);
    return command_told(findings.all_can_train ? STATUS_OK : STATUS_UNAVAILABLE);
}

enum status command_stacks(struct arena *arena, const struct settings *settings)
{
    struct document document = {.arena = arena};
    struct inventory inventory;

    TRY(doctor_list_stacks(arena, settings, &inventory));
    report_stacks(&document, &inventory, settings->program);
    command_print(settings, &document, inventory.stacks);
    return STATUS_OK;
}

enum status command_verify(struct arena *arena, const struct settings *settings)
{
    struct document document = {.arena = arena};
    struct verification verification;

    TRY(verification_run(arena, settings, &verification));
    report_verify(&document, &verification);
    command_print(settings, &document, verification.comparisons);
    return command_told(verification.worst);
}
