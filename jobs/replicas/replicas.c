// One job on the replicas: what each rank does until the client is done.
#include "jobs/replicas/replicas.h"

#include "base/clock.h"
#include "base/thread.h"
#include "jobs/replicas/dispatcher.h"

static const double WAKE_EVERY = 1;

typedef struct worker {
  kerf_text_runner *all;
  kerf_client client;
  void *context;
  kerf_message message, stop_request;
  bool has_sent_stop;
} worker;

static void send_stop(worker *w, bool wants_to_stop) {
  if (w->has_sent_stop) return;
  w->has_sent_stop = true;
  kerf_message_send(&w->stop_request, w->all->session->world, 0, KERF_TAG_STOP, "!", wants_to_stop);
}

// Sleeps until the message is over. On rank 0 the job's world is the dispatcher's to poll.
static kerf_status await(worker *w, kerf_message *message) {
  kerf_session *session = w->all->session;
  for (double since = kerf_now();; kerf_sleep(kerf_nap_seconds(kerf_now() - since))) {
    if (!kerf_session_leads(session)) {
      if (kerf_ask_stopper(&w->all->stopper)) send_stop(w, true);
      KERF_TRY(kerf_world_poll(session->world));
      KERF_TRY(kerf_message_test(&w->stop_request));
    }
    KERF_TRY(kerf_world_poll(w->all->own_session->world));
    size_t moved = message->offset;
    KERF_TRY(kerf_message_test(message));
    if (!message->is_open) return NULL;
    if (message->offset != moved) since = kerf_now();
  }
}

// A replica's other ranks sleep between batches, where a collective would spin.
static kerf_status wake_members(worker *w, bool has_work) {
  for (int rank = 1; rank < w->all->grouping.ranks_each; rank++) {
    kerf_message_send(&w->message, w->all->own_session->world, rank, KERF_TAG_WORK, "", has_work);
    KERF_TRY(await(w, &w->message));
  }
  return NULL;
}

// On every rank but 0.
static kerf_status follow(worker *w) {
  kerf_text_runner *all = w->all;
  bool leads = kerf_session_leads(all->own_session);
  kerf_world *world = (leads ? all->session : all->own_session)->world;
  const kerf_work *work = &all->work;
  size_t capacity = kerf_batch_bytes(kerf_most_texts(&all->limits), kerf_most_tokens(&all->limits));
  for (;;) {
    kerf_message_receive(&w->message, world, 0, KERF_TAG_WORK, work->batch, capacity);
    KERF_TRY(await(w, &w->message));
    bool has_work = w->message.bytes > 0;
    if (leads) KERF_TRY(wake_members(w, has_work));
    if (!has_work) break;
    KERF_TRY(kerf_replica_compute(all));
    if (!leads) continue;
    size_t floats = kerf_result_floats(all->limits.result, work->batch->texts, work->batch->tokens);
    kerf_message_send(&w->message, world, 0, KERF_TAG_RESULTS, work->results,
                      floats * sizeof(float));
    KERF_TRY(await(w, &w->message));
  }
  send_stop(w, false);
  return await(w, &w->stop_request);
}

static kerf_status compute_from_queue(worker *w) {
  kerf_text_runner *all = w->all;
  while (!kerf_queue_is_closed(all->queue)) {
    if (!kerf_queue_take(all->queue, 0, WAKE_EVERY, &all->work)) continue;
    KERF_TRY(wake_members(w, true));
    KERF_TRY(kerf_replica_compute(all));
    kerf_queue_deliver(all->queue, &all->work);
  }
  return wake_members(w, false);
}

static kerf_status client_guarded(const worker *w) {
  KERF_RETURN_GUARDED(scratch, w->client(w->all, w->context));
}

static kerf_status run_client(void *context) {
  const worker *w = context;
  kerf_status status = client_guarded(w);
  kerf_queue_close(w->all->queue);
  return status;
}

static kerf_status run_dispatcher(void *replicas) { return kerf_dispatch(replicas); }

// Returns a failure of the ranks, and leaves the client's own outcome in `outcome`.
static kerf_status lead(worker *w, kerf_status *outcome) {
  kerf_text_runner *all = w->all;
  kerf_thread client = {0}, dispatcher = {0};
  kerf_queue_reopen(all->queue);
  kerf_status status = kerf_thread_start(run_client, w, &client);
  if (!status && kerf_session_size(all->session) > 1)
    status = kerf_thread_start(run_dispatcher, all, &dispatcher);
  if (!status) status = compute_from_queue(w);
  kerf_queue_close(all->queue);
  // The dispatcher waits for this replica's other ranks, which wait for this one.
  if (all->grouping.ranks_each > 1)
    kerf_world_fail(all->own_session->world, kerf_status_copy(status));
  *outcome = kerf_thread_join(&client);
  return kerf_status_first(status, kerf_thread_join(&dispatcher));
}

kerf_status kerf_replicas_run(kerf_text_runner *replicas, kerf_stopper stopper, kerf_client client,
                              void *context) {
  KERF_USE_OWN_MODES;
  kerf_session *session = replicas->session;
  replicas->stopper = stopper;
  atomic_store(&replicas->was_asked_to_stop, false);
  kerf_ask_stopper(&stopper);  // So that every rank listens before the client begins.
  KERF_TRY(kerf_session_agree(session, NULL));

  worker w = {replicas, client, context};
  kerf_status outcome = NULL;
  kerf_status failure = kerf_session_leads(session) ? lead(&w, &outcome) : follow(&w);
  if (kerf_session_size(session) > 1) kerf_world_fail(session->world, kerf_status_copy(failure));
  kerf_message_release(&w.message);
  kerf_message_release(&w.stop_request);
  return failure ? kerf_status_first(failure, outcome) : kerf_session_agree(session, outcome);
}
