#include "jobs/text/stream.h"

#include <semaphore.h>

#include "base/clock.h"
#include "base/shape.h"
#include "base/thread.h"

// A feeder tokenizes about as fast as 200 cores run MiniLM.
enum { THREADS_PER_FEEDER = 64, MOST_FEEDERS = 16 };
// Enough texts that most lengths fill a batch. Each replica adds four batches of 8-token texts.
enum { LEAST_SLOTS = 2048 };
static const double WAKE_EVERY = 0.1;

typedef struct slot {
  kerf_arena arena;
  kerf_finished_text text;
  bool is_past_end;
  kerf_status failure;
  sem_t filled;  // Posted once all of the above is set, and the items are in the queue.
} slot;

typedef struct stream {
  kerf_text_runner *replicas;
  kerf_arena arena;
  int size;
  slot *slots;  // A ring.
  sem_t free;   // Counts slots.
  kerf_thread feeders[MOST_FEEDERS];

  pthread_mutex_t reading;  // Guards this group.
  kerf_source *source;
  kerf_tally done;
  int64_t next_to_claim;
  bool has_ended;
} stream;

static kerf_status pass_over_done(stream *s) {
  kerf_source *source = s->source;
  if (source->count >= s->done.rows) return NULL;
  for (kerf_string text = {""}, pair; text.bytes && source->count < s->done.rows;)
    KERF_TRY(kerf_source_next(source, &text, &pair));
  if (source->count == s->done.rows && source->hash == s->done.text_hash) return NULL;
  return KERF_ERROR(KERF_INVALID,
                    "cannot resume: the input does not start with the %" PRId64
                    " texts that are done. Without --resume the job starts again",
                    s->done.rows);
}

static kerf_status read_text(stream *s, kerf_arena *arena, kerf_string texts[2]) {
  KERF_TRY(pass_over_done(s));
  KERF_TRY(kerf_source_next(s->source, &texts[0], &texts[1]));
  for (int i = 0; i < 2 && texts[i].bytes; i++)
    texts[i].bytes = kerf_arena_string(arena, texts[i].bytes, texts[i].length);
  return NULL;
}

static kerf_status read_guarded(stream *s, kerf_arena *arena, kerf_string texts[2]) {
  KERF_RETURN_GUARDED(scratch, read_text(s, arena, texts));
}

// Reads the next text, and returns its slot. Returns NULL if there is none.
static slot *claim(stream *s, kerf_arena *arena, kerf_string texts[2]) {
  slot *next = NULL;
  pthread_mutex_lock(&s->reading);
  if (!s->has_ended) {
    while (sem_wait(&s->free) != 0) continue;
    s->has_ended = atomic_load(&s->source->cancelled);
  }
  if (!s->has_ended) {
    next = &s->slots[s->next_to_claim++ % s->size];
    next->failure = read_guarded(s, arena, texts);
    next->is_past_end = s->has_ended = next->failure || !texts[0].bytes;
    next->text = (kerf_finished_text){s->source->count - 1, s->source->hash};
    if (s->has_ended) sem_post(&next->filled);
  }
  if (s->has_ended) next = NULL;
  pthread_mutex_unlock(&s->reading);
  return next;
}

static kerf_status submit(const kerf_text_runner *replicas, kerf_arena *scratch,
                          const kerf_string texts[2], slot *to) {
  const kerf_text_model *model = &replicas->model;
  kerf_rows rows;
  KERF_TRY_IN(
      kerf_encode_rows(model, scratch, texts[0], texts[1].bytes ? &texts[1] : NULL,
                       replicas->task == KERF_TASK_PREDICT && model->head == KERF_HEAD_SPAN, &rows),
      "tokenizing text %" PRId64, to->text.index + 1);
  to->text.items = KERF_NEW(&to->arena, kerf_item, rows.count);
  for (int i = 0; i < rows.count; i++) {
    kerf_encoding *row = &rows.at[i];
    to->text.items[i] = kerf_item_for(&to->arena, row, replicas->limits.result);
    to->text.is_truncated |= row->truncated;
    if (replicas->task == KERF_TASK_PREDICT)
      row->tokens = kerf_arena_copy(&to->arena, row->tokens, row->count * sizeof *row->tokens);
  }
  if (replicas->task == KERF_TASK_PREDICT)
    to->text.rows = kerf_arena_copy(&to->arena, rows.at, rows.count * sizeof *rows.at);
  to->text.row_count = rows.count;
  kerf_queue_push(replicas->queue, to->text.items, rows.count, true);
  return NULL;
}

static kerf_status submit_guarded(const stream *s, kerf_arena *arena, const kerf_string texts[2],
                                  slot *to) {
  KERF_RETURN_GUARDED(scratch, submit(s->replicas, arena, texts, to));
}

static kerf_status feed(void *context) {
  enum { KEPT_TEXT_BYTES = 4096 };  // After a longer text its scratch goes back to the system.
  stream *s = context;
  kerf_arena arena = {0};
  kerf_string texts[2] = {0};
  for (slot *next; (next = claim(s, &arena, texts));) {
    next->failure = submit_guarded(s, &arena, texts, next);
    sem_post(&next->filled);
    kerf_arena_rewind(&arena, (kerf_arena_mark){0});
    if (texts[0].length + texts[1].length > KEPT_TEXT_BYTES) kerf_arena_release(&arena);
  }
  kerf_arena_release(&arena);
  return NULL;
}

static kerf_status start(stream *s) {
  const kerf_text_runner *replicas = s->replicas;
  int64_t size =
      LEAST_SLOTS + (int64_t)replicas->grouping.count * replicas->limits.batch_tokens / 2;
  if (s->source->total >= 0) size = kerf_min(size, s->source->total + 1);
  s->slots = KERF_NEW(&s->arena, slot, size);
  for (; s->size < size; s->size++) {
    sem_init(&s->slots[s->size].filled, 0, 0);
    sem_post(&s->free);
  }
  int64_t feeders = kerf_min(1 + replicas->threads / THREADS_PER_FEEDER, MOST_FEEDERS);
  for (int i = 0; i < feeders; i++) KERF_TRY(kerf_thread_start(feed, s, &s->feeders[i]));
  return NULL;
}

// `*is_filled` remembers the first of the two waits from one call to the next.
static bool await_slot(const stream *s, slot *next, double seconds, bool *is_filled) {
  struct timespec until = kerf_timespec(kerf_now() + seconds);
  *is_filled = *is_filled || sem_clockwait(&next->filled, CLOCK_MONOTONIC, &until) == 0;
  bool is_done = *is_filled;
  for (int i = 0; is_done && i < next->text.row_count; i++)
    is_done = kerf_queue_await(s->replicas->queue, &next->text.items[i], seconds);
  return is_done;
}

static kerf_status drain(stream *s, kerf_text_consumer consume, void *context) {
  KERF_TRY(start(s));
  kerf_queue *queue = s->replicas->queue;
  bool is_filled = false;
  for (int64_t given = 0;;) {
    slot *next = &s->slots[given % s->size];
    bool stops = kerf_replicas_should_stop(s->replicas),
         ends = stops || kerf_queue_is_closed(queue);
    bool is_done = await_slot(s, next, ends ? 0 : WAKE_EVERY, &is_filled);
    if (is_done && (next->failure || next->is_past_end)) return kerf_status_copy(next->failure);
    if (stops) kerf_queue_close(queue);
    if (!is_done && ends) return KERF_ERROR(KERF_SYSTEM, "the job was interrupted");
    KERF_TRY(consume(context, is_done ? &next->text : NULL));
    if (!is_done) continue;
    kerf_arena_release(&next->arena);
    is_filled = false;
    given++;
    sem_post(&s->free);
  }
}

static kerf_status run_guarded(stream *s, kerf_text_consumer consume, void *context) {
  KERF_RETURN_GUARDED(scratch, drain(s, consume, context));
}

kerf_status kerf_stream_texts(kerf_text_runner *replicas, kerf_source *source,
                              const kerf_tally *done, kerf_text_consumer consume, void *context) {
  stream s = {replicas, .reading = PTHREAD_MUTEX_INITIALIZER, .source = source, .done = *done};
  sem_init(&s.free, 0, 0);
  kerf_status status = run_guarded(&s, consume, context);

  kerf_queue_close(replicas->queue);
  atomic_store(&source->cancelled, true);
  sem_post(&s.free);
  for (int i = 0; i < MOST_FEEDERS; i++) kerf_status_free(kerf_thread_join(&s.feeders[i]));
  for (slot *each = s.slots; each < s.slots + s.size; each++) {
    kerf_arena_release(&each->arena);
    kerf_status_free(each->failure);
    sem_destroy(&each->filled);
  }
  sem_destroy(&s.free);
  kerf_arena_release(&s.arena);
  return status;
}
