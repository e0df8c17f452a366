#include "jobs/replicas/queue.h"

#include <string.h>

#include "base/clock.h"
#include "base/shape.h"

// How far a batch looks for texts that fit.
enum { MOST_MISFITS = 512, MOST_PADDED_MISFITS = 8192 };

struct kerf_queue {
  kerf_batch_limits limits;
  pthread_mutex_t lock;  // Guards all below, and the queue's fields of each item.
  pthread_cond_t has_more;
  bool is_closed;
  int64_t current_turn, last_turn, waiting_tokens;
  kerf_queue_totals totals;
  kerf_item *first, *last;  // The waiting items, by turn.
};

kerf_item kerf_item_for(kerf_arena *arena, const kerf_encoding *encoding, kerf_result_size size) {
  kerf_item item = {encoding->count, kerf_ids_and_types(arena, encoding)};
  item.result = KERF_NEW(arena, float, kerf_result_floats(size, 1, encoding->count));
  return item;
}

kerf_work kerf_work_new(kerf_arena *arena, const kerf_batch_limits *limits) {
  int rows = kerf_most_texts(limits), tokens = kerf_most_tokens(limits);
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
  *queue = (kerf_queue){queue->limits, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};
}

// `before` is a waiting item with no later turn, or NULL.
static void enter(kerf_queue *queue, kerf_item *item, kerf_item *before) {
  if (queue->last && queue->last->turn <= item->turn) before = queue->last;
  kerf_item *next = before ? before->next : queue->first;
  for (; next && next->turn <= item->turn; next = next->next) before = next;
  item->previous = before;
  item->next = next;
  *(before ? &before->next : &queue->first) = item;
  *(next ? &next->previous : &queue->last) = item;
  item->state = KERF_ITEM_WAITING;
  queue->waiting_tokens += kerf_max(item->count, 1);
}

static void leave(kerf_queue *queue, kerf_item *item, kerf_item_state state) {
  *(item->previous ? &item->previous->next : &queue->first) = item->next;
  *(item->next ? &item->next->previous : &queue->last) = item->previous;
  item->state = state;
  queue->waiting_tokens -= kerf_max(item->count, 1);
}

void kerf_queue_push(kerf_queue *queue, kerf_item *items, int count, bool in_order) {
  pthread_mutex_lock(&queue->lock);
  int64_t turn = in_order ? queue->last_turn : queue->current_turn;
  for (int i = 0; i < count && !queue->is_closed; i++) {
    items[i].turn = ++turn;
    enter(queue, &items[i], i ? &items[i - 1] : NULL);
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

// Takes the texts of one row, and counts them into `used`. Returns how many there are.
static int fill_row(kerf_queue *queue, kerf_work *work, kerf_batch *used, kerf_item **from) {
  kerf_batch *batch = work->batch;
  int texts = 0, tokens = 0, misfits = batch->slots ? MOST_MISFITS : MOST_PADDED_MISFITS;
  while (*from && misfits > 0 && texts < kerf_max(batch->slots, 1) && tokens < batch->length) {
    kerf_item *item = *from;
    *from = item->next;
    bool fits = batch->slots ? tokens + item->count <= batch->length
                             : kerf_padded_length(&queue->limits, item->count) == batch->length;
    misfits -= !fits;
    if (!fits) continue;
    work->items[batch->texts] = item;
    leave(queue, item, KERF_ITEM_RUNNING);
    kerf_batch_add(batch, item->count, item->tokens);
    texts++;
    tokens += item->count;
  }
  *used = (kerf_batch){used->rows + (texts > 0), (int32_t)kerf_max(used->length, tokens),
                       (int32_t)kerf_max(used->slots, texts)};
  return texts;
}

static void fill(kerf_queue *queue, kerf_work *work) {
  kerf_batch *batch = work->batch, used = {0};
  *batch = kerf_largest_shape(&queue->limits, queue->first->count);
  queue->current_turn = kerf_max(queue->current_turn, queue->first->turn);
  for (kerf_item *from = queue->first;
       used.rows < batch->rows && fill_row(queue, work, &used, &from);)
    if (batch->slots) from = queue->first;
  kerf_shrink_shape(&queue->limits, used, batch);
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
