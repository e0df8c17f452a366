// At the end every rank tells every other how it fared, in an empty message whose tag is its error
// code. From the same answers they all pick the same rank to print. A second such message says that
// the rank will not abort.
#include "launch/mpi_job.h"

#include <math.h>
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/limits.h"
#include "base/memory.h"

enum { EXIT_CHECK_FAILED = 1, EXIT_BAD_INPUT = 2, EXIT_RUN_FAILED = 3 };
enum { UNHEARD = -1, TAG_WORKING = 100, TAG_PRINTED, TAG_LEAVING };

// Seconds. Together with mpirun's own two, a failed job ends within five of the failure.
static const double GRACE = 0.5;     // For the other ranks to reach the end too.
static const double STAND_BY = 1.5;  // For another rank to end the job, before this one does.
static const double SHORTEST_START = 3, LONGEST_ERROR_EXIT = 2, POLL_EVERY = 1e-3;

typedef struct peer {
  int outcome;  // A kerf_code, or UNHEARD.
  double last_heard;
} peer;

// A blocking MPI call has no deadline of its own.
typedef struct deadline {
  double at;  // 0 for none.
  int exit_status;
  const char *message;  // May be NULL.
} deadline;

struct kerf_mpi_job {
  int rank, size;
  double timeout, started_at;
  MPI_Comm comm;
  peer *peers;
  bool error_is_printed;
  int others_leaving;

  pthread_t keeper;
  pthread_cond_t changed;
  pthread_mutex_t lock;  // Guards all below.
  deadline deadline;
  bool working, over;
};

static int exit_status_of(int code) {
  if (code == KERF_OK) return 0;
  if (code == KERF_CHECK_FAILED) return EXIT_CHECK_FAILED;
  return code == KERF_INVALID || code == KERF_UNSUPPORTED ? EXIT_BAD_INPUT : EXIT_RUN_FAILED;
}

static void print_error(kerf_status status) {
  fflush(stdout);
  fprintf(stderr, "%s\n", kerf_status_message(status));
}

// A launcher that has lost a host cannot finish an abort. scripts/kerf-mpirun looks for this line.
static void print_abort(int exit_status) {
  fprintf(stderr, "  aborting the job with status %d\n", exit_status);
}

static _Noreturn void refuse_to_start(kerf_status status) {
  print_error(status);
  exit(exit_status_of(kerf_status_code(status)));
}

static long number_in(const char *variable, long otherwise) {
  const char *text = getenv(variable);
  return text ? strtol(text, NULL, 10) : otherwise;
}

// How many processes the launcher says that it started; 0 if none says.
static long launched_count(void) {
  // A batch script and an interactive shell have the counts too, though each is one process. Their
  // steps have no number, or one that is negative as 32 bits.
  bool is_first = number_in("SLURM_PROCID", 0) == 0;
  bool is_shell =
      (int32_t)number_in("SLURM_STEP_ID", getenv("SLURM_STEP_NUM_TASKS") ? 0 : -1) < 0 ||
      getenv("SLURM_PTY_PORT");
  long slurm =
      is_first && is_shell ? 0 : number_in("SLURM_STEP_NUM_TASKS", number_in("SLURM_NTASKS", 0));
  return number_in("OMPI_COMM_WORLD_SIZE", number_in("PMI_SIZE", slurm));
}

static bool launcher_offers_mpi(void) {
  return getenv("OMPI_COMM_WORLD_SIZE") || getenv("PMIX_RANK") || getenv("PMI_RANK");
}

static _Noreturn void refuse_lone_ranks(long launched) {
  refuse_to_start(KERF_ERROR(KERF_INVALID,
                             "the launcher started %ld processes, but each sees an MPI world of "
                             "one; start kerf with the mpirun of the MPI that it was built with, "
                             "or with 'srun --mpi=pmix'",
                             launched));
}

static void tell_others(const kerf_mpi_job *job, int tag) {
  for (int rank = 0; rank < job->size; rank++) {
    MPI_Request request;
    if (rank != job->rank &&
        MPI_Isend(NULL, 0, MPI_BYTE, rank, tag, job->comm, &request) == MPI_SUCCESS)
      MPI_Request_free(&request);
  }
}

static bool has_message(const kerf_mpi_job *job, MPI_Status *envelope) {
  int there = 0;
  return MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, job->comm, &there, envelope) == MPI_SUCCESS &&
         there;
}

// Enforces the deadline, and tells ranks that have finished that this one is only slow.
static void *keep_job(void *context) {
  kerf_mpi_job *job = context;
  pthread_mutex_lock(&job->lock);
  while (!job->over) {
    if (job->deadline.at > 0 && kerf_now() > job->deadline.at) {
      if (job->deadline.message) {
        fprintf(stderr, "error: %s\n", job->deadline.message);
        print_abort(job->deadline.exit_status);
      }
      _exit(job->deadline.exit_status);
    }
    if (job->working && has_message(job, MPI_STATUS_IGNORE)) tell_others(job, TAG_WORKING);
    double nap = job->deadline.at > 0 ? 0.1 : fmin(job->timeout / 8, 1);
    struct timespec until = kerf_timespec(kerf_now() + nap);
    pthread_cond_clockwait(&job->changed, &job->lock, CLOCK_MONOTONIC, &until);
  }
  pthread_mutex_unlock(&job->lock);
  return NULL;
}

static void set_state(kerf_mpi_job *job, bool working, deadline next) {
  pthread_mutex_lock(&job->lock);
  job->working = working;
  job->deadline = next;
  pthread_cond_signal(&job->changed);
  pthread_mutex_unlock(&job->lock);
}

static void start_keeper(kerf_mpi_job *job) {
  pthread_mutex_init(&job->lock, NULL);
  pthread_cond_init(&job->changed, NULL);
  if (pthread_create(&job->keeper, NULL, keep_job, job) != 0)
    refuse_to_start(KERF_ERROR(KERF_SYSTEM, "cannot start a thread"));
}

static void stop_keeper(kerf_mpi_job *job) {
  pthread_mutex_lock(&job->lock);
  job->over = true;
  pthread_cond_signal(&job->changed);
  pthread_mutex_unlock(&job->lock);
  pthread_join(job->keeper, NULL);
  pthread_cond_destroy(&job->changed);
  pthread_mutex_destroy(&job->lock);
}

static void join_ranks(kerf_mpi_job *job) {
  start_keeper(job);
  bool speaks_first = number_in("PMIX_RANK", number_in("PMI_RANK", 0)) == 0;
  double allowed = fmax(job->timeout, SHORTEST_START) + (speaks_first ? 0 : GRACE + STAND_BY);
  set_state(job, false,
            (deadline){kerf_now() + allowed, EXIT_RUN_FAILED,
                       "MPI did not start within the timeout: a rank is missing or out of reach. "
                       "The usual cause is an unused network interface, such as docker0: name the "
                       "right one with 'mpirun --mca oob_tcp_if_include eth0 --mca "
                       "btl_tcp_if_include eth0'"});
  int level;
  MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level);
  job->started_at = kerf_now();
  job->comm = MPI_COMM_WORLD;
  MPI_Comm_set_errhandler(job->comm, MPI_ERRORS_RETURN);
  MPI_Comm_rank(job->comm, &job->rank);
  MPI_Comm_size(job->comm, &job->size);
  job->peers = kerf_alloc((size_t)job->size * sizeof(peer));
  if (!job->peers) refuse_to_start(kerf_out_of_memory());
  set_state(job, level == MPI_THREAD_MULTIPLE, (deadline){0});
}

kerf_mpi_job *kerf_mpi_job_start(double timeout_seconds) {
  kerf_mpi_job *job = kerf_alloc(sizeof *job);
  if (!job) refuse_to_start(kerf_out_of_memory());
  *job = (kerf_mpi_job){.size = 1,
                        .timeout = timeout_seconds > 0 ? timeout_seconds : KERF_DEFAULT_TIMEOUT};
  long launched = launched_count();
  if (launched != 1 && launcher_offers_mpi()) join_ranks(job);
  if (launched > 1 && job->size == 1) {
    if (job->peers) MPI_Finalize();
    refuse_lone_ranks(launched);
  }
  return job;
}

int kerf_mpi_job_rank(const kerf_mpi_job *job) { return job->rank; }

const void *kerf_mpi_job_comm(const kerf_mpi_job *job) { return job->size > 1 ? &job->comm : NULL; }

static void listen_to_others(kerf_mpi_job *job) {
  for (MPI_Status envelope; has_message(job, &envelope);) {
    int rank = envelope.MPI_SOURCE, tag = envelope.MPI_TAG;
    if (MPI_Recv(NULL, 0, MPI_BYTE, rank, tag, job->comm, MPI_STATUS_IGNORE) != MPI_SUCCESS) return;
    job->peers[rank].last_heard = kerf_now();
    if (tag == TAG_PRINTED) job->error_is_printed = true;
    if (tag == TAG_LEAVING) job->others_leaving++;
    if (tag < TAG_WORKING) job->peers[rank].outcome = tag;
  }
}

// The lowest rank with an error, or -1. A lost peer is mostly the effect of another's error.
static int speaker(const kerf_mpi_job *job) {
  int fallback = -1;
  for (int rank = 0; rank < job->size; rank++) {
    int outcome = job->peers[rank].outcome;
    if (outcome > KERF_OK && outcome != KERF_COMM) return rank;
    if (outcome == KERF_COMM && fallback < 0) fallback = rank;
  }
  return fallback;
}

// Of the ranks that have not finished, the one that has been silent longest; or -1.
static int straggler(const kerf_mpi_job *job) {
  int found = -1;
  for (int rank = 0; rank < job->size; rank++)
    if (job->peers[rank].outcome == UNHEARD &&
        (found < 0 || job->peers[rank].last_heard < job->peers[found].last_heard))
      found = rank;
  return found;
}

static void announce(kerf_mpi_job *job, kerf_status status) {
  job->peers[job->rank].outcome = (int)kerf_status_code(status);
  tell_others(job, (int)kerf_status_code(status));
}

// How long after an error the rank that speaks waits for the others.
static double patience(const kerf_mpi_job *job, int rank, bool at_start_up) {
  if (job->peers[rank].outcome != KERF_COMM) return GRACE + STAND_BY;
  if (job->peers[0].outcome != UNHEARD) return GRACE;
  // Ranks that cannot hear each other each take themselves for the speaker, so the side without
  // rank 0 gives way. At start-up rank 0 is most likely running, and its abort takes time to come.
  return GRACE + STAND_BY * (at_start_up ? 2 : 1);
}

// When this rank stops waiting. One that does not speak outwaits the speaker, whose message its
// abort would cut off. On a host that is cut off, the speaker's own abort ends no other rank.
static double giving_up_time(const kerf_mpi_job *job, double finished_at, double failed_at) {
  int rank = speaker(job);
  if (rank != job->rank && job->error_is_printed) return job->peers[rank].last_heard + GRACE;
  if (rank != job->rank) return job->peers[rank].last_heard + patience(job, rank, true) + STAND_BY;
  return failed_at + patience(job, rank, finished_at - job->started_at < job->timeout + GRACE);
}

// Returns whether all ranks finished. If one falls silent instead, `*status` says so.
static bool await_others(kerf_mpi_job *job, kerf_status *status) {
  double start = kerf_now(), last_without_error = start, last_warning = start;
  for (int rank = 0; rank < job->size; rank++) job->peers[rank] = (peer){UNHEARD, start};
  announce(job, *status);
  for (;; kerf_sleep(POLL_EVERY)) {
    listen_to_others(job);
    int missing = straggler(job);
    if (missing < 0) return true;
    double now = kerf_now(), silence = now - job->peers[missing].last_heard;
    if (speaker(job) >= 0) {
      if (now > giving_up_time(job, start, last_without_error)) return false;
      continue;
    }
    last_without_error = now;
    if (silence > job->timeout) {
      *status = KERF_ERROR(KERF_COMM,
                           "rank %d has been silent for %g s at the end of the job: it died, was "
                           "stopped or is cut off",
                           missing, job->timeout);
      announce(job, *status);
    } else if (silence < job->timeout / 2 && now - last_warning > job->timeout) {
      fprintf(stderr,
              "note: rank %d is alive, but has kept rank %d waiting for %.1f s at the end of the "
              "job\n",
              missing, job->rank, now - start);
      last_warning = now;
    }
  }
}

// A late rank hears that all have finished even if one has since given up on it. It must keep out
// of MPI_Finalize: Open MPI's mpirun can crash or deadlock when a rank enters that during an abort.
// The keeper's deadline bounds this wait.
static void leave_with_others(kerf_mpi_job *job) {
  tell_others(job, TAG_LEAVING);
  for (listen_to_others(job); job->others_leaving < job->size - 1; listen_to_others(job))
    kerf_sleep(POLL_EVERY);
  MPI_Finalize();
}

static int finish_together(kerf_mpi_job *job, kerf_status *status) {
  set_state(job, false, (deadline){0});
  fflush(stdout);
  bool complete = await_others(job, status);
  int rank = speaker(job), exit_status = rank < 0 ? 0 : exit_status_of(job->peers[rank].outcome);
  // If the speaker is lost before it speaks, any rank with an error speaks in its place.
  if ((rank == job->rank || (!complete && *status)) && !job->error_is_printed) {
    if (!complete) tell_others(job, TAG_PRINTED);
    print_error(*status);
    if (!complete) print_abort(exit_status);
  }
  if (exit_status == 0)
    set_state(job, false,
              (deadline){kerf_now() + fmax(job->timeout, SHORTEST_START), EXIT_RUN_FAILED,
                         job->rank == 0 ? "MPI did not shut down within the timeout" : NULL});
  else
    set_state(job, false, (deadline){kerf_now() + LONGEST_ERROR_EXIT, exit_status});
  if (!complete) MPI_Abort(job->comm, exit_status);
  leave_with_others(job);
  stop_keeper(job);
  return exit_status;
}

int kerf_mpi_job_finish(kerf_mpi_job *job, kerf_status status) {
  int exit_status = exit_status_of(kerf_status_code(status));
  if (job->peers)
    exit_status = finish_together(job, &status);
  else if (status)
    print_error(status);
  kerf_status_free(status);
  kerf_free(job->peers);
  kerf_free(job);
  return exit_status;
}
