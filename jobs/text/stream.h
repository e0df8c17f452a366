// The records between reading and writing, on rank 0. A thread reads them into the queue, replicas
// answer them in any order, and they come out in the order of the input. A fixed weight is under
// way at once, which bounds a job's memory.
#ifndef KERF_JOBS_TEXT_STREAM_H
#define KERF_JOBS_TEXT_STREAM_H

#include "jobs/text/answers.h"
#include "jobs/text/source.h"

// It runs under a guard. `tally` counts this record too. `answer` lasts for the call, and is NULL
// after a while without any.
typedef kerf_status (*kerf_text_consumer)(void *context, const kerf_answer *answer,
                                          const kerf_tally *tally);

// For a client of the replicas. It first passes over the records that `done` counts, and refuses
// them if their hash differs. An error of the input comes after all the records before it. Those
// that are answered are consumed even after a request to stop, or the loss of a rank. It closes the
// queue.
KERF_MUST_USE kerf_status kerf_stream_texts(kerf_text_runner *replicas, kerf_source *source,
                                            kerf_tally done, kerf_text_consumer consume,
                                            void *context);

#endif
