/* doctor: what is broken, and the fix. It changes nothing. */
#include "cli/commands.h"

#include <stdio.h>

#include "base/numbers.h"
#include "doctor/versions.h"
#include "results/json.h"

struct findings {
    struct chain chain;
    struct table *devices;
    struct table *versions;
};

/* The GPUs are the same under every stack. The one that was used has its measurements, too. */
static struct table *gather_devices(struct arena *arena, const struct examination *examination)
{
    static const char *const measured[] = {"gpu_uuid", "upload_gb_per_s", "download_gb_per_s", "copy_gb_per_s"};
    const struct outcome *outcome = &examination->outcomes[CHECK_DEVICES];
    struct table *devices =
        outcome->reports[MESSAGE_DEVICES] ? outcome->reports[MESSAGE_DEVICES] : table_new(arena, "");

    for (int row = 0; row < devices->row_count; row++) {
        if (!text_equal(table_get(devices, row, "device"), outcome_metadata(outcome, "device")))
            continue;
        for (int i = 0; i < COUNT_OF(measured); i++)
            table_put(devices, row, measured[i], outcome_metadata(outcome, measured[i]));
        if (examination->outcomes[CHECK_KERNEL].status == STATUS_OK)
            table_put(devices, row, "launch_us", outcome_metadata(&examination->outcomes[CHECK_KERNEL], "launch_us"));
    }
    return devices;
}

static void show_devices(struct document *document, const struct table *devices)
{
    for (int row = 0; row < devices->row_count; row++) {
        DOCUMENT_ADD(document, BLOCK_HEADING, "GPU %s", table_get(devices, row, "device"));
        for (int column = 1; column < devices->columns.count; column++)
            document_add_fact(document, devices->columns.items[column], table_cell(devices, row, column));
    }
}

static void show_versions(struct document *document, const struct table *versions, bool several_stacks)
{
    static const char *const names[] = {"driver", "nvcc", "headers", "libraries", NULL};
    static const char *const titles[] = {"the driver's ceiling, as in nvidia-smi", "nvcc on PATH", "the headers",
                                         "the loaded libraries: what is measured"};
    struct table *shown = table_new(document->arena, "");

    for (int row = 0; row < versions->row_count; row++) {
        const char *version = table_get(versions, row, "cuda_version");

        table_add_row(shown);
        TABLE_SET(shown, "stack", "%s", several_stacks ? table_get(versions, row, "stack") : "");
        TABLE_SET(shown, "CUDA version of", "%s", titles[text_choice(table_get(versions, row, "of"), names)]);
        TABLE_SET(shown, "version", "%s", *version ? version : "none");
        TABLE_SET(shown, "from", "%s", table_get(versions, row, "path"));
    }
    document_add_table(document, shown, "");

    for (int row = 0; row < versions->row_count; row++) {
        if (*table_get(versions, row, "note"))
            DOCUMENT_ADD(document, BLOCK_PARAGRAPH, "Note%s%s: %s.", several_stacks ? " on " : "",
                         table_get(shown, row, "stack"), table_get(versions, row, "note"));
    }
}

static void show_links(struct document *document, const struct table *links, bool several_stacks)
{
    for (int row = 0; row < links->row_count; row++) {
        const char *stack = table_get(links, row, "stack");
        const char *status = table_get(links, row, "status");
        const char *fix = table_get(links, row, "fix");

        if (row == 0 || (several_stacks && !text_equal(stack, table_get(links, row - 1, "stack"))))
            DOCUMENT_ADD(document, BLOCK_HEADING, "%s%s", *stack ? "The chain, on the stack " : "The rest", stack);
        document_add_fact(document, table_get(links, row, "link"),
                          text_format(document->arena, "%-8s %s%s%s", text_equal(status, "failed") ? "FAILED" : status,
                                      table_get(links, row, "detail"), *fix ? "\n         Fix: " : "", fix));
    }
}

static void show_verdict(struct document *document, const struct chain *chain)
{
    struct text able = text_new(document->arena);
    struct text unable = text_new(document->arena);

    for (int mode = 0; mode < MODE_COUNT; mode++)
        text_add_item(chain->can_train[mode] ? &able : &unable, ", ", "%s", mode_names[mode]);
    if (unable.length)
        DOCUMENT_ADD(document, BLOCK_PARAGRAPH, "Can train: %s. Cannot train: %s. Start with the first failed link.",
                     able.length ? able.bytes : "none", unable.bytes);
    else
        DOCUMENT_ADD(document, BLOCK_PARAGRAPH, "All three modes can train.");
}

static json_t *json_of_property(const char *name, const char *value)
{
    long long whole;
    double real;

    if (text_equal(name, "name") || text_equal(name, "compute_capability"))
        return json_of_text(value);
    if (text_equal(value, "yes") || text_equal(value, "no"))
        return json_boolean(text_equal(value, "yes"));
    if (text_to_integer(value, &whole))
        return json_integer(whole);
    if (text_to_real(value, &real))
        return json_real(real);
    return *value ? json_of_text(value) : json_null();
}

static json_t *json_of_findings(const struct findings *findings)
{
    const struct table *devices = findings->devices;
    json_t *modes = json_object();
    json_t *gpus = json_array();

    for (int mode = 0; mode < MODE_COUNT; mode++)
        json_object_set_new(modes, mode_names[mode], json_boolean(findings->chain.can_train[mode]));
    for (int row = 0; row < devices->row_count; row++) {
        json_t *gpu = json_object();

        for (int column = 0; column < devices->columns.count; column++) {
            const char *name = devices->columns.items[column];

            json_object_set_new(gpu, name, json_of_property(name, table_cell(devices, row, column)));
        }
        json_array_append_new(gpus, gpu);
    }
    return json_pack("{sisosososo}", "format", 1, "can_train", modes, "links", json_of_table(findings->chain.links),
                     "versions", json_of_table(findings->versions), "gpus", gpus);
}

static void present(struct arena *arena, const struct settings *settings, const struct findings *findings)
{
    struct document document = {.arena = arena};
    bool several_stacks = findings->chain.examination_count > 1;

    if (settings->format == FORMAT_JSON) {
        fputs(json_render(arena, json_of_findings(findings)), stdout);
        return;
    }

    /* The chain goes last, so that it is what stays on the screen. */
    show_devices(&document, findings->devices);
    show_versions(&document, findings->versions, several_stacks);
    show_links(&document, findings->chain.links, several_stacks);
    show_verdict(&document, &findings->chain);
    command_print(settings, &document, findings->chain.links);
}

enum status command_doctor(struct arena *arena, const struct settings *settings)
{
    struct findings findings = {.versions = table_new(arena, "")};
    const struct chain *chain = &findings.chain;

    TRY(chain_walk(arena, settings, &findings.chain));
    findings.devices = gather_devices(arena, &chain->examinations[0]);
    for (int i = 0; i < chain->examination_count; i++)
        versions_add(findings.versions, &chain->examinations[i]);
    present(arena, settings, &findings);

    bool is_ready = chain->can_train[MODE_CPU] && chain->can_train[MODE_CUDA] && chain->can_train[MODE_CUDNN];
    return command_told(is_ready ? STATUS_OK : STATUS_UNAVAILABLE);
}
