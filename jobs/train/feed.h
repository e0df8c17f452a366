// --data: each rank reads its own shards of each step's batch, while the step before it runs.
#ifndef KERF_JOBS_TRAIN_FEED_H
#define KERF_JOBS_TRAIN_FEED_H

#include <pthread.h>

#include "jobs/train/order.h"
#include "jobs/train/scope.h"

// Start with the first three fields.
typedef struct kerf_feed {
  kerf_train_scope *scope;
  kerf_order order;  // Opening fills in the count.
  int rows;          // --batch, or 0.
  int64_t examples;  // In a batch.
  KERF_ARRAY(struct kerf_column) columns;
  pthread_t reader;
  bool is_reading;
  int64_t step;        // That is being read.
  kerf_status status;  // Of that.
} kerf_feed;

// Collective, before the compile. Makes each tensor of the files a sharded input of the runner.
KERF_MUST_USE kerf_status kerf_feed_open(kerf_feed *feed, const kerf_data_file *files, int count);
// Sets the flag of each argument that the data fills.
void kerf_feed_mark_arguments(const kerf_feed *feed, bool *is_data);
// Collective, after it.
KERF_MUST_USE kerf_status kerf_feed_prepare(kerf_feed *feed);
// Gives the runner this rank's shards for `step`, from 0, and starts to read the next step's
// unless that is `end`. Steps are taken in order. It may fail on some ranks only.
KERF_MUST_USE kerf_status kerf_feed_serve(kerf_feed *feed, int64_t step, int64_t end);
const char *kerf_feed_text(const kerf_feed *feed);  // "batches of 8 from 256 examples, in order"
void kerf_feed_close(kerf_feed *feed);

#endif
