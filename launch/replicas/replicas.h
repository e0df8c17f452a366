// Copies of a text model that work through one queue, each at its own pace.
//
//   rank 0:  front ─► queue ─┬─► its own replica, on the main thread
//                            └─► relay ─► the leading rank of each other replica
//
// The front is the command's own part: it makes items, and waits for their results.
#ifndef KERF_LAUNCH_REPLICAS_REPLICAS_H
#define KERF_LAUNCH_REPLICAS_REPLICAS_H

#include "formats/checkpoint/text_model.h"
#include "formats/vector_file.h"
#include "launch/cli.h"
#include "launch/replicas/grouping.h"
#include "launch/replicas/queue.h"

// The options that the commands with replicas share. What was not given is zero.
typedef struct kerf_replica_options {
  const char *prompt;
  int max_tokens, batch_tokens;
} kerf_replica_options;

// Rows for the table of a command whose struct `type` has those as its member `replicas`.
#define KERF_REPLICA_OPTIONS(type)                                                   \
  {"--prompt", "\"TEXT\"", kerf_take_text, offsetof(type, replicas.prompt),          \
   "Goes before each text, in place of the model's own prompt"},                     \
      {"--max-tokens", "N", kerf_take_count, offsetof(type, replicas.max_tokens),    \
       "Truncates texts sooner than the model does"},                                \
  {                                                                                  \
    "--batch-tokens", "N", kerf_take_count, offsetof(type, replicas.batch_tokens),   \
        "The most tokens in a batch, padding included; the default suits the device" \
  }

// What the front gets.
typedef struct kerf_replicas {
  kerf_grouping grouping;
  int threads;  // Of all ranks together.
  kerf_text_model model;
  bool reranks;  // A result is a pair's one logit, and not a sentence vector.
  kerf_batch_limits limits;
  kerf_fingerprint fingerprint;
  uint64_t content;  // A hash of all bytes of the weights and the tokenizer, if the front needs it.
  kerf_queue *queue;  // It is closed if a rank fails.
} kerf_replicas;

typedef struct kerf_front {
  // It runs under a guard, on a thread of its own. It must close the queue before it frees an item
  // that is not done, and must return soon after the queue is closed.
  kerf_status (*main)(const kerf_replicas *replicas, void *context);
  void *context;
  bool may_rerank;       // A model whose head has one label runs that head.
  bool catches_signals;  // Once the model is loaded; see launch/stop.h.
  bool needs_content;
} kerf_front;

// Collective. Loads the model into each replica, and works until `front` has returned on rank 0.
// The ranks' outcomes may differ, and after an error the session can only be destroyed.
KERF_MUST_USE kerf_status kerf_replicas_run(kerf_cli *cli, const kerf_replica_options *options,
                                            const kerf_front *front);

#endif
