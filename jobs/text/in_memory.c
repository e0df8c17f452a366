// The calls of kerf/text.h that take their texts from memory.
#include <string.h>

#include "jobs/text/stream.h"

typedef struct call {
  kerf_text_runner *replicas;
  kerf_source source;
  float *vectors;
  kerf_prediction *predictions;
} call;

static kerf_status keep_vector(void *context, const kerf_finished_text *text) {
  const call *c = context;
  size_t width = (size_t)c->replicas->limits.result.per_text;
  if (text) memcpy(c->vectors + text->index * width, text->items->result, width * sizeof(float));
  return NULL;
}

static kerf_status keep_prediction(void *context, const kerf_finished_text *text) {
  const call *c = context;
  if (!text) return NULL;
  kerf_findings findings = {c->source.texts[text->index],
                            c->source.pairs ? c->source.pairs[text->index] : NULL};
  for (int i = 0; i < text->row_count; i++)
    kerf_read_findings(&c->replicas->answers, &c->replicas->model, &text->rows[i],
                       text->items[i].result, &findings);
  c->predictions[text->index] =
      (kerf_prediction){findings.found.count, findings.found.at, text->is_truncated};
  return NULL;
}

static kerf_status compute(kerf_text_runner *replicas, void *context) {
  call *c = context;
  kerf_source *source = &c->source;
  if (source->total < 0 ||
      (source->total > 0 && (!source->texts || !(c->vectors || c->predictions))))
    return KERF_ERROR(KERF_INVALID, "the count is negative, or the texts or the output are NULL");
  for (int i = 0; i < source->total; i++)
    if (!source->texts[i]) return KERF_ERROR(KERF_INVALID, "text %d is NULL", i + 1);
  kerf_arena_rewind(&replicas->answers, (kerf_arena_mark){0});
  return kerf_stream_texts(replicas, source, &(kerf_tally){0},
                           replicas->task == KERF_TASK_PREDICT ? keep_prediction : keep_vector, c);
}

kerf_status kerf_embed(kerf_text_runner *runner, const char *const *texts, int count, float *out) {
  if (runner->task != KERF_TASK_EMBED)
    return KERF_ERROR(KERF_INVALID, "kerf_embed needs a runner for KERF_TASK_EMBED");
  call c = {runner, {texts, NULL, count}};
  c.vectors = out;
  return kerf_replicas_run(runner, (kerf_stopper){0}, compute, &c);
}

kerf_status kerf_predict(kerf_text_runner *runner, const char *const *texts,
                         const char *const *pairs, int count, kerf_prediction *out) {
  if (runner->task != KERF_TASK_PREDICT)
    return KERF_ERROR(KERF_INVALID, "kerf_predict needs a runner for KERF_TASK_PREDICT");
  call c = {runner, {texts, pairs, count}, .predictions = out};
  return kerf_replicas_run(runner, (kerf_stopper){0}, compute, &c);
}

static kerf_status tokenize(kerf_text_runner *runner, const char *text, const char *pair,
                            kerf_tokens *out) {
  if (!kerf_session_leads(runner->session))
    return KERF_ERROR(KERF_INVALID, "only rank 0 has the tokenizer");
  if (!text) return KERF_ERROR(KERF_INVALID, "the text is NULL");
  kerf_arena *arena = &runner->answers;
  kerf_arena_rewind(arena, (kerf_arena_mark){0});
  kerf_rows rows;
  KERF_TRY(kerf_encode_rows(&runner->model, arena, (kerf_string){text, strlen(text)},
                            pair ? &(kerf_string){pair, strlen(pair)} : NULL, false, &rows));
  const kerf_encoding *row = rows.at;
  const int32_t *ids = kerf_ids_and_types(arena, row);
  int32_t *begins = KERF_NEW(arena, int32_t, row->count),
          *ends = KERF_NEW(arena, int32_t, row->count);
  for (int i = 0; i < row->count; i++) {
    if (row->tokens[i].text < 0) continue;
    begins[i] = row->tokens[i].begin;
    ends[i] = row->tokens[i].end;
  }
  *out = (kerf_tokens){row->count, ids, ids + row->count, begins, ends, row->truncated};
  return NULL;
}

kerf_status kerf_tokenize(kerf_text_runner *runner, const char *text, const char *pair,
                          kerf_tokens *out) {
  KERF_RETURN_GUARDED(scratch, tokenize(runner, text, pair, out));
}
