// The records of a job, from memory or from its shards, as questions for the replicas.
#ifndef KERF_JOBS_TEXT_SOURCE_H
#define KERF_JOBS_TEXT_SOURCE_H

#include "formats/records/records.h"
#include "jobs/replicas/parcel.h"

// What a first pass finds in a shard.
typedef struct kerf_survey {
  int64_t rows;  // Negative for a pipe.
  uint64_t hash;
  kerf_id_type id_type;
} kerf_survey;

// Set the first group. For texts in memory set `total` too, and else call kerf_source_list. It must
// not move once it is in use.
typedef struct kerf_source {
  kerf_recipe recipe;
  const char *const *texts, *const *pairs;  // `pairs` may be NULL.
  kerf_records_options options;             // Without a path.

  int64_t total;  // Negative if it is not known.
  kerf_arena arena;
  kerf_texts paths;
  kerf_survey *surveys;
  kerf_records **readers;  // Of each shard. A pipe's is open from its survey on.
  kerf_id_type id_type;    // Of all shards, once they are read.
  atomic_bool cancelled;

  int shard;
  int64_t shard_start;
  int64_t count;  // Of the records before the next.
  uint64_t hash;  // Of those, unless it has skipped any.
} kerf_source;

// All of these run under the caller's guard. `output` is a folder that must not be read, or NULL.
KERF_MUST_USE kerf_status kerf_source_list(kerf_source *source, const char *const *inputs,
                                           int count, const char *output);
// Reads a regular file through, so that a bad line is refused before any work is done.
KERF_MUST_USE kerf_status kerf_source_survey(kerf_source *source, int shard);
void kerf_source_sum_up(kerf_source *source);  // Once all surveys are filled in.
void kerf_source_close(kerf_source *source);

// The question's strings are in `arena`. Its text's bytes are NULL after the last.
KERF_MUST_USE kerf_status kerf_source_next(kerf_source *source, kerf_arena *arena,
                                           kerf_question *out);
// For shards that are all files.
KERF_MUST_USE kerf_status kerf_source_seek(kerf_source *source, int64_t index);
// Consumes `error`, and adds which record it is about.
KERF_MUST_USE kerf_status kerf_source_blame(const kerf_source *source, int64_t index,
                                            kerf_status error);

#endif
