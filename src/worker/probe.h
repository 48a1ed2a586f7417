/* Tests one link of the chain that training hangs on. Each gets a process, since a broken library may abort or hang. */
#pragma once

#include "base/table.h"

/* In the order in which they build on each other. */
enum link {
    LINK_MODULE,
    LINK_DRIVER,
    LINK_NVML,
    LINK_DEVICES,
    LINK_NVRTC,
    LINK_KERNEL,
    LINK_CUBLAS,
    LINK_CUDNN,
    LINK_CONVOLUTION,
    LINK_OPENBLAS,
    LINK_GNUPLOT,
    LINK_COUNT,
};

struct probe {
    enum link link;
    int capability; /* of the GPU that a library must fit; 0 if there is none */
};

struct session;

/* Each adds what it learns to the session's metadata, and sums that up under "detail". */
typedef enum status probe_function(struct session *session);

/* probe.c: the one that the job asks for. */
probe_function probe_link;

/* probe_driver.c. The devices' probe reports a row for each GPU, too. */
probe_function probe_module, probe_driver, probe_nvml, probe_devices;

/* probe_libraries.c. These need no GPU. */
probe_function probe_nvrtc, probe_cublas, probe_cudnn;
