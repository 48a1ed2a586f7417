/*
 * Training in float64, written to be plainly right. It shares no arithmetic with the other engines.
 *
 * Below fp32, the forward pass rounds the activations that an engine stores in `type`, so that ReLU and max pooling
 * decide as the engine's do. The caller rounds the weights. The backward pass decides nothing, and stays exact.
 */
#pragma once

#include "dataset/dataset.h"
#include "model/op.h"
#include "model/optimizer.h"

/* To the nearest value of the type, but fp32 leaves it as it is. */
double reference_round(enum precision type, double value);

/* Fills in one image's logits. */
void reference_infer(const struct net *net, enum precision type, const double *parameters, const uint8_t *image,
                     double *logits);

/* Returns a batch's mean loss, and fills in its gradient, without the L2 term. An image that recurs costs once. */
double reference_gradient(const struct net *net, enum precision type, const double *parameters,
                          const struct split *split, const uint32_t *batch, int count, double *gradient);

void reference_add_l2(const struct net *net, const double *parameters, double *gradient);

/* One parameter's optimizer state. */
struct reference_moments {
    double first;
    double second;
};

/* Returns the parameter's change in step number `step`, counted from 1. */
double reference_update(struct optimizer optimizer, int step, double gradient, struct reference_moments *moments);
