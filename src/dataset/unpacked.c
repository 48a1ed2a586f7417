#include "dataset/unpacked.h"

#include "dataset/known.h"
#include "os/files.h"

/* Only the training images are worth it. Fashion-MNIST's are 26 MB packed. */
enum { MOST_PACKED_BYTES = 32 << 20 };

/* An entry is this, and then the pixels. */
struct entry_head {
    int count;
    int height;
    int width;
    int gzip_layers;
    struct digest sum;
};

static bool recall(const char *key, struct idx *idx)
{
    SCOPED_ARENA(arena);
    struct entry_head head;
    struct text entry;

    if (!cache_get(&arena, key, &entry) || entry.length <= sizeof head)
        return false;
    memcpy(&head, entry.bytes, sizeof head);
    *idx = (struct idx){head.count, head.height, head.width, .sum = head.sum, .gzip_layers = head.gzip_layers};
    if (shared_memory_create(&idx->memory, entry.length - sizeof head) != STATUS_OK)
        return false;
    memcpy(idx->memory.bytes, entry.bytes + sizeof head, entry.length - sizeof head);
    return true;
}

static void remember(const char *key, const struct idx *idx)
{
    SCOPED_ARENA(arena);
    size_t pixels = (size_t)idx->count * idx->height * idx->width;
    char *entry = ARENA_NEW(&arena, char, sizeof(struct entry_head) + pixels);

    *(struct entry_head *)entry = (struct entry_head){idx->count, idx->height, idx->width, idx->gzip_layers, idx->sum};
    memcpy(entry + sizeof(struct entry_head), idx->memory.bytes, pixels);
    cache_put(key, entry, sizeof(struct entry_head) + pixels);
}

enum status unpacked_read(const char *path, enum dataset_file file, struct idx *idx)
{
    SCOPED_ARENA(arena);
    struct text packed;

    if (file != TRAIN_IMAGES || file_read(&arena, path, MOST_PACKED_BYTES, &packed) != STATUS_OK)
        return idx_read(path, idx_content_of(file), idx);

    const char *key = text_format(&arena, "images\n%s", digest_of(packed.bytes, packed.length).hex);
    if (recall(key, idx))
        return STATUS_OK;
    TRY(idx_read(path, IDX_IMAGES, idx));
    if (known_by_sum(file, &idx->sum))
        remember(key, idx);
    return STATUS_OK;
}
