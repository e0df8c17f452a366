#include "runtime/planning/plan_report.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/map.h"
#include "base/text.h"
#include "graph/ops.h"
#include "graph/variable.h"
#include "runtime/session/describe.h"

enum { MOST_VIEWS = 6 };  // Between an op and the weight or the op that explains it.

typedef struct explainer {
  kerf_arena *arena, *scratch;
  const kerf_plan *plan;
  int devices_per_rank;
  KERF_ARRAY(const kerf_layer_plan *) layers;
  KERF_ARRAY(const kerf_cause_info *) causes;
  KERF_ARRAY(const kerf_span_plan *) spans;
  kerf_map cause_by_key;
  int64_t *explained;  // By the plan's collective.
} explainer;

// The op that made the value, before any conversions and changes of shape. May be NULL.
static const kerf_op *source_of(const kerf_value *value) {
  for (int i = 0; i < MOST_VIEWS && value->op && value->op->operand_count == 1; i++) {
    kerf_opcode code = value->op->code;
    if (code != KERF_OP_CONVERT && (code < KERF_OP_BITCAST || code > KERF_OP_SLICE)) break;
    value = value->op->operands[0];
  }
  return value->op;
}

// Its scope, or else the name of a weight that it reads; or NULL.
static const char *name_of(const kerf_op *op) {
  if (!op || (op->scope && *op->scope)) return op ? op->scope : NULL;
  for (int i = 0; i < op->operand_count; i++) {
    const kerf_op *source = source_of(op->operands[i]);
    if (source && source->code == KERF_OP_VARIABLE) return source->attrs->variable.source->name;
  }
  return NULL;
}

// A layer's name ends with the first part that has a number. Without one it has two parts at most.
static size_t layer_length(const char *name) {
  size_t digit = strcspn(name, "0123456789");
  if (name[digit]) return digit + strcspn(name + digit, "./");
  size_t first = strcspn(name, "./");
  size_t second = name[first] ? first + 1 + strcspn(name + first + 1, "./") : first;
  return name[second] ? second : first;
}

static int ascending(const void *left, const void *right) {
  return *(const int *)left - *(const int *)right;
}

static kerf_layer_plan blank_layer(const explainer *e, const kerf_lane *lane) {
  int count = lane->stage ? lane->stage->device_count : 1, distinct = 0;
  int *ranks = KERF_NEW(e->arena, int, count);
  for (int i = 0; lane->stage && i < count; i++)
    ranks[i] = lane->stage->devices[i] / e->devices_per_rank;
  qsort(ranks, (size_t)count, sizeof *ranks, ascending);
  for (int i = 0; i < count; i++)
    if (i == 0 || ranks[i] != ranks[distinct - 1]) ranks[distinct++] = ranks[i];
  return (kerf_layer_plan){.rank_count = distinct, .ranks = ranks};
}

static const kerf_planned_collective *planned_as(const kerf_plan *plan, const kerf_op *op) {
  const char *name = kerf_op_def_of(op->code)->name;
  int64_t bytes = (int64_t)kerf_type_bytes(&op->operands[0]->type);
  for (int i = 0; i < plan->collectives.count; i++) {
    const kerf_planned_collective *planned = &plan->collectives.at[i];
    bool is_direct =
        strcmp(planned->kind, "permute") == 0 || strcmp(planned->kind, "transfer") == 0;
    if (planned->bytes == bytes &&
        (strcmp(planned->kind, name) == 0 || (is_direct && op->code == KERF_OP_ALL_TO_ALL)))
      return planned;
  }
  return NULL;
}

static const char *what_is_partial(const kerf_op *op) {
  const kerf_op *source = source_of(op->operands[0]);
  switch (source ? source->code : KERF_OP_COUNT) {
    case KERF_OP_DOT:
      return "a matmul contracts a split dimension, so each device has part of the sum";
    case KERF_OP_CONVOLUTION:
      return "a convolution's input features are split, so each device has part of the sum";
    case KERF_OP_COMBINE: return "a reduction runs along a split dimension";
    case KERF_OP_SELECT:
    case KERF_OP_GATHER: return "a table is split by rows, so each device finds only its own";
    default: return "each device has computed a part of the value";
  }
}

static const char *reason_for(const kerf_op *op, const char *kind) {
  static const char *const reasons[][2] = {
      {"all_gather", "the op needs all of a dimension that is split"},
      {"all_to_all", "the op needs its operand split in another way"},
      {"permute", "the op needs shards, or their edges, that other devices hold"},
      {"transfer", "the value is made on one stage and used on another"}};
  for (size_t i = 0; i < KERF_COUNT(reasons); i++)
    if (strcmp(kind, reasons[i][0]) == 0) return reasons[i][1];
  return what_is_partial(op);
}

// Returns how many collectives the task is. Handing out inputs and gathering results are none.
static int64_t add_cause(explainer *e, const kerf_timed_task *task) {
  const kerf_op *op = task->op;
  const kerf_planned_collective *planned = task->piece == 0 ? planned_as(e->plan, op) : NULL;
  // Results are gathered last, in messages that may have the size of a transfer.
  int64_t *explained = planned ? &e->explained[planned - e->plan->collectives.at] : NULL;
  if (!planned || *explained >= planned->count) return 0;
  const char *why = reason_for(op, planned->kind), *scope = op->scope ? op->scope : "";
  const char *key = kerf_arena_printf(e->scratch, "%td %s %s", planned - e->plan->collectives.at,
                                      why, kerf_without_numbers(e->scratch, scope));
  kerf_op_info *info = kerf_map_get(&e->cause_by_key, key, strlen(key));
  if (!info) {
    info =
        kerf_describe_ops(e->arena, kerf_arena_printf(e->arena, "%s", planned->kind), op->loc, 0);
    info->bytes = planned->bytes;
    kerf_map_put(&e->cause_by_key, e->scratch, key, strlen(key), info);
    KERF_PUSH(e->arena, e->causes,
              KERF_NEW_INFO(e->arena, kerf_cause_info, info,
                            kerf_arena_printf(e->arena, "%s", scope), why));
  }
  int64_t count = (int64_t)fmin(task->trips, 0x1p40);
  info->count += count;
  *explained += count;
  return count;
}

static void add_span(explainer *e, kerf_span_plan span) {
  if (span.end <= span.start) return;
  kerf_span_plan *last = e->spans.count ? (kerf_span_plan *)e->spans.at[e->spans.count - 1] : NULL;
  if (last && last->device == span.device && last->layer == span.layer &&
      last->is_wait == span.is_wait && last->end == span.start)
    last->end = span.end;
  else
    KERF_PUSH(e->arena, e->spans, kerf_arena_copy(e->arena, &span, sizeof span));
}

static double weight_bytes_of(const kerf_timed_task *task) {
  if (!task->op || task->op->code != KERF_OP_GATHER) return task->weight_bytes;
  const kerf_op *table = source_of(task->op->operands[0]);
  return table && table->code == KERF_OP_VARIABLE ? (double)kerf_type_bytes(&table->attrs->type)
                                                  : 0;
}

// Only contractions and lookups start a layer: a copy may carry the scope of another stage's op.
static const char *layer_started_by(const kerf_timed_task *task) {
  return task->flops > 0 || weight_bytes_of(task) > 0 ? name_of(task->op) : NULL;
}

// Other tasks go with the one before them, and those at the start with the first layer.
static void explain_lane(explainer *e, const kerf_lane *lane, int stage) {
  const kerf_timed_task *tasks = lane->workload.tasks.at;
  int count = lane->workload.tasks.count;
  kerf_layer_plan blank = blank_layer(e, lane);
  kerf_map by_name = {0}, read = {0};
  const char *name = NULL;
  for (int i = 0; i < count && !name; i++) name = layer_started_by(&tasks[i]);
  if (!name) name = "";
  for (int i = 0; i < count; i++) {
    const kerf_timed_task *task = &tasks[i];
    const char *own = layer_started_by(task);
    if (own) name = own;
    size_t length = layer_length(name);
    kerf_layer_plan *layer = kerf_map_get(&by_name, name, length);
    if (!layer) {
      blank.name = kerf_arena_string(e->arena, name, length);
      blank.stage = stage;
      layer = kerf_arena_copy(e->arena, &blank, sizeof blank);
      kerf_map_put(&by_name, e->scratch, layer->name, length, layer);
      KERF_PUSH(e->arena, e->layers, layer);
    }
    kerf_time_span time = lane->times[i];
    bool is_wait = task->kind != KERF_TASK_KERNEL;
    if (layer->compute_seconds == 0) layer->start = time.start;
    *(is_wait ? &layer->wait_seconds : &layer->compute_seconds) += time.end - time.start;
    if (task->kind == KERF_TASK_START) layer->collectives += add_cause(e, task);
    // The pieces of a matmul that is cut up each read all its weights.
    if (weight_bytes_of(task) > 0 && !kerf_map_get(&read, &task->op, sizeof(void *))) {
      kerf_map_put(&read, e->scratch, &task->op, sizeof(void *), layer);
      layer->weight_bytes += weight_bytes_of(task) / e->plan->microbatches;
    }
    add_span(e, (kerf_span_plan){lane->device, layer->name, is_wait, time.start, time.end});
  }
}

// Sets the bytes that a lane sends to each other lane, and those that it receives.
static void count_traffic(const kerf_lane *lane, int own, const int *lane_of, double *sent,
                          double *received) {
  const kerf_workload *work = &lane->workload;
  for (const kerf_timed_task *task = work->tasks.at; task < work->tasks.at + work->tasks.count;
       task++) {
    if (task->kind != KERF_TASK_START) continue;
    const kerf_op *op = task->op;
    const int *devices = op->attrs->collective.devices;
    double each = task->trips * (double)kerf_dtype_size(op->operands[0]->type.dtype), away = 0;
    for (int m = 0; m < op->attrs->collective.member_count; m++) {
      int other = lane_of[devices[m]];
      if (other < 0 || other == own || task->piece > 0) continue;
      if (op->code == KERF_OP_SHARE && m == 0)
        received[other] += each * (double)kerf_shape_count(&op->results[0]->type.shape);
      if (op->code != KERF_OP_ALL_TO_ALL) continue;
      sent[other] += each * (double)op->attrs->collective.counts[m];
      received[other] += each * (double)op->attrs->collective.receive_counts[m];
      away++;
    }
    if (away == 0 && op->code != KERF_OP_SHARE)
      sent[own] += task->trips * (task->traffic->sent[KERF_NEAR] + task->traffic->sent[KERF_FAR]);
  }
}

static void report_stages(const explainer *e, const kerf_forecast *forecast, kerf_plan_info *info) {
  int count = info->stage_count = forecast->lanes.count;
  const kerf_stage_plan **list = KERF_NEW(e->arena, const kerf_stage_plan *, count);
  double *traffic = KERF_NEW(e->arena, double, (size_t)count *count);
  int *lane_of = KERF_NEW(e->scratch, int, e->plan->device_count);
  for (int device = 0; device < e->plan->device_count; device++) lane_of[device] = -1;
  for (int s = 0; s < count; s++) {
    const kerf_lane *lane = &forecast->lanes.at[s];
    kerf_stage stage = lane->stage ? *lane->stage : (kerf_stage){{0}, 1, &lane->device};
    stage = kerf_stage_copy(e->arena, &stage);
    for (int i = 0; i < stage.device_count; i++)
      if (i == 0 || lane_of[stage.devices[i]] < 0) lane_of[stage.devices[i]] = s;
    list[s] = KERF_NEW_INFO(e->arena, kerf_stage_plan, stage.name ? stage.name : "",
                            stage.device_count, stage.devices, traffic + (size_t)s * count);
  }
  double *sent = KERF_NEW(e->scratch, double, 2 * (size_t)count), *received = sent + count;
  for (int s = 0; s < count; s++) {
    memset(sent, 0, 2 * (size_t)count * sizeof *sent);
    count_traffic(&forecast->lanes.at[s], s, lane_of, sent, received);
    for (int other = 0; other < count; other++) {
      double *to = &traffic[(size_t)s * count + other], *from = &traffic[(size_t)other * count + s];
      *to = fmax(*to, sent[other]);
      *from = fmax(*from, received[other]);
    }
  }
  info->stages = list;
}

void kerf_report_plan(kerf_arena *arena, kerf_arena *scratch, const kerf_plan *plan,
                      const kerf_forecast *forecast, kerf_plan_info *info) {
  explainer e = {arena, scratch, plan, plan->device_count / info->rank_count,
                 .explained = KERF_NEW(scratch, int64_t, plan->collectives.count)};
  for (int i = 0; i < forecast->lanes.count; i++) explain_lane(&e, &forecast->lanes.at[i], i);
  report_stages(&e, forecast, info);
  info->layers = e.layers.at;
  info->layer_count = e.layers.count;
  info->causes = e.causes.at;
  info->cause_count = e.causes.count;
  info->spans = e.spans.at;
  info->span_count = e.spans.count;
}
