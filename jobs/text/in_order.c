// One output, which rank 0 writes in the order of the input.
#include "base/clock.h"
#include "jobs/text/corpus.h"
#include "jobs/text/stream.h"

static const double REPORT_EVERY = 0.05;

typedef struct writer {
  kerf_corpus *corpus;
  kerf_output output;
  kerf_tally tally;
  int64_t resumed;
  double next_report;
} writer;

static kerf_status open_output(writer *w) {
  const kerf_corpus_options *o = &w->corpus->options;
  const kerf_notifier *notifier = &w->corpus->session->announcer;
  bool is_unfinished = kerf_vector_file_is_unfinished(o->output);
  KERF_TRY(kerf_output_open(w->corpus, o->output, o->resume, &w->tally, &w->output));
  w->resumed = w->tally.rows;
  if (o->resume && w->resumed)
    kerf_notify(notifier, "resuming after %" PRId64 " rows", w->resumed);
  else if (o->resume)
    kerf_notify(notifier, "%s has no unfinished rows; starting at the first", o->output);
  else if (is_unfinished)
    kerf_notify(notifier, "replacing an unfinished %s, since --resume is not given", o->output);
  return NULL;
}

static void report(const writer *w, bool has_ended, bool is_complete) {
  kerf_corpus_report(
      w->corpus, (kerf_corpus_progress){has_ended, is_complete, .resumed = w->resumed,
                                        .written = w->tally.rows, .truncated = w->tally.truncated});
}

static kerf_status write_rows(writer *w, kerf_string rows, const kerf_tally *tally) {
  const kerf_corpus_options *o = &w->corpus->options;
  if (o->on_vector)
    return o->on_vector(o->context, tally->rows - 1, (const float *)rows.bytes,
                        (int)(rows.length / sizeof(float)));
  if (o->on_rows) return o->on_rows(o->context, tally->rows - 1, rows.bytes, rows.length);
  return o->output ? kerf_vector_file_append(w->output.file, rows, tally) : NULL;
}

static kerf_status consume(void *context, const kerf_answer *answer, const kerf_tally *tally) {
  writer *w = context;
  if (answer) KERF_TRY(write_rows(w, answer->body, tally));
  w->tally = *tally;
  if (kerf_now() >= w->next_report) {
    report(w, false, false);
    w->next_report = kerf_now() + REPORT_EVERY;
  }
  return kerf_output_save_if_due(&w->output);
}

static kerf_status write_all(writer *w) {
  kerf_corpus *c = w->corpus;
  if (c->options.output) KERF_TRY(open_output(w));
  KERF_TRY(kerf_stream_texts(c->replicas, &c->source, w->tally, consume, w));
  return c->options.output ? kerf_output_finish(c, &w->output) : NULL;
}

static kerf_status run_client(kerf_text_runner *replicas, void *corpus) {
  writer w = {corpus};
  kerf_status status = write_all(&w);
  report(&w, true, !status);
  int64_t kept = kerf_vector_file_close(w.output.file);
  if (kept > w.resumed)
    kerf_notify(&replicas->session->announcer,
                "%" PRId64 " rows are saved in %s.partial; --resume goes on", kept,
                w.corpus->options.output);
  return status;
}

kerf_status kerf_write_in_order(kerf_corpus *corpus) {
  return kerf_run_text_job(
      corpus->replicas,
      (kerf_text_job){run_client, .context = corpus,
                      .rules = kerf_rules_for_throughput(corpus->replicas),
                      .stopper = corpus->options.stopper, .survives = corpus->has_file});
}
