// Copies of a text model that work through one queue, each at its own pace.
//
//   rank 0:  client ─► queue ─┬─► its own replica, on the caller's thread
//                             └─► dispatcher ─► the leading rank of each other replica
//
// The client is the job's own part: it makes items, and waits for their results.
#ifndef KERF_JOBS_REPLICAS_REPLICAS_H
#define KERF_JOBS_REPLICAS_REPLICAS_H

#include <stdatomic.h>

#include "comm/message.h"
#include "formats/vector_file.h"
#include "jobs/job.h"
#include "jobs/replicas/grouping.h"
#include "jobs/replicas/queue.h"
#include "kerf/text.h"

struct kerf_text_runner {
  kerf_arena arena;
  kerf_session *session;  // Of all the replicas.
  kerf_grouping grouping;
  int threads;            // Of all ranks together.
  kerf_text_model model;  // Only rank 0 has it.
  kerf_text_task task;
  kerf_batch_limits limits;
  kerf_fingerprint fingerprint;
  uint64_t content;  // A hash of all bytes of the weights and the tokenizer, if that was asked for.

  // This rank's replica.
  kerf_session *own_session;
  kerf_module *module;
  kerf_runner *runner;
  kerf_work work;
  int32_t *inputs;

  // Of the job in hand.
  kerf_queue *queue;  // On rank 0. It is closed if a rank fails.
  kerf_stopper stopper;
  atomic_bool was_asked_to_stop;  // By another rank.
  kerf_arena answers;             // Of the last call of the API.
};

typedef enum kerf_replicas_use {
  KERF_USE_BY_TASK,
  KERF_USE_FOR_VECTORS,
  KERF_USE_FOR_FILE,   // For vectors, and works out `content` too.
  KERF_USE_FOR_SERVER  // A model whose head has one label runs that head, and any other embeds.
} kerf_replicas_use;

// Collective. Ends with the weights packed, and a first run made.
KERF_MUST_USE kerf_status kerf_replicas_open(kerf_session *session, const char *model,
                                             const kerf_text_options *options,
                                             kerf_replicas_use use, kerf_text_runner **out);
// Collective over this rank's replica. On its leading rank it computes `work`.
KERF_MUST_USE kerf_status kerf_replica_compute(kerf_text_runner *replicas);

// A client runs under a guard, on a thread of its own. It must close the queue before it frees an
// item that is not done, and must return soon after the queue is closed.
typedef kerf_status (*kerf_client)(kerf_text_runner *replicas, void *context);
// Collective. Works until `client` has returned on rank 0, and gives all ranks its outcome.
KERF_MUST_USE kerf_status kerf_replicas_run(kerf_text_runner *replicas, kerf_stopper stopper,
                                            kerf_client client, void *context);

static inline bool kerf_replicas_should_stop(kerf_text_runner *replicas) {
  return kerf_ask_stopper(&replicas->stopper) || atomic_load(&replicas->was_asked_to_stop);
}

#endif
