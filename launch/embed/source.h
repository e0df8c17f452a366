// The texts of a job, from the command line or from a file.
#ifndef KERF_LAUNCH_EMBED_SOURCE_H
#define KERF_LAUNCH_EMBED_SOURCE_H

#include "formats/records/records.h"
#include "launch/options/option.h"

// It must not move once it is open.
typedef struct kerf_source {
  kerf_texts texts;
  kerf_records *records;  // NULL if there are `texts`.
  int64_t total;          // Negative if it is not known.
  atomic_bool cancelled;
  int64_t count;  // Given out so far,
  uint64_t hash;  // and a hash of all of those.
} kerf_source;

// A regular file is read through once here, so that a bad line is refused before any work is done.
KERF_MUST_USE kerf_status kerf_source_open(kerf_texts texts, kerf_records_options options,
                                           kerf_source *out);
void kerf_source_close(kerf_source *source);
// As kerf_records_next.
KERF_MUST_USE kerf_status kerf_source_next(kerf_source *source, kerf_string *out);

#endif
