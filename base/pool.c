#include "base/pool.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"

// A model's launches follow each other within microseconds, so an idle worker spins, then yields
// in case its core is shared, and sleeps only when the model seems to have stopped.
enum { SPINS_BEFORE_YIELDING = 512 };
// A thread looks at its own run and the next few. Beyond that, each run gets a few more helpers, so
// that a launch costs a constant for each thread.
enum { NEAR_RUNS = 8, FAR_HELPERS = 4 };
static const double seconds_before_sleeping = 1e-3;

// Each thread starts with a run of a job's tasks, and takes them from the front. Others take them
// from the back, and `left` keeps the two from crossing.
typedef struct worker {
  _Alignas(KERF_ALIGNMENT) _Atomic int64_t left, end;
  int64_t first;
  kerf_pool *pool;
  pthread_t handle;
  int thread;
} worker;

// A job is open while `epoch` is odd. Its fields are written only while it is closed and no worker
// is inside, so the caller never waits for a worker that slept through the job.
struct kerf_pool {
  kerf_task task;
  void *context;
  void (*tick)(void *context);
  void *tick_context;
  int threads;
  pthread_mutex_t mutex;
  pthread_cond_t wake;
  atomic_int sleepers;
  atomic_bool stopping;
  _Alignas(KERF_ALIGNMENT) atomic_uint epoch;
  _Alignas(KERF_ALIGNMENT) atomic_int inside;
  _Alignas(KERF_ALIGNMENT) atomic_int far_turn;
  worker workers[];
};

static void pause_for_spin(int64_t spin) {
  if (spin < SPINS_BEFORE_YIELDING)
    kerf_cpu_relax();
  else
    sched_yield();
}

// Looks first, so that idle threads do not take a finished run's cache line from each other.
static bool claim_task(worker *owner) {
  return atomic_load_explicit(&owner->left, memory_order_relaxed) > 0 &&
         atomic_fetch_sub_explicit(&owner->left, 1, memory_order_relaxed) > 0;
}

static void work_on_run(kerf_pool *pool, int thread, int run) {
  worker *owner = &pool->workers[run % pool->threads];
  while (claim_task(owner)) {
    int64_t index = owner->thread == thread
                        ? owner->first++
                        : atomic_fetch_sub_explicit(&owner->end, 1, memory_order_relaxed) - 1;
    pool->task(pool->context, index, thread);
    if (thread == 0 && pool->tick) pool->tick(pool->tick_context);
  }
}

static void take_tasks(kerf_pool *pool, int thread) {
  for (int i = 0; i < pool->threads && i < NEAR_RUNS; i++) work_on_run(pool, thread, thread + i);
  while (pool->threads > NEAR_RUNS) {
    int turn = atomic_fetch_add_explicit(&pool->far_turn, 1, memory_order_relaxed);
    if (turn >= FAR_HELPERS * pool->threads) break;
    work_on_run(pool, thread, turn);
  }
}

static void deal_tasks(kerf_pool *pool, int64_t count) {
  for (int64_t thread = 0, first = 0; thread < pool->threads; thread++) {
    worker *owner = &pool->workers[thread];
    int64_t length = count / pool->threads + (thread < count % pool->threads);
    owner->first = first;
    first += length;
    atomic_store_explicit(&owner->end, first, memory_order_relaxed);
    atomic_store_explicit(&owner->left, length, memory_order_relaxed);
  }
}

static unsigned await_change(kerf_pool *pool, unsigned seen) {
  double start = kerf_now();
  for (int64_t spin = 0; atomic_load(&pool->epoch) == seen; spin++) {
    pause_for_spin(spin);
    if (spin < SPINS_BEFORE_YIELDING || kerf_now() - start < seconds_before_sleeping) continue;
    pthread_mutex_lock(&pool->mutex);
    atomic_fetch_add(&pool->sleepers, 1);
    while (atomic_load(&pool->epoch) == seen) pthread_cond_wait(&pool->wake, &pool->mutex);
    atomic_fetch_sub(&pool->sleepers, 1);
    pthread_mutex_unlock(&pool->mutex);
  }
  return atomic_load(&pool->epoch);
}

static void *work(void *argument) {
  const worker *self = argument;
  kerf_pool *pool = self->pool;
  for (unsigned seen = 0;;) {
    seen = await_change(pool, seen);
    if (atomic_load(&pool->stopping)) return NULL;
    if (seen % 2 == 0) continue;
    atomic_fetch_add(&pool->inside, 1);
    if (atomic_load(&pool->epoch) == seen) take_tasks(pool, self->thread);
    atomic_fetch_sub(&pool->inside, 1);
  }
}

static void announce(kerf_pool *pool) {
  atomic_fetch_add(&pool->epoch, 1);
  if (atomic_load(&pool->sleepers) == 0) return;
  pthread_mutex_lock(&pool->mutex);
  pthread_cond_broadcast(&pool->wake);
  pthread_mutex_unlock(&pool->mutex);
}

void kerf_pool_run(kerf_pool *pool, int64_t count, kerf_task task, void *context) {
  if (pool->threads == 1 || count == 1) {
    for (int64_t index = 0; index < count; index++) {
      task(context, index, 0);
      if (pool->tick) pool->tick(pool->tick_context);
    }
    return;
  }
  pool->task = task;
  pool->context = context;
  deal_tasks(pool, count);
  atomic_store_explicit(&pool->far_turn, 0, memory_order_relaxed);
  announce(pool);
  take_tasks(pool, 0);
  atomic_fetch_add(&pool->epoch, 1);
  for (int64_t spin = 0; atomic_load(&pool->inside) > 0; spin++) pause_for_spin(spin);
}

// Signals are blocked while the worker starts, so that it never takes one from the application.
static int start_worker(worker *self, const int *cpus) {
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  int error = pthread_create(&self->handle, NULL, work, self);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  if (error || !cpus || cpus[self->thread] < 0 || cpus[self->thread] >= CPU_SETSIZE) return error;
  cpu_set_t set;
  CPU_ZERO(&set);
  CPU_SET(cpus[self->thread], &set);
  pthread_setaffinity_np(self->handle, sizeof set, &set);  // Unbound is slower, but still right.
  return 0;
}

kerf_status kerf_pool_create(int threads, const int *cpus, kerf_pool **out) {
  if (threads < 1) return KERF_ERROR(KERF_INVALID, "a pool needs at least one thread");
  kerf_pool *pool = kerf_alloc_zeroed(sizeof *pool + (size_t)threads * sizeof(worker));
  if (!pool) return kerf_out_of_memory();
  pthread_mutex_init(&pool->mutex, NULL);
  pthread_cond_init(&pool->wake, NULL);
  for (pool->threads = 1; pool->threads < threads; pool->threads++) {
    worker *self = &pool->workers[pool->threads];
    *self = (worker){.pool = pool, .thread = pool->threads};
    int error = start_worker(self, cpus);
    if (error) {
      kerf_pool_destroy(pool);
      return KERF_ERROR(KERF_SYSTEM, "cannot start %d threads: %s", threads, strerror(error));
    }
  }
  *out = pool;
  return NULL;
}

void kerf_pool_destroy(kerf_pool *pool) {
  if (!pool) return;
  atomic_store(&pool->stopping, true);
  announce(pool);
  for (int thread = 1; thread < pool->threads; thread++)
    pthread_join(pool->workers[thread].handle, NULL);
  pthread_cond_destroy(&pool->wake);
  pthread_mutex_destroy(&pool->mutex);
  kerf_free(pool);
}

int kerf_pool_threads(const kerf_pool *pool) { return pool->threads; }

void kerf_pool_set_tick(kerf_pool *pool, void (*tick)(void *context), void *context) {
  pool->tick = tick;
  pool->tick_context = context;
}
