#include "partitioner/planner/choice.h"

#include <math.h>

// Each step of complexity has to gain this part of the time, and this many seconds.
static const double TIE = 0.02, LEAST_GAIN = 20e-6;
// For throughput, a pipeline fills once for this many requests.
static const double STREAM_LENGTH = 10;

static const double NEARLY_FULL = 0.25;  // Of a rank's memory.

// What a trial keeps of a forecast.
typedef struct summary {
  uint64_t key;
  double seconds, period, memory_used, *stage_memory;
  kerf_outline outline;
} summary;

static void add_axis(kerf_mesh *mesh, const char *name, int size, bool always) {
  if (size == 1 && !always) return;
  mesh->names[mesh->axis_count] = name;
  mesh->sizes[mesh->axis_count++] = size;
}

void kerf_apply_choice(const kerf_choice *choice, kerf_partition_options *options) {
  const kerf_shape_choice *shape = &choice->shape;
  options->weights = shape->weights;
  if (kerf_ranks_used(shape) == 0) return;
  // A config's rules may name axes that the choice has no use for. `model` is last, so that its
  // frequent collectives stay within a host.
  bool has_rules = options->config != NULL;
  options->mesh = (kerf_mesh){0};
  add_axis(&options->mesh, "stage", shape->stages, false);
  add_axis(&options->mesh, "data", shape->data, has_rules);
  if (shape->sequence) add_axis(&options->mesh, "sequence", shape->sequence, false);
  add_axis(&options->mesh, "model", shape->model, has_rules || kerf_ranks_used(shape) == 1);
  options->mesh_ranks = choice->ranks;
  options->stage_speeds = choice->shares;
  options->microbatches = shape->microbatches;
}

double kerf_score(kerf_goal goal, const kerf_shape_choice *shape, double seconds, double period) {
  const kerf_weight_choice *weights = &shape->weights;
  double complexity = (shape->data > 1) + 1.5 * (shape->model > 1) + 1.75 * (shape->sequence > 1) +
                      2 * (shape->stages > 1) + 0.25 * log2(fmax(kerf_ranks_used(shape), 1)) +
                      0.1 * log2(fmax(shape->microbatches, 1)) +
                      0.5 * ((weights->lone_layers != KERF_SPLIT_MOST_LAYERS) +
                             (weights->smallest_layer > 0) + (weights->smallest_table > 0));
  // A runner takes one request at a time, so only micro-batches keep a pipeline full.
  if (goal == KERF_FOR_THROUGHPUT && shape->microbatches >= shape->stages)
    seconds = period + (seconds - period) / STREAM_LENGTH;
  return seconds * (1 + TIE * complexity) + LEAST_GAIN * complexity;
}

static kerf_outline outline_of(const kerf_lane *lane, const kerf_rank_rates *rates) {
  const kerf_workload *workload = &lane->workload;
  kerf_outline outline = {lane->busy, 0, (double)workload->weight_bytes,
                          (double)workload->activation_bytes};
  for (const kerf_timed_task *task = workload->tasks.at;
       task < workload->tasks.at + workload->tasks.count; task++)
    outline.streaming += task->trips * task->weight_bytes / rates->per_second[KERF_RATE_MEMORY];
  return outline;
}

static uint64_t key_of(const kerf_plan *plan, const kerf_choice *choice) {
  int used = kerf_ranks_used(&choice->shape);
  int sizes[] = {choice->shape.stages, choice->shape.data, choice->shape.sequence,
                 plan->microbatches};
  uint64_t key = kerf_hash(plan->hash, sizes, sizeof sizes);
  return used ? kerf_hash(key, choice->ranks, (size_t)used * sizeof(int)) : key;
}

static kerf_status weigh_device(kerf_arena *scratch, const kerf_problem *problem,
                                const kerf_plan *plan, int device, double *memory_used) {
  const kerf_cluster *cluster = problem->cluster;
  int per_rank = plan->device_count / cluster->rank_count;
  double memory = cluster->ranks[device / per_rank].memory;
  kerf_workload workload;
  KERF_TRY(problem->profiler.profile(problem->profiler.context, scratch, plan, device, cluster,
                                     &workload));
  double bytes = (double)(workload.weight_bytes + workload.activation_bytes);
  if (memory > 0) *memory_used = fmax(*memory_used, bytes / memory);
  return NULL;
}

static kerf_status weigh_device_guarded(const kerf_problem *problem, const kerf_plan *plan,
                                        int device, double *memory_used) {
  KERF_RETURN_GUARDED(scratch, weigh_device(scratch, problem, plan, device, memory_used));
}

// A stage's first device has the largest shards, but the others' buffers differ from its own:
// device 0 has inputs and results in the caller's memory, and collectives give members other roles.
// So a stage that fits with little to spare also has its second and last devices weighed.
static kerf_status weigh_other_devices(const kerf_problem *problem, const kerf_plan *plan,
                                       kerf_forecast *forecast, int64_t *effort) {
  for (int i = 0; i < forecast->lanes.count && forecast->memory_used <= 1; i++) {
    kerf_lane *lane = &forecast->lanes.at[i];
    int last = lane->stage ? lane->stage->device_count - 1 : 0;
    if (last == 0 || lane->memory_used < NEARLY_FULL) continue;
    const int *devices = lane->stage->devices;
    KERF_TRY(weigh_device_guarded(problem, plan, devices[1], &lane->memory_used));
    if (last > 1) KERF_TRY(weigh_device_guarded(problem, plan, devices[last], &lane->memory_used));
    forecast->memory_used = fmax(forecast->memory_used, lane->memory_used);
    *effort += (int64_t)problem->graph->op_count * plan->microbatches / forecast->lanes.count;
  }
  return NULL;
}

static kerf_status summarize(kerf_arena *scratch, kerf_arena *arena, const kerf_problem *problem,
                             const kerf_plan *plan, summary *out, int64_t *effort) {
  kerf_forecast forecast;
  KERF_TRY(kerf_forecast_plan(scratch, plan, problem->cluster, problem->profiler, &forecast));
  KERF_TRY(weigh_other_devices(problem, plan, &forecast, effort));
  const kerf_lane *first = forecast.lanes.at;
  int rank = first->device / (plan->device_count / problem->cluster->rank_count);
  *out = (summary){out->key,
                   forecast.seconds,
                   forecast.period,
                   forecast.memory_used,
                   KERF_NEW(arena, double, plan->stages.count),
                   outline_of(first, &problem->cluster->ranks[rank])};
  for (const kerf_lane *lane = first; lane < first + forecast.lanes.count; lane++)
    if (lane->stage) out->stage_memory[lane->stage - plan->stages.at] = lane->memory_used;
  // Each lane's lowering passes over the other stages' ops, which is quicker than building them.
  *effort +=
      (int64_t)problem->graph->op_count * plan->microbatches * (8 + forecast.lanes.count) / 8;
  return NULL;
}

static kerf_status try_choice(kerf_arena *scratch, const kerf_problem *problem,
                              const kerf_choice *choice, kerf_arena *arena, kerf_map *known,
                              kerf_trial *out) {
  kerf_partition_options options = problem->options;
  options.ranks = problem->cluster->rank_count;
  options.only_to_run = true;
  kerf_apply_choice(choice, &options);
  kerf_plan *plan;
  KERF_TRY(kerf_partition(scratch, problem->graph, &options, &plan));
  out->effort = (int64_t)problem->graph->op_count * plan->microbatches / 2;

  uint64_t key = key_of(plan, choice);
  summary *found = known ? kerf_map_get(known, &key, sizeof key) : NULL;
  if (!found) {
    if (!known) arena = scratch;
    found = kerf_arena_copy(arena, &(summary){key}, sizeof *found);
    KERF_TRY(summarize(scratch, arena, problem, plan, found, &out->effort));
    if (known) kerf_map_put(known, arena, &found->key, sizeof key, found);
  }
  kerf_shape_choice shape = choice->shape;
  shape.microbatches = plan->microbatches;
  out->verdict = (kerf_verdict){kerf_score(problem->goal, &shape, found->seconds, found->period),
                                found->memory_used};
  out->outline = found->outline;
  for (int i = 0; out->memory_used && i < shape.stages && i < plan->stages.count; i++)
    out->memory_used[i] = found->stage_memory[i];
  return NULL;
}

kerf_status kerf_try_choice(const kerf_problem *problem, const kerf_choice *choice,
                            kerf_arena *arena, kerf_map *known, kerf_trial *out) {
  KERF_RETURN_GUARDED(scratch, try_choice(scratch, problem, choice, arena, known, out));
}
