// Rank 0's link to the other replicas: hands them parcels from the queue, and takes their replies.
#ifndef KERF_JOBS_REPLICAS_DISPATCHER_H
#define KERF_JOBS_REPLICAS_DISPATCHER_H

#include "jobs/replicas/replicas.h"

// The messages of a job. An empty message of work says that there is no more. Every rank but 0
// sends one KERF_TAG_STOP: as soon as it wants the job to stop, or else an empty one at the end.
// Each leading rank gets one KERF_TAG_HALT, when its work is no longer wanted.
enum { KERF_TAG_WORK, KERF_TAG_REPLY, KERF_TAG_STOP, KERF_TAG_HALT };

// How long to sleep before polling again, after `idle` seconds in which nothing has happened.
double kerf_nap_seconds(double idle);

// Works until the queue is closed and all parcels are back, and then dismisses the replicas. A lost
// replica's parcels go back in the queue, if the world bears losses; any other failure closes it.
// Meanwhile no other thread may use the job's session.
KERF_MUST_USE kerf_status kerf_dispatch(kerf_text_runner *replicas);

#endif
