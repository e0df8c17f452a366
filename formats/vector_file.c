#include "formats/vector_file.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/inputs.h"
#include "base/map.h"
#include "base/memory.h"
#include "formats/tensors/codecs.h"

typedef enum format { NPY, SAFETENSORS, JSONL, PARQUET, FORMAT_COUNT } format;

// A header has the same size for any number of rows, so that it can be written last.
static const struct {
  const char *suffix;
  int header_bytes;
} formats[FORMAT_COUNT] = {{".npy", 128}, {".safetensors", 192}, {".jsonl", 0}, {".parquet", 0}};

// The number is the format's version.
static const char journal_magic[16] = "kerf resume 2\n", first_magic[16] = "kerf resume 1\n";

// All of PATH.resume. It fits one sector, so a write of it is whole or absent.
typedef struct journal {
  char magic[sizeof journal_magic];
  int64_t width, bytes;
  kerf_tally tally;
  kerf_fingerprint fingerprint;
  uint64_t content;  // Version 1 has its checksum here, and ends with that.
  uint64_t checksum;
} journal;

struct kerf_vector_file {
  kerf_arena arena;
  const char *path, *target, *partial_path, *journal_path;
  format format;
  int partial, journal;
  bool is_mine;        // This job may change the two files, and they are not finished.
  bool has_begun;      // The rows of an earlier job that are not resumed are gone.
  bool has_lost_data;  // A failed sync may have dropped any write since the last save.
  journal state;
  int64_t saved_rows;
};

bool kerf_fingerprints_match(const kerf_fingerprint *a, const kerf_fingerprint *b) {
  float largest = 0, difference = 0;
  for (int i = 0; i < KERF_FINGERPRINT_SIZE; i++) {
    largest = fmaxf(largest, fabsf(a->values[i]));
    difference = fmaxf(difference, fabsf(a->values[i] - b->values[i]));
  }
  return a->settings == b->settings && difference <= 1e-4F * largest;
}

void kerf_format_float(kerf_text *text, float value) {
  char number[32];
  // A reader would take "-0" for an integer, and drop its sign.
  int length = isnan(value)   ? snprintf(number, sizeof number, "\"nan\"")
               : isinf(value) ? snprintf(number, sizeof number, "\"%g\"", value)
               : value == 0   ? snprintf(number, sizeof number, "%.1f", value)
                              : snprintf(number, sizeof number, "%.9g", value);
  kerf_text_append(text, number, (size_t)length);
}

void kerf_format_vector(kerf_text *text, const float *values, int count) {
  kerf_text_append(text, "[", 1);
  for (int i = 0; i < count; i++) {
    kerf_text_append(text, ",", i > 0);
    kerf_format_float(text, values[i]);
  }
  kerf_text_append(text, "]", 1);
}

static kerf_status format_of(const char *path, format *out) {
  for (*out = 0; *out < FORMAT_COUNT; ++*out)
    if (kerf_path_ends_with(path, formats[*out].suffix)) return NULL;
  return KERF_ERROR_IN(path, KERF_INVALID,
                       "the output is written as .npy, .safetensors or .jsonl, as .parquet, or to "
                       "a folder whose name ends in /");
}

bool kerf_vector_file_takes_floats(const char *path) {
  return kerf_path_ends_with(path, formats[NPY].suffix) ||
         kerf_path_ends_with(path, formats[SAFETENSORS].suffix);
}

// Beside the file that a link leads to, so that the last step is a rename within one folder.
static const char *path_beside(const char *path, const char *suffix, char *buffer) {
  char target[PATH_MAX];
  (void)snprintf(buffer, PATH_MAX + sizeof ".partial", "%s%s",
                 realpath(path, target) ? target : path, suffix);
  return buffer;
}
#define PATH_BESIDE(path, suffix) path_beside(path, suffix, (char[PATH_MAX + sizeof ".partial"]){0})

kerf_status kerf_vector_file_probe(const char *path) {
  format kind;
  KERF_TRY(format_of(path, &kind));
  KERF_TRY(kerf_refuse_overwriting_input(PATH_BESIDE(path, ".partial")));
  KERF_TRY(kerf_refuse_overwriting_input(PATH_BESIDE(path, ".resume")));
  KERF_TRY(kerf_replacement_probe(path));
  kerf_duckdb db = {path};
  kerf_status status = kind == PARQUET ? kerf_duckdb_open(&db) : NULL;
  kerf_duckdb_close(&db);
  return status;
}

bool kerf_vector_file_is_unfinished(const char *path) {
  struct stat info;
  return stat(PATH_BESIDE(path, ".resume"), &info) == 0 && info.st_size > 0 &&
         kerf_path_exists(PATH_BESIDE(path, ".partial"));
}

static bool write_at(int descriptor, const void *data, size_t bytes, int64_t offset) {
  for (size_t done = 0; done < bytes;) {
    ssize_t written =
        pwrite(descriptor, (const char *)data + done, bytes - done, offset + (int64_t)done);
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) done += (size_t)written;
  }
  return true;
}

static kerf_status cannot_write(const kerf_vector_file *file) {
  return kerf_cannot_write(file->path, errno);
}

static uint64_t checksum_of(const journal *j) {
  return kerf_hash(0, j, offsetof(journal, checksum));
}

static kerf_status write_journal(kerf_vector_file *file) {
  file->state.checksum = checksum_of(&file->state);
  if (!write_at(file->journal, &file->state, sizeof file->state, 0)) return cannot_write(file);
  file->saved_rows = file->state.tally.rows;
  return NULL;
}

// The ranks of a job that was just killed may take a moment to go. A file system that has no locks
// is taken on trust.
static kerf_status lock(const kerf_vector_file *file) {
  enum { PATIENCE_SECONDS = 3 };
  const double nap_seconds = 0.05;
  for (double start = kerf_now(); kerf_now() - start < PATIENCE_SECONDS;) {
    if (flock(file->partial, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) {
      struct stat held, named;
      if (fstat(file->partial, &held) == 0 && stat(file->partial_path, &named) == 0 &&
          held.st_ino == named.st_ino)
        return NULL;
      break;  // The other job has just finished, and this is its output.
    }
    kerf_sleep(nap_seconds);
  }
  return KERF_ERROR_IN(file->path, KERF_INVALID, "another job is writing it");
}

static kerf_status cannot_resume(const kerf_vector_file *file, const char *why) {
  return KERF_ERROR_IN(file->path, KERF_INVALID,
                       "cannot resume: %s. Without --resume the job starts again", why);
}

// A record of version 1 knows its model only by the fingerprint.
static bool read_journal(const kerf_vector_file *file, journal *out) {
  ssize_t bytes = pread(file->journal, out, sizeof *out, 0);
  if (bytes == sizeof *out && memcmp(out->magic, journal_magic, sizeof journal_magic) == 0)
    return out->checksum == checksum_of(out);
  if (bytes != offsetof(journal, checksum) ||
      memcmp(out->magic, first_magic, sizeof first_magic) != 0 ||
      out->content != kerf_hash(0, out, offsetof(journal, content)))
    return false;
  memcpy(out->magic, journal_magic, sizeof journal_magic);
  out->content = file->state.content;
  return true;
}

static kerf_status resume(kerf_vector_file *file) {
  journal old;
  struct stat info;
  if (!read_journal(file, &old))
    return cannot_resume(file, "its .resume file is damaged, or from a later version of kerf");
  if (old.width != file->state.width || old.content != file->state.content ||
      !kerf_fingerprints_match(&old.fingerprint, &file->state.fingerprint))
    return cannot_resume(file, "it was begun with another model, precision, prompt or token limit");
  if (fstat(file->partial, &info) != 0 || (old.tally.rows > 0 && info.st_size < old.bytes))
    return cannot_resume(file, "its .partial file has lost rows");
  file->state = old;
  file->saved_rows = old.tally.rows;
  return NULL;
}

static kerf_status begin(kerf_vector_file *file) {
  file->is_mine = file->has_begun = true;
  struct stat old;
  if (stat(file->target, &old) == 0) (void)fchmod(file->partial, (old.st_mode & 0777) | S_IRUSR);
  // Old rows go first, since they may be what fills the disk.
  if (ftruncate(file->partial, file->saved_rows ? file->state.bytes : 0) != 0)
    return cannot_write(file);
  KERF_TRY(write_journal(file));
  return fdatasync(file->journal) == 0 ? NULL : cannot_write(file);
}

static kerf_status open_files(kerf_vector_file *file, bool resumes) {
  kerf_arena *arena = &file->arena;
  file->target = kerf_arena_printf(arena, "%s", PATH_BESIDE(file->path, ""));
  file->partial_path = kerf_arena_printf(arena, "%s.partial", file->target);
  file->journal_path = kerf_arena_printf(arena, "%s.resume", file->target);
  KERF_TRY(format_of(file->path, &file->format));
  KERF_TRY(kerf_vector_file_probe(file->path));
  file->state.bytes = formats[file->format].header_bytes;
  bool is_unfinished = kerf_vector_file_is_unfinished(file->path);

  int flags = O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW;
  file->partial = open(file->partial_path, flags, 0666);
  if (file->partial < 0) return cannot_write(file);
  KERF_TRY(lock(file));
  file->is_mine = !is_unfinished;
  file->journal = open(file->journal_path, flags, 0666);
  if (file->journal < 0) return cannot_write(file);
  // An earlier job's rows stay until there is one to take their place.
  if (is_unfinished && !resumes) return NULL;
  if (is_unfinished) KERF_TRY(resume(file));
  return begin(file);
}

static kerf_status open_guarded(kerf_vector_file *file, bool resumes) {
  KERF_RETURN_GUARDED(scratch, open_files(file, resumes));
}

kerf_status kerf_vector_file_open(const char *path, int width, const kerf_fingerprint *fingerprint,
                                  uint64_t content, bool resumes, kerf_tally *tally,
                                  kerf_vector_file **out) {
  kerf_vector_file *file = kerf_alloc(sizeof *file);
  if (!file) return kerf_out_of_memory();
  *file = (kerf_vector_file){
      .path = path,
      .partial = -1,
      .journal = -1,
      .state = {.width = width, .fingerprint = *fingerprint, .content = content}};
  memcpy(file->state.magic, journal_magic, sizeof journal_magic);
  kerf_status status = open_guarded(file, resumes);
  *tally = file->state.tally;
  *out = status ? NULL : file;
  if (status) kerf_vector_file_close(file);
  return status;
}

kerf_status kerf_vector_file_append(kerf_vector_file *file, kerf_string row,
                                    const kerf_tally *tally) {
  if (!file->has_begun) KERF_TRY(begin(file));
  if (!write_at(file->partial, row.bytes, row.length, file->state.bytes)) return cannot_write(file);
  file->state.bytes += (int64_t)row.length;
  file->state.tally = *tally;
  return NULL;
}

static kerf_status sync_rows(kerf_vector_file *file) {
  file->has_lost_data = fdatasync(file->partial) != 0;
  return file->has_lost_data ? cannot_write(file) : NULL;
}

kerf_status kerf_vector_file_save(kerf_vector_file *file) {
  if (file->saved_rows == file->state.tally.rows || file->has_lost_data) return NULL;
  KERF_TRY(sync_rows(file));
  return write_journal(file);
}

static kerf_status write_parquet(kerf_vector_file *file, const kerf_column_type *columns) {
  KERF_TRY(kerf_vector_file_save(file));
  kerf_replacement whole;
  KERF_TRY(kerf_replacement_start(file->path, &whole));
  KERF_TRY(kerf_replacement_finish(
      &whole, kerf_parquet_write(file->path, file->partial, whole.descriptor, columns)));
  unlink(file->partial_path);
  return NULL;
}

static kerf_status finish(kerf_arena *scratch, kerf_vector_file *file,
                          const kerf_column_type *columns) {
  struct stat old;
  bool has_old_rows = !file->has_begun || (stat(file->target, &old) == 0 &&
                                           old.st_size > formats[file->format].header_bytes);
  if (file->state.tally.rows == 0 && has_old_rows)
    return KERF_ERROR_IN(file->path, KERF_INVALID,
                         "is left as it was, since the input has no texts to replace its rows");
  if (file->format < JSONL) {
    kerf_type type = {KERF_F32, KERF_SHAPE(file->state.tally.rows, file->state.width)};
    kerf_named_tensor vectors = {"result0", "embeddings", {type}};
    kerf_text header = file->format == NPY
                           ? kerf_npy_header(scratch, &type)
                           : kerf_safetensors_header(scratch, &vectors, 1,
                                                     formats[SAFETENSORS].header_bytes, &(int){0});
    if (!header.data) return kerf_out_of_memory();
    assert(header.length == (size_t)formats[file->format].header_bytes);
    if (!write_at(file->partial, header.data, header.length, 0)) return cannot_write(file);
  }
  KERF_TRY(file->format == PARQUET ? write_parquet(file, columns) : sync_rows(file));
  if (file->format != PARQUET && rename(file->partial_path, file->target) != 0)
    return cannot_write(file);
  unlink(file->journal_path);
  file->is_mine = false;
  return NULL;
}

kerf_status kerf_vector_file_finish(kerf_vector_file *file, const kerf_column_type *columns) {
  KERF_RETURN_GUARDED(scratch, finish(scratch, file, columns));
}

int64_t kerf_vector_file_close(kerf_vector_file *file) {
  if (!file) return 0;
  if (file->is_mine) kerf_status_free(kerf_vector_file_save(file));
  int64_t kept = file->is_mine ? file->saved_rows : 0;
  if (file->is_mine && kept == 0) {
    unlink(file->journal_path);
    unlink(file->partial_path);
  }
  if (file->journal >= 0) close(file->journal);
  if (file->partial >= 0) close(file->partial);
  kerf_arena_release(&file->arena);
  kerf_free(file);
  return kept;
}
