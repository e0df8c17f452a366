// A job of embedding: from the source, through the replicas, to a file or a callback.
#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/inputs.h"
#include "jobs/text/stream.h"

// Saving waits for the disk, so on a slow one it is done less often.
static const double SAVE_EVERY = 0.5, SAVE_SHARE = 0.05, REPORT_EVERY = 0.05;

// Only rank 0 uses more than the first field.
typedef struct job {
  kerf_corpus_options options;
  const kerf_notifier *notifier;
  kerf_source source;
  kerf_text_runner *replicas;
  kerf_vector_file *file;
  kerf_tally tally;
  int64_t resumed;
  double started_at, next_save, next_report;
} job;

static kerf_status check_options(const kerf_corpus_options *o) {
  if (o->input && o->text_count)
    return KERF_ERROR(KERF_INVALID, "embedding needs --text or --input, not both");
  if (!o->input && o->text_count <= 0)
    return KERF_ERROR(KERF_INVALID,
                      "embedding needs --text or --input; '--input -' reads standard input");
  if (!o->input && (o->field || o->format || o->encoding || o->quoting || o->header_line))
    return KERF_ERROR(KERF_INVALID,
                      "--field, --format, --encoding, --quoting and --header-line are for --input");
  if (o->resume && !o->output) return KERF_ERROR(KERF_INVALID, "--resume needs --output FILE");
  return NULL;
}

static kerf_status open_input(job *j) {
  const kerf_corpus_options *o = &j->options;
  KERF_TRY(check_options(o));
  bool is_file = o->input && strcmp(o->input, "-") != 0;
  if (is_file) KERF_TRY(kerf_inputs_add_path(o->input));
  if (o->output) KERF_TRY(kerf_vector_file_probe(o->output));
  if (is_file && o->output) KERF_TRY(kerf_refuse_same_file(o->input, o->output));
  j->source = (kerf_source){o->texts, .total = o->text_count};
  if (!o->input) return NULL;
  return kerf_source_open(
      (kerf_records_options){o->input, o->format, o->field, o->encoding, o->quoting, o->header_line,
                             .notifier = *j->notifier},
      &j->source);
}

static kerf_status open_input_guarded(job *j) { KERF_RETURN_GUARDED(scratch, open_input(j)); }

static kerf_status open_output(job *j) {
  const kerf_corpus_options *o = &j->options;
  const kerf_text_runner *replicas = j->replicas;
  bool is_unfinished = kerf_vector_file_is_unfinished(o->output);
  KERF_TRY(kerf_vector_file_open(o->output, replicas->model.width, &replicas->fingerprint,
                                 replicas->content, o->resume, &j->tally, &j->file));
  j->resumed = j->tally.rows;
  if (o->resume && j->resumed)
    kerf_notify(j->notifier, "resuming after %" PRId64 " rows", j->resumed);
  else if (o->resume)
    kerf_notify(j->notifier, "%s has no unfinished rows; starting at the first", o->output);
  else if (is_unfinished)
    kerf_notify(j->notifier, "replacing an unfinished %s, since --resume is not given", o->output);
  return NULL;
}

static void report(const job *j, bool has_ended, bool is_complete) {
  if (!j->options.on_progress) return;
  const kerf_text_runner *replicas = j->replicas;
  kerf_queue_totals totals = kerf_queue_totals_now(replicas->queue);
  kerf_corpus_progress progress = {.has_ended = has_ended,
                                   .is_complete = is_complete,
                                   .total = j->source.total,
                                   .resumed = j->resumed,
                                   .computed = j->resumed + totals.done,
                                   .written = j->tally.rows,
                                   .truncated = j->tally.truncated,
                                   .batches = totals.batches,
                                   .tokens = totals.tokens,
                                   .padded_tokens = totals.padded_tokens,
                                   .max_tokens = replicas->limits.max_tokens,
                                   .width = replicas->model.width,
                                   .replicas = replicas->grouping.count,
                                   .seconds = kerf_now() - j->started_at};
  j->options.on_progress(j->options.context, &progress);
}

static kerf_status write_row(job *j, const kerf_finished_text *text) {
  const kerf_corpus_options *o = &j->options;
  const float *vector = text->items->result;
  kerf_tally next = {j->tally.rows + 1, j->tally.truncated + text->is_truncated, text->text_hash};
  if (o->on_vector)
    KERF_TRY(o->on_vector(o->context, text->index, vector, j->replicas->model.width));
  if (j->file) KERF_TRY(kerf_vector_file_append(j->file, vector, &next));
  j->tally = next;
  return NULL;
}

static kerf_status consume(void *context, const kerf_finished_text *text) {
  job *j = context;
  if (text) KERF_TRY(write_row(j, text));
  double now = kerf_now();
  if (now >= j->next_report) {
    report(j, false, false);
    j->next_report = now + REPORT_EVERY;
  }
  if (!j->file || now < j->next_save) return NULL;
  KERF_TRY(kerf_vector_file_save(j->file));
  j->next_save = now + fmax(SAVE_EVERY, (kerf_now() - now) / SAVE_SHARE);
  return NULL;
}

static kerf_status write_all(job *j) {
  if (j->options.output) KERF_TRY(open_output(j));
  j->started_at = kerf_now();
  KERF_TRY(kerf_stream_texts(j->replicas, &j->source, &j->tally, consume, j));
  return j->file ? kerf_vector_file_finish(j->file) : NULL;
}

static kerf_status write_guarded(job *j) { KERF_RETURN_GUARDED(scratch, write_all(j)); }

static kerf_status embed(KERF_UNUSED kerf_text_runner *replicas, void *context) {
  job *j = context;
  kerf_status status = write_guarded(j);
  report(j, true, !status);
  int64_t kept = kerf_vector_file_close(j->file);
  if (kept > j->resumed)
    kerf_notify(j->notifier, "%" PRId64 " rows are saved in %s.partial; --resume goes on", kept,
                j->options.output);
  return status;
}

kerf_status kerf_embed_corpus(kerf_session *session, const char *model,
                              const kerf_text_options *text_options,
                              const kerf_corpus_options *options) {
  KERF_USE_OWN_MODES;
  job j = {.notifier = &session->announcer};
  KERF_TRY(kerf_session_agree(session, kerf_copy_options(options, &j.options, sizeof j.options)));
  kerf_status status = KERF_ON_RANK_0(session, open_input_guarded(&j));
  if (!status)
    status = kerf_replicas_open(session, model, text_options,
                                j.options.output ? KERF_USE_FOR_FILE : KERF_USE_FOR_VECTORS,
                                &j.replicas);
  if (!status) status = kerf_replicas_run(j.replicas, j.options.stopper, embed, &j);
  kerf_text_runner_destroy(j.replicas);
  kerf_source_close(&j.source);
  return status;
}
