// Texts that wait for a replica, on rank 0. Any thread may call any function here.
//
// The text whose turn is first leads the next batch, and the next texts that fit fill it. So no
// text waits for company. Where batches are padded, only texts of one padded length fit together,
// so that a text's padding, which could change its rounding, depends on it alone.
#ifndef KERF_JOBS_REPLICAS_QUEUE_H
#define KERF_JOBS_REPLICAS_QUEUE_H

#include <pthread.h>

#include "jobs/replicas/shapes.h"

typedef struct kerf_queue kerf_queue;

typedef enum kerf_item_state {
  KERF_ITEM_NEW,
  KERF_ITEM_WAITING,
  KERF_ITEM_RUNNING,
  KERF_ITEM_DONE
} kerf_item_state;

// One text. It is lent to the queue until it is done or withdrawn, or the queue is closed.
typedef struct kerf_item {
  int count;
  int32_t *tokens;  // `count` ids, and then as many types.
  float *result;
  // The rest is the queue's, and starts as zero.
  kerf_item_state state;
  int64_t turn;
  struct kerf_item *previous, *next;
  pthread_cond_t *waiter;
} kerf_item;

// With room for its result.
kerf_item kerf_item_for(kerf_arena *arena, const kerf_encoding *encoding, kerf_result_size size);

// A batch, with room for its results.
typedef struct kerf_work {
  kerf_batch *batch;
  kerf_item **items;  // Of its texts.
  float *results;
} kerf_work;

kerf_work kerf_work_new(kerf_arena *arena, const kerf_batch_limits *limits);

typedef struct kerf_queue_totals {
  int64_t batches, tokens, padded_tokens;  // Handed out.
  int64_t done;                            // Texts.
} kerf_queue_totals;

// It lives in `arena`, and needs no destroying.
kerf_queue *kerf_queue_new(kerf_arena *arena, const kerf_batch_limits *limits);
// Empties the queue for another job. No other thread may use it meanwhile.
void kerf_queue_reopen(kerf_queue *queue);

// The items of one call take turns with those of other calls, so a long request holds up no short
// one. With `in_order` they go behind all that came before.
void kerf_queue_push(kerf_queue *queue, kerf_item *items, int count, bool in_order);
// Returns whether the item is done, after at most `seconds`. One thread may wait for an item, even
// before it is pushed.
bool kerf_queue_await(kerf_queue *queue, kerf_item *item, double seconds);
// Takes back those of the items that are waiting. They count as done, and have no result.
void kerf_queue_withdraw(kerf_queue *queue, kerf_item *items, int count);

// Fills `work` once over `reserve` tokens wait. Returns false if they do not within `seconds`.
bool kerf_queue_take(kerf_queue *queue, int64_t reserve, double seconds, kerf_work *work);
void kerf_queue_deliver(kerf_queue *queue, const kerf_work *work);

// From now on the queue touches no item, and no call waits.
void kerf_queue_close(kerf_queue *queue);
bool kerf_queue_is_closed(kerf_queue *queue);
kerf_queue_totals kerf_queue_totals_now(kerf_queue *queue);

#endif
