// The texts of a job, from memory or from a file.
#ifndef KERF_JOBS_TEXT_SOURCE_H
#define KERF_JOBS_TEXT_SOURCE_H

#include "formats/records/records.h"

// For texts in memory, set the first three fields. It must not move once it is in use.
typedef struct kerf_source {
  const char *const *texts, *const *pairs;  // `pairs` may be NULL.
  int64_t total;                            // Negative if it is not known.
  kerf_records *records;                    // NULL if there are `texts`.
  atomic_bool cancelled;
  int64_t count;  // Of the texts given out so far.
  uint64_t hash;  // Of those texts.
} kerf_source;

// A regular file is read through once here, so that a bad line is refused before any work is done.
KERF_MUST_USE kerf_status kerf_source_open(kerf_records_options options, kerf_source *out);
void kerf_source_close(kerf_source *source);
// As kerf_records_next. `pair->bytes` is NULL if the text has no pair.
KERF_MUST_USE kerf_status kerf_source_next(kerf_source *source, kerf_string *text,
                                           kerf_string *pair);

#endif
