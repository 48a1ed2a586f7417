/* Why a library has ended its process, by what it printed. */
#include "stack/diagnosis.h"

/* For the text of messages. A process diagnoses only a few failures, so it is never freed. */
static struct arena scratch;

/* The name of the first file in `output` that starts with `prefix`, or NULL. */
static const char *named_file(const char *output, const char *prefix)
{
    const char *start = strstr(output, prefix);
    size_t length = start ? strcspn(start, " ,:}\r\n") : 0;

    while (length && start[length - 1] == '.')
        length--;
    return start ? text_format(&scratch, "%.*s", (int)length, start) : NULL;
}

/* The file of which the loader says that it cannot open it, or "". */
static const char *missing_file(const char *output)
{
    const char *end = strstr(output, ": cannot open");
    const char *start = end;

    while (start && start > output && !strchr(" \n", start[-1]))
        start--;
    return end ? text_format(&scratch, "%.*s", (int)(end - start), start) : "";
}

enum status diagnosis_explain_abort(enum status status, const char *output)
{
    const char *unversioned = libraries_files(LIBRARY_DRIVER)->prefix;
    const char *part = named_file(output, libraries_files(LIBRARY_CUDNN)->part_prefix);
    const char *blas = named_file(output, ON_WINDOWS ? "cublas" : "libcublas");
    const char *compiler = libraries_files(LIBRARY_NVRTC)->prefix;
    const char *missing = missing_file(output);
    const char *lead = text_format(&scratch, "%s%s It seems that cuDNN", status_cause(),
                                   text_ends_with(status_cause(), ".") ? "" : ".");

    if (strstr(output, "zlibwapi.dll"))
        return status_fix(FAIL(status, "%s needs zlibwapi.dll, which cuDNN 8.3 to 8.9.3 do not bring", lead),
                          "use cuDNN 8.9.4 or later; or put a 64-bit zlibwapi.dll beside cudnn64_8.dll");
    if (text_equal(missing, compiler))
        return status_fix(FAIL(status, "%s wants %s without a version", lead, compiler),
                          "in the folder of the stack's NVRTC, make a link to it that is called %s", compiler);
    if (text_equal(missing, unversioned))
        return status_fix(
            FAIL(status, "%s wants %s without a version", lead, unversioned),
            "under WSL, add /usr/lib/wsl/lib to LD_LIBRARY_PATH; elsewhere, install the driver's development link");
    if (blas)
        return status_fix(FAIL(status, "%s needs %s, so it was built for another CUDA", lead, blas),
                          "install the cuDNN for your CUDA's major version");
    if (part && strstr(output, "undefined symbol"))
        return status_fix(FAIL(status, "%s is mixed from two installs", lead), "keep one complete copy of cuDNN");
    if (part && *missing && !text_starts_with(missing, libraries_files(LIBRARY_CUDNN)->part_prefix))
        return status_fix(FAIL(status, "%s needs %s, which was not found", lead, missing),
                          "install %s, or add its folder to the stack", missing);
    if (part && ON_WINDOWS)
        return status_fix(
            FAIL(status, "%s cannot load its part %s", lead, part),
            "install all of cuDNN in one folder, and give that to --stack; if the part is there, it lacks "
            "the cuBLAS of its CUDA or, in cuDNN 8, zlibwapi.dll");
    if (part)
        return status_fix(FAIL(status, "%s cannot load its part %s", lead, part),
                          "install all of cuDNN in one folder, and give that to --stack");
    return status;
}
