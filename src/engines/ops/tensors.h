/* A replayed operation's memory: its tensors between guard zones, their random inputs, and the check of the outputs. */
#pragma once

#include "engines/ops/kind.h"

/* Both are unavailable if the GPU has too little memory. The workspace gets a guard zone too. */
enum status tensors_allocate(struct replay *replay);
enum status tensors_prepare_workspace(struct replay *replay, size_t wanted_bytes);

/* Makes the inputs, the same ones every time, and poisons all else. */
enum status tensors_fill(struct replay *replay);

device_address tensors_cold_copy(const struct replay *replay, int index);
