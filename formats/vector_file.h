// A file of vectors, or of lines of JSON, that is written row by row, and that a later job can go
// on with.
//
// Rows go to PATH.partial, which becomes PATH when it is finished. PATH.resume says how many of
// them are safely on disk. It is overwritten in place, so that it needs no room on a full disk.
// The rows of Parquet are JSONL until the file is finished.
#ifndef KERF_FORMATS_VECTOR_FILE_H
#define KERF_FORMATS_VECTOR_FILE_H

#include "base/text.h"
#include "formats/records/parquet.h"

typedef struct kerf_vector_file kerf_vector_file;

enum { KERF_FINGERPRINT_SIZE = 64 };

// Tells models apart by what they compute.
typedef struct kerf_fingerprint {
  uint64_t settings;                    // A hash of what decides a text's tokens.
  float values[KERF_FINGERPRINT_SIZE];  // The start of the result for a fixed text.
} kerf_fingerprint;

// Allows for the rounding of another CPU or mesh.
bool kerf_fingerprints_match(const kerf_fingerprint *a, const kerf_fingerprint *b);

// How far a job has come.
typedef struct kerf_tally {
  int64_t rows, truncated;
  uint64_t text_hash;  // Of all those rows' texts.
} kerf_tally;

// Refuses a path that could not be written. Its extension is .npy, .safetensors, .jsonl or
// .parquet.
KERF_MUST_USE kerf_status kerf_vector_file_probe(const char *path);
bool kerf_vector_file_takes_floats(const char *path);  // And not lines.

// With `resumes` it keeps the rows of an unfinished file, if there is one, and refuses one that has
// another fingerprint or `content`, which is a hash of the model's bytes. `*tally` says what it
// kept. `path` is lent for the file's life.
KERF_MUST_USE kerf_status kerf_vector_file_open(const char *path, int width,
                                                const kerf_fingerprint *fingerprint,
                                                uint64_t content, bool resumes, kerf_tally *tally,
                                                kerf_vector_file **out);
bool kerf_vector_file_is_unfinished(const char *path);

// `tally` counts this row too. After an error, the rows before it can still be saved.
KERF_MUST_USE kerf_status kerf_vector_file_append(kerf_vector_file *file, kerf_string row,
                                                  const kerf_tally *tally);
// Waits for the disk, and then records the rows so far for a job that resumes.
KERF_MUST_USE kerf_status kerf_vector_file_save(kerf_vector_file *file);
// It refuses to replace any rows with none. Only Parquet needs the `columns` of its rows.
KERF_MUST_USE kerf_status kerf_vector_file_finish(kerf_vector_file *file,
                                                  const kerf_column_type *columns);
// Saves an unfinished file, or removes it if it has no rows. Returns the rows that a job could
// resume from. NULL is fine.
int64_t kerf_vector_file_close(kerf_vector_file *file);

// These append JSON to `text`. Each number reads back as the same float.
void kerf_format_float(kerf_text *text, float value);
void kerf_format_vector(kerf_text *text, const float *values, int count);

#endif
