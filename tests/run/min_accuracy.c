/* A minimum accuracy must apply to the workloads for which it was measured, and to no other. */
#include <stdio.h>

#include "support.h"
#include "worker/job.h"

static struct job *default_job(const char *net, const char *dataset)
{
    struct job *job = ARENA_NEW(&scratch, struct job, 1);

    assert_ok(net_load(net, (struct shape){1, 28, 28}, 10, &job->net));
    snprintf(job->dataset.name, sizeof job->dataset.name, "%s", dataset);
    job->options = support_options(64);
    job->shuffle = true;
    return job;
}

static void every_shipped_net_has_one_on_both_known_data_sets(void **state)
{
    static const char *const nets[] = {"lenet5", "lenet5-classic", "mlp", "vgg"};

    (void)state;
    for (int i = 0; i < COUNT_OF(nets); i++) {
        double fashion = job_min_accuracy(default_job(nets[i], "fashion-mnist"));

        assert_true(fashion > 0.5 && job_min_accuracy(default_job(nets[i], "mnist")) > fashion);
    }
}

static void any_other_workload_has_none(void **state)
{
    const char *namesake = support_write(support_folder(), "lenet5.net", "out dense units=classes\n");
    struct job *jobs[] = {
        default_job("lenet5", "mnist"), default_job("lenet5", "mnist"),  default_job("lenet5", "mnist"),
        default_job("lenet5", "mnist"), default_job("lenet5", "custom"), default_job(namesake, "mnist"),
    };

    (void)state;
    jobs[0]->options.batch = 1024;
    jobs[1]->options.optimizer.rate = 0.001;
    jobs[2]->shuffle = false;
    jobs[3]->options.optimizer.kind = OPTIMIZER_SGD;
    for (int i = 0; i < COUNT_OF(jobs); i++)
        assert_true(job_min_accuracy(jobs[i]) == 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_shipped_net_has_one_on_both_known_data_sets),
        cmocka_unit_test(any_other_workload_has_none),
    };

    return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
