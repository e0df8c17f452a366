#include "jobs/replicas/queue.h"

#include <string.h>

#include "base/clock.h"
#include "base/shape.h"

// The waiting items of one length class, by turn.
typedef struct lane {
  kerf_item *first, *last;
  int count;
} lane;

struct kerf_queue {
  kerf_batch_limits limits;
  int lane_count;
  pthread_mutex_t lock;  // Guards all below, and the queue's fields of each item.
  pthread_cond_t has_more;
  bool is_closed;
  int64_t current_turn, last_turn, waiting_tokens;
  kerf_queue_totals totals;
  lane lanes[KERF_MAX_LENGTH_CLASSES];
};

kerf_item kerf_item_for(kerf_arena *arena, const kerf_encoding *encoding, kerf_result_size size) {
  kerf_item item = {encoding->count, kerf_ids_and_types(arena, encoding)};
  item.result = KERF_NEW(arena, float, kerf_result_floats(size, 1, encoding->count));
  return item;
}

kerf_work kerf_work_new(kerf_arena *arena, const kerf_batch_limits *limits) {
  int rows = kerf_most_rows(limits), tokens = kerf_most_tokens(limits);
  return (kerf_work){kerf_arena_alloc(arena, kerf_batch_bytes(rows, tokens), 1),
                     KERF_NEW(arena, kerf_item *, rows),
                     KERF_NEW(arena, float, kerf_result_floats(limits->result, rows, tokens))};
}

kerf_queue *kerf_queue_new(kerf_arena *arena, const kerf_batch_limits *limits) {
  kerf_queue *queue = KERF_NEW(arena, kerf_queue, 1);
  queue->limits = *limits;
  kerf_queue_reopen(queue);
  return queue;
}

void kerf_queue_reopen(kerf_queue *queue) {
  *queue = (kerf_queue){queue->limits, kerf_class_count(&queue->limits), PTHREAD_MUTEX_INITIALIZER,
                        PTHREAD_COND_INITIALIZER};
}

static void enter(kerf_queue *queue, kerf_item *item) {
  lane *l = &queue->lanes[kerf_length_class(&queue->limits, item->count)];
  kerf_item *before = l->last;
  while (before && before->turn > item->turn) before = before->previous;
  item->previous = before;
  item->next = before ? before->next : l->first;
  *(before ? &before->next : &l->first) = item;
  *(item->next ? &item->next->previous : &l->last) = item;
  item->state = KERF_ITEM_WAITING;
  l->count++;
  queue->waiting_tokens += kerf_max(item->count, 1);
}

static void leave(kerf_queue *queue, kerf_item *item, kerf_item_state state) {
  lane *l = &queue->lanes[kerf_length_class(&queue->limits, item->count)];
  *(item->previous ? &item->previous->next : &l->first) = item->next;
  *(item->next ? &item->next->previous : &l->last) = item->previous;
  item->state = state;
  l->count--;
  queue->waiting_tokens -= kerf_max(item->count, 1);
}

void kerf_queue_push(kerf_queue *queue, kerf_item *items, int count, bool in_order) {
  pthread_mutex_lock(&queue->lock);
  int64_t turn = in_order ? queue->last_turn : queue->current_turn;
  for (int i = 0; i < count && !queue->is_closed; i++) {
    items[i].turn = ++turn;
    enter(queue, &items[i]);
  }
  queue->last_turn = kerf_max(queue->last_turn, turn);
  pthread_cond_broadcast(&queue->has_more);
  pthread_mutex_unlock(&queue->lock);
}

static bool wait_until(kerf_queue *queue, pthread_cond_t *event, double deadline) {
  struct timespec until = kerf_timespec(deadline);
  return !queue->is_closed && kerf_now() < deadline &&
         pthread_cond_clockwait(event, &queue->lock, CLOCK_MONOTONIC, &until) == 0;
}

bool kerf_queue_await(kerf_queue *queue, kerf_item *item, double seconds) {
  pthread_cond_t done = PTHREAD_COND_INITIALIZER;
  double deadline = kerf_now() + seconds;
  pthread_mutex_lock(&queue->lock);
  item->waiter = &done;
  while (item->state != KERF_ITEM_DONE && wait_until(queue, &done, deadline)) continue;
  item->waiter = NULL;
  bool is_done = item->state == KERF_ITEM_DONE;
  pthread_mutex_unlock(&queue->lock);
  pthread_cond_destroy(&done);
  return is_done;
}

void kerf_queue_withdraw(kerf_queue *queue, kerf_item *items, int count) {
  pthread_mutex_lock(&queue->lock);
  for (int i = 0; i < count && !queue->is_closed; i++)
    if (items[i].state == KERF_ITEM_WAITING) leave(queue, &items[i], KERF_ITEM_DONE);
  pthread_mutex_unlock(&queue->lock);
}

static int leading_lane(const kerf_queue *queue) {
  int best = -1;
  for (int i = 0; i < queue->lane_count; i++) {
    const kerf_item *first = queue->lanes[i].first;
    if (first && (best < 0 || first->turn < queue->lanes[best].first->turn)) best = i;
  }
  return best;
}

static void fill(kerf_queue *queue, kerf_work *work) {
  int from = leading_lane(queue);
  lane *l = &queue->lanes[from];
  kerf_batch *batch = work->batch;
  *batch = (kerf_batch){kerf_class_rows(&queue->limits, from, l->count),
                        kerf_class_length(&queue->limits, from)};
  queue->current_turn = kerf_max(queue->current_turn, l->first->turn);
  while (l->first && batch->texts < batch->rows) {
    kerf_item *item = work->items[batch->texts] = l->first;
    leave(queue, item, KERF_ITEM_RUNNING);
    kerf_batch_add(batch, item->count, item->tokens);
  }
  queue->totals.batches++;
  queue->totals.tokens += batch->tokens;
  queue->totals.padded_tokens += (int64_t)batch->rows * batch->length;
}

bool kerf_queue_take(kerf_queue *queue, int64_t reserve, double seconds, kerf_work *work) {
  double deadline = kerf_now() + seconds;
  pthread_mutex_lock(&queue->lock);
  while (queue->waiting_tokens <= reserve && wait_until(queue, &queue->has_more, deadline))
    continue;
  bool has_work = !queue->is_closed && queue->waiting_tokens > reserve;
  if (has_work) fill(queue, work);
  pthread_mutex_unlock(&queue->lock);
  return has_work;
}

void kerf_queue_deliver(kerf_queue *queue, const kerf_work *work) {
  const float *results = work->results;
  pthread_mutex_lock(&queue->lock);
  for (int i = 0; i < work->batch->texts && !queue->is_closed; i++) {
    kerf_item *item = work->items[i];
    size_t floats = kerf_result_floats(queue->limits.result, 1, item->count);
    memcpy(item->result, results, floats * sizeof *results);
    results += floats;
    item->state = KERF_ITEM_DONE;
    queue->totals.done++;
    if (item->waiter) pthread_cond_signal(item->waiter);
  }
  pthread_mutex_unlock(&queue->lock);
}

void kerf_queue_close(kerf_queue *queue) {
  pthread_mutex_lock(&queue->lock);
  queue->is_closed = true;
  pthread_cond_broadcast(&queue->has_more);
  pthread_mutex_unlock(&queue->lock);
}

bool kerf_queue_is_closed(kerf_queue *queue) {
  pthread_mutex_lock(&queue->lock);
  bool is_closed = queue->is_closed;
  pthread_mutex_unlock(&queue->lock);
  return is_closed;
}

kerf_queue_totals kerf_queue_totals_now(kerf_queue *queue) {
  pthread_mutex_lock(&queue->lock);
  kerf_queue_totals totals = queue->totals;
  pthread_mutex_unlock(&queue->lock);
  return totals;
}
