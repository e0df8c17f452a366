#include "launch/embed/embed.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "launch/embed/meter.h"
#include "launch/embed/window.h"
#include "launch/stop.h"

static const double LOOK_UP_EVERY = 0.1;
// Saving waits for the disk, so on a slow one it is done less often.
static const double SAVE_EVERY = 0.5, SAVE_SHARE = 0.05;

typedef struct writer {
  kerf_embed_job *job;
  const kerf_replicas *replicas;
  kerf_vector_file *file;
  kerf_text_window *window;
  kerf_tally tally;
  kerf_meter meter;
  kerf_text line;
  double next_save;
} writer;

static kerf_status cannot_print(void) {
  return KERF_ERROR(KERF_SYSTEM, "cannot write to standard output: %s", strerror(errno));
}

static kerf_status print_row(writer *w, const float *vector) {
  int width = w->replicas->limits.width;
  w->line.length = 0;
  if (w->job->json) {
    kerf_text_printf(&w->line, "%s", w->tally.rows ? ",\n" : "{\"embeddings\": [\n");
    kerf_format_vector(&w->line, vector, width);
  } else {
    kerf_format_vector_line(&w->line, w->tally.rows, vector, width);
  }
  bool is_written = fwrite(w->line.data, w->line.length, 1, stdout) == 1 && fflush(stdout) == 0;
  return is_written ? NULL : cannot_print();
}

static kerf_status write_row(writer *w, const kerf_row *row) {
  kerf_tally next = {w->tally.rows + 1, w->tally.truncated + row->is_truncated, row->text_hash};
  KERF_TRY(w->file ? kerf_vector_file_append(w->file, row->vector, &next)
                   : print_row(w, row->vector));
  w->tally = next;
  return NULL;
}

static kerf_status save_if_due(writer *w) {
  double start = kerf_now();
  if (!w->file || start < w->next_save) return NULL;
  KERF_TRY(kerf_vector_file_save(w->file));
  w->next_save = start + fmax(SAVE_EVERY, (kerf_now() - start) / SAVE_SHARE);
  return NULL;
}

// Rows that are done are written even after a wish to stop, or the loss of a rank.
static kerf_status write_rows(writer *w) {
  for (;;) {
    bool is_lost = kerf_queue_is_closed(w->replicas->queue), stops = kerf_stop_is_wished();
    kerf_row row;
    KERF_TRY(kerf_text_window_next(w->window, is_lost || stops ? 0 : LOOK_UP_EVERY, &row));
    if (row.is_past_end) return NULL;
    if (stops) kerf_queue_close(w->replicas->queue);
    if (!row.vector && (is_lost || stops))
      return KERF_ERROR(KERF_SYSTEM, "the job was interrupted");
    if (row.vector) KERF_TRY(write_row(w, &row));
    KERF_TRY(save_if_due(w));
    kerf_meter_show(&w->meter, w->meter.resumed + kerf_queue_totals_now(w->replicas->queue).done);
  }
}

static void print_json(const writer *w, double seconds) {
  const kerf_replicas *replicas = w->replicas;
  kerf_queue_totals totals = kerf_queue_totals_now(replicas->queue);
  const char *start = w->file ? "{" : w->tally.rows ? "\n], " : "{\"embeddings\": [], ";
  printf("%s\"texts\": %" PRId64 ", \"resumed\": %" PRId64 ", \"truncated\": %" PRId64
         ", \"max_tokens\": %d, \"width\": %d, \"replicas\": %d, \"batches\": %" PRId64
         ", \"tokens\": %" PRId64 ", \"padded_tokens\": %" PRId64
         ", \"seconds\": %.6f, \"texts_per_second\": %.3f}\n",
         start, w->tally.rows, w->meter.resumed, w->tally.truncated, replicas->limits.max_tokens,
         replicas->limits.width, replicas->grouping.count, totals.batches, totals.tokens,
         totals.padded_tokens, seconds, (double)(w->tally.rows - w->meter.resumed) / seconds);
}

static kerf_status open_output(writer *w) {
  const kerf_embed_job *job = w->job;
  bool is_unfinished = kerf_vector_file_is_unfinished(job->output);
  KERF_TRY(kerf_vector_file_open(job->output, w->replicas->limits.width, &w->replicas->fingerprint,
                                 w->replicas->content, job->resumes, &w->tally, &w->file));
  if (job->resumes && w->tally.rows)
    kerf_notify(&job->notifier, "resuming after %" PRId64 " rows", w->tally.rows);
  else if (job->resumes)
    kerf_notify(&job->notifier, "%s has no unfinished rows; starting at the first", job->output);
  else if (is_unfinished)
    kerf_notify(&job->notifier, "replacing an unfinished %s, since --resume is not given",
                job->output);
  return NULL;
}

static kerf_status run(kerf_arena *scratch, writer *w) {
  kerf_embed_job *job = w->job;
  w->line.arena = scratch;
  if (job->output) KERF_TRY(open_output(w));
  w->meter = kerf_meter_start(w->tally.rows, job->source.total, !job->output);
  KERF_TRY(kerf_text_window_create(w->replicas, &job->source, &w->tally, &w->window));
  KERF_TRY(write_rows(w));
  if (w->file) KERF_TRY(kerf_vector_file_finish(w->file));
  double seconds = kerf_now() - w->meter.started;
  kerf_meter_clear(&w->meter);
  if (job->json) print_json(w, seconds);
  if (!job->json && (job->source.records || job->output || w->tally.truncated))
    kerf_meter_sum_up(&w->meter, &w->tally, seconds, w->replicas->limits.max_tokens);
  return NULL;
}

static kerf_status run_guarded(writer *w) { KERF_RETURN_GUARDED(scratch, run(scratch, w)); }

kerf_status kerf_embed(const kerf_replicas *replicas, void *job) {
  writer w = {job, replicas};
  kerf_status status = run_guarded(&w);
  kerf_meter_clear(&w.meter);
  int64_t kept = kerf_vector_file_close(w.file);
  if (kept > w.meter.resumed)
    kerf_notify(&w.job->notifier, "%" PRId64 " rows are saved in %s.partial; --resume goes on",
                kept, w.job->output);
  kerf_text_window_destroy(w.window);
  return status;
}
