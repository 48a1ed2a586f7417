/* How saved runs were made. */
#pragma once

#include "render/document.h"
#include "results/store.h"

/* When and with what they were measured, and the commands that measure the same again. Nothing for typed-in rows. */
void reproduce_add(struct document *document, const char *program, struct saved_runs runs);
