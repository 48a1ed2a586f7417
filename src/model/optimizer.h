/* The optimizers and their constants, which are PyTorch's. Each engine has its own arithmetic for them. */
#pragma once

#include <stddef.h>

enum optimizer_kind { OPTIMIZER_NESTEROV, OPTIMIZER_ADAM, OPTIMIZER_SGD };

#define OPTIMIZER_L2 0.0005    /* added to the gradient of weights, not of biases */
#define OPTIMIZER_MOMENTUM 0.9 /* Nesterov's momentum, and Adam's first beta */
#define OPTIMIZER_BETA2 0.999
#define OPTIMIZER_EPSILON 1e-8

struct optimizer {
    enum optimizer_kind kind;
    double rate;
};

static const char *const optimizer_names[] = {"nesterov", "adam", "sgd", NULL};

static inline double optimizer_default_rate(enum optimizer_kind kind)
{
    return kind == OPTIMIZER_ADAM ? 0.001 : 0.01;
}

/* The engines take plain SGD as Nesterov with no momentum, so its velocity is the gradient that the check wants. */
static inline double optimizer_momentum(enum optimizer_kind kind)
{
    return kind == OPTIMIZER_SGD ? 0 : OPTIMIZER_MOMENTUM;
}

/* How many arrays the parameters and the optimizer's moments make together. */
static inline int optimizer_arrays(enum optimizer_kind kind)
{
    return kind == OPTIMIZER_ADAM ? 3 : 2;
}
