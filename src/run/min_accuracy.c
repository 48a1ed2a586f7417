#include "run/min_accuracy.h"

#include "base/numbers.h"

enum { DEFAULT_BATCH = 64 };

/*
 * Each lies well under the worst seed measured, with either optimizer, after one epoch: on MNIST it allows at least
 * twice the mistakes, and on Fashion-MNIST ten points less. docs/workload.md has the measurements.
 */
static const struct {
    const char *net;
    double mnist;
    double fashion_mnist;
} MINIMUMS[] = {
    {"lenet5", 0.94, 0.74},
    {"lenet5-classic", 0.91, 0.72},
    {"mlp", 0.87, 0.71},
    {"vgg", 0.93, 0.70},
};

double min_accuracy_of(const struct job *job)
{
    const struct optimizer *optimizer = &job->options.optimizer;
    const char *dataset = job->dataset.name;

    if (job->options.batch != DEFAULT_BATCH || optimizer->rate != optimizer_default_rate(optimizer->kind) ||
        !job->shuffle)
        return 0;

    for (int i = 0; i < COUNT_OF(MINIMUMS); i++) {
        struct net shipped;

        if (net_load(MINIMUMS[i].net, job->net.input, job->net.classes, &shipped) != STATUS_OK ||
            !text_equal(shipped.hash.hex, job->net.hash.hex))
            continue;
        if (text_equal(dataset, "mnist"))
            return MINIMUMS[i].mnist;
        if (text_equal(dataset, "fashion-mnist"))
            return MINIMUMS[i].fashion_mnist;
    }
    return 0;
}
