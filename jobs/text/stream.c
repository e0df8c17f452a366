#include "jobs/text/stream.h"

#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/thread.h"

// Each replica may have two, and while one is late the others go on.
enum { PARCELS_PER_REPLICA = 8 };
static const double WAKE_EVERY = 0.1;

typedef struct entry {
  kerf_item item;
  uint64_t hash;  // The source's, after this record.
  struct entry *next;
  char strings[];
} entry;

typedef struct stream {
  kerf_text_runner *replicas;
  kerf_source *source;
  kerf_tally done;
  int64_t most_weight;
  kerf_thread reader;

  pthread_mutex_t lock;  // Guards all below.
  pthread_cond_t has_entry, has_room;
  entry *first, *last;
  int64_t weight;
  bool has_ended;
} stream;

static entry *entry_for(const stream *s, kerf_question q) {
  entry *e = kerf_alloc(sizeof *e + q.text.length + q.pair.length + q.row_start.length);
  if (!e) return NULL;
  kerf_string *strings[] = {&q.text, &q.pair, &q.row_start};
  char *end = e->strings;
  for (size_t i = 0; i < KERF_COUNT(strings); end += strings[i++]->length)
    if (strings[i]->bytes) strings[i]->bytes = memcpy(end, strings[i]->bytes, strings[i]->length);
  e->item = (kerf_item){q, kerf_weight_of(s->replicas, &q)};
  e->hash = s->source->hash;
  e->next = NULL;
  return e;
}

// A full stream waits for a quarter of it to be free, so that the threads seldom wake each other.
static void submit(stream *s, entry *e) {
  kerf_queue_push(s->replicas->queue, &e->item, 1, true);
  pthread_mutex_lock(&s->lock);
  *(s->first ? &s->last->next : &s->first) = e;
  s->last = e;
  s->weight += e->item.weight;
  pthread_cond_signal(&s->has_entry);
  while (s->weight > s->most_weight && !atomic_load(&s->source->cancelled))
    pthread_cond_wait(&s->has_room, &s->lock);
  pthread_mutex_unlock(&s->lock);
}

static kerf_status read_all(kerf_arena *scratch, stream *s) {
  kerf_source *source = s->source;
  for (kerf_question q; !atomic_load(&source->cancelled);) {
    kerf_arena_rewind(scratch, (kerf_arena_mark){0});
    KERF_TRY(kerf_source_next(source, scratch, &q));
    if (q.text.bytes ? source->count == s->done.rows && source->hash != s->done.text_hash
                     : source->count < s->done.rows)
      return KERF_ERROR(KERF_INVALID,
                        "cannot resume: the input does not start with the %" PRId64
                        " texts that are done. Without --resume the job starts again",
                        s->done.rows);
    if (!q.text.bytes) break;
    if (source->count <= s->done.rows) continue;
    entry *e = entry_for(s, q);
    if (!e) return kerf_out_of_memory();
    submit(s, e);
  }
  return NULL;
}

static kerf_status read_guarded(stream *s) { KERF_RETURN_GUARDED(scratch, read_all(scratch, s)); }

static kerf_status run_reader(void *context) {
  stream *s = context;
  kerf_status status = read_guarded(s);
  pthread_mutex_lock(&s->lock);
  s->has_ended = true;
  pthread_cond_signal(&s->has_entry);
  pthread_mutex_unlock(&s->lock);
  return status;
}

// Returns the first entry if it is done within about `seconds`.
static entry *await_first(stream *s, double seconds, bool *is_past_end) {
  struct timespec until = kerf_timespec(kerf_now() + seconds);
  pthread_mutex_lock(&s->lock);
  while (!s->first && !s->has_ended &&
         pthread_cond_clockwait(&s->has_entry, &s->lock, CLOCK_MONOTONIC, &until) == 0)
    continue;
  entry *first = s->first;
  *is_past_end = !first && s->has_ended;
  pthread_mutex_unlock(&s->lock);
  return first && kerf_queue_await(s->replicas->queue, &first->item, seconds) ? first : NULL;
}

static void drop_first(stream *s) {
  pthread_mutex_lock(&s->lock);
  entry *first = s->first;
  s->first = first->next;
  s->weight -= first->item.weight;
  if (s->weight <= s->most_weight / 4 * 3) pthread_cond_signal(&s->has_room);
  pthread_mutex_unlock(&s->lock);
  kerf_free((char *)first->item.answer.body.bytes);
  kerf_free(first);
}

static kerf_status drain(stream *s, kerf_text_consumer consume, void *context) {
  KERF_TRY(kerf_thread_start(run_reader, s, &s->reader));
  kerf_queue *queue = s->replicas->queue;
  for (kerf_tally tally = s->done;;) {
    bool stops = kerf_replicas_should_stop(s->replicas),
         ends = stops || kerf_queue_is_closed(queue), is_past_end;
    const entry *done = await_first(s, ends ? 0 : WAKE_EVERY, &is_past_end);
    if (is_past_end) return kerf_thread_join(&s->reader);
    if (stops) kerf_queue_close(queue);
    if (!done && ends) return KERF_ERROR(KERF_SYSTEM, "the job was interrupted");
    const kerf_answer *answer = done ? &done->item.answer : NULL;
    if (done && answer->code)
      return kerf_source_blame(s->source, tally.rows, kerf_answer_status(answer));
    if (done)
      tally = (kerf_tally){tally.rows + 1, tally.truncated + answer->is_truncated, done->hash};
    KERF_TRY(consume(context, answer, &tally));
    if (done) drop_first(s);
  }
}

static kerf_status drain_guarded(stream *s, kerf_text_consumer consume, void *context) {
  KERF_RETURN_GUARDED(scratch, drain(s, consume, context));
}

kerf_status kerf_stream_texts(kerf_text_runner *replicas, kerf_source *source, kerf_tally done,
                              kerf_text_consumer consume, void *context) {
  int64_t parcels = (int64_t)PARCELS_PER_REPLICA * replicas->grouping.count;
  stream s = {replicas,
              source,
              done,
              parcels * kerf_rules_for_throughput(replicas).most_weight,
              .lock = PTHREAD_MUTEX_INITIALIZER,
              .has_entry = PTHREAD_COND_INITIALIZER,
              .has_room = PTHREAD_COND_INITIALIZER};
  kerf_status status = drain_guarded(&s, consume, context);

  kerf_queue_close(replicas->queue);
  pthread_mutex_lock(&s.lock);
  atomic_store(&source->cancelled, true);
  pthread_cond_signal(&s.has_room);
  pthread_mutex_unlock(&s.lock);
  kerf_status_free(kerf_thread_join(&s.reader));
  while (s.first) drop_first(&s);
  return status;
}
