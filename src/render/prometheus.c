#include "render/prometheus.h"

#include <ctype.h>

#include "base/unicode.h"

const char *prometheus_label(struct arena *arena, const char *labels, const char *name, const char *value)
{
    struct text out = text_new(arena);

    if (!*value)
        return labels;

    text_add(&out, "%s%s%s", labels, *labels ? "," : "", isalpha((unsigned char)*name) ? "" : "column_");
    for (const unsigned char *c = (const unsigned char *)name; *c; c++)
        text_add(&out, isalnum(*c) || *c == '_' ? "%c" : "_%02x", *c);

    text_add(&out, "=\"");
    for (const char *c = unicode_clean(arena, value, "\n"); *c; c++)
        text_add(&out, *c == '\n' ? "\\n" : *c == '"' || *c == '\\' ? "\\%c" : "%c", *c);
    text_add(&out, "\"");
    return out.bytes;
}

const char *prometheus_unique(struct gauges *gauges, const char *labels)
{
    int uses = ++*MAP_ITEM(gauges->arena, gauges->label_sets, labels);

    return uses > 1 ? prometheus_label(gauges->arena, labels, "duplicate", text_format(gauges->arena, "%d", uses))
                    : labels;
}

void prometheus_add(struct gauges *gauges, const char *name, const char *help, const char *labels, double value)
{
    if (!isfinite(value))
        return;

    struct text *family = MAP_ITEM(gauges->arena, gauges->families, name);
    if (!family->arena) {
        *family = text_new(gauges->arena);
        text_add(family, "# HELP %s %s\n# TYPE %s gauge\n", name, help, name);
    }
    text_add(family, *labels ? "%s{%s} %.10g\n" : "%s%s %.10g\n", name, labels, value);
}

char *prometheus_render(const struct gauges *gauges)
{
    struct text out = text_new(gauges->arena);

    FOR_EACH (family, gauges->families)
        text_add(&out, "%s", family->bytes);
    return out.bytes;
}
