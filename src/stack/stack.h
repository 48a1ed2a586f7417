/* A stack is a set of NVRTC, cuBLAS and cuDNN. A process selects it by its environment. */
#pragma once

#include "stack/sets.h"

struct stack {
    const char *name;
    const char *origin;       /* its place, as --stack takes it; "" for the system's stack */
    struct strings roots;     /* the folders of that place */
    const char *borrowed;     /* which of "nvrtc cublas cudnn" they lack, and take from the system */
    struct library_sets sets; /* that they hold. The first is the one in use. */
};

struct stacks LIST_OF(struct stack);

struct stack stack_of_system(struct arena *arena);

/* From values of --stack: [NAME=]DIR[:DIR...][@CUDA[+CUDNN]]. DIR may be the name of one that stack_discover() finds.
 */
enum status stack_parse_all(struct arena *arena, struct strings values, struct stacks *stacks);

/* Adds the system's stack and the installs in the usual places, unless they are among `stacks`. */
void stack_discover(struct arena *arena, struct stacks *stacks);

/* The same place with that set alone. */
struct stack stack_with_set(const struct stack *stack, struct library_set *set);

/* And with the name and origin that ask for it. */
struct stack stack_naming_set(struct arena *arena, const struct stack *stack, struct library_set *set);

/* NAME=VALUE for a child that is to load the stack. */
struct strings stack_environment(struct arena *arena, const struct stack *stack);
