/* A stack is one install of NVRTC, cuBLAS and cuDNN. A process selects it by having its folders first on the path. */
#pragma once

#include "base/text.h"

struct stack {
    const char *name;
    const char *origin;     /* the folders as they were given; "" for the system's stack */
    struct strings folders; /* those under them that hold libraries */
    const char *borrowed;   /* which of "nvrtc cublas cudnn" it lacks, and takes from the system */
};

struct stacks LIST_OF(struct stack);

struct stack stack_of_system(void);

/* From values of --stack: [NAME=]DIR[:DIR...], or "system", or the name of a stack that stack_discover() finds. */
enum status stack_parse_all(struct arena *arena, struct strings values, struct stacks *stacks);

/* Adds the system's stack and the installs in the usual places, unless they are among `stacks`. */
void stack_discover(struct arena *arena, struct stacks *stacks);
