// One job on the replicas: what each rank does until the client is done.
#include "jobs/replicas/replicas.h"

#include "base/clock.h"
#include "base/shape.h"
#include "base/thread.h"
#include "jobs/replicas/dispatcher.h"
#include "runtime/runner/runner.h"

enum { BATCHES_IN_PARCEL = 8, PADDED_BATCHES_IN_PARCEL = 32, BYTES_PER_TOKEN = 4 };
static const double WAKE_EVERY = 1;

typedef struct kerf_worker {
  kerf_text_runner *all;
  const kerf_text_job *job;
  kerf_work work;
  kerf_message message, stop_request, halt;
  bool has_sent_stop, is_halted;
} worker;

kerf_queue_rules kerf_rules_for_throughput(const kerf_text_runner *replicas) {
  const kerf_batch_limits *limits = &replicas->main->limits;
  int64_t batches = limits->packed_rows ? BATCHES_IN_PARCEL : PADDED_BATCHES_IN_PARCEL;
  return (kerf_queue_rules){limits->batch_tokens, batches * limits->batch_tokens};
}

// What is cut off a text costs memory, though little time.
int64_t kerf_weight_of(const kerf_text_runner *replicas, const kerf_question *question) {
  int64_t bytes = (int64_t)(question->text.length + question->pair.length);
  int64_t tokens = 2 + bytes / BYTES_PER_TOKEN;
  if (!question->recipe.in_windows) tokens = kerf_min(tokens, replicas->main->limits.max_tokens);
  return tokens + (bytes + (int64_t)question->row_start.length) / 1024;
}

static void send_stop(worker *w, bool wants_to_stop) {
  if (w->has_sent_stop) return;
  w->has_sent_stop = true;
  kerf_message_send(&w->stop_request, w->all->session->world, 0, KERF_TAG_STOP, "!", wants_to_stop);
}

// On rank 0 the job's world is the dispatcher's to poll.
static kerf_status look_up(worker *w) {
  kerf_session *session = w->all->session;
  if (kerf_session_leads(session)) {
    w->is_halted = kerf_queue_is_closed(w->all->queue);
    return NULL;
  }
  if (kerf_replicas_should_stop(w->all)) send_stop(w, true);
  KERF_TRY(kerf_world_poll(session->world));
  KERF_TRY(kerf_message_test(&w->stop_request));
  KERF_TRY(kerf_message_test(&w->halt));
  w->is_halted = !w->halt.is_open;
  return NULL;
}

// Sleeps until the message is over.
static kerf_status await(worker *w, kerf_message *message) {
  for (double since = kerf_now();; kerf_sleep(kerf_nap_seconds(kerf_now() - since))) {
    KERF_TRY(look_up(w));
    KERF_TRY(kerf_world_poll(w->all->own_session->world));
    size_t moved = message->offset;
    KERF_TRY(kerf_message_test(message));
    if (!message->is_open) return NULL;
    if (message->offset != moved) since = kerf_now();
  }
}

// A replica's other ranks sleep between batches, where a collective would spin. NULL dismisses
// them.
static kerf_status wake_members(worker *w, const kerf_text_task *task) {
  for (int rank = 1; rank < w->all->grouping.ranks_each; rank++) {
    kerf_message_send(&w->message, w->all->own_session->world, rank, KERF_TAG_WORK, task,
                      task ? sizeof *task : 0);
    KERF_TRY(await(w, &w->message));
  }
  return NULL;
}

// The ranks of a larger replica time their waits for each other.
static void time_step(kerf_text_runner *all, bool counts) {
  if (all->grouping.ranks_each == 1)
    kerf_world_limit_step(all->session->world,
                          counts ? kerf_runner_stall_timeout(all->main->runner) : 0);
}

static void count_batch(kerf_totals *totals, const kerf_batch *batch) {
  int size_class = 0;
  while (1 << size_class < batch->texts && size_class < KERF_BATCH_SIZE_CLASSES - 1) size_class++;
  totals->batches_by_size[size_class]++;
  totals->batches++;
  totals->sequences += batch->texts;
  totals->tokens += batch->tokens;
  totals->padded_tokens += (int64_t)batch->rows * batch->length;
}

static kerf_status compute_batches(kerf_text_runner *replicas, kerf_text_task task,
                                   kerf_sequence *list, kerf_flight *flight) {
  worker *w = replicas->worker;
  while (list) {
    KERF_TRY(look_up(w));
    if (w->is_halted) break;
    kerf_batch batch = kerf_form_batch(&replicas->functions[task].limits, &list);
    KERF_TRY(wake_members(w, &task));
    time_step(replicas, replicas->functions[task].runner);
    KERF_TRY(kerf_function_advance(replicas, task, &batch, flight));
    time_step(replicas, true);
    count_batch(&replicas->totals, &batch);
  }
  return NULL;
}

kerf_status kerf_replica_compute(kerf_text_runner *replicas, kerf_text_task task,
                                 kerf_sequence *list) {
  kerf_flight flight = {0};
  kerf_status status = compute_batches(replicas, task, list, &flight);
  return kerf_status_first(status, kerf_function_advance(replicas, task, NULL, &flight));
}

bool kerf_replica_is_halted(const kerf_text_runner *replicas) {
  return replicas->worker->is_halted;
}

static kerf_status perform(kerf_arena *scratch, worker *w) {
  kerf_text_runner *all = w->all;
  kerf_work *work = &w->work;
  double start = kerf_now();
  KERF_ARRAY(kerf_question) questions = {0};
  for (size_t at = 0; at < work->parcel.length;)
    KERF_PUSH(scratch, questions, kerf_parcel_question(&work->parcel, &at));
  kerf_answer *answers = KERF_NEW(scratch, kerf_answer, questions.count);
  all->totals = (kerf_totals){0};
  time_step(all, true);
  kerf_status status =
      w->job->perform(all, w->job->performer_context, questions.at, questions.count, answers);
  time_step(all, false);
  KERF_TRY(status);
  all->totals.microseconds = (int64_t)(1e6 * (kerf_now() - start));
  bool fits = kerf_parcel_start_reply(&work->reply, &all->totals);
  for (int i = 0; fits && i < questions.count; i++)
    fits = kerf_parcel_put_answer(&work->reply, &answers[i]);
  return fits ? NULL : kerf_out_of_memory();
}

static kerf_status perform_guarded(worker *w) { KERF_RETURN_GUARDED(scratch, perform(scratch, w)); }

// The leading rank has had the same error, and decides what follows.
static kerf_status assist(worker *w) {
  for (;;) {
    kerf_text_task task;
    kerf_message_receive(&w->message, w->all->own_session->world, 0, KERF_TAG_WORK, &task,
                         sizeof task);
    KERF_TRY(await(w, &w->message));
    if (!w->message.bytes) return NULL;
    kerf_status status = kerf_function_compute(w->all, task, NULL);
    if (status && w->all->functions[task].runner) return status;
    kerf_status_free(status);
  }
}

static kerf_status answer_rank_0(worker *w) {
  kerf_world *world = w->all->session->world;
  kerf_message_receive(&w->halt, world, 0, KERF_TAG_HALT, NULL, 0);
  for (kerf_work *work = &w->work;;) {
    kerf_message_receive_into(&w->message, world, 0, KERF_TAG_WORK, &work->parcel);
    KERF_TRY(await(w, &w->message));
    if (!w->message.bytes) break;
    KERF_TRY(perform_guarded(w));
    kerf_message_send(&w->message, world, 0, KERF_TAG_REPLY, work->reply.data, work->reply.length);
    KERF_TRY(await(w, &w->message));
  }
  KERF_TRY(await(w, &w->halt));
  return wake_members(w, NULL);
}

// On every rank but 0.
static kerf_status follow(worker *w) {
  KERF_TRY(kerf_session_leads(w->all->own_session) ? answer_rank_0(w) : assist(w));
  send_stop(w, false);
  return await(w, &w->stop_request);
}

static kerf_status compute_from_queue(worker *w) {
  kerf_queue *queue = w->all->queue;
  while (!kerf_queue_is_closed(queue)) {
    if (!kerf_queue_take(queue, false, WAKE_EVERY, &w->work)) continue;
    KERF_TRY(perform_guarded(w));
    kerf_queue_deliver(queue, &w->work);
  }
  return wake_members(w, NULL);
}

static kerf_status client_guarded(const worker *w) {
  KERF_RETURN_GUARDED(scratch, w->job->client(w->all, w->job->context));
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
  kerf_queue_open(all->queue, w->job->rules);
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

kerf_status kerf_replicas_run(kerf_text_runner *replicas, const kerf_text_job *job) {
  KERF_USE_OWN_MODES;
  kerf_session *session = replicas->session;
  replicas->stopper = job->stopper;
  atomic_store(&replicas->was_asked_to_stop, false);
  kerf_ask_stopper(&job->stopper);  // So that every rank listens before the client begins.
  KERF_TRY(kerf_session_agree(session, NULL));
  if (job->survives && replicas->grouping.count > 1) kerf_world_bear_losses(session->world, true);

  worker w = {replicas, job};
  replicas->worker = &w;
  kerf_status outcome = NULL;
  kerf_status failure = kerf_session_leads(session) ? lead(&w, &outcome) : follow(&w);
  if (kerf_status_code(failure) == KERF_COMM &&
      kerf_session_rank(session) >= replicas->grouping.ranks_each)
    kerf_world_withdraw(session->world, kerf_status_copy(failure));
  else if (kerf_session_size(session) > 1)
    kerf_world_fail(session->world, kerf_status_copy(failure));
  kerf_message_release(&w.message);
  kerf_message_release(&w.stop_request);
  kerf_message_release(&w.halt);
  kerf_work_release(&w.work);
  replicas->worker = NULL;
  return failure ? kerf_status_first(failure, outcome) : kerf_session_agree(session, outcome);
}
