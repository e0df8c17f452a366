// The texts between reading and writing. Threads tokenize them into the queue, replicas finish them
// in any order, and they come out in the order of the input. A fixed number are under way at once,
// which bounds a job's memory.
#ifndef KERF_JOBS_TEXT_STREAM_H
#define KERF_JOBS_TEXT_STREAM_H

#include "jobs/replicas/replicas.h"
#include "jobs/text/rows.h"
#include "jobs/text/source.h"

// A text whose rows have been computed.
typedef struct kerf_finished_text {
  int64_t index;
  uint64_t text_hash;  // The source's, after this text.
  bool is_truncated;
  int row_count;
  kerf_item *items;           // With each row's result.
  const kerf_encoding *rows;  // NULL unless the replicas run a head.
} kerf_finished_text;

// It runs under a guard. `text` lasts for the call, and is NULL after a while without any.
typedef kerf_status (*kerf_text_consumer)(void *context, const kerf_finished_text *text);

// For a client of the replicas. It first passes over the texts that `done` counts, and refuses them
// if their hash differs. An error of the input comes after all the texts before it. Texts that are
// finished are consumed even after a request to stop, or the loss of a rank. It closes the queue.
KERF_MUST_USE kerf_status kerf_stream_texts(kerf_text_runner *replicas, kerf_source *source,
                                            const kerf_tally *done, kerf_text_consumer consume,
                                            void *context);

#endif
