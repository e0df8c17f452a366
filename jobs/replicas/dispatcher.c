#include "jobs/replicas/dispatcher.h"

#include <math.h>

#include "base/clock.h"

enum { DEPTH = 2 };  // A replica's next parcel travels while it computes.
static const double WAKE_EVERY = 0.05, NAP_WHILE_ALL_HAVE_WORK = 1e-3;

double kerf_nap_seconds(double idle) {
  static const double SHARE = 1.0 / 16, LONGEST_BUSY_NAP = 2e-3, IDLE_AFTER = 1, IDLE_NAP = 5e-3;
  return idle > IDLE_AFTER ? IDLE_NAP : fmin(idle * SHARE, LONGEST_BUSY_NAP);
}

typedef struct remote {
  int rank;
  bool is_lost;
  kerf_work work[DEPTH];  // A ring.
  int oldest, count;
  kerf_message parcel, reply;  // Of the newest work, and of the oldest.
  kerf_message halt;
} remote;

typedef struct stop_request {
  kerf_message message;
  char byte;
} stop_request;

typedef struct dispatcher {
  kerf_text_runner *all;
  kerf_world *world;
  kerf_arena arena;
  remote *remotes;
  stop_request *requests;  // From each other rank.
  int remote_count, request_count, in_flight, lost_count;
  double last_event;
} dispatcher;

static void expect_reply(const dispatcher *d, remote *from) {
  kerf_message_receive_into(&from->reply, d->world, from->rank, KERF_TAG_REPLY,
                            &from->work[from->oldest].reply);
}

static kerf_status collect(dispatcher *d, remote *from) {
  KERF_TRY(kerf_message_test(&from->parcel));
  while (from->count > 0) {
    size_t received = from->reply.offset;
    KERF_TRY(kerf_message_test(&from->reply));
    if (from->reply.offset != received) d->last_event = kerf_now();
    if (from->reply.is_open) break;
    kerf_queue_deliver(d->all->queue, &from->work[from->oldest]);
    from->oldest = (from->oldest + 1) % DEPTH;
    d->in_flight--;
    if (--from->count > 0) expect_reply(d, from);
  }
  return NULL;
}

// The first of the replicas with the least to do; NULL if none has room.
static remote *least_busy(const dispatcher *d) {
  remote *best = NULL;
  for (remote *to = d->remotes; to < d->remotes + d->remote_count; to++)
    if (!to->is_lost && !to->parcel.is_open && to->count < (best ? best->count : DEPTH)) best = to;
  return best;
}

// No replica will soon wait for this thread.
static bool is_at_ease(const dispatcher *d) {
  for (const remote *r = d->remotes; r < d->remotes + d->remote_count; r++)
    if (!r->is_lost && (r->count < DEPTH || r->parcel.is_open || r->reply.offset > 0)) return false;
  return true;
}

static kerf_status hand_out(dispatcher *d, double seconds, bool *has_sent) {
  const kerf_text_runner *all = d->all;
  remote *to = least_busy(d);
  *has_sent = false;
  if (!to || kerf_queue_is_closed(all->queue)) {
    if (seconds > 0 && is_at_ease(d)) seconds = fmax(seconds, NAP_WHILE_ALL_HAVE_WORK);
    kerf_sleep(d->in_flight ? seconds : kerf_nap_seconds(seconds));
    return NULL;
  }
  kerf_work *work = &to->work[(to->oldest + to->count) % DEPTH];
  *has_sent = kerf_queue_take(all->queue, to->count > 0, seconds, work);
  if (!*has_sent) return NULL;
  if (to->count++ == 0) expect_reply(d, to);
  d->in_flight++;
  d->last_event = kerf_now();
  kerf_message_send(&to->parcel, d->world, to->rank, KERF_TAG_WORK, work->parcel.data,
                    work->parcel.length);
  return kerf_message_test(&to->parcel);
}

// A replica needs all its ranks, so the rest of them are dropped too. Its messages end once the
// world has lost its leading rank.
static kerf_status take_loss(dispatcher *d, int rank) {
  const kerf_grouping *grouping = &d->all->grouping;
  if (rank < grouping->ranks_each)
    return KERF_ERROR(KERF_COMM, "rank %d on %s is lost, and the job needs the replica of rank 0",
                      rank, kerf_world_host(d->world, rank));
  remote *gone = &d->remotes[rank / grouping->ranks_each - 1];
  if (gone->is_lost) return NULL;
  gone->is_lost = true;
  // A rank that misses another of its replica withdraws, and that news may come first.
  rank = kerf_world_drop(d->world, gone->rank, grouping->ranks_each);
  for (; gone->count > 0; gone->count--, d->in_flight--)
    kerf_queue_put_back(d->all->queue, &gone->work[(gone->oldest + gone->count - 1) % DEPTH]);
  kerf_notify(&d->all->session->announcer,
              "rank %d on %s is lost: it died, was stopped or is cut off. The job goes on with %d "
              "of %d replicas",
              rank, kerf_world_host(d->world, rank), grouping->count - ++d->lost_count,
              grouping->count);
  return NULL;
}

// Sets `*is_busy` if any replica has a message that is still open.
static kerf_status poll_all(dispatcher *d, bool *is_busy) {
  KERF_TRY(kerf_world_poll(d->world));
  *is_busy = false;
  for (int rank = 1; rank <= d->request_count; rank++)
    if (kerf_world_is_lost(d->world, rank)) KERF_TRY(take_loss(d, rank));
  for (remote *to = d->remotes; to < d->remotes + d->remote_count; to++) {
    KERF_TRY(collect(d, to));
    KERF_TRY(kerf_message_test(&to->halt));
    if (to->is_lost) KERF_TRY(kerf_message_test(&to->reply));
    *is_busy |= to->parcel.is_open || to->reply.is_open || to->halt.is_open || to->count > 0;
  }
  for (stop_request *r = d->requests; r < d->requests + d->request_count; r++) {
    KERF_TRY(kerf_message_test(&r->message));
    if (r->byte) atomic_store(&d->all->was_asked_to_stop, true);
  }
  return NULL;
}

static kerf_status await_all(dispatcher *d, bool awaits_requests) {
  for (double start = kerf_now();; kerf_sleep(kerf_nap_seconds(kerf_now() - start))) {
    bool is_busy;
    KERF_TRY(poll_all(d, &is_busy));
    for (int i = 0; awaits_requests && i < d->request_count; i++)
      is_busy |= d->requests[i].message.is_open;
    if (!is_busy) return NULL;
  }
}

static kerf_status dismiss(dispatcher *d) {
  for (remote *to = d->remotes; to < d->remotes + d->remote_count; to++)
    kerf_message_send(&to->halt, d->world, to->rank, KERF_TAG_HALT, NULL, 0);
  KERF_TRY(await_all(d, false));
  for (remote *to = d->remotes; to < d->remotes + d->remote_count; to++)
    kerf_message_send(&to->parcel, d->world, to->rank, KERF_TAG_WORK, NULL, 0);
  return await_all(d, true);
}

static void set_up(dispatcher *d) {
  const kerf_text_runner *all = d->all;
  d->remotes = KERF_NEW(&d->arena, remote, all->grouping.count - 1);
  for (; d->remote_count < all->grouping.count - 1; d->remote_count++) {
    remote *to = &d->remotes[d->remote_count];
    to->rank = (d->remote_count + 1) * all->grouping.ranks_each;
    for (int i = 0; i < DEPTH; i++) to->work[i].replica = d->remote_count + 1;
  }
  d->requests = KERF_NEW(&d->arena, stop_request, kerf_world_size(d->world) - 1);
  for (; d->request_count < kerf_world_size(d->world) - 1; d->request_count++) {
    stop_request *r = &d->requests[d->request_count];
    kerf_message_receive(&r->message, d->world, d->request_count + 1, KERF_TAG_STOP, &r->byte, 1);
  }
}

static kerf_status dispatch(dispatcher *d) {
  set_up(d);
  while (!kerf_queue_is_closed(d->all->queue)) {
    bool has_sent, is_busy;
    double idle = kerf_now() - d->last_event;
    KERF_TRY(hand_out(d, d->in_flight ? kerf_nap_seconds(idle) : WAKE_EVERY, &has_sent));
    while (has_sent) KERF_TRY(hand_out(d, 0, &has_sent));
    KERF_TRY(poll_all(d, &is_busy));
  }
  return dismiss(d);
}

static kerf_status dispatch_guarded(dispatcher *d) { KERF_RETURN_GUARDED(scratch, dispatch(d)); }

kerf_status kerf_dispatch(kerf_text_runner *replicas) {
  dispatcher d = {replicas, replicas->session->world};
  kerf_status status = dispatch_guarded(&d);
  kerf_queue_close(replicas->queue);
  kerf_world_fail(d.world, kerf_status_copy(status));
  for (int i = 0; i < d.remote_count; i++) {
    kerf_message_release(&d.remotes[i].parcel);
    kerf_message_release(&d.remotes[i].reply);
    kerf_message_release(&d.remotes[i].halt);
    for (int k = 0; k < DEPTH; k++) kerf_work_release(&d.remotes[i].work[k]);
  }
  for (int i = 0; i < d.request_count; i++) kerf_message_release(&d.requests[i].message);
  kerf_arena_release(&d.arena);
  return status;
}
