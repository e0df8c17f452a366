#include "jobs/text/results.h"

#include <string.h>

#include "formats/json_values.h"
#include "formats/tokenizer/unicode.h"
#include "formats/vector_file.h"
#include "jobs/replicas/batch.h"

const char *kerf_result_key(const kerf_text_model *model, kerf_text_task task) {
  if (task != KERF_TASK_PREDICT) return "embedding";
  if (model->fills_masks) return "masks";
  return model->head == KERF_HEAD_SEQUENCE ? "labels"
         : model->head == KERF_HEAD_TOKENS ? "entities"
                                           : "answers";
}

// A place in a text. It moves little from one use to the next, so a long text is walked once.
typedef struct cursor {
  const char *text;
  int bytes, characters;
} cursor;

static int characters_before(cursor *at, const char *text, int bytes) {
  if (at->text != text) *at = (cursor){text};
  while (at->bytes < bytes) at->characters += !kerf_utf8_continues(text[at->bytes++]);
  while (at->bytes > bytes) at->characters -= !kerf_utf8_continues(text[--at->bytes]);
  return at->characters;
}

static void put(kerf_text *out, const char *text) { kerf_text_append(out, text, strlen(text)); }

static void put_span(kerf_text *out, cursor *at, const char *text, int begin, int end) {
  int start = characters_before(at, text, begin);
  kerf_text_printf(out, ",\"start\":%d,\"end\":%d", start, characters_before(at, text, end));
}

static void put_findings(kerf_text *out, cursor *at, const kerf_findings *findings) {
  put(out, "[");
  for (int i = 0; i < findings->found.count; i++) {
    const kerf_finding *found = &findings->found.at[i];
    put(out, i ? ",{" : "{");
    if (found->label) {
      put(out, "\"label\":");
      kerf_format_string(out, found->label, strlen(found->label));
    }
    put(out, found->label ? ",\"score\":" : "\"score\":");
    kerf_format_float(out, (float)found->score);
    if (found->text) {
      put(out, ",\"text\":");
      kerf_format_string(out, found->text + found->begin, (size_t)(found->end - found->begin));
      put_span(out, at, found->text, found->begin, found->end);
    }
    put(out, "}");
  }
  put(out, "]");
}

void kerf_format_findings(kerf_text *out, const kerf_findings *findings) {
  put_findings(out, &(cursor){0}, findings);
}

static void put_sparse(kerf_text *out, float *vector, int width) {
  int count = 0;
  put(out, "{\"indices\":[");
  for (int i = 0; i < width; i++) {
    if (vector[i] == 0) continue;
    kerf_text_printf(out, "%s%d", count ? "," : "", i);
    vector[count++] = vector[i];
  }
  put(out, "],\"values\":");
  kerf_format_vector(out, vector, count);
  put(out, "}");
}

static void put_vectors(kerf_text *out, const kerf_text_model *model, kerf_text_task task,
                        int tokens, float *results) {
  if (task == KERF_TASK_EMBED && model->is_sparse) {
    put_sparse(out, results, model->width);
  } else if (task == KERF_TASK_EMBED) {
    kerf_format_vector(out, results, model->width);
  } else {
    put(out, "[");
    for (int i = 0; i < tokens; i++) {
      put(out, i ? "," : "");
      kerf_format_vector(out, results + (size_t)i * model->token_width, model->token_width);
    }
    put(out, "]");
  }
}

static void put_window(kerf_text *out, cursor *at, const kerf_question *q,
                       const kerf_encoding *row) {
  const char *text = q->pair.bytes ? q->pair.bytes : q->text.bytes;
  int cut = q->pair.bytes != NULL, first = 0, last = row->count - 1;
  while (first <= last && row->tokens[first].text != cut) first++;
  while (first <= last && row->tokens[last].text != cut) last--;
  if (!text || first > last)
    put(out, ",\"start\":0,\"end\":0");
  else
    put_span(out, at, text, row->tokens[first].begin, row->tokens[last].end);
}

// The windows of a context give one answer together.
static bool has_row_for_each_window(const kerf_text_model *model, const kerf_recipe *recipe) {
  return recipe->in_windows && (recipe->task != KERF_TASK_PREDICT || model->head != KERF_HEAD_SPAN);
}

void kerf_format_results(kerf_text *out, const kerf_text_model *model, const kerf_question *q,
                         const kerf_rows *rows, float *results) {
  kerf_text_task task = q->recipe.task;
  kerf_result_size size = kerf_result_size_of(model, task);
  bool is_window = has_row_for_each_window(model, &q->recipe);
  kerf_findings findings = {q->text.bytes, q->pair.bytes};
  cursor at = {0};
  for (int i = 0; i < rows->count; results += kerf_result_floats(size, 1, rows->at[i++].count)) {
    const kerf_encoding *row = &rows->at[i];
    if (task == KERF_TASK_PREDICT) kerf_read_findings(out->arena, model, row, results, &findings);
    if (!is_window && i + 1 < rows->count) continue;
    if (q->recipe.form == KERF_FORM_ROWS) {
      kerf_text_append(out, q->row_start.bytes, q->row_start.length);
      if (is_window) put_window(out, &at, q, row);
      kerf_text_printf(out, ",\"%s\":", kerf_result_key(model, task));
    }
    if (task == KERF_TASK_PREDICT)
      put_findings(out, &at, &findings);
    else
      put_vectors(out, model, task, row->count, results);
    if (q->recipe.form == KERF_FORM_ROWS) put(out, "}\n");
    findings.found.count = 0;
  }
}

static kerf_column_type result_column(const kerf_text_model *model, kerf_text_task task) {
  static const kerf_column_type
      real = {"", KERF_COLUMN_F32},
      whole = {"", KERF_COLUMN_I32}, vector = {"", KERF_COLUMN_LIST, &real},
      sparse[] = {{"indices", KERF_COLUMN_LIST, &whole}, {"values", KERF_COLUMN_LIST, &real}, {0}},
      label[] = {{"label", KERF_COLUMN_TEXT}, {"score", KERF_COLUMN_F32}, {0}},
      span[] = {{"label", KERF_COLUMN_TEXT}, {"score", KERF_COLUMN_F32}, {"text", KERF_COLUMN_TEXT},
                {"start", KERF_COLUMN_I32},  {"end", KERF_COLUMN_I32},   {0}},
      of_label = {"", KERF_COLUMN_STRUCT, label}, of_span = {"", KERF_COLUMN_STRUCT, span},
      of_answer = {"", KERF_COLUMN_STRUCT, span + 1};
  const char *name = kerf_result_key(model, task);
  if (task == KERF_TASK_EMBED && model->is_sparse)
    return (kerf_column_type){name, KERF_COLUMN_STRUCT, sparse};
  return (kerf_column_type){name, KERF_COLUMN_LIST,
                            task == KERF_TASK_EMBED             ? &real
                            : task == KERF_TASK_EMBED_TOKENS    ? &vector
                            : model->head == KERF_HEAD_SEQUENCE ? &of_label
                            : model->head == KERF_HEAD_SPAN     ? &of_answer
                                                                : &of_span};
}

const kerf_column_type *kerf_result_columns(kerf_arena *arena, const kerf_text_model *model,
                                            const kerf_recipe *recipe, const char *id_name,
                                            const char *id_type) {
  KERF_ARRAY(kerf_column_type) columns = {0};
  KERF_PUSH(arena, columns, (kerf_column_type){"index", KERF_COLUMN_I64});
  if (id_name)
    KERF_PUSH(arena, columns,
              (kerf_column_type){id_name, KERF_COLUMN_TEXT, NULL, *id_type ? id_type : NULL});
  if (has_row_for_each_window(model, recipe)) {
    KERF_PUSH(arena, columns, (kerf_column_type){"start", KERF_COLUMN_I32});
    KERF_PUSH(arena, columns, (kerf_column_type){"end", KERF_COLUMN_I32});
  }
  KERF_PUSH(arena, columns, result_column(model, recipe->task));
  KERF_PUSH(arena, columns, (kerf_column_type){0});
  return columns.at;
}
