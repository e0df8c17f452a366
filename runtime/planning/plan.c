// Reports a partition without running it.
#include <math.h>
#include <string.h>

#include "base/map.h"
#include "graph/manual.h"
#include "graph/ops.h"
#include "partitioner/config/config.h"
#include "partitioner/planner/emit.h"
#include "runtime/planning/choose.h"
#include "runtime/planning/plan_report.h"
#include "runtime/session/describe.h"

// Of more devices than this, those whose shards have the same sizes are compiled only once.
enum { MOST_SINGLE_DEVICES = 16 };

typedef struct fallbacks {
  KERF_ARRAY(const kerf_op_info *) list;
  kerf_map on_host;  // By name and place, since devices and micro-batches have copies of one op.
} fallbacks;

typedef struct reporter {
  kerf_runner *runner;
  kerf_arena *arena;  // Of the report.
  kerf_arena *scratch;
  const kerf_graph *graph;
  const kerf_plan *plan;
  kerf_cluster cluster;
  kerf_forecast forecast;
  int devices_per_rank;
  struct fallbacks *fallbacks;
} reporter;

static void report_host_op(const reporter *r, const kerf_op *op) {
  const char *name = kerf_op_def_of(op->code)->name;
  const char *key = kerf_arena_printf(r->scratch, "%s %d %d", name, op->loc.line, op->loc.column);
  if (kerf_map_get(&r->fallbacks->on_host, key, strlen(key))) return;
  kerf_op_info *info = kerf_describe_ops(r->arena, name, op->loc, 1);
  info->is_on_host = true;
  kerf_map_put(&r->fallbacks->on_host, r->scratch, key, strlen(key), info);
  KERF_PUSH(r->arena, r->fallbacks->list, info);
}

static void record(const reporter *r, const kerf_workload *workload, kerf_device_plan *out) {
  for (int i = 0; i < workload->host_ops.count; i++) report_host_op(r, workload->host_ops.at[i]);
  double sent = 0;
  for (const kerf_timed_task *task = workload->tasks.at;
       task < workload->tasks.at + workload->tasks.count; task++)
    if (task->kind == KERF_TASK_START)
      sent += task->trips * (task->traffic->sent[KERF_NEAR] + task->traffic->sent[KERF_FAR]);
  *out = (kerf_device_plan){.weight_bytes = workload->weight_bytes,
                            .peak_bytes = workload->weight_bytes + workload->activation_bytes,
                            .flops = workload->flops,
                            .sent_bytes = (uint64_t)fmin(sent, 0x1p62)};
}

static kerf_status measure_device(kerf_arena *scratch, const reporter *r, int device,
                                  kerf_device_plan *out) {
  kerf_graph *dumped;
  if (r->runner->options.dump_ir)
    KERF_TRY(kerf_pipeline_lower(&(kerf_pipeline){r->runner, scratch, KERF_TO_EXPLAIN}, r->plan,
                                 device, &dumped));
  for (int i = 0; i < r->forecast.lanes.count; i++) {
    if (r->forecast.lanes.at[i].device != device) continue;
    record(r, &r->forecast.lanes.at[i].workload, out);
    return NULL;
  }
  kerf_profiler profiler = kerf_profiler_of(r->runner);
  kerf_workload workload;
  KERF_TRY(profiler.profile(profiler.context, scratch, r->plan, device, &r->cluster, &workload));
  record(r, &workload, out);
  return NULL;
}

// With an arena of its own, so that memory does not grow with the number of devices.
static kerf_status measure_device_guarded(const reporter *r, int device, kerf_device_plan *out) {
  KERF_RETURN_GUARDED(scratch, measure_device(scratch, r, device, out));
}

static void mix_in_shards(const kerf_stage *stage, const kerf_sharding *sharding,
                          const kerf_shape *shape, uint64_t *kinds) {
  for (int i = 0; i < stage->device_count; i++) {
    int64_t count =
        kerf_shape_count((kerf_shape[]){kerf_shard_box(&stage->mesh, sharding, shape, i).shape});
    kinds[stage->devices[i]] = kerf_hash(kinds[stage->devices[i]], &count, sizeof count);
  }
}

static void mix_in_batch(const reporter *r, const kerf_stage *stage, uint64_t *kinds) {
  int axis = kerf_mesh_find_axis(&stage->mesh, "data");
  const kerf_values *args = &r->graph->body->args;
  for (int i = 0; axis >= 0 && i < args->count; i++) {
    if (args->at[i]->type.shape.rank == 0) continue;
    kerf_sharding rows = {1, {{1, {{axis, 1, stage->mesh.sizes[axis]}}, 1}}};
    int64_t batch = kerf_ceil_div(args->at[i]->type.shape.dims[0], r->plan->microbatches);
    mix_in_shards(stage, &rows, &KERF_SHAPE(batch), kinds);
  }
}

// By device: a hash of its stages, and of the sizes of its shares of the batch and the variables.
static const uint64_t *kinds_of_devices(const reporter *r) {
  const kerf_plan *plan = r->plan;
  uint64_t *kinds = KERF_NEW(r->scratch, uint64_t, plan->device_count);
  for (int s = 0; s < plan->stages.count; s++) {
    const kerf_stage *stage = &plan->stages.at[s];
    for (int i = 0; i < stage->device_count; i++) {
      int place[] = {s, i == 0, kerf_plan_unit(plan, stage->devices[i]) == KERF_CPU_UNIT};
      kinds[stage->devices[i]] = kerf_hash(kinds[stage->devices[i]], place, sizeof place);
    }
    mix_in_batch(r, stage, kinds);
  }
  for (int i = 0; i < plan->variables.count; i++) {
    const kerf_placed_variable *placed = &plan->variables.at[i];
    mix_in_shards(&plan->stages.at[placed->stage], &placed->sharding, &placed->variable->type.shape,
                  kinds);
  }
  for (int device = 0; device < plan->device_count; device++)
    if (device == 0 || plan->device_count <= MOST_SINGLE_DEVICES)
      kinds[device] = kerf_hash(kinds[device], &device, sizeof device);
  return kinds;
}

static void report_coordinates(const reporter *r, const int *mesh_ranks,
                               kerf_device_plan *devices) {
  const kerf_mesh *mesh = &r->plan->mesh;
  int count = kerf_mesh_devices(mesh);
  int per_rank = (int)kerf_max(count / r->cluster.rank_count, 1);
  for (int place = 0; place < count; place++) {
    int *coordinates = KERF_NEW(r->arena, int, mesh->axis_count);
    for (int axis = mesh->axis_count - 1, rest = place; axis >= 0; rest /= mesh->sizes[axis--])
      coordinates[axis] = rest % mesh->sizes[axis];
    int rank = mesh_ranks ? mesh_ranks[place] : place / per_rank;
    devices[rank * r->devices_per_rank + place % per_rank].coordinates = coordinates;
  }
}

static const char *const *name_hosts(const reporter *r) {
  const kerf_session *session = r->runner->session;
  bool are_real = !r->runner->cluster && r->cluster.rank_count == kerf_session_size(session);
  const char **names = KERF_NEW(r->scratch, const char *, r->cluster.rank_count);
  for (int rank = 0, hosts = 0; rank < r->cluster.rank_count; rank++)
    names[rank] = are_real                        ? kerf_session_rank_info(session, rank)->host
                  : r->cluster.hosts[rank] < rank ? names[r->cluster.hosts[rank]]
                                                  : kerf_arena_printf(r->arena, "host %d", hosts++);
  return names;
}

static kerf_status report_devices(const reporter *r, const int *mesh_ranks, kerf_plan_info *info) {
  info->device_count = r->plan->device_count;
  const kerf_device_plan **list = KERF_NEW(r->arena, const kerf_device_plan *, info->device_count);
  kerf_device_plan *devices = KERF_NEW(r->arena, kerf_device_plan, info->device_count);
  const uint64_t *kinds = kinds_of_devices(r);
  const char *const *hosts = name_hosts(r);
  kerf_map by_kind = {0};
  for (int device = 0, cpus = 0; device < info->device_count; device++) {
    kerf_device_plan *own = &devices[device];
    const kerf_device_plan *like = kerf_map_get(&by_kind, &kinds[device], sizeof *kinds);
    if (like)
      *own = *like;
    else
      KERF_TRY(measure_device_guarded(r, device, own));
    kerf_map_put(&by_kind, r->scratch, &kinds[device], sizeof *kinds, own);
    own->rank = device / r->devices_per_rank;
    own->host = hosts[own->rank];
    if (device % r->devices_per_rank == 0) cpus = 0;
    int unit = kerf_plan_unit(r->plan, device);
    bool is_gpu = unit != KERF_CPU_UNIT;
    own->name =
        kerf_device_name(r->arena, own->rank, is_gpu, is_gpu ? unit - KERF_FIRST_GPU : cpus++);
    own->memory_limit = (size_t)fmin(r->cluster.ranks[own->rank].memory, 0x1p62);
    list[device] = own;
  }
  report_coordinates(r, mesh_ranks, devices);
  info->devices = list;
  return NULL;
}

static const kerf_tensor_info *report_variable(const reporter *r,
                                               const kerf_placed_variable *placed, bool *holds) {
  const kerf_stage *stage = &r->plan->stages.at[placed->stage];
  const kerf_variable *variable = placed->variable;
  int count = 0;
  for (int i = 0; i < stage->device_count; i++) {
    kerf_box box = kerf_shard_box(&stage->mesh, &placed->sharding, &variable->type.shape, i);
    bool *rank_holds = &holds[stage->devices[i] / r->devices_per_rank];
    if (kerf_shape_count(&box.shape) == 0 || *rank_holds) continue;
    *rank_holds = true;
    count++;
  }
  int *ranks = KERF_NEW(r->arena, int, count);
  for (int rank = 0, listed = 0; listed < count; holds[rank++] = false)
    if (holds[rank]) ranks[listed++] = rank;
  return KERF_NEW_INFO(r->arena, kerf_tensor_info, .name = variable->name, .type = variable->type,
                       .shard = kerf_describe_sharding(r->arena, &stage->mesh, &placed->sharding),
                       .rank_count = count, .ranks = ranks);
}

static void report_variables(const reporter *r, kerf_plan_info *info) {
  info->variable_count = r->plan->variables.count;
  const kerf_tensor_info **list =
      KERF_NEW(r->arena, const kerf_tensor_info *, info->variable_count);
  bool *holds = KERF_NEW(r->scratch, bool, r->cluster.rank_count);
  for (int i = 0; i < info->variable_count; i++)
    list[i] = report_variable(r, &r->plan->variables.at[i], holds);
  info->variables = list;
}

static void report_collectives(const reporter *r, kerf_plan_info *info) {
  info->collective_count = r->plan->collectives.count;
  const kerf_op_info **list = KERF_NEW(r->arena, const kerf_op_info *, info->collective_count);
  for (int i = 0; i < info->collective_count; i++) {
    const kerf_planned_collective *planned = &r->plan->collectives.at[i];
    const char *kind = kerf_arena_string(r->arena, planned->kind, strlen(planned->kind));
    kerf_op_info *collective = kerf_describe_ops(r->arena, kind, planned->first, planned->count);
    collective->bytes = planned->bytes;
    list[i] = collective;
  }
  info->collectives = list;
}

// After the devices, which bring those on the host.
static void report_fallbacks(const reporter *r, kerf_plan_info *info) {
  for (int i = 0; i < r->plan->fallbacks.count; i++) {
    const kerf_op *op = r->plan->fallbacks.at[i];
    KERF_PUSH(r->arena, r->fallbacks->list,
              kerf_describe_ops(r->arena, kerf_op_def_of(op->code)->name, op->loc, 1));
  }
  info->fallback_count = r->fallbacks->list.count;
  info->fallbacks = r->fallbacks->list.at;
}

// Leaves 0 if each device of a plan that is yet to be made gets a rank.
static kerf_status count_ranks(const kerf_pipeline *pipeline, const kerf_graph *graph, int *out) {
  const kerf_runner *runner = pipeline->runner;
  const kerf_config *config = runner->config;
  *out = runner->cluster ? runner->cluster->rank_count : kerf_session_size(runner->session);
  if (runner->cluster || *out > 1 || kerf_planner_decides(runner, graph)) return NULL;
  *out = config && config->ranks ? config->highest_rank + 1 : 0;
  if (*out || runner->usage.compiles > 0 || kerf_names_devices(graph, config)) return NULL;
  kerf_partition_options options;
  KERF_TRY(kerf_pipeline_options(pipeline, 1, &options));
  *out = kerf_mesh_devices(&options.mesh);
  return NULL;
}

// A runner that has compiled keeps its choice.
static kerf_status choose(const kerf_pipeline *pipeline, const kerf_graph *graph, int ranks,
                          kerf_choice *out) {
  const kerf_runner *runner = pipeline->runner;
  *out = (kerf_choice){0};
  if (ranks == 0) return NULL;
  if (runner->usage.compiles > 0 && ranks == kerf_session_size(runner->session)) {
    *out = runner->choice;
    return NULL;
  }
  const char *source;
  kerf_cluster cluster = kerf_runner_cluster(runner, pipeline->arena, ranks, &source);
  return kerf_choose_for(pipeline, graph, &cluster, out);
}

static kerf_status report(kerf_arena *scratch, kerf_runner *runner, int ranks,
                          const kerf_plan_info **out) {
  KERF_TRY(kerf_guess_signature(runner));
  kerf_graph *graph;
  kerf_choice choice;
  kerf_pipeline pipeline = {runner, scratch, KERF_TO_EXPLAIN};
  KERF_TRY(kerf_pipeline_import(&pipeline, &graph));
  if (!ranks) KERF_TRY(count_ranks(&pipeline, graph, &ranks));
  KERF_TRY(choose(&pipeline, graph, ranks, &choice));
  pipeline.choice = &choice;
  kerf_plan *plan;
  int hosting = !ranks && runner->usage.compiles > 0 ? 1 : ranks;  // Which keeps the pins.
  KERF_TRY(kerf_pipeline_partition(&pipeline, graph, hosting, &plan));
  kerf_partition_options options;
  KERF_TRY(kerf_pipeline_options(&pipeline, hosting, &options));
  if (!ranks) ranks = plan->units ? plan->rank_count : plan->device_count;

  reporter r = {runner,  &runner->plan_arena,
                scratch, graph,
                plan,    .fallbacks = KERF_NEW(scratch, fallbacks, 1)};
  const char *source;
  r.cluster = kerf_runner_cluster(runner, scratch, ranks, &source);
  r.devices_per_rank = plan->device_count / ranks;
  KERF_TRY(kerf_forecast_plan(scratch, plan, &r.cluster, kerf_profiler_of(runner), &r.forecast));
  bool places_itself = kerf_mesh_devices(&runner->model->mesh) > 1 ||
                       kerf_has_manual_ops(graph->body) ||
                       kerf_names_devices(graph, runner->config);
  const char *config = kerf_emit_config(scratch, plan, &options, !places_itself);
  kerf_plan_info *info = KERF_NEW_INFO(
      r.arena, kerf_plan_info, .mesh = kerf_describe_mesh(r.arena, &plan->mesh),
      .predicted_seconds = r.forecast.seconds, .rank_count = ranks,
      .host_count = kerf_cluster_host_count(&r.cluster), .microbatches = plan->microbatches,
      .is_searched = kerf_ranks_used(&choice.shape) > 0, .period_seconds = r.forecast.period,
      .figures = kerf_arena_string(r.arena, source, strlen(source)),
      .config = kerf_arena_string(r.arena, config, strlen(config)));
  info->is_placed_by_name = kerf_plan_is_placed_by_name(plan);
  const int *listed = runner->config ? runner->config->ranks : NULL;
  KERF_TRY(report_devices(&r, listed ? listed : options.mesh_ranks, info));
  report_variables(&r, info);
  report_collectives(&r, info);
  report_fallbacks(&r, info);
  kerf_report_plan(r.arena, scratch, plan, &r.forecast, info);
  kerf_notice_unused_weights(runner);
  *out = info;
  return NULL;
}

static kerf_status report_guarded(kerf_runner *runner, int ranks, const kerf_plan_info **out) {
  KERF_RETURN_GUARDED(scratch, report(scratch, runner, ranks, out));
}

kerf_status kerf_runner_plan(kerf_runner *runner, int ranks, const kerf_plan_info **out) {
  KERF_USE_OWN_MODES;
  *out = NULL;
  if (ranks < 0 || ranks > KERF_MAX_DEVICES)
    return KERF_ERROR(KERF_INVALID, "a plan may be for 1 to %d ranks, not %d", KERF_MAX_DEVICES,
                      ranks);
  kerf_arena_release(&runner->plan_arena);
  runner->imagines_ranks = ranks > 0 && kerf_session_size(runner->session) == 1;
  kerf_status status = report_guarded(runner, ranks, out);
  runner->imagines_ranks = false;
  return status;
}
