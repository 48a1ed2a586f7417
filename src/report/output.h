/* Where a view's page goes: with its charts into the folder of --out, or whole into the output of --format html. */
#pragma once

#include "render/chart.h"
#include "render/formats.h"
#include "run/settings.h"

/* Finds out early whether --out can be written to. `name` is that of the page's files, without an ending. */
enum status output_prepare(struct arena *arena, const struct settings *settings, const char *name);

/* It draws nothing unless the flags ask for a page. */
struct chart_writer output_open(const struct settings *settings, struct document *document);

/* With --out, saves the writer's document as NAME.md and NAME.html. */
enum status output_close(const struct settings *settings, struct chart_writer *writer, const char *name);

/* That of --title, or else `usual`. */
void output_add_title(const struct settings *settings, struct document *document, const char *usual);
