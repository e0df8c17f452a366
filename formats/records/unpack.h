// Reading a compressed stream: gzip, zstd, xz or bzip2.
#ifndef KERF_FORMATS_RECORDS_UNPACK_H
#define KERF_FORMATS_RECORDS_UNPACK_H

#include "base/arena.h"

typedef struct kerf_unpacker kerf_unpacker;

// Gives the next compressed bytes, which last until the next call; none at the end.
typedef kerf_status (*kerf_byte_source)(void *context, const char **bytes, size_t *count);

bool kerf_is_compressed(const char *head, size_t count);
// The name without the suffix of a compressed file, if it has one.
const char *kerf_unpacked_name(kerf_arena *arena, const char *path);

// `head` is the start of the stream. `path` is for messages. Call it under a guard.
kerf_unpacker *kerf_unpacker_new(kerf_arena *arena, const char *path, const char *head,
                                 kerf_byte_source source, void *context);
// Gives 0 bytes at the end. A stream that is cut off or fails its checksum is an error.
KERF_MUST_USE kerf_status kerf_unpacker_read(kerf_unpacker *self, char *out, size_t room,
                                             size_t *count);
void kerf_unpacker_close(kerf_unpacker *self);  // NULL is fine.

#endif
