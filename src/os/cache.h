/* Things that are slow to make and safe to lose, kept in a folder that only this user can write to. */
#pragma once

#include "base/text.h"

/* `key` must spell out all that the value depends on. A damaged entry counts as missing. */
bool cache_get(struct arena *arena, const char *key, struct text *value);

/* With no usable cache folder, nothing is kept. */
void cache_put(const char *key, const void *value, size_t length);
