// One rank's part in a replica. Only this folder uses it.
#ifndef KERF_LAUNCH_REPLICAS_REPLICA_H
#define KERF_LAUNCH_REPLICAS_REPLICA_H

#include "launch/replicas/post.h"
#include "launch/replicas/replicas.h"

typedef struct kerf_replica {
  kerf_replicas all;  // Only rank 0 has the tokenizer and the queue.
  kerf_post post;
  int rank;               // In the job.
  kerf_session *session;  // Of this replica's ranks.
  kerf_module *module;
  kerf_runner *runner;
  kerf_batch batch;
} kerf_replica;

// Collective over the job. Ends with the weights packed, and a first run made.
KERF_MUST_USE kerf_status kerf_replica_open(kerf_cli *cli, const kerf_replica_options *options,
                                            const kerf_front *front, kerf_replica *out);
void kerf_replica_close(kerf_cli *cli, kerf_replica *replica);

// Collective over the replica. On its leading rank it runs `batch.input`, and gives results that
// last until the next run.
KERF_MUST_USE kerf_status kerf_replica_compute(kerf_replica *replica, const float **results);

#endif
