/* A stack in somebody else's program: the files that it must load, and what to make of those that it did. */
#pragma once

#include "stack/stack.h"

/* For the program's environment. PyTorch refuses a cuDNN older than the one that it was built with. */
#define LOADED_ALLOW_OLDER_CUDNN "PYTORCH_SKIP_CUDNN_COMPATIBILITY_CHECK=1"

/* Each major version that the stack has, since the program chooses among those. What it lacks stays the program's. */
struct strings loaded_list_wanted(struct arena *arena, const struct stack *stack);

bool loaded_wants(struct strings wanted, enum library_id library);

/* Fails if the program loaded another file in place of a wanted one, or if it finished without loading any. */
enum status loaded_check_stack(struct arena *arena, struct strings loaded, struct strings wanted, bool has_finished);

/* Where the library at `path` found its parts. cuDNN's main file is a stub, so it is they that make its version. */
const char *loaded_parts_folder(struct arena *arena, struct strings loaded, const char *path, enum library_id library);

/* Such as "PyTorch 2.11.0, NCCL 2.28.9", or "". An upgrade of those must not pass for one of the stack. */
const char *loaded_frameworks(struct arena *arena, struct strings loaded);
