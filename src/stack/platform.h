/* The driver is installed, loaded and upgraded differently from one kind of machine to another. */
#pragma once

#include "base/status.h"

/* Unavailable on a system for which there is no CUDA. */
enum status platform_check_cuda(void);

/* Each is a fix, in words for the user. */
struct platform_advice {
    const char *provider; /* of the kernel module, where that never shows in /proc; or NULL */
    const char *get_driver;
    const char *load_module;
    const char *upgrade_driver;
    const char *show_gpu; /* to a process that the driver shows none */
    const char *restart_driver;
    const char *get_nvml;
    const char *get_stack; /* NULL where scripts/install-stack serves */
};

const struct platform_advice *platform_advice(void);

/* The same for what differs only from one operating system to another. */
struct system_advice {
    const char *get_openblas;
    const char *get_gnuplot;
    const char *read_log; /* the driver's own account of a failure */
    const char *repair_driver;
    const char *allow_compute;
    const char *lift_time_limit; /* of a GPU that drives a display */
};

const struct system_advice *platform_system(void);

/* What would make modprobe fail, and the fix; both NULL if nothing is known to. */
struct module_obstacle {
    const char *cause;
    const char *fix;
};

struct module_obstacle platform_module_obstacle(void);
