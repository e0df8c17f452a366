// The calls of kerf/text.h that take their texts from memory.
#include <string.h>

#include "base/text.h"
#include "jobs/text/rows.h"
#include "jobs/text/stream.h"

typedef struct call {
  kerf_text_runner *replicas;
  kerf_source source;
  float *vectors;
  kerf_prediction *predictions;
  kerf_text lines;
} call;

static kerf_status keep_vector(void *context, const kerf_answer *answer, const kerf_tally *tally) {
  const call *c = context;
  if (answer)
    memcpy((char *)c->vectors + (tally->rows - 1) * answer->body.length, answer->body.bytes,
           answer->body.length);
  return NULL;
}

static kerf_status keep_rows(void *context, const kerf_answer *answer, const kerf_tally *tally) {
  (void)tally;
  if (answer) kerf_text_append(&((call *)context)->lines, answer->body.bytes, answer->body.length);
  return NULL;
}

static kerf_string string_of(const char *text) { return (kerf_string){text, strlen(text)}; }

// The findings point into the caller's texts, so they are read here.
static kerf_status read_prediction(kerf_arena *scratch, const call *c, const kerf_answer *answer,
                                   int64_t index) {
  const kerf_text_function *function = c->replicas->main;
  kerf_findings findings = {c->source.texts[index],
                            c->source.pairs ? c->source.pairs[index] : NULL};
  kerf_string pair = findings.pair ? string_of(findings.pair) : (kerf_string){0};
  kerf_rows rows;
  KERF_TRY(kerf_encode_for_head(function->model, scratch, string_of(findings.text),
                                pair.bytes ? &pair : NULL, KERF_NO_WINDOWS, &rows));
  float *logits = (float *)answer->body.bytes;
  for (int i = 0; i < rows.count; i++) {
    kerf_read_findings(&c->replicas->answers, function->model, &rows.at[i], logits, &findings);
    logits += kerf_result_floats(function->limits.result, 1, rows.at[i].count);
  }
  c->predictions[index] =
      (kerf_prediction){findings.found.count, findings.found.at, answer->is_truncated};
  return NULL;
}

static kerf_status keep_prediction(void *context, const kerf_answer *answer,
                                   const kerf_tally *tally) {
  if (!answer) return NULL;
  KERF_RETURN_GUARDED(scratch, read_prediction(scratch, context, answer, tally->rows - 1));
}

static kerf_status compute(kerf_text_runner *replicas, void *context) {
  call *c = context;
  kerf_source *source = &c->source;
  if (source->total < 0 ||
      (source->total > 0 && (!source->texts || !(c->vectors || c->predictions || c->lines.arena))))
    return KERF_ERROR(KERF_INVALID, "the count is negative, or the texts or the output are NULL");
  for (int i = 0; i < source->total; i++)
    if (!source->texts[i]) return KERF_ERROR(KERF_INVALID, "text %d is NULL", i + 1);
  kerf_arena_rewind(&replicas->answers, (kerf_arena_mark){0});
  return kerf_stream_texts(replicas, source, (kerf_tally){0},
                           c->lines.arena   ? keep_rows
                           : c->predictions ? keep_prediction
                                            : keep_vector,
                           c);
}

static kerf_status run(call *c) {
  c->source.recipe.task = c->replicas->task;
  return kerf_run_text_job(
      c->replicas,
      (kerf_text_job){compute, .context = c, .rules = kerf_rules_for_throughput(c->replicas),
                      .stopper = c->replicas->callers_stopper});
}

kerf_status kerf_embed(kerf_text_runner *runner, const char *const *texts, int count, float *out) {
  if (runner->task != KERF_TASK_EMBED)
    return KERF_ERROR(KERF_INVALID, "kerf_embed needs a runner for KERF_TASK_EMBED");
  call c = {runner, {.texts = texts, .total = count}};
  c.vectors = out;
  return run(&c);
}

kerf_status kerf_predict(kerf_text_runner *runner, const char *const *texts,
                         const char *const *pairs, int count, kerf_prediction *out) {
  if (runner->task != KERF_TASK_PREDICT)
    return KERF_ERROR(KERF_INVALID, "kerf_predict needs a runner for KERF_TASK_PREDICT");
  call c = {runner, {.texts = texts, .pairs = pairs, .total = count}, .predictions = out};
  return run(&c);
}

kerf_status kerf_text_rows(kerf_text_runner *runner, const char *const *texts,
                           const char *const *pairs, int count, const char **lines) {
  call c = {runner, {.texts = texts, .pairs = pairs, .total = count}, .lines = {&runner->answers}};
  c.source.recipe.form = KERF_FORM_ROWS;
  kerf_status status = run(&c);
  *lines = c.lines.data && !status ? c.lines.data : "";
  return status;
}

static kerf_status tokenize(kerf_text_runner *runner, const char *text, const char *pair,
                            kerf_tokens *out) {
  if (!text) return KERF_ERROR(KERF_INVALID, "the text is NULL");
  kerf_arena *arena = &runner->answers;
  kerf_arena_rewind(arena, (kerf_arena_mark){0});
  kerf_rows rows;
  KERF_TRY(kerf_encode_rows(runner->main->model, arena, string_of(text),
                            pair ? &(kerf_string){pair, strlen(pair)} : NULL, KERF_NO_WINDOWS,
                            &rows));
  const kerf_encoding *row = rows.at;
  int32_t *ids = KERF_NEW(arena, int32_t, 4 * (size_t)row->count), *types = ids + row->count,
          *begins = types + row->count, *ends = begins + row->count;
  for (int i = 0; i < row->count; i++) {
    ids[i] = row->tokens[i].id;
    types[i] = row->tokens[i].type;
    if (row->tokens[i].text < 0) continue;
    begins[i] = row->tokens[i].begin;
    ends[i] = row->tokens[i].end;
  }
  *out = (kerf_tokens){row->count, ids, types, begins, ends, row->truncated};
  return NULL;
}

kerf_status kerf_tokenize(kerf_text_runner *runner, const char *text, const char *pair,
                          kerf_tokens *out) {
  KERF_RETURN_GUARDED(scratch, tokenize(runner, text, pair, out));
}
