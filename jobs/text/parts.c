// An output that is a folder. Rank 0 hands out only the numbers of parts, and each replica reads,
// computes and writes its own.
//
// A part is a fixed range of the records, so a job can go on with another number of ranks. An empty
// file, whose name holds a hash, says which job the parts belong to. It is empty so that programs
// which read the whole folder pass over it.
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/inputs.h"
#include "base/map.h"
#include "base/shape.h"
#include "formats/file.h"
#include "jobs/text/corpus.h"

enum { FEWEST_ROWS = 256, MOST_ROWS = 65536, WANTED_PARTS = 256 };
static const char PART[] = "part-", MARK[] = ".kerf-job-", RETRY[] = ".kerf-retry-";
static const double WAKE_EVERY = 0.05;

typedef struct parts {
  kerf_corpus *corpus;
  const char *folder, *suffix, *mark;
  int64_t rows_each, count;
  kerf_arena items;  // Of rank 0's client.

  // Of a replica's leading rank.
  kerf_answerer answerer;
  kerf_arena name, parcel;
  kerf_output output;
  kerf_status failure;
} parts;

static const char *suffix_of(const kerf_corpus_options *o) {
  return o->output_format ? o->output_format : "jsonl";
}

static const char *path_of(kerf_arena *arena, const parts *p, int64_t part) {
  return kerf_arena_printf(arena, "%s%s%08" PRId64 ".%s", p->folder, PART, part, p->suffix);
}

static int64_t rows_of(const parts *p, int64_t part) {
  return kerf_min(p->rows_each, p->corpus->source.total - part * p->rows_each);
}

// What earlier jobs left.
typedef struct contents {
  kerf_texts parts, marks, temporaries;
} contents;

static kerf_status look_into(kerf_arena *arena, const char *folder, contents *out) {
  kerf_texts names;
  KERF_TRY(kerf_list_folder(arena, folder, &names));
  *out = (contents){0};
  for (int i = 0; i < names.count; i++) {
    const char *path = kerf_arena_printf(arena, "%s%s", folder, names.at[i]);
    if (kerf_starts_with(names.at[i], PART)) KERF_PUSH(arena, out->parts, path);
    if (kerf_starts_with(names.at[i], MARK)) KERF_PUSH(arena, out->marks, path);
    if (kerf_starts_with(names.at[i], RETRY) ||
        (kerf_starts_with(names.at[i], ".kerf-") && kerf_ends_with(path, ".tmp")))
      KERF_PUSH(arena, out->temporaries, path);
  }
  for (int i = 0; i < out->parts.count; i++) {
    const char *number = out->parts.at[i] + strlen(folder) + strlen(PART);
    size_t digits = strspn(number, "0123456789");
    if (!out->marks.count || digits < 8 || number[digits] != '.')
      return KERF_ERROR_IN(out->parts.at[i], KERF_INVALID,
                           "is not kerf's, and would be taken for a part of the output; name "
                           "another folder");
  }
  return NULL;
}

kerf_status kerf_probe_parts(kerf_arena *scratch, const kerf_corpus *corpus) {
  const parts p = {.folder = corpus->options.output, .suffix = suffix_of(&corpus->options)};
  char *first = (char *)path_of(scratch, &p, 0);
  kerf_make_folders_above(first);
  KERF_TRY(kerf_vector_file_probe(first));
  return look_into(scratch, p.folder, &(contents){0});
}

static kerf_status remove_all(const kerf_texts *paths) {
  for (int i = 0; i < paths->count; i++)
    if (unlink(paths->at[i]) != 0 && errno != ENOENT) return kerf_cannot_write(paths->at[i], errno);
  return NULL;
}

// The old mark is the last to go, so a job that is killed here leaves no part under the new one.
static kerf_status claim_folder(kerf_arena *scratch, const parts *p) {
  const kerf_corpus *c = p->corpus;
  contents old;
  KERF_TRY(look_into(scratch, p->folder, &old));
  for (int i = 0; i < c->source.paths.count; i++) {
    const char *input = c->source.paths.at[i], *name = basename(input);
    if (kerf_starts_with(name, PART))
      KERF_TRY(kerf_refuse_same_file(input, kerf_path_join(scratch, p->folder, name)));
  }
  KERF_TRY(remove_all(&old.temporaries));
  if (c->options.resume && kerf_path_exists(p->mark)) return NULL;
  if (old.parts.count && c->options.resume)
    return KERF_ERROR_IN(
        p->folder, KERF_INVALID,
        "cannot resume: it was begun with another input, model, precision, prompt, "
        "token limit or format. Without --resume the job starts again");
  if (old.parts.count && !p->count)
    return KERF_ERROR_IN(p->folder, KERF_INVALID,
                         "is left as it was, since the input has no texts to replace its rows");
  if (old.parts.count)
    kerf_notify(&c->session->announcer, "replacing the parts in %s, since --resume is not given",
                p->folder);
  KERF_TRY(remove_all(&old.parts));
  KERF_TRY(remove_all(&old.marks));
  return kerf_file_replace(p->mark, "", 0);
}

static kerf_status see_mark(const parts *p) {
  if (kerf_path_exists(p->mark)) return NULL;
  const kerf_session *session = p->corpus->session;
  return KERF_ERROR_IN(p->folder, KERF_INVALID,
                       "is not the same folder on %s as on rank 0; with --output DIR/ all ranks "
                       "need one file system",
                       kerf_session_rank_info(session, kerf_session_rank(session))->host);
}

static kerf_status set_up(kerf_arena *scratch, void *context) {
  parts *p = context;
  kerf_corpus *c = p->corpus;
  while (p->rows_each < MOST_ROWS && p->rows_each * WANTED_PARTS < c->source.total)
    p->rows_each *= 2;
  p->count = kerf_ceil_div(c->source.total, p->rows_each);
  const char *precision = c->replicas->runner_options.precision;
  const char *kind = kerf_arena_printf(scratch, "%s %s %" PRIx64 " %" PRIx64 " %" PRId64, p->suffix,
                                       precision ? precision : "f32", c->fingerprint.settings,
                                       c->replicas->content, p->rows_each);
  uint64_t hash = kerf_hash(0, kind, strlen(kind));
  for (int i = 0; i < c->source.paths.count; i++)
    hash = kerf_hash(hash + (uint64_t)c->source.surveys[i].rows, &c->source.surveys[i].hash,
                     sizeof hash);
  p->mark = kerf_arena_printf(&c->arena, "%s%s%016" PRIx64, p->folder, MARK, hash);
  KERF_TRY(KERF_ON_RANK_0(c->session, claim_folder(scratch, p)));
  return kerf_session_agree(c->session, see_mark(p));
}

// Reads, answers and writes one parcel's worth of the `left` records.
static kerf_status write_some(parts *p, int64_t left, kerf_tally *tally) {
  kerf_text_runner *replicas = p->corpus->replicas;
  kerf_source *source = &p->corpus->source;
  kerf_arena *arena = &p->parcel;
  kerf_arena_rewind(arena, (kerf_arena_mark){0});
  KERF_ARRAY(kerf_question) questions = {0};
  for (int64_t room = kerf_rules_for_throughput(replicas).most_weight;
       room > 0 && questions.count < left;) {
    kerf_question q;
    KERF_TRY(kerf_source_next(source, arena, &q));
    KERF_PUSH(arena, questions, q);
    room -= kerf_weight_of(replicas, &q);
  }
  kerf_answer *answers = KERF_NEW(arena, kerf_answer, questions.count);
  KERF_TRY(kerf_answer_texts(replicas, &p->answerer, questions.at, questions.count, answers));
  if (kerf_replica_is_halted(replicas)) return NULL;
  kerf_text rows = {arena};
  for (int i = 0; i < questions.count; i++) {
    if (answers[i].code)
      return kerf_source_blame(source, source->count - questions.count + i,
                               kerf_answer_status(&answers[i]));
    kerf_text_append(&rows, answers[i].body.bytes, answers[i].body.length);
  }
  tally->rows += questions.count;
  KERF_TRY(kerf_vector_file_append(p->output.file, (kerf_string){rows.data, rows.length}, tally));
  return kerf_output_save_if_due(&p->output);
}

// A lost replica may still be writing, so each later attempt at a part has a name of its own.
static kerf_status write_part(parts *p, int64_t part, int attempt) {
  kerf_corpus *c = p->corpus;
  kerf_tally tally;
  const char *final = path_of(&p->name, p, part), *path = final;
  if (attempt)
    path = kerf_arena_printf(&p->name, "%s%s%d-%s", p->folder, RETRY, attempt, basename(final));
  KERF_TRY(kerf_output_open(c, path, true, &tally, &p->output));
  c->replicas->totals.resumed += tally.rows;
  int64_t rows = rows_of(p, part);
  if (tally.rows < rows) KERF_TRY(kerf_source_seek(&c->source, part * p->rows_each + tally.rows));
  while (tally.rows < rows && !kerf_replica_is_halted(c->replicas))
    KERF_TRY(write_some(p, rows - tally.rows, &tally));
  if (tally.rows < rows) return NULL;
  KERF_TRY(kerf_output_finish(c, &p->output));
  if (attempt && rename(path, final) != 0) return kerf_cannot_write(final, errno);
  c->replicas->totals.parts++;
  return NULL;
}

static kerf_status write_guarded(parts *p, int64_t part, int attempt) {
  KERF_RETURN_GUARDED(scratch, write_part(p, part, attempt));
}

// A failure of this rank's own stops the others in good order, and is told at the end.
static kerf_status perform(kerf_text_runner *replicas, void *context,
                           const kerf_question *questions, int count,
                           KERF_UNUSED kerf_answer *answers) {
  parts *p = context;
  for (int i = 0; i < count && !p->failure && !kerf_replica_is_halted(replicas); i++) {
    int64_t part;
    memcpy(&part, questions[i].text.bytes, sizeof part);
    p->failure = write_guarded(p, part, questions[i].attempt);
    kerf_vector_file_close(p->output.file);
    p->output.file = NULL;
    kerf_arena_release(&p->name);
    kerf_arena_release(&p->parcel);
  }
  if (p->failure) atomic_store(&replicas->was_asked_to_stop, true);
  return kerf_status_code(p->failure) == KERF_COMM ? kerf_status_copy(p->failure) : NULL;
}

// A job that was killed between two steps of finishing a part has left these.
static void remove_leftovers(kerf_arena *arena, const char *path) {
  unlink(kerf_arena_printf(arena, "%s.partial", path));
  unlink(kerf_arena_printf(arena, "%s.resume", path));
}

static kerf_status clear_up_after_losses(kerf_arena *scratch, const parts *p,
                                         const kerf_item *items, const int64_t *numbers,
                                         int count) {
  for (int i = 0; i < count; i++)
    if (items[i].question.attempt) remove_leftovers(scratch, path_of(scratch, p, numbers[i]));
  contents left;
  KERF_TRY(look_into(scratch, p->folder, &left));
  return remove_all(&left.temporaries);
}

static kerf_status hand_out(kerf_arena *scratch, const parts *p, kerf_item *items,
                            int64_t *numbers) {
  const kerf_corpus *c = p->corpus;
  kerf_queue *queue = c->replicas->queue;
  int count = 0;
  int64_t resumed = 0;
  for (int64_t part = 0; part < p->count; part++) {
    kerf_arena_rewind(scratch, (kerf_arena_mark){0});
    const char *path = path_of(scratch, p, part);
    if (kerf_path_exists(path)) {
      resumed += rows_of(p, part);
      remove_leftovers(scratch, path);
      continue;
    }
    numbers[count] = part;
    items[count] = (kerf_item){{.text = {(char *)&numbers[count], sizeof *numbers}}, 1};
    count++;
  }
  if (resumed)
    kerf_notify(&c->session->announcer, "resuming: %" PRId64 " of %" PRId64 " parts are done",
                p->count - count, p->count);
  kerf_queue_push(queue, items, count, true);
  for (int waited = 0;;) {
    kerf_totals totals = kerf_queue_totals(queue, KERF_ALL_REPLICAS);
    bool is_complete = totals.parts == count;
    bool ends =
        is_complete || kerf_replicas_should_stop(c->replicas) || kerf_queue_is_closed(queue);
    kerf_corpus_report(
        c, (kerf_corpus_progress){ends, is_complete, .resumed = resumed + totals.resumed,
                                  .written = resumed + totals.resumed + totals.texts,
                                  .truncated = totals.truncated});
    if (is_complete) return clear_up_after_losses(scratch, p, items, numbers, count);
    if (ends) break;
    if (waited == count)
      kerf_sleep(WAKE_EVERY);  // A part has failed, and its rank is about to say so.
    else
      waited += kerf_queue_await(queue, &items[waited], WAKE_EVERY);
  }
  kerf_notify(&c->session->announcer, "the rows so far are saved in %s; --resume goes on",
              p->folder);
  return KERF_ERROR(KERF_SYSTEM, "the job was interrupted");
}

static kerf_status run_client(KERF_UNUSED kerf_text_runner *replicas, void *context) {
  parts *p = context;
  kerf_item *items = KERF_NEW(&p->items, kerf_item, p->count);
  int64_t *numbers = KERF_NEW(&p->items, int64_t, p->count);
  KERF_RETURN_GUARDED(scratch, hand_out(scratch, p, items, numbers));
}

kerf_status kerf_write_parts(kerf_corpus *corpus) {
  parts p = {corpus, corpus->options.output, suffix_of(&corpus->options), .rows_each = FEWEST_ROWS};
  KERF_TRY(kerf_run_job(corpus->session, set_up, &p));
  kerf_status status =
      kerf_replicas_run(corpus->replicas, &(kerf_text_job){run_client,
                                                           perform,
                                                           &p,
                                                           &p,
                                                           {1, 1, .keeps_runs = true},
                                                           corpus->options.stopper,
                                                           .survives = true});
  kerf_answerer_release(&p.answerer);
  kerf_arena_release(&p.items);
  if (kerf_status_code(status) == KERF_COMM) return kerf_status_first(status, p.failure);
  return kerf_status_first(kerf_session_agree(corpus->session, p.failure), status);
}
