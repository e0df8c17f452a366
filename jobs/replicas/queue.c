#include "jobs/replicas/queue.h"

#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/shape.h"

typedef struct account {
  kerf_totals totals;
  kerf_item *follower;  // Of the replica's last item.
} account;

struct kerf_queue {
  int replicas;
  account *accounts;
  kerf_queue_rules rules;
  pthread_mutex_t lock;  // Guards the accounts, all below, and the queue's fields of each item.
  pthread_cond_t has_more;
  bool is_closed;
  int64_t current_turn, last_turn, waiting_weight, waiting_items;
  kerf_totals totals;
  kerf_item *first, *last;  // The waiting items, by turn.
};

void kerf_work_release(kerf_work *work) {
  kerf_free(work->parcel.data);
  kerf_free(work->reply.data);
  *work = (kerf_work){work->replica};
}

kerf_queue *kerf_queue_new(kerf_arena *arena, int replicas) {
  kerf_queue *queue = KERF_NEW(arena, kerf_queue, 1);
  *queue = (kerf_queue){replicas, KERF_NEW(arena, account, replicas)};
  return queue;
}

void kerf_queue_open(kerf_queue *queue, kerf_queue_rules rules) {
  memset(queue->accounts, 0, queue->replicas * sizeof *queue->accounts);
  *queue = (kerf_queue){queue->replicas, queue->accounts, rules, PTHREAD_MUTEX_INITIALIZER,
                        PTHREAD_COND_INITIALIZER};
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
  queue->waiting_weight += item->weight;
  queue->waiting_items++;
}

static void leave(kerf_queue *queue, kerf_item *item, kerf_item_state state) {
  *(item->previous ? &item->previous->next : &queue->first) = item->next;
  *(item->next ? &item->next->previous : &queue->last) = item->previous;
  item->state = state;
  queue->waiting_weight -= item->weight;
  queue->waiting_items--;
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

static kerf_item *start_of_parcel(const kerf_queue *queue, const account *taker) {
  if (!queue->rules.keeps_runs || !queue->current_turn) return queue->first;
  if (taker->follower && taker->follower->state == KERF_ITEM_WAITING) return taker->follower;
  kerf_item *best = queue->first, *middle = NULL;
  int64_t longest = 0, length = 0;
  for (kerf_item *item = queue->first; item; item = item->next) {
    length = item->previous && item->previous->turn + 1 == item->turn ? length + 1 : 1;
    middle = length == 1 ? item : length % 2 ? middle : middle->next;
    if (length > longest) longest = length, best = middle;
  }
  return best;
}

static void finish(kerf_item *item, kerf_answer answer) {
  char *body = answer.body.bytes ? kerf_alloc(answer.body.length + 1) : NULL;
  item->answer = answer.body.bytes && !body ? (kerf_answer){KERF_NO_MEMORY} : answer;
  if (body) item->answer.body.bytes = memcpy(body, answer.body.bytes, answer.body.length + 1);
  item->state = KERF_ITEM_DONE;
  if (item->waiter) pthread_cond_signal(item->waiter);
}

static void fill(kerf_queue *queue, kerf_work *work) {
  account *taker = &queue->accounts[work->replica];
  int64_t room =
      kerf_min(kerf_max(queue->waiting_weight / queue->replicas / 2, queue->rules.least_weight),
               queue->rules.most_weight);
  kerf_item *item = start_of_parcel(queue, taker), **end = &work->first;
  queue->current_turn = kerf_max(queue->current_turn, item->turn);
  work->parcel.length = 0;
  do {
    size_t length = work->parcel.length;
    taker->follower = item->next;
    room -= item->weight;
    leave(queue, item, KERF_ITEM_RUNNING);
    if (kerf_parcel_put_question(&work->parcel, &item->question)) {
      *end = item;
      end = &item->next;
    } else {
      work->parcel.length = length;
      finish(item, (kerf_answer){KERF_NO_MEMORY});
    }
    item = taker->follower;
  } while (item && item->weight <= room);
  *end = NULL;
}

bool kerf_queue_take(kerf_queue *queue, bool is_busy, double seconds, kerf_work *work) {
  double deadline = kerf_now() + seconds;
  int64_t reserve = is_busy ? queue->replicas * queue->rules.least_weight : 0;
  work->first = NULL;
  pthread_mutex_lock(&queue->lock);
  while (queue->waiting_weight <= reserve && wait_until(queue, &queue->has_more, deadline))
    continue;
  if (!queue->is_closed && queue->waiting_weight > reserve) fill(queue, work);
  pthread_mutex_unlock(&queue->lock);
  return work->first != NULL;
}

void kerf_queue_deliver(kerf_queue *queue, const kerf_work *work) {
  size_t offset = 0;
  kerf_totals totals = kerf_parcel_totals(&work->reply, &offset);
  pthread_mutex_lock(&queue->lock);
  kerf_add_totals(&queue->totals, &totals);
  kerf_add_totals(&queue->accounts[work->replica].totals, &totals);
  for (kerf_item *item = work->first; item && !queue->is_closed; item = item->next)
    finish(item, kerf_parcel_answer(&work->reply, &offset));
  pthread_mutex_unlock(&queue->lock);
}

void kerf_queue_put_back(kerf_queue *queue, const kerf_work *work) {
  pthread_mutex_lock(&queue->lock);
  for (kerf_item *item = work->first, *before = NULL, *next; item && !queue->is_closed;
       before = item, item = next) {
    next = item->next;
    item->question.attempt++;
    enter(queue, item, before);
  }
  pthread_cond_broadcast(&queue->has_more);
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

kerf_totals kerf_queue_totals(kerf_queue *queue, int replica) {
  pthread_mutex_lock(&queue->lock);
  kerf_totals totals = replica < 0 ? queue->totals : queue->accounts[replica].totals;
  pthread_mutex_unlock(&queue->lock);
  return totals;
}

int64_t kerf_queue_length(kerf_queue *queue) {
  pthread_mutex_lock(&queue->lock);
  int64_t length = queue->waiting_items;
  pthread_mutex_unlock(&queue->lock);
  return length;
}
