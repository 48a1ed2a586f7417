#include "base/magic.h"

#include "base/text.h"

enum { TAR_MARK_AT = 257, ZIP_NAME_AT = 30, WIDE_CSV_COLUMNS = 32 };

static const struct {
    const char *start;
    enum magic magic;
} STARTS[] = {
    {"version https://git-lfs", MAGIC_GIT_LFS},
    {"\3757zXZ", MAGIC_XZ},
    {"BZh", MAGIC_BZIP2},
    {"\x28\xb5\x2f\xfd", MAGIC_ZSTD},
    {"7z\xbc\xaf", MAGIC_7Z},
    {"\x93NUMPY", MAGIC_NPY},
    {"\x80\x02", MAGIC_PICKLE},
    {"\x80\x03", MAGIC_PICKLE},
    {"\x80\x04", MAGIC_PICKLE},
    {"\x80\x05", MAGIC_PICKLE},
    {"PAR1", MAGIC_PARQUET},
    {"\x89HDF", MAGIC_HDF5},
};

static int count_columns(const char *text)
{
    int columns = 1;

    for (; *text && *text != '\n'; text++)
        columns += strchr(",;\t", *text) != NULL;
    return columns;
}

enum magic magic_of(const void *bytes, size_t length)
{
    char start[MAGIC_BYTES + 1] = "";

    memcpy(start, bytes, MIN(length, (size_t)MAGIC_BYTES));
    for (int i = 0; i < COUNT_OF(STARTS); i++) {
        if (text_starts_with(start, STARTS[i].start))
            return STARTS[i].magic;
    }

    if (text_starts_with(start, "PK\x03\x04"))
        return strstr(start + ZIP_NAME_AT, ".npy") ? MAGIC_NPZ : MAGIC_ZIP;
    if (text_starts_with(start + TAR_MARK_AT, "ustar"))
        return MAGIC_TAR;
    if (start[strspn(start, " \t\r\n\xef\xbb\xbf")] == '<')
        return MAGIC_WEB_PAGE;
    return count_columns(start) >= WIDE_CSV_COLUMNS ? MAGIC_WIDE_CSV : MAGIC_UNKNOWN;
}
