#include "base/digest.h"
#include "os/files.h"

static const size_t ENTRY_LIMIT_BYTES = (size_t)1 << 31;

static const char *entry_path(struct arena *arena, const char *key)
{
    const char *base = path_for_user(arena, "XDG_CACHE_HOME", ".cache");
    const char *folder = base ? path_join(arena, base, "computed") : NULL;

    if (!folder || folder_make_private(folder) != STATUS_OK)
        return NULL;
    return path_join(arena, folder, digest_of(key, strlen(key)).hex);
}

/* An entry is its value, then a digest of key and value. */
bool cache_get(struct arena *arena, const char *key, struct text *value)
{
    const char *path = entry_path(arena, key);

    if (!path || file_read(arena, path, ENTRY_LIMIT_BYTES, value) != STATUS_OK || value->length < DIGEST_DIGITS)
        return false;

    value->length -= DIGEST_DIGITS;
    struct digest digest = digest_of_pair(key, strlen(key), value->bytes, value->length);
    bool whole = text_equal(digest.hex, value->bytes + value->length);
    value->bytes[value->length] = '\0';
    return whole;
}

void cache_put(const char *key, const void *value, size_t length)
{
    SCOPED_ARENA(arena);
    const char *path = entry_path(&arena, key);
    struct text entry = text_new(&arena);

    if (path) {
        text_add_bytes(&entry, value, length);
        text_add_bytes(&entry, digest_of_pair(key, strlen(key), value, length).hex, DIGEST_DIGITS);
        (void)file_write(path, entry.bytes, entry.length);
    }
}
