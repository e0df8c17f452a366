// The job has a watch of its own, which outlasts every session. At the end it spreads how the ranks
// fared, so that they all pick the same rank to print.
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
#include "comm/transport/mpi_wire.h"
#include "comm/watch.h"

enum { EXIT_CHECK_FAILED = 1, EXIT_BAD_INPUT = 2, EXIT_RUN_FAILED = 3 };
enum { IS_PRINTED = 1, RANK_0_IS_DONE = 2 };  // The watch's flags.

// Seconds. Together with mpirun's own two, a failed job ends within five of the failure.
static const double GRACE = 0.5;     // For the other ranks to reach the end too.
static const double STAND_BY = 1.5;  // For another rank to end the job, before this one does.
static const double SHORTEST_START = 3, LONGEST_ERROR_EXIT = 2, POLL_EVERY = 1e-3;
static const double TIME_TO_READ = 0.1;

// A blocking MPI call has no deadline of its own.
typedef struct deadline {
  double at;  // 0 for none.
  int exit_status;
  bool speaks;
  const char *message;  // May be NULL.
} deadline;

struct kerf_mpi_job {
  int rank, size;
  double timeout, started_at;
  MPI_Comm comm;
  bool has_mpi;
  kerf_watch *watch;

  pthread_t keeper;
  pthread_cond_t changed;
  pthread_mutex_t lock;  // Guards all below.
  deadline deadline;
  bool over;
};

static int exit_status_of(int code) {
  if (code == KERF_OK) return 0;
  if (code == KERF_CHECK_FAILED) return EXIT_CHECK_FAILED;
  return code == KERF_INVALID || code == KERF_UNSUPPORTED ? EXIT_BAD_INPUT : EXIT_RUN_FAILED;
}

// Open MPI 5's mpirun joins a line of standard output that it has read in part to whatever it reads
// next, even from standard error.
bool kerf_launcher_mixes_output(void) { return getenv("PRTE_LAUNCHED") != NULL; }

// Nothing tells a rank how far the launcher has read, so this gives it time.
void kerf_let_output_pass(void) {
  (void)fflush(stdout);
  if (kerf_launcher_mixes_output()) kerf_sleep(TIME_TO_READ);
}

static void print_error(kerf_status status) {
  kerf_let_output_pass();
  fprintf(stderr, "%s\n", kerf_status_message(status));
}

// A launcher that has lost a host cannot finish an abort. scripts/kerf-mpirun looks for this line.
static void print_abort(int exit_status) {
  fprintf(stderr, "  %s the job with status %d\n", exit_status ? "aborting" : "ending",
          exit_status);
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

static void *keep_deadline(void *context) {
  kerf_mpi_job *job = context;
  const deadline *due = &job->deadline;
  pthread_mutex_lock(&job->lock);
  while (!job->over) {
    if (due->at > 0 && kerf_now() >= due->at) {
      if (due->speaks && due->exit_status) fprintf(stderr, "error: %s\n", due->message);
      if (due->speaks) print_abort(due->exit_status);
      _exit(due->exit_status);
    }
    struct timespec until = kerf_timespec(due->at);
    if (due->at > 0)
      pthread_cond_clockwait(&job->changed, &job->lock, CLOCK_MONOTONIC, &until);
    else
      pthread_cond_wait(&job->changed, &job->lock);
  }
  pthread_mutex_unlock(&job->lock);
  return NULL;
}

static void set_deadline(kerf_mpi_job *job, deadline next) {
  pthread_mutex_lock(&job->lock);
  job->deadline = next;
  pthread_cond_signal(&job->changed);
  pthread_mutex_unlock(&job->lock);
}

static void start_keeper(kerf_mpi_job *job) {
  pthread_mutex_init(&job->lock, NULL);
  pthread_cond_init(&job->changed, NULL);
  if (pthread_create(&job->keeper, NULL, keep_deadline, job) != 0)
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
  set_deadline(
      job, (deadline){kerf_now() + allowed, EXIT_RUN_FAILED, true,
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
  job->has_mpi = true;
  set_deadline(job, (deadline){0});
  kerf_transport *beats;
  kerf_status status = kerf_mpi_open(job->comm, 0, job->size, 0, KERF_WATCH_CAPACITY, &beats);
  if (!status)
    status = kerf_watch_start(beats, job->rank, job->size, job->timeout,
                              level == MPI_THREAD_MULTIPLE, &job->watch);
  if (status) refuse_to_start(status);
}

kerf_mpi_job *kerf_mpi_job_start(double timeout_seconds) {
  kerf_mpi_job *job = kerf_alloc(sizeof *job);
  if (!job) refuse_to_start(kerf_out_of_memory());
  *job = (kerf_mpi_job){.size = 1,
                        .timeout = timeout_seconds > 0 ? timeout_seconds : KERF_DEFAULT_TIMEOUT};
  long launched = launched_count();
  if (launched != 1 && launcher_offers_mpi()) join_ranks(job);
  if (launched > 1 && job->size == 1) {
    kerf_watch_stop(job->watch);
    if (job->has_mpi) MPI_Finalize();
    refuse_lone_ranks(launched);
  }
  return job;
}

int kerf_mpi_job_rank(const kerf_mpi_job *job) { return job->rank; }

const void *kerf_mpi_job_comm(const kerf_mpi_job *job) { return job->size > 1 ? &job->comm : NULL; }

// How long after an error the rank that speaks waits for the others.
static double patience(const kerf_watch_view *view, bool at_start_up) {
  if (view->code != KERF_COMM) return GRACE + STAND_BY;
  if (view->flags & RANK_0_IS_DONE) return GRACE;
  // Ranks that cannot hear each other each take themselves for the speaker, so the side without
  // rank 0 gives way. At start-up rank 0 is most likely running, and its abort takes time to come.
  return GRACE + STAND_BY * (at_start_up ? 2 : 1);
}

// How long after the last news this rank stops waiting. One that does not speak outwaits the
// speaker, whose message its abort would cut off. On a host that is cut off, the speaker's own
// abort ends no other rank.
static double longest_wait(const kerf_mpi_job *job, const kerf_watch_view *view,
                           double finished_at) {
  if (view->speaker == job->rank)
    return patience(view, finished_at - job->started_at < job->timeout + GRACE);
  return view->flags & IS_PRINTED ? GRACE : patience(view, true) + STAND_BY;
}

static bool goes_on_without_some(const kerf_mpi_job *job, const kerf_watch_view *view,
                                 kerf_fate fate) {
  return fate == KERF_FATE_SURVIVES && view->lost_count && !kerf_watch_pulse(job->watch, 0).is_lost;
}

// Waits until all ranks have finished, or it is time to give up. If one falls silent, `*status` may
// come to say so.
static kerf_watch_view await_others(kerf_mpi_job *job, kerf_fate fate, kerf_status *status) {
  double start = kerf_now(), last_news = start, last_warning = start;
  kerf_watch_announce(job->watch, *status);
  if (job->rank == 0) kerf_watch_raise(job->watch, RANK_0_IS_DONE);
  kerf_watch_leave(job->watch, true);
  for (kerf_watch_view before = {.speaker = -1};; kerf_sleep(POLL_EVERY)) {
    kerf_watch_view view = kerf_watch_look(job->watch);
    double now = kerf_now();
    if (view.speaker != before.speaker || (view.flags ^ before.flags) & IS_PRINTED) last_news = now;
    before = view;
    if (view.all_left) return view;
    if (goes_on_without_some(job, &view, fate) && !view.code) {
      if (job->rank == 0 || view.flags & IS_PRINTED) return view;
    } else if (view.code) {
      if (now > last_news + longest_wait(job, &view, start)) return view;
    } else if (view.lost_count) {
      *status = KERF_ERROR(KERF_COMM,
                           "rank %d has been silent for %g s at the end of the job: it died, was "
                           "stopped or is cut off",
                           view.first_lost, job->timeout);
      kerf_watch_announce(job->watch, *status);
    } else if (view.lingerer >= 0 && now - last_warning > job->timeout &&
               kerf_watch_pulse(job->watch, view.lingerer).silent_seconds < job->timeout / 2) {
      fprintf(stderr,
              "note: rank %d is alive, but has kept rank %d waiting for %.1f s at the end of the "
              "job\n",
              view.lingerer, job->rank, now - start);
      last_warning = now;
    }
  }
}

// MPI_Finalize needs every rank, so a job that lacks one can only be aborted.
static _Noreturn void abort_job(kerf_mpi_job *job, const kerf_watch_view *view,
                                kerf_status status) {
  int exit_status = exit_status_of(view->code);
  // If the speaker is lost before it speaks, any rank with an error speaks in its place.
  if (!(view->flags & IS_PRINTED) && (status || !exit_status)) {
    kerf_watch_raise(job->watch, IS_PRINTED);
    if (status) print_error(status);
    print_abort(exit_status);
  }
  set_deadline(job, (deadline){kerf_now() + LONGEST_ERROR_EXIT, exit_status});
  if (exit_status || job->rank == 0) MPI_Abort(job->comm, exit_status);
  for (;;) pause();
}

// A late rank hears that all have finished even if one has since given up on it. It must keep out
// of MPI_Finalize: Open MPI's mpirun can crash or deadlock when a rank enters that during an abort.
// The deadline bounds this wait.
static void leave_with_others(kerf_mpi_job *job) {
  while (!kerf_watch_look(job->watch).is_drained) kerf_sleep(POLL_EVERY);
  kerf_watch_stop(job->watch);
  MPI_Finalize();
}

static int finish_together(kerf_mpi_job *job, kerf_fate fate, kerf_status *status) {
  fflush(stdout);
  if (fate == KERF_FATE_LEFT_OUT) {
    kerf_watch_lose(job->watch, job->rank);
    _exit(EXIT_RUN_FAILED);
  }
  kerf_watch_view view = await_others(job, fate, status);
  if (!view.all_left) abort_job(job, &view, *status);
  int exit_status = exit_status_of(view.code);
  if (view.speaker == job->rank && !(view.flags & IS_PRINTED)) print_error(*status);
  // An mpirun that lets a job outlive its ranks has no status of its own to give.
  if (job->rank == 0 && getenv("KERF_TELL_STATUS"))
    fprintf(stderr, "kerf: status %d\n", exit_status);
  if (exit_status == 0)
    set_deadline(job, (deadline){kerf_now() + fmax(job->timeout, SHORTEST_START),
                                 fate == KERF_FATE_SURVIVES ? 0 : EXIT_RUN_FAILED, job->rank == 0,
                                 "MPI did not shut down within the timeout"});
  else
    set_deadline(job, (deadline){kerf_now() + LONGEST_ERROR_EXIT, exit_status});
  leave_with_others(job);
  stop_keeper(job);
  return exit_status;
}

int kerf_mpi_job_finish(kerf_mpi_job *job, kerf_fate fate, kerf_status status) {
  int exit_status = exit_status_of(kerf_status_code(status));
  if (job->has_mpi)
    exit_status = finish_together(job, fate, &status);
  else if (status)
    print_error(status);
  kerf_status_free(status);
  kerf_free(job);
  return exit_status;
}
