#include "os/shared_memory.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum status shared_memory_create(struct shared_memory *memory, size_t size_bytes)
{
    int handle = memfd_create("lenet-bench", 0);
    enum status status = handle >= 0 && ftruncate(handle, (off_t)size_bytes) == 0
                             ? shared_memory_attach(memory, handle)
                             : FAIL(STATUS_FAILED, "cannot get %zu bytes of memory: %s", size_bytes, strerror(errno));

    if (status != STATUS_OK && handle >= 0)
        close(handle);
    return status;
}

enum status shared_memory_attach(struct shared_memory *memory, int handle)
{
    struct stat info = {0};
    void *bytes = MAP_FAILED;

    if (fstat(handle, &info) == 0)
        bytes = mmap(NULL, (size_t)info.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, handle, 0);
    if (bytes == MAP_FAILED)
        return FAIL(STATUS_FAILED, "cannot map %.0f MB of memory: %s", info.st_size / 1e6, strerror(errno));

    *memory = (struct shared_memory){.bytes = bytes, .size_bytes = (size_t)info.st_size, .handle = handle};
    return STATUS_OK;
}

void shared_memory_free(struct shared_memory *memory)
{
    if (memory->bytes) {
        munmap(memory->bytes, memory->size_bytes);
        close(memory->handle);
    }
    *memory = (struct shared_memory){0};
}
