// Questions that wait for a replica, on rank 0. Any thread may call any function here.
//
// A free replica gets a parcel of those whose turn is first, so no text waits for company.
#ifndef KERF_JOBS_REPLICAS_QUEUE_H
#define KERF_JOBS_REPLICAS_QUEUE_H

#include <pthread.h>

#include "jobs/replicas/parcel.h"

typedef struct kerf_queue kerf_queue;

typedef enum kerf_item_state {
  KERF_ITEM_NEW,
  KERF_ITEM_WAITING,
  KERF_ITEM_RUNNING,
  KERF_ITEM_DONE
} kerf_item_state;

// It is lent to the queue until it is done or withdrawn, or the queue is closed.
typedef struct kerf_item {
  kerf_question question;
  int64_t weight;      // About its tokens, and above 0.
  kerf_answer answer;  // Its owner frees the body with kerf_free.
  // The rest is the queue's, and starts as zero.
  kerf_item_state state;
  int64_t turn;
  struct kerf_item *previous, *next;
  pthread_cond_t *waiter;
} kerf_item;

// A parcel on its way. Set `replica`, and leave the rest zero.
typedef struct kerf_work {
  int replica;
  kerf_item *first;  // `next` leads to the others.
  kerf_bytes parcel, reply;
} kerf_work;
void kerf_work_release(kerf_work *work);

typedef struct kerf_queue_rules {
  // A parcel has the most weight while much waits. As work runs out, it shrinks to the least.
  int64_t least_weight, most_weight;
  // Each replica goes on from its last item, or else from the middle of the longest run of items
  // that are left. All items must then last as long as the job.
  bool keeps_runs;
} kerf_queue_rules;

// It lives in `arena`, and needs no destroying.
kerf_queue *kerf_queue_new(kerf_arena *arena, int replicas);
// Empties the queue for a job. No other thread may use it meanwhile.
void kerf_queue_open(kerf_queue *queue, kerf_queue_rules rules);

// The items of one call take turns with those of other calls, so a long request holds up no short
// one. With `in_order` they go behind all that came before.
void kerf_queue_push(kerf_queue *queue, kerf_item *items, int count, bool in_order);
// Returns whether the item is done, after at most `seconds`. One thread may wait for an item, even
// before it is pushed.
bool kerf_queue_await(kerf_queue *queue, kerf_item *item, double seconds);
// Takes back those of the items that are waiting. They count as done, and have no answer.
void kerf_queue_withdraw(kerf_queue *queue, kerf_item *items, int count);

// Fills `work`, or returns false if there is none within `seconds`. A replica that `is_busy` gets
// some only while enough is left for all, so that no parcel waits while a replica is free.
bool kerf_queue_take(kerf_queue *queue, bool is_busy, double seconds, kerf_work *work);
void kerf_queue_deliver(kerf_queue *queue, const kerf_work *work);
// For work whose replica is lost. Its items wait again, and keep their turns.
void kerf_queue_put_back(kerf_queue *queue, const kerf_work *work);

// From now on the queue touches no item, and no call waits.
void kerf_queue_close(kerf_queue *queue);
bool kerf_queue_is_closed(kerf_queue *queue);
enum { KERF_ALL_REPLICAS = -1 };
kerf_totals kerf_queue_totals(kerf_queue *queue, int replica);
int64_t kerf_queue_length(kerf_queue *queue);  // In waiting items.

#endif
