/* The file is a 64-bit length, a JSON header of that length, and the tensors' bytes. */
#include "model/net.h"

#include <jansson.h>
#include <stdint.h>

#include "base/magic.h"
#include "os/files.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "safetensors files are little-endian");

enum { HEADER_LIMIT_BYTES = 1 << 20, HEADER_ALIGNMENT = 8, NAMES_SHOWN_BYTES = 200 };

static json_t *shape_of(const struct parameter *parameter)
{
    json_t *shape = json_array();

    for (int i = 0; i < parameter->rank; i++)
        json_array_append_new(shape, json_integer(parameter->dimensions[i]));
    return shape;
}

static enum status check_shape(const json_t *found, const struct parameter *parameter)
{
    json_t *wanted = shape_of(parameter);
    char found_text[128] = "";
    char wanted_text[128] = "";
    bool equal = json_equal(found, wanted);

    json_dumpb(found, found_text, sizeof found_text - 1, JSON_ENCODE_ANY);
    json_dumpb(wanted, wanted_text, sizeof wanted_text - 1, 0);
    json_decref(wanted);
    if (!equal)
        return FAIL(STATUS_BAD_INPUT, "%s has the shape %s, and the net needs %s; give the --net that it was made for",
                    parameter->name, found_text, wanted_text);
    return STATUS_OK;
}

static enum status read_tensor(json_t *entry, const struct parameter *parameter, const char *data, size_t data_bytes,
                               float *values)
{
    const char *type;
    json_t *shape;
    json_int_t begin;
    json_int_t end;

    if (json_unpack(entry, "{s:s, s:o, s:[II!]}", "dtype", &type, "shape", &shape, "data_offsets", &begin, &end))
        return FAIL(STATUS_BAD_INPUT, "the entry for %s is damaged; save the file again", parameter->name);
    if (!text_equal(type, "F32"))
        return FAIL(STATUS_BAD_INPUT, "%s is %s; save it as float32, in PyTorch with .float()", parameter->name, type);
    TRY(check_shape(shape, parameter));
    if (begin < 0 || end < begin || (size_t)(end - begin) != parameter->count * sizeof(float))
        return FAIL(STATUS_BAD_INPUT, "the offsets of %s do not fit its shape; save the file again", parameter->name);
    if ((size_t)end > data_bytes)
        return FAIL(STATUS_BAD_INPUT, "the file ends before %s does; copy it again", parameter->name);

    memcpy(values, data + begin, parameter->count * sizeof(float));
    for (size_t i = 0; i < parameter->count; i++) {
        if (!isfinite(values[i]))
            return FAIL(STATUS_BAD_INPUT, "%s holds NaN or infinity; use weights that have not diverged",
                        parameter->name);
    }
    return STATUS_OK;
}

static enum status explain_absence(json_t *header, const struct parameter *parameter)
{
    SCOPED_ARENA(arena);
    struct text others = text_new(&arena);
    const char *name;
    json_t *entry;

    json_object_foreach(header, name, entry)
    {
        if (others.length < NAMES_SHOWN_BYTES)
            text_add_item(&others, ", ", "%s", name);
    }
    status_set_message("there is no tensor %s%s%s%s; give the --net that it was made for, or rename the tensors",
                       parameter->name, others.length ? ", but there are " : "", others.bytes,
                       others.length < NAMES_SHOWN_BYTES ? "" : " ...");
    return STATUS_BAD_INPUT;
}

/* A net file in upper case is still the same net. */
static const char *find_name(json_t *header, const char *wanted)
{
    for (void *item = json_object_iter(header); item && !json_object_get(header, wanted);
         item = json_object_iter_next(header, item)) {
        if (text_equal_ignoring_case(json_object_iter_key(item), wanted))
            return json_object_iter_key(item);
    }
    return wanted;
}

/* Takes each tensor out of the header, so that what remains is what the net has no place for. */
static enum status read_tensors(json_t *header, const char *data, size_t data_bytes, const struct net *net,
                                float *values)
{
    struct parameter parameters[2 * NET_MAX_LAYERS];
    int count = net_parameters(net, parameters);

    json_object_del(header, "__metadata__");
    for (const struct parameter *parameter = parameters; parameter < parameters + count; parameter++) {
        const char *name = find_name(header, parameter->name);
        json_t *entry = json_object_get(header, name);

        if (!entry)
            return explain_absence(header, parameter);
        TRY(read_tensor(entry, parameter, data, data_bytes, values + parameter->at));
        json_object_del(header, name);
    }

    if (json_object_size(header))
        return FAIL(STATUS_BAD_INPUT, "the net has no place for the tensor %s; give the --net that it was made for",
                    json_object_iter_key(json_object_iter(header)));
    return STATUS_OK;
}

static const char *explain_wrong_format(const char *bytes, size_t length)
{
    switch (magic_of(bytes, length)) {
    case MAGIC_ZIP:
    case MAGIC_PICKLE:
        return "this is a zip or pickle file, as torch.save writes; "
               "save the state_dict with safetensors.torch.save_file";
    case MAGIC_GIT_LFS:
        return "this is a Git LFS pointer, not the weights; run: git lfs pull";
    case MAGIC_WEB_PAGE:
        return "this is a web page, not the weights; download the file itself";
    default:
        return "this is not a safetensors file; --save writes one";
    }
}

enum status safetensors_parse(const char *bytes, size_t length, const struct net *net, float *values)
{
    uint64_t header_bytes = 0;
    json_error_t error;

    if (length <= sizeof header_bytes || bytes[sizeof header_bytes] != '{')
        return FAIL(STATUS_BAD_INPUT, "%s", explain_wrong_format(bytes, length));

    memcpy(&header_bytes, bytes, sizeof header_bytes);
    bytes += sizeof header_bytes;
    length -= sizeof header_bytes;
    if (header_bytes > length || header_bytes > HEADER_LIMIT_BYTES)
        return FAIL(STATUS_BAD_INPUT, "the header is cut short, or over the limit of 1 MiB; copy the file again");

    json_t *header = json_loadb(bytes, header_bytes, JSON_REJECT_DUPLICATES, &error);
    if (!header)
        return FAIL(STATUS_BAD_INPUT, "the header is damaged (%s); save the file again", error.text);

    enum status status = read_tensors(header, bytes + header_bytes, length - header_bytes, net, values);
    json_decref(header);
    return status;
}

enum status safetensors_read(const char *path, const struct net *net, float *values)
{
    /* Room for a file made for a larger net or in float64, so that it gets the more helpful message. */
    size_t limit_bytes = MIN(net->parameter_count * sizeof(double) + ((size_t)64 << 20),
                             NET_MAX_PARAMETERS * sizeof(float) + 2 * (size_t)HEADER_LIMIT_BYTES);
    SCOPED_ARENA(arena);
    struct text file;
    enum status status = file_read(&arena, path, limit_bytes, &file);

    if (status == STATUS_OK && safetensors_parse(file.bytes, file.length, net, values) != STATUS_OK)
        status = FAIL(STATUS_BAD_INPUT, "%s: %s", path, status_message());
    return status;
}

enum status safetensors_write(const char *path, const struct net *net, const float *values)
{
    struct parameter parameters[2 * NET_MAX_LAYERS];
    int count = net_parameters(net, parameters);
    json_t *header = json_pack("{s:{s:s, s:s}}", "__metadata__", "format", "pt", "lenet_bench_format", "1");

    for (const struct parameter *parameter = parameters; parameter < parameters + count; parameter++) {
        json_int_t begin = (json_int_t)parameter->at * (json_int_t)sizeof(float);
        json_int_t end = begin + (json_int_t)parameter->count * (json_int_t)sizeof(float);

        json_object_set_new(
            header, parameter->name,
            json_pack("{s:s, s:o, s:[II]}", "dtype", "F32", "shape", shape_of(parameter), "data_offsets", begin, end));
    }

    SCOPED_ARENA(arena);
    uint64_t header_bytes = ROUND_UP(json_dumpb(header, NULL, 0, JSON_COMPACT), HEADER_ALIGNMENT);
    size_t data_at = sizeof header_bytes + header_bytes;
    size_t data_bytes = net->parameter_count * sizeof(float);
    char *file = ARENA_NEW(&arena, char, data_at + data_bytes);

    memcpy(file, &header_bytes, sizeof header_bytes);
    memset(file + sizeof header_bytes, ' ', header_bytes);
    json_dumpb(header, file + sizeof header_bytes, header_bytes, JSON_COMPACT);
    memcpy(file + data_at, values, data_bytes);
    json_decref(header);

    return file_write(path, file, data_at + data_bytes);
}
