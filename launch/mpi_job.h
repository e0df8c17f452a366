// The program's side of MPI: joining the job that a launcher started, and ending it.
#ifndef KERF_LAUNCH_MPI_JOB_H
#define KERF_LAUNCH_MPI_JOB_H

#include "comm/world.h"

typedef struct kerf_mpi_job kerf_mpi_job;

// Joins the job, or makes a job of one rank with no MPI if no launcher started this process. Call
// it once, before any thread is started. `timeout_seconds` of 0 picks the default. If the job
// cannot be formed in that time, this prints why and exits.
kerf_mpi_job *kerf_mpi_job_start(double timeout_seconds);

int kerf_mpi_job_rank(const kerf_mpi_job *job);
// Points to an MPI_Comm of all ranks; NULL if there is only one rank.
const void *kerf_mpi_job_comm(const kerf_mpi_job *job);

// Whether text on standard error can end up inside a line of standard output.
bool kerf_launcher_mixes_output(void);
// Call it before a note or an error, where results may have gone to standard output.
void kerf_let_output_pass(void);

// Every rank calls this last, with its own outcome, after it has destroyed its sessions and removed
// any partial output. The ranks need not agree: one error is printed, once for the whole job.
// Consumes `job` and `status`, and returns the job's exit status. If other ranks do not arrive, it
// ends the job and does not return. `fate` is that of its last world.
int kerf_mpi_job_finish(kerf_mpi_job *job, kerf_fate fate, kerf_status status);

#endif
