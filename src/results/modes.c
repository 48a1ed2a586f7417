#include "results/modes.h"

#include <stdio.h>

enum { GREY = 0x999999 };

/* The colours are from Okabe and Ito's palette for colour-blind readers. */
const struct mode_info known_modes[] = {
    [MODE_CPU] = {"cpu", "CPU", 0xe69f00, {COL(openblas_version)}},
    [MODE_CUDA] = {"cuda", "CUDA", 0x0072b2, {COL(driver_version), COL(cuda_version)}},
    [MODE_CUDNN] = {"cudnn",
                    "CUDA+cuDNN",
                    0x009e73,
                    {COL(driver_version), COL(cuda_version), COL(cublas_version), COL(cudnn_version)}},
    [MODE_COMMAND] = {"command", "Command", 0x0072b2, {COL(driver_version)}},
    [MODE_OPS] = {"ops",
                  "Operations",
                  0x009e73,
                  {COL(driver_version), COL(cuda_version), COL(cublas_version), COL(cudnn_version)}},
    [MODE_PEERS] = {"pytorch", "PyTorch", .colour = 0xd55e00},
    {"pytorch-cpu", "PyTorch CPU", .colour = 0xd55e00},
    {"jax", "JAX", .colour = 0xcc79a7},
    {"tensorflow", "TensorFlow", .colour = 0x56b4e9},
    {0},
};

static const struct mode_info *find_row(const char *name)
{
    const struct mode_info *row = known_modes;

    while (row->name && !text_equal_ignoring_case(row->name, name))
        row++;
    return row;
}

int mode_find(const char *name)
{
    int number = (int)(find_row(name) - known_modes);
    return number < MODE_PEERS ? number : -1;
}

const char *mode_title(const char *name)
{
    return find_row(name)->name ? find_row(name)->title : name;
}

unsigned mode_colour(const char *name)
{
    char family[32];

    snprintf(family, sizeof family, "%.*s", (int)strcspn(name, " -_+,("), name);
    return find_row(family)->name ? find_row(family)->colour : GREY;
}

bool mode_needs(enum mode mode, const struct column *library)
{
    for (int i = 0; i < MODE_MOST_LIBRARIES; i++) {
        if (known_modes[mode].libraries[i] == library)
            return true;
    }
    return false;
}
