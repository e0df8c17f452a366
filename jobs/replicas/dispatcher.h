// Rank 0's link to the other replicas: hands them batches from the queue, and takes their results.
#ifndef KERF_JOBS_REPLICAS_DISPATCHER_H
#define KERF_JOBS_REPLICAS_DISPATCHER_H

#include "jobs/replicas/replicas.h"

// The messages of a job. An empty message of work says that there is no more. Every rank but 0
// sends one KERF_TAG_STOP: as soon as it wants the job to stop, or else an empty one at the end.
enum { KERF_TAG_WORK, KERF_TAG_RESULTS, KERF_TAG_STOP };

// How long to sleep before polling again, after `idle` seconds in which nothing has happened.
double kerf_nap_seconds(double idle);

// Works until the queue is closed and all batches are back, and then dismisses the replicas. If a
// rank is lost it closes the queue. Meanwhile no other thread may use the job's session.
KERF_MUST_USE kerf_status kerf_dispatch(kerf_text_runner *replicas);

#endif
