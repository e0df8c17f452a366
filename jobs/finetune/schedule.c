// What each step gets: its examples and its learning rate; and scoring between the epochs.
#include <math.h>

#include "jobs/finetune/finetune.h"
#include "jobs/finetune/scores.h"
#include "runtime/runner/runner.h"

enum { LEAST_SCORED_AT_ONCE = 8 };

// An epoch's last batch may be short.
static int batch_size(const kerf_finetuner *f, int64_t step) {
  return (int)kerf_min(f->options.batch,
                       f->found.train_count - step % f->steps_in_epoch * f->options.batch);
}

static int part_count(const kerf_finetuner *f, int64_t step) {
  return (int)kerf_min(f->options.accumulate, batch_size(f, step));
}

// It rises from 0 over the warm-up, and then falls to 0 at the end.
static double learning_rate(const kerf_finetuner *f, int64_t step) {
  int64_t warmup = f->options.warmup;
  return f->options.learning_rate * (step < warmup
                                         ? (double)step / (double)warmup
                                         : (double)(f->steps - step) / (double)(f->steps - warmup));
}

static kerf_status bind(const kerf_finetuner *f) {
  for (int i = 0; i < KERF_STEP_ARGUMENTS; i++) {
    const kerf_tensor *value = &f->batch.args[i];
    KERF_TRY(kerf_runner_set_input(f->runner, f->runner->function->args[i].name,
                                   value->data ? value : NULL));
  }
  return NULL;
}

static kerf_status bind_part(kerf_finetuner *f, int64_t step, int part, float earlier_loss) {
  const kerf_finetune_options *o = &f->options;
  kerf_arena *arena = &f->batch_arena;
  kerf_arena_rewind(arena, (kerf_arena_mark){0});
  int count = batch_size(f, step), parts = part_count(f, step);
  kerf_order order = {f->found.train_count, !o->keep_order, (uint64_t)o->seed};
  int64_t position = step / f->steps_in_epoch * order.count + step % f->steps_in_epoch * o->batch;
  kerf_drawn *drawn = KERF_NEW(arena, kerf_drawn, count);
  for (int i = 0; i < count; i++)
    drawn[i] = (kerf_drawn){&f->data.train.at[kerf_example_at(&order, position + i)],
                            kerf_subkey(order.seed, (uint64_t)(position + i))};
  int first = (int)((int64_t)count * part / parts),
      end = (int)((int64_t)count * (part + 1) / parts);
  f->batch =
      kerf_pack_examples(arena, &f->packing, drawn + first, end - first,
                         1 / (float)kerf_max(kerf_count_items(&f->packing, drawn, count), 1));
  double rate = learning_rate(f, step), number = (double)step + 1;
  float scalars[] = {(float)(rate / (1 - pow(KERF_ADAM_BETAS[0], number))),
                     (float)(1 / sqrt(1 - pow(KERF_ADAM_BETAS[1], number))),
                     (float)(1 - rate * o->weight_decay), earlier_loss};
  for (size_t i = 0; end == count && i < KERF_COUNT(scalars); i++)
    f->batch.args[KERF_STEP_SIZE + i] =
        (kerf_tensor){{KERF_F32}, kerf_arena_copy(arena, &scalars[i], sizeof *scalars)};
  return bind(f);
}

kerf_status kerf_bind_part(kerf_finetuner *f, int64_t step, int part, float earlier_loss) {
  return KERF_ON_RANK_0(f->session, bind_part(f, step, part, earlier_loss));
}

static float last_loss(const kerf_finetuner *f) {
  const kerf_tensor *loss = kerf_runner_result(f->runner, 0);
  return loss ? *(const float *)loss->data : 0;
}

// The masks of these records are the same in each epoch.
static kerf_status bind_held_out(kerf_finetuner *f, int first, int count) {
  kerf_arena *arena = &f->batch_arena;
  kerf_arena_rewind(arena, (kerf_arena_mark){0});
  kerf_drawn *drawn = KERF_NEW(arena, kerf_drawn, count);
  for (int i = 0; i < count; i++)
    drawn[i] =
        (kerf_drawn){&f->data.eval.at[first + i], kerf_subkey(UINT64_MAX, (uint64_t)first + i)};
  f->batch = kerf_pack_examples(arena, &f->packing, drawn, count, 1);
  f->batch.args[KERF_STEP_KEYS].data = NULL;
  return bind(f);
}

static kerf_status score(kerf_arena *scratch, kerf_finetuner *f, int64_t step) {
  const kerf_finetune_options *o = &f->options;
  bool leads = kerf_session_leads(f->session);
  kerf_scoring_run run = {scratch, &f->data};
  int size = (int)kerf_max(o->batch / o->accumulate, LEAST_SCORED_AT_ONCE);
  for (int first = 0; first < f->found.eval_count; first += size) {
    int count = (int)kerf_min(size, f->found.eval_count - first);
    KERF_TRY(KERF_ON_RANK_0(f->session, bind_held_out(f, first, count)));
    KERF_TRY_IN(kerf_runner_run(f->runner), "scoring the records of --eval");
    if (leads)
      kerf_score_batch(&run, &f->batch, count, last_loss(f), kerf_runner_result(f->runner, 1));
  }
  kerf_score scores[KERF_MOST_SCORES];
  if (leads && o->on_scores)
    o->on_scores(o->context, step, scores, kerf_finish_scores(&run, scores));
  return NULL;
}

kerf_status kerf_score_model(kerf_finetuner *f, int64_t step) {
  if (!f->found.eval_count || f->scored_at == step) return NULL;
  f->scored_at = step;
  kerf_arena_rewind(&f->score_arena, (kerf_arena_mark){0});
  return score(&f->score_arena, f, step);
}

kerf_status kerf_prepare_step(void *finetuner, int64_t step) {
  kerf_finetuner *f = finetuner;
  if (step % f->steps_in_epoch == 0) KERF_TRY(kerf_score_model(f, step));
  float loss = 0;
  for (int part = 0;; part++) {
    KERF_TRY(kerf_bind_part(f, step, part, loss));
    if (part + 1 == part_count(f, step)) return NULL;
    KERF_TRY_IN(kerf_runner_run(f->runner), "taking step %" PRId64, step + 1);
    loss += last_loss(f);
  }
}

double kerf_share_kept_in_all_steps(const kerf_finetuner *f) {
  double share = 1;
  for (int64_t step = 0; step < f->steps; step++)
    share *= (float)(1 - learning_rate(f, step) * f->options.weight_decay);
  return share;
}
