// libarchive does not check gzip's checksums, so zlib reads that format.
#include "formats/records/unpack.h"

#include <string.h>
#include <sys/types.h>
#include <zlib.h>

#include "base/library.h"
#include "base/text.h"
#include "formats/file.h"

#define ARCHIVE_FUNCTIONS(F)                                                      \
  F(void *, archive_read_new, , (void))                                           \
  F(int, archive_read_support_filter_zstd, , (void *))                            \
  F(int, archive_read_support_filter_xz, , (void *))                              \
  F(int, archive_read_support_filter_bzip2, , (void *))                           \
  F(int, archive_read_support_format_raw, , (void *))                             \
  F(int, archive_read_support_format_empty, , (void *))                           \
  F(int, archive_read_open, ,                                                     \
    (void *, void *, void *, ssize_t (*)(void *, void *, const void **), void *)) \
  F(int, archive_read_next_header, , (void *, void **))                           \
  F(ssize_t, archive_read_data, , (void *, void *, size_t))                       \
  F(const char *, archive_error_string, , (void *))                               \
  F(int, archive_read_free, , (void *))

enum { ARCHIVE_END = 1, GZIP_ONLY = 16 };

struct kerf_unpacker {
  const char *path;
  kerf_byte_source source;
  void *context;
  bool is_gzip, is_started, has_ended;
  z_stream gzip;
  bool is_inside_member;
  struct {
    ARCHIVE_FUNCTIONS(KERF_FUNCTION_POINTER)
  } library;
  void *archive;
  kerf_status source_failure;
};

static bool has_magic(const char *head, size_t count, const char *magic) {
  return count >= strlen(magic) && memcmp(head, magic, strlen(magic)) == 0;
}

// A text may start with "BZh", so the mark of bzip2's first block or of its end must follow.
bool kerf_is_compressed(const char *head, size_t count) {
  if (has_magic(head, count, "BZh") && count > 4)
    return has_magic(head + 4, count - 4, "1AY&SY") ||
           has_magic(head + 4, count - 4, "\x17\x72\x45\x38");
  return has_magic(head, count, "\x1F\x8B") || has_magic(head, count, "\x28\xB5\x2F\xFD") ||
         has_magic(head, count, "\x50\x2A\x4D\x18") ||
         has_magic(head, count,
                   "\xFD"
                   "7zX");
}

const char *kerf_unpacked_name(kerf_arena *arena, const char *path) {
  for (const char *const *suffix = KERF_NAMES(".gz", ".zst", ".zstd", ".xz", ".bz2"); *suffix;
       suffix++)
    if (kerf_path_ends_with(path, *suffix))
      return kerf_arena_string(arena, path, strlen(path) - strlen(*suffix));
  return path;
}

kerf_unpacker *kerf_unpacker_new(kerf_arena *arena, const char *path, const char *head,
                                 kerf_byte_source source, void *context) {
  kerf_unpacker *self = KERF_NEW(arena, kerf_unpacker, 1);
  *self = (kerf_unpacker){path, source, context, .is_gzip = *head == '\x1F'};
  return self;
}

static kerf_status damaged(const kerf_unpacker *self, const char *cause) {
  return KERF_ERROR_IN(self->path, KERF_INVALID, "is cut off or damaged: %s",
                       cause ? cause : "it cannot be unpacked");
}

// Files that were joined are several members. Some tools pad the last with zeros.
static kerf_status read_gzip(kerf_unpacker *self, char *out, size_t room, size_t *count) {
  z_stream *z = &self->gzip;
  if (!self->is_started && inflateInit2(z, GZIP_ONLY + MAX_WBITS) != Z_OK)
    return kerf_out_of_memory();
  self->is_started = true;
  z->next_out = (Bytef *)out;
  for (z->avail_out = (uInt)room; z->avail_out == room;) {
    if (!z->avail_in) {
      size_t got;
      KERF_TRY(self->source(self->context, (const char **)&z->next_in, &got));
      z->avail_in = (uInt)got;
      if (!got && !self->is_inside_member) return NULL;
    }
    while (!self->is_inside_member && z->avail_in && !*z->next_in) z->next_in++, z->avail_in--;
    if (!self->is_inside_member && !z->avail_in) continue;
    int outcome = inflate(z, Z_NO_FLUSH);
    if (outcome == Z_MEM_ERROR) return kerf_out_of_memory();
    if (outcome != Z_OK && outcome != Z_STREAM_END)
      return damaged(self, z->msg ? z->msg : "its gzip stream ends early");
    self->is_inside_member = outcome == Z_OK;
    if (outcome == Z_STREAM_END) inflateReset(z);
  }
  *count = room - z->avail_out;
  return NULL;
}

static ssize_t feed_archive(KERF_UNUSED void *archive, void *context, const void **bytes) {
  kerf_unpacker *self = context;
  size_t count = 0;
  if (!self->source_failure)
    self->source_failure = self->source(self->context, (const char **)bytes, &count);
  return self->source_failure ? -1 : (ssize_t)count;
}

static kerf_status archive_failure(const kerf_unpacker *self) {
  if (self->source_failure) return kerf_status_copy(self->source_failure);
  return damaged(self, self->library.archive_error_string(self->archive));
}

static kerf_status start_archive(kerf_unpacker *self) {
  static const char *const symbols[] = {ARCHIVE_FUNCTIONS(KERF_FUNCTION_SYMBOL) NULL};
  KERF_TRY_IN(kerf_library_open("libarchive (apt install libarchive13)",
                                KERF_NAMES("libarchive.so.13"), symbols, &self->library),
              "unpacking %s", self->path);
  void *archive = self->archive = self->library.archive_read_new(), *entry;
  if (!archive) return kerf_out_of_memory();
  self->library.archive_read_support_filter_zstd(archive);
  self->library.archive_read_support_filter_xz(archive);
  self->library.archive_read_support_filter_bzip2(archive);
  self->library.archive_read_support_format_raw(archive);
  self->library.archive_read_support_format_empty(archive);
  int outcome = self->library.archive_read_open(archive, self, NULL, feed_archive, NULL);
  if (outcome == 0) outcome = self->library.archive_read_next_header(archive, &entry);
  self->has_ended = outcome == ARCHIVE_END;
  return outcome < 0 ? archive_failure(self) : NULL;
}

kerf_status kerf_unpacker_read(kerf_unpacker *self, char *out, size_t room, size_t *count) {
  *count = 0;
  if (self->is_gzip) return read_gzip(self, out, room, count);
  if (!self->archive) KERF_TRY(start_archive(self));
  ssize_t got = self->has_ended ? 0 : self->library.archive_read_data(self->archive, out, room);
  if (got < 0) return archive_failure(self);
  *count = (size_t)got;
  return NULL;
}

void kerf_unpacker_close(kerf_unpacker *self) {
  if (!self) return;
  if (self->is_started) inflateEnd(&self->gzip);
  if (self->archive) self->library.archive_read_free(self->archive);
  kerf_status_free(self->source_failure);
}
