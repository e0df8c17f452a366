#include "runtime/planning/choose.h"

#include "graph/manual.h"
#include "graph/passes.h"
#include "graph/passes/loops.h"
#include "partitioner/config/config.h"
#include "runtime/planning/cluster.h"

static kerf_status profile(kerf_arena *scratch, const kerf_runner *runner, kerf_arena *arena,
                           const kerf_plan *plan, int device, const kerf_cluster *cluster,
                           kerf_workload *out) {
  kerf_graph *lowered, *simple;
  KERF_TRY(kerf_lower(scratch, plan, device, &lowered));
  KERF_TRY(kerf_simplify(scratch, lowered, &simple));
  const kerf_graph *kept;
  KERF_TRY(kerf_graph_detach(arena, simple, scratch, &kept));
  int local = plan->device_count / cluster->rank_count, unit = kerf_plan_unit(plan, device);
  kerf_device *gpu = unit == KERF_CPU_UNIT ? NULL : KERF_NEW(arena, kerf_device, 1);
  if (gpu) {
    bool is_own = cluster->rank_count == kerf_session_size(runner->session);
    const kerf_gpu_list *list = runner->session->gpu_lists[is_own ? device / local : 0];
    gpu->facts = list->at[list->count ? (unit - KERF_FIRST_GPU) % list->count : 0];
  }
  kerf_target target = kerf_target_for(&runner->session->cpu, gpu, runner->precision);
  target.rank_memory = cluster->ranks[device / local].memory;
  KERF_TRY(kerf_survey_graph(target, arena, kept, cluster, local, out));
  out->flops = kerf_graph_flops(kept);
  return NULL;
}

static kerf_status profile_guarded(const void *runner, kerf_arena *arena, const kerf_plan *plan,
                                   int device, const kerf_cluster *cluster, kerf_workload *out) {
  KERF_RETURN_GUARDED(scratch, profile(scratch, runner, arena, plan, device, cluster, out));
}

kerf_profiler kerf_profiler_of(const kerf_runner *runner) {
  return (kerf_profiler){profile_guarded, runner};
}

static void limit_memory(kerf_rank_rates *rank, size_t limit) {
  if (limit && (rank->memory == 0 || (double)limit < rank->memory)) rank->memory = (double)limit;
}

static kerf_cluster figures_for(const kerf_runner *runner, kerf_arena *arena, int ranks,
                                const char **source) {
  if (!runner->cluster)
    return kerf_session_cluster(runner->session, arena, ranks, runner->imagines_ranks, source);
  *source = runner->cluster_path;
  return kerf_cluster_resized(arena, runner->cluster, ranks);
}

kerf_cluster kerf_runner_cluster(const kerf_runner *runner, kerf_arena *arena, int ranks,
                                 const char **source) {
  kerf_cluster cluster = figures_for(runner, arena, ranks, source);
  for (int rank = 0; rank < ranks; rank++)
    limit_memory(&cluster.ranks[rank], ranks == kerf_session_size(runner->session)
                                           ? runner->memory_limit
                                           : runner->options.memory_limit);
  return cluster;
}

bool kerf_mesh_is_stated(const kerf_runner *runner) {
  return runner->asked_mesh || (runner->config && runner->config->mesh.axis_count > 0) ||
         kerf_mesh_devices(&runner->model->mesh) > 1;
}

bool kerf_planner_decides(const kerf_runner *runner, const kerf_graph *graph) {
  return !kerf_mesh_is_stated(runner) && !kerf_names_devices(graph, runner->config) &&
         !kerf_has_manual_ops(graph->body);
}

static bool has_memory_limit(const kerf_cluster *cluster) {
  for (int rank = 0; rank < cluster->rank_count; rank++)
    if (cluster->ranks[rank].memory > 0) return true;
  return false;
}

kerf_status kerf_choose_for(const kerf_pipeline *p, const kerf_graph *graph,
                            const kerf_cluster *cluster, kerf_choice *out) {
  const kerf_runner *runner = p->runner;
  *out = (kerf_choice){0};
  bool is_free = kerf_planner_decides(runner, graph);
  if (!is_free && !has_memory_limit(cluster)) return NULL;
  kerf_problem problem = {
      .cluster = cluster, .goal = runner->goal, .profiler = kerf_profiler_of(runner)};
  KERF_TRY(kerf_pipeline_options(p, cluster->rank_count, &problem.options));
  kerf_graph *simple;
  KERF_TRY(kerf_simplify(p->arena, graph, &simple));
  problem.graph = simple;
  if (is_free) return kerf_search_plan(p->arena, &problem, out);
  bool has_model_axis = kerf_mesh_find_axis(&problem.options.mesh, "model") >= 0;
  return has_model_axis ? kerf_fit_weights(p->arena, &problem, out) : NULL;
}

// Rank 0's part. The runner's choice has room for the outcome.
static kerf_status search(kerf_arena *scratch, kerf_runner *runner, const size_t *limits) {
  int ranks = kerf_session_size(runner->session);
  const char *source;
  kerf_cluster cluster = figures_for(runner, scratch, ranks, &source);
  for (int rank = 0; rank < ranks; rank++) limit_memory(&cluster.ranks[rank], limits[rank]);
  kerf_graph *graph;
  KERF_TRY(kerf_runner_build(runner, scratch, &graph));
  kerf_guess_phases(scratch, graph);
  kerf_choice found;
  KERF_TRY(
      kerf_choose_for(&(kerf_pipeline){runner, scratch, KERF_TO_RUN}, graph, &cluster, &found));
  runner->choice.shape = found.shape;
  for (int i = 0; i < kerf_ranks_used(&found.shape); i++) runner->choice.ranks[i] = found.ranks[i];
  for (int i = 0; i < found.shape.stages; i++) runner->choice.shares[i] = found.shares[i];
  return NULL;
}

static kerf_status search_guarded(kerf_runner *runner, const size_t *limits) {
  KERF_RETURN_GUARDED(scratch, search(scratch, runner, limits));
}

// A fault of the model or the config is left for the compile, in which every rank finds it.
static kerf_status search_leniently(kerf_runner *runner, const size_t *limits) {
  kerf_status status = search_guarded(runner, limits);
  if (kerf_status_code(status) != KERF_INVALID && kerf_status_code(status) != KERF_UNSUPPORTED)
    return status;
  kerf_status_free(status);
  return NULL;
}

kerf_status kerf_runner_choose(kerf_runner *runner) {
  kerf_session *session = runner->session;
  int ranks = kerf_session_size(session);
  kerf_choice *choice = &runner->choice;
  choice->shape = (kerf_shape_choice){0};
  if (runner->options.flags & KERF_REFERENCE) return NULL;
  KERF_TRY(kerf_world_all_gather(session->world, &runner->memory_limit, runner->memory_limits,
                                 sizeof(size_t)));
  bool is_limited = false;
  for (int rank = 0; rank < ranks; rank++) is_limited |= runner->memory_limits[rank] > 0;
  // Ranks with another model or other options have yet to find that out, so rank 0 has the word.
  struct {
    bool searches, surveys;
  } word = {is_limited || (ranks > 1 && !kerf_mesh_is_stated(runner)),
            !kerf_mesh_is_stated(runner) && !runner->cluster};
  KERF_TRY(kerf_world_broadcast(session->world, &word, sizeof word));
  if (!word.searches) return NULL;
  if (word.surveys) KERF_TRY(kerf_session_survey(session));
  kerf_status status =
      kerf_runner_leads(runner) ? search_leniently(runner, runner->memory_limits) : NULL;
  KERF_TRY(kerf_session_agree(session, status));
  KERF_TRY(kerf_world_broadcast(session->world, &choice->shape, sizeof choice->shape));
  KERF_TRY(kerf_world_broadcast(session->world, choice->ranks, (size_t)ranks * sizeof(int)));
  return kerf_world_broadcast(session->world, choice->shares, (size_t)ranks * sizeof(double));
}
