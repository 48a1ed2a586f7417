#include "dataset/known.h"

const char *const dataset_file_names[DATASET_FILES] = {
    "train-images-idx3-ubyte.gz",
    "train-labels-idx1-ubyte.gz",
    "t10k-images-idx3-ubyte.gz",
    "t10k-labels-idx1-ubyte.gz",
};

static const struct known_dataset KNOWN[] = {
    {
        .name = "mnist",
        .sums = {"ba891046e6505d7aadcbbe25680a0738ad16aec93bde7f9b65e87a2fc25776db",
                 "65a50cbbf4e906d70832878ad85ccda5333a97f0f4c3dd2ef09a8a9eef7101c5",
                 "0fa7898d509279e482958e8ce81c8e77db3f2f8254e26661ceb7762c4d494ce7",
                 "ff7bcfd416de33731a308c3f266cc351222c34898ecbeaf847f06e48f7ec33f2"},
        .mirrors = "https://ossci-datasets.s3.amazonaws.com/mnist/ "
                   "https://storage.googleapis.com/cvdf-datasets/mnist/",
    },
    {
        .name = "fashion-mnist",
        .sums = {"c59f468a2f672dc815687fe0f83887768d799fd8a3f3276145d20f83aa44d888",
                 "bad3541b69d912435c50bb6ba87bec294ff4f6a2e1246121d8633921760443d9",
                 "5b4141f0afbad91edebe8549f8fcffe087ea10ca49f1dbef5c9a5cd8815ce37b",
                 "0402a96d92fd2663957122ceb108a494c5af83dab82d92729df917d7dec38c34"},
        .mirrors = "https://storage.googleapis.com/tensorflow/tf-keras-datasets/ "
                   "https://raw.githubusercontent.com/zalandoresearch/fashion-mnist/master/data/fashion/",
        .system_folder = "/usr/share/datasets/fashion-mnist",
    },
};

const struct known_dataset *known_by_name(const char *name)
{
    for (int i = 0; i < COUNT_OF(KNOWN); i++) {
        if (text_equal_ignoring_case(name, KNOWN[i].name))
            return &KNOWN[i];
    }
    return NULL;
}

const char *known_name_or_custom(const char *prefix)
{
    return *prefix && !known_by_name(prefix) ? prefix : "custom";
}

const struct known_dataset *known_by_sum(enum dataset_file file, const struct digest *sum)
{
    for (int i = 0; i < COUNT_OF(KNOWN); i++) {
        if (text_equal(sum->hex, KNOWN[i].sums[file]))
            return &KNOWN[i];
    }
    return NULL;
}
