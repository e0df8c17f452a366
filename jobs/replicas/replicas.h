// Copies of a text model that work through one queue, each at its own pace.
//
//   rank 0:  client ─► queue ─┬─► its own replica, on the caller's thread
//                             └─► dispatcher ─► the leading rank of each other replica
//
// A job brings two parts. Its client makes items, and waits for their answers. Its performer runs
// on each replica's leading rank, and turns a parcel into a reply.
#ifndef KERF_JOBS_REPLICAS_REPLICAS_H
#define KERF_JOBS_REPLICAS_REPLICAS_H

#include <stdatomic.h>

#include "formats/vector_file.h"
#include "jobs/job.h"
#include "jobs/replicas/grouping.h"
#include "jobs/replicas/queue.h"
#include "jobs/replicas/shapes.h"

enum { KERF_TASK_COUNT = KERF_TASK_EMBED_TOKENS + 1 };

// The model's function for one task.
typedef struct kerf_text_function {
  const kerf_text_model *model;  // NULL if it is not on offer.
  const char *why_not;           // For a server.
  kerf_batch_limits limits;
  kerf_runner *runner;  // Made when it is first needed.
  int32_t *inputs;
} kerf_text_function;

struct kerf_text_runner {
  kerf_arena arena;
  kerf_session *session;  // Of all the replicas.
  kerf_grouping grouping;
  int threads;  // Of all ranks together.
  kerf_text_function functions[KERF_TASK_COUNT];
  kerf_text_task task;  // Only a server has others.
  const kerf_text_function *main;
  kerf_stopper callers_stopper;  // Of its options.
  kerf_fingerprint fingerprint;
  uint64_t content;  // A hash of all bytes of the weights and the tokenizer, if that was asked for.

  // This rank's replica.
  kerf_session *own_session;
  kerf_module *module;
  kerf_runner_options runner_options;
  kerf_totals totals;  // Since its last reply.

  // Of the job in hand.
  kerf_queue *queue;  // On rank 0. It is closed if a rank fails.
  struct kerf_worker *worker;
  kerf_stopper stopper;
  atomic_bool was_asked_to_stop;  // By a performer, or by another rank.
  kerf_arena answers;             // Of the last call of the API.
};

typedef enum kerf_replicas_use {
  KERF_USE_BY_TASK,
  KERF_USE_FOR_FILE,   // Works out `content` too.
  KERF_USE_FOR_SERVER  // Offers each task that the model can do. Its head, if any, is the main one.
} kerf_replicas_use;

// Collective. Ends with the main function's weights packed, and a first run made. A server's
// `options` are lent for the life of `out`.
KERF_MUST_USE kerf_status kerf_replicas_open(kerf_session *session, const char *model,
                                             const kerf_text_options *options,
                                             kerf_replicas_use use, kerf_text_runner **out);
// Collective over this rank's replica. Makes the task's runner if there is none, and
// computes the batch. Only the leading rank's batch counts.
KERF_MUST_USE kerf_status kerf_function_compute(kerf_text_runner *replicas, kerf_text_task task,
                                                const kerf_batch *batch);

// A batch that a GPU is working on while the next is formed. `{0}` is none.
typedef struct kerf_flight {
  kerf_batch batch;
  int lane;
  void *results[KERF_MOST_RESULT_TENSORS];
} kerf_flight;
// On the leading rank, as kerf_function_compute. It finishes the batch that was in flight, and may
// leave `batch` in its place. With NULL, or after a failure, none is left.
KERF_MUST_USE kerf_status kerf_function_advance(kerf_text_runner *replicas, kerf_text_task task,
                                                const kerf_batch *batch, kerf_flight *flight);

typedef struct kerf_text_job {
  // It runs under a guard, on a thread of its own. It must close the queue before it frees an item
  // that is not done, and must return soon after the queue is closed.
  kerf_status (*client)(kerf_text_runner *replicas, void *context);
  // It gives an answer for each question. They last until its next call. An error ends the job.
  kerf_status (*perform)(kerf_text_runner *replicas, void *context, const kerf_question *questions,
                         int count, kerf_answer *answers);
  void *context, *performer_context;
  kerf_queue_rules rules;
  kerf_stopper stopper;
  // The job goes on when a replica other than rank 0's is lost. Only agreements may then follow it,
  // until the replicas are destroyed.
  bool survives;
} kerf_text_job;

// Collective. Works until the client has returned on rank 0, and gives all ranks its outcome.
KERF_MUST_USE kerf_status kerf_replicas_run(kerf_text_runner *replicas, const kerf_text_job *job);

// For a performer. Computes a list of sequences, in batches. If the job is halted meanwhile, it
// leaves the rest.
KERF_MUST_USE kerf_status kerf_replica_compute(kerf_text_runner *replicas, kerf_text_task task,
                                               kerf_sequence *list);
bool kerf_replica_is_halted(const kerf_text_runner *replicas);  // As that call last found.

// Parcels of a few batches waste little on their last one, and cost few messages.
kerf_queue_rules kerf_rules_for_throughput(const kerf_text_runner *replicas);
int64_t kerf_weight_of(const kerf_text_runner *replicas, const kerf_question *question);

static inline bool kerf_replicas_should_stop(kerf_text_runner *replicas) {
  return kerf_ask_stopper(&replicas->stopper) || atomic_load(&replicas->was_asked_to_stop);
}

#endif
