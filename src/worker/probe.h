/* Tests one link of the chain that training hangs on. Each gets a process, since a broken library may abort or hang. */
#pragma once

#include "base/table.h"

/* In the order in which they build on each other. */
enum check {
    CHECK_MODULE,
    CHECK_DRIVER,
    CHECK_NVML,
    CHECK_DEVICES,
    CHECK_NVRTC,
    CHECK_KERNEL,
    CHECK_CUBLAS,
    CHECK_CUDNN,
    CHECK_CONVOLUTION,
    CHECK_OPENBLAS,
    CHECK_GNUPLOT,
    CHECK_COUNT,
};

struct probe {
    enum check check;
    int capability; /* of the GPU that a library must fit; 0 if there is none */
};

struct session;

/* Each adds what it learns to the session's metadata, and sums that up under "detail". */
typedef enum status probe_function(struct session *session);

/* probe.c: the one that the job asks for. */
probe_function probe_run;

/* probe_driver.c. The devices' probe reports a row for each GPU, too. */
probe_function probe_module, probe_driver, probe_nvml, probe_devices;

/* probe_libraries.c. These need no GPU. */
probe_function probe_nvrtc, probe_cublas, probe_cudnn;
