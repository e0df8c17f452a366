#include "launch/replicas/replicas.h"

#include <malloc.h>
#include <string.h>

#include "launch/replicas/relay.h"
#include "launch/stop.h"
#include "launch/thread.h"

static const double WAKE_EVERY = 1;

// Rank 0's threads.
typedef struct crew {
  kerf_replica *replica;
  const kerf_front *front;
  kerf_thread front_thread, relay_thread;
} crew;

// The buffers that are lent to MPI. After a failure it may use them until the process ends.
static kerf_arena lent;

// A replica's other ranks sleep between batches, where a collective would spin.
static kerf_status call_members(const kerf_replica *replica, bool has_work) {
  for (int i = 1; i < replica->all.grouping.ranks_each; i++)
    KERF_TRY(kerf_post_send_and_wait(&replica->post, replica->rank + i, KERF_TAG_WORK, "",
                                     has_work ? 1 : 0));
  return NULL;
}

static kerf_status receive_work(const kerf_replica *replica, int from, bool *has_work) {
  size_t capacity = kerf_batch_input_bytes(kerf_most_tokens(&replica->all.limits));
  kerf_parcel parcel;
  KERF_TRY(kerf_post_receive(&replica->post, from, KERF_TAG_WORK, replica->batch.input, capacity,
                             &parcel));
  KERF_TRY(kerf_post_wait(&replica->post, &parcel));
  *has_work = parcel.bytes > 0;
  return NULL;
}

// On every rank but 0.
static kerf_status follow(kerf_replica *replica) {
  int place = kerf_session_rank(replica->session);
  replica->batch = kerf_batch_new(&lent, &replica->all.limits);
  for (;;) {
    bool has_work;
    const float *results;
    KERF_TRY(receive_work(replica, place == 0 ? 0 : replica->rank - place, &has_work));
    if (place == 0) KERF_TRY(call_members(replica, has_work));
    if (!has_work) return NULL;
    KERF_TRY(kerf_replica_compute(replica, &results));
    if (place > 0) continue;
    size_t bytes = sizeof *results * replica->batch.input->rows * replica->all.limits.width;
    memcpy(replica->batch.results, results, bytes);
    KERF_TRY(kerf_post_send_and_wait(&replica->post, 0, KERF_TAG_RESULTS, replica->batch.results,
                                     bytes));
  }
}

static kerf_status compute_from_queue(kerf_replica *replica) {
  kerf_queue *queue = replica->all.queue;
  while (!kerf_queue_is_closed(queue)) {
    const float *results;
    if (!kerf_queue_take(queue, 0, WAKE_EVERY, &replica->batch)) continue;
    KERF_TRY(call_members(replica, true));
    KERF_TRY(kerf_replica_compute(replica, &results));
    kerf_queue_deliver(queue, &replica->batch, results);
  }
  return call_members(replica, false);
}

static kerf_status front_guarded(const crew *c) {
  KERF_RETURN_GUARDED(scratch, c->front->main(&c->replica->all, c->front->context));
}

static kerf_status run_front(void *context) {
  const crew *c = context;
  kerf_status status = front_guarded(c);
  kerf_queue_close(c->replica->all.queue);
  return status;
}

static kerf_status run_relay(void *context) { return kerf_relay(&lent, context); }

// Returns a failure of the ranks, and leaves the front's own outcome in `outcome`.
static kerf_status lead(crew *c, bool has_company, kerf_status *outcome) {
  kerf_status status = kerf_thread_start(run_front, c, &c->front_thread);
  if (!status && has_company) status = kerf_thread_start(run_relay, c->replica, &c->relay_thread);
  if (!status) status = compute_from_queue(c->replica);
  kerf_queue_close(c->replica->all.queue);
  *outcome = kerf_thread_join(&c->front_thread);
  return kerf_status_first(status, kerf_thread_join(&c->relay_thread));
}

static kerf_status work(kerf_cli *cli, crew *c) {
  kerf_status outcome = NULL;
  kerf_status failure =
      cli->leads ? lead(c, kerf_session_size(cli->session) > 1, &outcome) : follow(c->replica);
  if (failure) return kerf_status_first(failure, outcome);
  kerf_arena_release(&lent);
  return kerf_session_agree(cli->session, outcome);
}

static kerf_status open_and_work(kerf_cli *cli, const kerf_replica_options *options, crew *c) {
  KERF_TRY(kerf_replica_open(cli, options, c->front, c->replica));
  if (c->front->catches_signals) kerf_catch_stop_signals();
  KERF_TRY(kerf_session_agree(cli->session, NULL));  // All catch them before the front begins.
  return work(cli, c);
}

static kerf_status run_guarded(kerf_cli *cli, const kerf_replica_options *options, crew *c) {
  KERF_RETURN_GUARDED(scratch, open_and_work(cli, options, c));
}

// Else glibc gives the threads many heaps that each keep their own peak, and executables that come
// and go leave holes in them: 20 MB with MiniLM.
static void keep_memory_flat(void) {
#ifdef M_ARENA_MAX
  mallopt(M_ARENA_MAX, 2);
  mallopt(M_MMAP_THRESHOLD, 64 << 10);
#endif
}

kerf_status kerf_replicas_run(kerf_cli *cli, const kerf_replica_options *options,
                              const kerf_front *front) {
  kerf_replica replica = {0};
  keep_memory_flat();
  kerf_status status = run_guarded(cli, options, &(crew){&replica, front});
  kerf_replica_close(cli, &replica);
  return status;
}
