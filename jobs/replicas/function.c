// Running one of the model's functions on this rank's replica.
#include "jobs/replicas/replicas.h"
#include "runtime/runner/runner.h"

// An executable of MiniLM takes under 1 MB, and 5 ms to compile again; a GPU's takes far longer.
enum { KEPT_EXECUTABLES = 96 };

// The first compile fixes how the weights are split, so it is for a large batch of the longest
// texts. A memory limit that is too low shows here too, and not hours into a job.
static kerf_status compile_longest(const kerf_text_runner *all, const kerf_text_function *f) {
  kerf_batch longest = kerf_largest_shape(&f->limits, f->limits.max_tokens);
  longest.slots = longest.slots > 0;
  KERF_TRY(KERF_ON_RANK_0(all->own_session,
                          kerf_batch_bind(&longest, (kerf_padding){0}, NULL, f->runner)));
  kerf_status status = kerf_runner_compile(f->runner);
  if (kerf_status_code(status) != KERF_NO_MEMORY || all->grouping.count == 1) return status;
  return kerf_status_while(status,
                           "loading one of %d replicas; --mesh model=N splits each over N ranks",
                           all->grouping.count);
}

static kerf_status make_runner(kerf_text_runner *all, kerf_text_task task) {
  static const char *const names[][2] = {
#define WITH_PACKED(name) {name, name KERF_PACKED_SUFFIX}
      [KERF_TASK_EMBED] = WITH_PACKED(KERF_EMBED_FUNCTION),
      [KERF_TASK_PREDICT] = WITH_PACKED("main"),
      [KERF_TASK_EMBED_TOKENS] = WITH_PACKED(KERF_TOKENS_FUNCTION),
      [KERF_TASK_COUNT] = WITH_PACKED(KERF_FILL_FUNCTION)};
  kerf_text_function *f = &all->functions[task];
  kerf_runner_options options = all->runner_options;
  bool fills_masks = task == KERF_TASK_PREDICT && f->model->fills_masks;
  options.function = names[fills_masks ? KERF_TASK_COUNT : task][f->limits.packed_rows > 0];
  options.gradient = NULL;
  options.mesh = all->grouping.mesh;
  options.max_executables = KEPT_EXECUTABLES;
  if (kerf_session_rank(all->session) >= all->grouping.ranks_each) options.dump_ir = NULL;
  KERF_TRY(kerf_runner_create(all->module, &options, &f->runner));
  f->runner->is_of_job = true;
  kerf_status status = compile_longest(all, f);
  if (!status) return NULL;
  kerf_runner_destroy(f->runner);
  f->runner = NULL;
  return status;
}

kerf_status kerf_function_compute(kerf_text_runner *replicas, kerf_text_task task,
                                  const kerf_batch *batch) {
  const kerf_text_function *f = &replicas->functions[task];
  if (!f->runner) KERF_TRY(make_runner(replicas, task));
  bool leads = kerf_session_leads(replicas->own_session);
  if (leads)
    KERF_TRY(kerf_batch_bind(batch, (kerf_padding){f->limits.pad_id}, f->inputs, f->runner));
  KERF_TRY(kerf_runner_run(f->runner));
  if (leads) kerf_batch_collect(batch, f->limits.result, f->runner);
  return NULL;
}

static bool take_off(const kerf_text_function *f, const kerf_batch *batch, kerf_flight *flight) {
  if (!f->runner || !f->limits.is_for_gpus ||
      kerf_runner_result_count(f->runner) > KERF_MOST_RESULT_TENSORS)
    return false;
  kerf_status refusal =
      kerf_batch_bind(batch, (kerf_padding){f->limits.pad_id}, f->inputs, f->runner);
  if (!refusal && kerf_runner_start(f->runner, flight->lane, flight->results))
    flight->batch = *batch;
  kerf_status_free(refusal);
  return flight->batch.first != NULL;
}

kerf_status kerf_function_advance(kerf_text_runner *replicas, kerf_text_task task,
                                  const kerf_batch *batch, kerf_flight *flight) {
  const kerf_text_function *f = &replicas->functions[task];
  kerf_flight earlier = *flight, next = {.lane = !earlier.lane};
  bool flies = batch && take_off(f, batch, &next);
  *flight = (kerf_flight){0};
  if (earlier.batch.first) {
    KERF_TRY(kerf_lane_await(&f->runner->lanes[earlier.lane], replicas->own_session->world));
    kerf_batch_scatter(&earlier.batch, f->limits.result, earlier.results);
  }
  *flight = next;
  return flies || !batch ? NULL : kerf_function_compute(replicas, task, batch);
}
