// The search. Trying a choice means partitioning and compiling the graph, so most shapes are ruled
// out by estimates, which get better as a shape gets nearer to the front of the queue:
//
//   1. A bound: the whole graph's time, divided perfectly.
//   2. An estimate, scaled from a trial of the shape's `model` axis alone.
//   3. A trial of the shape itself, with more weights split if it does not fit.
//
// What effort is left then goes to the other ways of splitting the weights, best shape first.
#include <math.h>
#include <stdlib.h>

#include "partitioner/config/config.h"
#include "partitioner/planner/choice.h"

// Effort is counted in ops and not in seconds, so that the outcome is the same on any machine.
// 100,000 take about half a second.
enum {
  EFFORT_ON_SHAPES = 100000,  // Without pipelines, and again with them.
  EFFORT_TO_FIT = 500000,     // While nothing fits.
  EFFORT_ON_LARGER_CLUSTER = 20000,
  EFFORT_ON_WEIGHTS = 30000,
  LEAST_EFFORT = 40,  // Of any one trial.
  EFFORT_PER_RANK = 4,
  MOST_UNROLLED_OPS = 40000,  // Each micro-batch is a copy of the graph.
  MOST_MICROBATCHES_PER_STAGE = 16,
  EVERY_SIZE_UP_TO = 8,  // Of an axis.
  FEWEST_TOKENS = 256,   // For each device along `sequence`.
  MOST_REBALANCINGS = 6,
  MOST_LARGER_CLUSTERS = 12
};

typedef enum knowledge { BOUNDED, ESTIMATED, TRIED } knowledge;

typedef struct candidate {
  kerf_shape_choice shape;
  int order;  // Of the ranks.
  int index;  // Breaks ties.
  knowledge known;
  double bound, score;
} candidate;

typedef struct search {
  kerf_arena *arena;
  const kerf_problem *problem;
  bool takes_any_fit;
  kerf_rank_orders orders;
  kerf_weight_choices weights;
  int64_t rows;             // The most that the batch can have.
  int64_t tokens;           // Of the longest attention op.
  double memory;            // The largest rank's; infinite without a limit.
  kerf_outline whole;       // On the fastest rank.
  kerf_outline **by_model;  // By order, then by the size of `model`; `scaling` is 0 until tried.
  KERF_ARRAY(candidate) candidates;
  kerf_map forecasts;
  int64_t effort, most_effort, effort_to_fit;
  kerf_choice best;
  double best_score;  // Infinite until a choice fits.
} search;

static kerf_status try_one(search *s, const kerf_choice *choice, kerf_trial *out) {
  *out = (kerf_trial){.memory_used = KERF_NEW(s->arena, double, choice->shape.stages)};
  kerf_status status = kerf_try_choice(s->problem, choice, s->arena, &s->forecasts, out);
  bool is_first = s->effort == 0;
  s->effort +=
      out->effort + LEAST_EFFORT + EFFORT_PER_RANK * (int64_t)kerf_ranks_used(&choice->shape);
  // Once one trial has worked, a refusal is of the choice and not of the model or the config.
  kerf_code code = kerf_status_code(status);
  if (is_first || (code != KERF_INVALID && code != KERF_UNSUPPORTED)) return status;
  kerf_status_free(status);
  *out = (kerf_trial){{INFINITY, INFINITY}, {INFINITY}, out->memory_used};
  return NULL;
}

static bool is_over(const search *s) {
  if (isinf(s->best_score)) return s->effort > s->effort_to_fit;
  return s->takes_any_fit || s->effort > s->most_effort;
}

static bool fits(const kerf_trial *trial) { return trial->verdict.memory_used <= 1; }

// Moves work from the stages that are too full to the others.
static double *rebalanced(kerf_arena *arena, const kerf_choice *choice, const kerf_trial *trial) {
  double *shares = KERF_NEW(arena, double, choice->shape.stages);
  for (int i = 0; i < choice->shape.stages; i++)
    shares[i] = choice->shares[i] / fmax(trial->memory_used[i] * 1.05, 0.7);
  return shares;
}

static kerf_status try_choice(search *s, kerf_choice choice, kerf_trial *out) {
  KERF_TRY(try_one(s, &choice, out));
  for (int round = 0; round < MOST_REBALANCINGS && choice.shape.stages > 1 && !fits(out); round++) {
    double mean = 0;
    for (int i = 0; i < choice.shape.stages; i++) mean += out->memory_used[i];
    if (is_over(s) || (round > 0 && mean > choice.shape.stages * 1.5)) break;
    choice.shares = rebalanced(s->arena, &choice, out);
    KERF_TRY(try_one(s, &choice, out));
  }
  if (fits(out) && out->verdict.score < s->best_score) {
    s->best = choice;
    s->best_score = out->verdict.score;
  }
  return NULL;
}

static kerf_choice address(const search *s, const kerf_shape_choice *shape, int order) {
  return kerf_choose_ranks(s->arena, s->problem->cluster, shape, s->orders.at[order]);
}

// Tries the usual split, then each larger set of tables, and then all layers too.
static kerf_status try_until_it_fits(search *s, kerf_choice choice, kerf_trial *out) {
  bool has_model_axis = choice.shape.model != 1;
  for (int i = 0; i < s->weights.count; i++) {
    choice.shape.weights = s->weights.at[i];
    if (choice.shape.weights.smallest_layer || choice.shape.weights.lone_layers) continue;
    KERF_TRY(try_choice(s, choice, out));
    if (fits(out) || !has_model_axis || is_over(s)) return NULL;
  }
  choice.shape.weights = (kerf_weight_choice){KERF_SPLIT_ALL_LAYERS, 0,
                                              s->weights.at[s->weights.count - 1].smallest_table};
  return try_choice(s, choice, out);
}

// `outline` is of a device that has the whole batch and all stages, and `1 / part` of it is left
// to each device of a stage.
static double estimate(const search *s, const kerf_shape_choice *shape, const kerf_outline *outline,
                       int part) {
  double share = (double)kerf_ceil_div(s->rows, shape->data) / (double)s->rows;
  if (shape->sequence) share /= shape->sequence;
  double passes = shape->microbatches;
  double pass = fmax(outline->scaling * share / passes, outline->streaming) / part;
  double period = pass * passes / shape->stages;
  return kerf_score(s->problem->goal, shape, period + pass * (shape->stages - 1) / shape->stages,
                    period);
}

// An axis is no more efficient than one whose size divides its own, which spares many trials.
static bool learns_from_smaller_axes(const search *s, candidate *c) {
  double before = c->score;
  for (int size = 2; size < c->shape.model; size++) {
    const kerf_outline *outline = &s->by_model[c->order][size];
    if (c->shape.model % size == 0 && outline->scaling > 0)
      c->score = fmax(c->score, estimate(s, &c->shape, outline, c->shape.model / size));
  }
  return c->score > before;
}

static kerf_status improve_estimate(search *s, candidate *c) {
  if (learns_from_smaller_axes(s, c)) return NULL;
  c->known = ESTIMATED;
  if (c->shape.model == 1) return NULL;
  kerf_outline *outline = &s->by_model[c->order][c->shape.model];
  if (outline->scaling == 0) {
    kerf_trial trial;
    kerf_shape_choice alone = {1, 1, c->shape.model, 1};
    KERF_TRY(try_one(s, (kerf_choice[]){address(s, &alone, c->order)}, &trial));
    *outline = trial.outline;
  }
  c->score = fmax(c->bound, estimate(s, &c->shape, outline, 1));
  return NULL;
}

static bool is_usual_size(int size, int ranks) {
  int odd = size >> __builtin_ctz((unsigned)size);
  return size <= EVERY_SIZE_UP_TO || odd <= 3 || ranks % size == 0;
}

static void add_candidate(search *s, kerf_shape_choice shape) {
  int part = shape.model * shape.stages;
  if (s->problem->graph->state_count > 0) part *= shape.data;  // The state may be split over it.
  double rows = (double)kerf_ranks_used(&shape) / shape.stages * shape.microbatches;
  // Each device holds at least its part of the weights, and of one stage's activations, unless it
  // can recompute those.
  double activations = kerf_trains(s->problem->graph) ? 0 : s->whole.activation_bytes;
  if (fmax(s->whole.weight_bytes / part, activations / rows / shape.stages) > s->memory) return;
  double bound = estimate(s, &shape, &s->whole, shape.model);
  for (int order = 0; order < s->orders.count; order++)
    KERF_PUSH(s->arena, s->candidates,
              (candidate){shape, order, s->candidates.count, BOUNDED, bound, bound});
}

static void add_microbatch_counts(search *s, kerf_shape_choice shape) {
  const kerf_config *config = s->problem->options.config;
  shape.microbatches = config && config->microbatches ? config->microbatches : 1;
  add_candidate(s, shape);
  // Without a pipeline, micro-batches only save memory.
  if ((config && config->microbatches) || (shape.stages == 1 && isinf(s->memory))) return;
  int64_t most =
      kerf_min(s->rows / shape.data, (int64_t)MOST_MICROBATCHES_PER_STAGE * shape.stages);
  most = kerf_min(most, MOST_UNROLLED_OPS / (s->problem->graph->op_count + 1));
  for (shape.microbatches = 2; shape.microbatches <= most; shape.microbatches *= 2)
    add_candidate(s, shape);
}

// The least size of an axis: a rule that names it asks for it.
static int least_size(const search *s, const char *axis, int room) {
  const kerf_config *config = s->problem->options.config;
  for (int i = 0; config && room > 1 && i < config->rules.count; i++)
    if (kerf_config_axes(&config->rules.at[i], &(kerf_mesh){1, {axis}, {2}})) return 2;
  return 1;
}

static void list_candidates(search *s) {
  int ranks = s->problem->cluster->rank_count;
  int least_model = least_size(s, "model", ranks);
  int least_data = least_size(s, "data", ranks / least_model);
  bool shards_state = kerf_shards_state(&s->problem->options);
  if (shards_state) least_data = ranks / least_model;
  int64_t most_stages = kerf_min(ranks, s->problem->graph->op_count + 1);
  for (int model = least_model; model <= ranks; model++) {
    if (!is_usual_size(model, ranks)) continue;
    int64_t most_data = kerf_min(ranks / model, kerf_max(s->rows, least_data));
    for (int data = least_data; data <= most_data; data++) {
      if (!is_usual_size(data, ranks) && !shards_state) continue;
      for (int stages = 1; stages <= ranks / model / data && stages <= most_stages; stages++)
        if (is_usual_size(stages, ranks))
          add_microbatch_counts(s, (kerf_shape_choice){stages, data, model});
      for (int parts = 2; parts <= kerf_min(ranks / model / data, s->tokens / FEWEST_TOKENS);
           parts++)
        if (is_usual_size(parts, ranks))
          add_candidate(s, (kerf_shape_choice){1, data, model, 1, .sequence = parts});
    }
  }
}

static kerf_status search_shapes(search *s, bool with_pipelines) {
  s->most_effort = s->effort + EFFORT_ON_SHAPES;
  while (!is_over(s) && (with_pipelines || s->effort < s->effort_to_fit / 2)) {
    candidate *next = NULL;
    for (candidate *c = s->candidates.at; c < s->candidates.at + s->candidates.count; c++)
      if (c->known != TRIED && (with_pipelines || c->shape.stages * c->shape.microbatches == 1) &&
          c->score < (next ? next->score : s->best_score))
        next = c;
    if (!next) break;
    if (next->known == BOUNDED) {
      KERF_TRY(improve_estimate(s, next));
      continue;
    }
    kerf_trial trial;
    KERF_TRY(try_until_it_fits(s, address(s, &next->shape, next->order), &trial));
    next->known = TRIED;
    next->score = fits(&trial) ? trial.verdict.score : INFINITY;
  }
  return NULL;
}

static int by_score(const void *left, const void *right) {
  const candidate *a = left, *b = right;
  if (a->score != b->score) return a->score < b->score ? -1 : 1;
  return a->index - b->index;
}

static kerf_status search_weights(search *s) {
  if (isinf(s->best_score) || s->candidates.count == 0) return NULL;
  s->most_effort = s->effort + EFFORT_ON_WEIGHTS;
  qsort(s->candidates.at, (size_t)s->candidates.count, sizeof(candidate), by_score);
  for (const candidate *c = s->candidates.at; c < s->candidates.at + s->candidates.count; c++) {
    int ways = c->shape.model > 1 ? s->weights.count : c->known != TRIED;
    for (int i = 0; i < ways && c->bound < s->best_score && !is_over(s); i++) {
      // A split table costs a collective, and only saves memory.
      if (s->weights.at[i].smallest_table && isinf(s->memory)) break;
      kerf_choice choice = address(s, &c->shape, c->order);
      choice.shape.weights = s->weights.at[i];
      kerf_trial trial;
      KERF_TRY(try_choice(s, choice, &trial));
    }
  }
  return NULL;
}

static int64_t most_rows(const kerf_values *values, int64_t rows) {
  for (int i = 0; i < values->count; i++)
    if (values->at[i]->type.shape.rank > 0)
      rows = kerf_max(rows, values->at[i]->type.shape.dims[0]);
  return rows;
}

static search search_for(kerf_arena *arena, const kerf_problem *problem) {
  const kerf_cluster *cluster = problem->cluster;
  const kerf_block *body = problem->graph->body;
  search s = {.arena = arena,
              .problem = problem,
              .orders = kerf_list_rank_orders(arena, cluster),
              .weights = kerf_list_weight_choices(arena, problem->graph),
              .rows = most_rows(&body->args, most_rows(&body->results, 1)),
              .effort_to_fit = EFFORT_TO_FIT,
              .best_score = INFINITY};
  for (int i = 0; i < body->ops.count; i++) {
    const kerf_op *op = body->ops.at[i];
    if (op->code == KERF_OP_BARRIER) s.rows = most_rows(&(kerf_values){op->results, 1}, s.rows);
    if (op->code == KERF_OP_ATTENTION)
      s.tokens = kerf_max(s.tokens, op->results[0]->type.shape.dims[op->attrs->attention.dim]);
  }
  s.by_model = KERF_NEW(arena, kerf_outline *, s.orders.count);
  for (int i = 0; i < s.orders.count; i++)
    s.by_model[i] = KERF_NEW(arena, kerf_outline, cluster->rank_count + 1);
  for (int rank = 0; rank < cluster->rank_count; rank++) {
    const kerf_rank_rates *rates = &cluster->ranks[rank];
    s.memory = fmax(s.memory, rates->memory > 0 ? rates->memory : INFINITY);
  }
  return s;
}

static kerf_status run(search *s) {
  kerf_trial trial;
  KERF_TRY(try_one(s, (kerf_choice[]){address(s, &(kerf_shape_choice){1, 1, 1, 1}, 0)}, &trial));
  s->whole = trial.outline;
  list_candidates(s);
  // Pipelines cost the most to try, so a plan without one sets the bar first.
  KERF_TRY(search_shapes(s, false));
  KERF_TRY(search_shapes(s, true));
  return search_weights(s);
}

// `*effort` counts on from one cluster to the next.
static kerf_status would_fit(kerf_arena *scratch, kerf_problem problem, int ranks, int64_t *effort,
                             bool *out) {
  kerf_cluster larger = kerf_cluster_resized(scratch, problem.cluster, ranks);
  problem.cluster = &larger;
  search s = search_for(scratch, &problem);
  s.takes_any_fit = true;
  s.effort_to_fit = EFFORT_ON_LARGER_CLUSTER + 16 * (int64_t)problem.graph->op_count;
  KERF_TRY(run(&s));
  *effort += s.effort;
  *out = !isinf(s.best_score);
  return NULL;
}

static kerf_status would_fit_guarded(const kerf_problem *problem, int ranks, int64_t *effort,
                                     bool *out) {
  KERF_RETURN_GUARDED(scratch, would_fit(scratch, *problem, ranks, effort, out));
}

// Tries larger clusters, from the least that could hold the weights, in steps that grow.
static kerf_status refuse(const search *s) {
  int most = s->problem->cluster->rank_count;
  const char *cause = kerf_arena_printf(
      s->arena,
      "no plan for %d rank%s keeps to the memory limit of %.0f bytes (the model "
      "has %.0f of weights and %.0f of activations)",
      most, most == 1 ? "" : "s", s->memory, s->whole.weight_bytes, s->whole.activation_bytes);
  double ranks = fmax(most + 1, ceil(s->whole.weight_bytes / s->memory));
  if (ranks > KERF_MAX_DEVICES)
    return KERF_ERROR(KERF_NO_MEMORY, "%s, nor would %d ranks; raise the limit", cause,
                      KERF_MAX_DEVICES);
  int64_t effort = 0;
  for (int i = 0; i < MOST_LARGER_CLUSTERS && ranks <= KERF_MAX_DEVICES && effort < EFFORT_TO_FIT;
       i++) {
    bool is_enough = false;
    most = (int)ranks;
    KERF_TRY(would_fit_guarded(s->problem, most, &effort, &is_enough));
    if (is_enough) return KERF_ERROR(KERF_NO_MEMORY, "%s; %d ranks would", cause, most);
    ranks = ceil(ranks * (i < MOST_LARGER_CLUSTERS / 2 ? 1.12 : 2));
  }
  return KERF_ERROR(KERF_NO_MEMORY, "%s, and none was found for up to %d ranks; raise the limit",
                    cause, most);
}

kerf_status kerf_search_plan(kerf_arena *arena, const kerf_problem *problem, kerf_choice *out) {
  search s = search_for(arena, problem);
  KERF_TRY(run(&s));
  if (isinf(s.best_score)) return refuse(&s);
  *out = s.best;
  return NULL;
}

kerf_status kerf_fit_weights(kerf_arena *arena, const kerf_problem *problem, kerf_choice *out) {
  search s = search_for(arena, problem);
  kerf_trial trial;
  KERF_TRY(try_until_it_fits(&s, (kerf_choice){0}, &trial));
  *out = s.best;
  return NULL;
}
