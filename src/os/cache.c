#include <stdlib.h>

#include "base/digest.h"
#include "os/files.h"
#include "os/host.h"

enum { DEFAULT_LIMIT_MIB = 1024, LARGEST_LIMIT_MIB = 1 << 30 };

struct entry {
    const char *path;
    struct file_facts facts;
};

static size_t limit_bytes(void)
{
    const char *wish = host_variable("BENCH_CACHE_MIB");
    long long mib = DEFAULT_LIMIT_MIB;

    if (wish && (!text_to_integer(wish, &mib) || mib < 0))
        mib = DEFAULT_LIMIT_MIB;
    return (size_t)MIN(mib, LARGEST_LIMIT_MIB) << 20;
}

static const char *entry_path(struct arena *arena, const char *key)
{
    const char *base = path_for_user(arena, "XDG_CACHE_HOME", ".cache");
    const char *folder = base ? path_join(arena, base, "computed") : NULL;

    if (!folder || folder_make_private(folder) != STATUS_OK)
        return NULL;
    return path_join(arena, folder, digest_of(key, strlen(key)).hex);
}

/* An entry is its value, then a digest of key and value. Its file's time is that of its last use. */
bool cache_get(struct arena *arena, const char *key, struct text *value)
{
    const char *path = entry_path(arena, key);

    if (!path || file_read(arena, path, limit_bytes(), value) != STATUS_OK || value->length < DIGEST_DIGITS)
        return false;

    value->length -= DIGEST_DIGITS;
    struct digest digest = digest_of_pair(key, strlen(key), value->bytes, value->length);
    bool whole = text_equal(digest.hex, value->bytes + value->length);
    value->bytes[value->length] = '\0';
    if (whole)
        file_touch(path);
    return whole;
}

static int latest_first(const void *one, const void *other)
{
    double one_s = ((const struct entry *)one)->facts.changed_s;
    double other_s = ((const struct entry *)other)->facts.changed_s;

    return (one_s < other_s) - (one_s > other_s);
}

static void shrink_to(struct arena *arena, const char *folder, size_t room_bytes)
{
    struct strings names = folder_list(arena, folder);
    struct entry *entries = ARENA_NEW(arena, struct entry, names.count);
    size_t kept_bytes = 0;

    for (int i = 0; i < names.count; i++) {
        entries[i].path = path_join(arena, folder, names.items[i]);
        entries[i].facts = file_facts(entries[i].path);
    }
    qsort(entries, (size_t)names.count, sizeof *entries, latest_first);
    FOR_EACH_OF (entry, entries, names.count) {
        kept_bytes += entry->facts.bytes;
        if (kept_bytes > room_bytes)
            file_remove(entry->path);
    }
}

void cache_put(const char *key, const void *value, size_t length)
{
    SCOPED_ARENA(arena);
    const char *path = entry_path(&arena, key);
    struct text entry = text_new(&arena);

    if (!path || length + DIGEST_DIGITS > limit_bytes())
        return;
    text_add_bytes(&entry, value, length);
    text_add_bytes(&entry, digest_of_pair(key, strlen(key), value, length).hex, DIGEST_DIGITS);
    shrink_to(&arena, path_folder(&arena, path), limit_bytes() - entry.length);
    if (file_write(path, entry.bytes, entry.length) == STATUS_OK)
        file_touch(path); /* the file system's own clock is coarser, or another machine's */
}
