/* The checks that only Windows needs. Each adds a row to doctor's table of checks. */
#pragma once

#include "stack/stack.h"

/* What lies in System32, the order of PATH, and a cuDNN that stayed in an older toolkit. */
void windows_examine_folders(struct table *checks);

/* What the desktop takes from the GPU, by the metadata of the devices' probe and the table of devices. */
void windows_examine_display(struct table *checks, const struct table *metadata, const struct table *devices);
