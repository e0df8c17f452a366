#include "jobs/text/answers.h"

#include <string.h>

#include "base/pool.h"
#include "jobs/text/results.h"

// Memory is kept from call to call, but not for ever, and not a long text's.
enum { CALLS_BETWEEN_RELEASES = 64, KEPT_TEXT_BYTES = 4096 };

typedef struct kerf_desk {
  kerf_arena kept;     // For the call.
  kerf_arena scratch;  // For one text.
  char padding[64];    // Threads write to their own cache lines.
} desk;

typedef struct prepared {
  kerf_rows rows;
  kerf_sequence *sequences;
} prepared;

typedef struct call {
  kerf_text_runner *replicas;
  kerf_answerer *answerer;
  const kerf_question *questions;
  kerf_answer *answers;
  prepared *texts;
  kerf_status (*step)(const struct call *c, int64_t index, desk *at);
} call;

void kerf_answerer_release(kerf_answerer *answerer) {
  for (int i = 0; i < answerer->desk_count; i++) {
    kerf_arena_release(&answerer->desks[i].kept);
    kerf_arena_release(&answerer->desks[i].scratch);
  }
  kerf_arena_release(&answerer->arena);
  *answerer = (kerf_answerer){0};
}

kerf_status kerf_answer_status(const kerf_answer *answer) {
  if (answer->code == KERF_OK) return NULL;
  return answer->body.bytes ? kerf_error_from_message(answer->code, answer->body.bytes)
                            : kerf_out_of_memory();
}

kerf_status kerf_model_for(const kerf_text_runner *replicas, const kerf_recipe *recipe,
                           kerf_text_model *out) {
  *out = *replicas->functions[recipe->task].model;
  out->cuts_other_side = recipe->cuts_other_side;
  if (recipe->keeps_logits) out->scoring = KERF_SCORE_LOGITS;
  if (!recipe->named_prompt) return NULL;
  return kerf_text_model_set_prompt(out, out->named_prompts.at[2 * recipe->named_prompt - 1]);
}

static kerf_status tokenize(const call *c, int64_t index, desk *at) {
  const kerf_question *q = &c->questions[index];
  const kerf_recipe *recipe = &q->recipe;
  kerf_answer *answer = &c->answers[index];
  kerf_text_model model;
  kerf_rows rows;
  KERF_TRY(kerf_model_for(c->replicas, recipe, &model));
  KERF_TRY((recipe->task == KERF_TASK_PREDICT ? kerf_encode_for_head : kerf_encode_rows)(
      &model, &at->scratch, q->text, q->pair.bytes ? &q->pair : NULL,
      recipe->in_windows ? recipe->overlap : KERF_NO_WINDOWS, &rows));
  answer->is_truncated = rows.at[0].truncated;
  if (answer->is_truncated && recipe->refuses_to_cut)
    return KERF_ERROR(KERF_UNSUPPORTED, "it is past the model's limit of %d tokens",
                      model.max_tokens);
  for (int i = 0; i < rows.count; i++) answer->tokens += rows.at[i].count;
  kerf_result_size size = c->replicas->functions[recipe->task].limits.result;
  size_t floats = kerf_result_floats(size, rows.count, answer->tokens);
  float *result = KERF_NEW(&at->kept, float, floats);
  answer->body = (kerf_string){(char *)result, floats * sizeof *result};
  rows.at = kerf_arena_copy(&at->kept, rows.at, rows.count * sizeof *rows.at);
  kerf_sequence *sequences = KERF_NEW(&at->kept, kerf_sequence, rows.count);
  for (kerf_encoding *row = rows.at; row < rows.at + rows.count; row++) {
    row->tokens = kerf_arena_copy(&at->kept, row->tokens, row->count * sizeof *row->tokens);
    sequences[row - rows.at] = (kerf_sequence){*row, result};
    result += kerf_result_floats(size, 1, row->count);
  }
  c->texts[index] = (prepared){rows, sequences};
  return NULL;
}

static kerf_status format(const call *c, int64_t index, desk *at) {
  const kerf_question *q = &c->questions[index];
  const prepared *text = &c->texts[index];
  if (q->recipe.form == KERF_FORM_FLOATS) return NULL;
  kerf_text_model model;
  KERF_TRY(kerf_model_for(c->replicas, &q->recipe, &model));
  kerf_text json = {&at->scratch};
  kerf_format_results(&json, &model, q, &text->rows, text->sequences->result);
  c->answers[index].body =
      (kerf_string){kerf_arena_copy(&at->kept, json.data, json.length), json.length};
  return NULL;
}

static kerf_status keep_error(kerf_answer *answer, kerf_status error, desk *at) {
  const char *message = kerf_status_message(error);
  answer->code = kerf_status_code(error);
  answer->body = (kerf_string){0};
  KERF_RETURN_GUARDED(
      scratch,
      (answer->body = (kerf_string){kerf_arena_printf(&at->kept, "%s", message), strlen(message)},
       NULL));
}

static kerf_status step_guarded(const call *c, int64_t index, desk *at) {
  KERF_RETURN_GUARDED(scratch, c->step(c, index, at));
}

static void take_step(void *context, int64_t index, int thread) {
  const call *c = context;
  const kerf_question *q = &c->questions[index];
  desk *at = &c->answerer->desks[thread];
  if (c->answers[index].code) return;
  KERF_USE_OWN_MODES;
  kerf_status status = step_guarded(c, index, at);
  if (status) kerf_status_free(keep_error(&c->answers[index], status, at));
  kerf_status_free(status);
  kerf_arena_rewind(&at->scratch, (kerf_arena_mark){0});
  if (q->text.length + q->pair.length > KEPT_TEXT_BYTES) kerf_arena_release(&at->scratch);
}

// A function that a server cannot load fails only its own texts.
static kerf_status compute(const call *c, int count, kerf_text_task task) {
  kerf_sequence *list = NULL;
  for (int i = count - 1; i >= 0; i--)
    for (int k = c->texts[i].rows.count - 1; k >= 0 && c->questions[i].recipe.task == task; k--) {
      c->texts[i].sequences[k].next = list;
      list = &c->texts[i].sequences[k];
    }
  kerf_status status = kerf_replica_compute(c->replicas, task, list);
  if (status && (c->replicas->functions[task].runner || kerf_status_code(status) == KERF_COMM))
    return status;
  if (!status && kerf_replica_is_halted(c->replicas))
    status = KERF_ERROR(KERF_SYSTEM, "the job was interrupted");
  for (int i = 0; status && i < count; i++)
    if (c->questions[i].recipe.task == task)
      kerf_status_free(keep_error(&c->answers[i], status, c->answerer->desks));
  kerf_status_free(status);
  return NULL;
}

static void clear_desks(kerf_answerer *a, int threads) {
  if (++a->calls % CALLS_BETWEEN_RELEASES == 0) kerf_answerer_release(a);
  if (!a->desks) a->desks = KERF_NEW(&a->arena, desk, threads);
  a->desk_count = threads;
  for (int i = 0; i < threads; i++) kerf_arena_rewind(&a->desks[i].kept, (kerf_arena_mark){0});
}

kerf_status kerf_answer_texts(kerf_text_runner *replicas, void *answerer,
                              const kerf_question *questions, int count, kerf_answer *answers) {
  kerf_pool *pool = replicas->session->cpu.pool;
  call c = {replicas, answerer, questions, answers, .step = tokenize};
  clear_desks(c.answerer, kerf_pool_threads(pool));
  c.texts = KERF_NEW(&c.answerer->desks->kept, prepared, count);
  memset(answers, 0, count * sizeof *answers);
  kerf_pool_run(pool, count, take_step, &c);
  for (int task = 0; task < KERF_TASK_COUNT; task++) KERF_TRY(compute(&c, count, task));
  c.step = format;
  kerf_pool_run(pool, count, take_step, &c);
  for (int i = 0; i < count; i++) {
    replicas->totals.texts += !answers[i].code;
    replicas->totals.truncated += !answers[i].code && answers[i].is_truncated;
  }
  return NULL;
}

kerf_status kerf_run_text_job(kerf_text_runner *replicas, kerf_text_job job) {
  kerf_answerer answerer = {0};
  job.perform = kerf_answer_texts;
  job.performer_context = &answerer;
  kerf_status status = kerf_replicas_run(replicas, &job);
  kerf_answerer_release(&answerer);
  return status;
}
