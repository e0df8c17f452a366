// Grows and closes fusions.
#include <string.h>

#include "compiler/schedule/steps.h"
#include "compiler/select/fusion.h"
#include "graph/ops.h"
#include "graph/passes/analysis.h"

enum {
  MOST_OPERANDS = 3,
  FEWEST_SUMMED_RUNS = 16  // A thread takes whole runs of such a program, and so needs several.
};

// Returns the index of the new instruction.
static int append(kerf_selector *s, kerf_fusion *fusion, kerf_vinstruction instruction) {
  KERF_PUSH(s->scratch, fusion->code, instruction);
  return fusion->code.count - 1;
}

static void add_member(kerf_selector *s, kerf_fusion *fusion, const kerf_value *value,
                       int instruction) {
  kerf_home *home = &s->homes[value->id];
  home->fusion = fusion;
  home->instruction = instruction;
  home->unfused_uses = home->uses;
  fusion->live_members += home->uses > 0;
  fusion->touched_at = s->clock;
  KERF_PUSH(s->scratch, fusion->members, value);
  KERF_PUSH(s->scratch, s->unfinished, value);
}

kerf_fusion *kerf_open_fusion(kerf_selector *s, kerf_step *step, const kerf_value *first,
                              int64_t columns) {
  kerf_fusion *fusion = KERF_NEW(s->scratch, kerf_fusion, 1);
  fusion->step = step;
  fusion->domain = kerf_domain_of(kerf_elements(first));
  fusion->may_reduce = step->kind == KERF_STEP_VPROGRAM;
  if (columns) kerf_domain_fix_columns(&fusion->domain, columns);
  if (step->kind != KERF_STEP_VPROGRAM)
    add_member(s, fusion, first,
               append(s, fusion, (kerf_vinstruction){KERF_V_TILE, first->type.dtype}));
  return fusion;
}

void kerf_use_member(kerf_selector *s, const kerf_value *value) {
  kerf_home *home = kerf_home_of(s, value);
  home->fusion->live_members -= --home->unfused_uses == 0;
}

// A value with an element for each row stands still along the row.
static kerf_walk_order over_domain(const kerf_domain *domain, const kerf_value *value,
                                   kerf_walk_order order) {
  bool per_row = kerf_elements(value) != domain->elements;
  return per_row ? kerf_order_repeated(order, domain->columns) : order;
}

// Whether `operand` is a member of `fusion` as it stands: as it is, or spread along its rows.
static bool lines_up(const kerf_selector *s, const kerf_fusion *fusion, const kerf_value *operand) {
  if (kerf_is_whole(s, operand)) return true;
  const kerf_view *view = kerf_view_of(s, operand);
  int64_t rows = kerf_elements(view->base);
  if (rows == fusion->domain.elements) return false;
  kerf_walk_order order = kerf_order_of_value(s, operand);
  kerf_walk_order spread = kerf_order_repeated(kerf_dense_order(rows), fusion->domain.columns);
  return kerf_order_equal(&order, &spread);
}

static bool operands_line_up(const kerf_selector *s, const kerf_fusion *fusion, const kerf_op *op) {
  for (int i = 0; i < op->operand_count; i++)
    if (kerf_home_of(s, op->operands[i])->fusion == fusion && !lines_up(s, fusion, op->operands[i]))
      return false;
  return !fusion->product;
}

// With room for one more op, its loads, and a store for each member that might need one.
static bool has_room(const kerf_fusion *fusion, const kerf_fusion *merged) {
  int stores = fusion->live_members + (merged ? merged->live_members : 0) + 2;
  int loads = fusion->accesses.count + (merged ? merged->accesses.count : 0) + MOST_OPERANDS;
  int length = fusion->code.count + (merged ? merged->code.count : 0);
  int reductions = fusion->reductions + (merged ? merged->reductions : 0) + 1;
  return reductions <= KERF_V_MAX_REDUCTIONS && loads + stores <= KERF_V_MAX_SLOTS &&
         length + MOST_OPERANDS + 1 + stores <= KERF_V_MAX_INSTRUCTIONS;
}

// Widens the fusion's domain for `op`, if the op can join.
static bool make_way(const kerf_selector *s, kerf_fusion *fusion, const kerf_op *op) {
  if (!operands_line_up(s, fusion, op) || !has_room(fusion, NULL)) return false;
  kerf_domain domain = fusion->domain;
  int64_t columns = kerf_reduced_columns(op);
  bool is_hosted = fusion->step->kind != KERF_STEP_VPROGRAM;
  if (columns && is_hosted && op->results[0]->type.dtype != KERF_F32) return false;
  if (columns && (!fusion->may_reduce || kerf_elements(op->operands[0]) != domain.elements ||
                  !kerf_domain_fix_columns(&domain, columns)))
    return false;
  for (int i = 0; i < op->operand_count; i++) {
    const kerf_value *operand = op->operands[i];
    kerf_walk_order order = over_domain(&domain, operand, kerf_order_of_value(s, operand));
    if (!kerf_domain_add_order(&domain, &order)) return false;
  }
  fusion->domain = domain;
  return true;
}

// A host kernel has room only for totals of f32.
static bool may_take_reductions(const kerf_fusion *into, const kerf_fusion *other) {
  for (int i = 0; into->step->kind != KERF_STEP_VPROGRAM && i < other->code.count; i++)
    if (other->code.at[i].code == KERF_V_REDUCE && other->code.at[i].dtype != KERF_F32)
      return false;
  return into->may_reduce;
}

// Open fusions do not depend on each other, so one can simply follow the other.
static void try_merging(kerf_selector *s, kerf_fusion *into, kerf_fusion *other,
                        const kerf_op *op) {
  kerf_domain domain = into->domain;
  if (other->step->kind != KERF_STEP_VPROGRAM ||
      (other->reductions && !may_take_reductions(into, other)) || !operands_line_up(s, other, op) ||
      !has_room(into, other) || !kerf_domain_merge(&domain, &other->domain))
    return;
  into->domain = domain;
  into->reductions += other->reductions;
  into->live_members += other->live_members;
  int shift = into->code.count;
  for (int i = 0; i < other->code.count; i++) {
    kerf_vinstruction moved = other->code.at[i];
    moved.a += shift;
    moved.b += shift;
    moved.c += shift;
    if (moved.code == KERF_V_LOAD || moved.code == KERF_V_TAKE)
      moved.immediate += (uint64_t)into->accesses.count;
    append(s, into, moved);
  }
  for (int i = 0; i < other->accesses.count; i++) {
    other->accesses.at[i].instruction += shift;
    KERF_PUSH(s->scratch, into->accesses, other->accesses.at[i]);
  }
  for (int i = 0; i < other->members.count; i++) {
    kerf_home *home = &s->homes[other->members.at[i]->id];
    home->fusion = into;
    home->instruction += shift;
    KERF_PUSH(s->scratch, into->members, other->members.at[i]);
  }
}

// A kernel's tile is worth more than a chain that could be merged in; and then the newest wins.
static bool is_better_host(const kerf_fusion *a, const kerf_fusion *b) {
  bool a_hosts = a->step->kind != KERF_STEP_VPROGRAM, b_hosts = b->step->kind != KERF_STEP_VPROGRAM;
  return a_hosts != b_hosts ? a_hosts : a->touched_at > b->touched_at;
}

static kerf_fusion *choose_fusion(kerf_selector *s, const kerf_op *op) {
  kerf_fusion *best = NULL;
  for (int i = 0; i < op->operand_count; i++) {
    kerf_fusion *fusion = kerf_home_of(s, op->operands[i])->fusion;
    if (!fusion || (best && !is_better_host(fusion, best))) continue;
    if (make_way(s, fusion, op)) best = fusion;
  }
  for (int i = 0; best && i < op->operand_count; i++) {
    kerf_fusion *fusion = kerf_home_of(s, op->operands[i])->fusion;
    if (fusion && fusion != best) try_merging(s, best, fusion, op);
  }
  if (best) return best;
  return kerf_open_fusion(s, kerf_new_step(s, KERF_STEP_VPROGRAM, op), op->operands[0],
                          kerf_reduced_columns(op));
}

static int add_access(kerf_selector *s, kerf_fusion *fusion, kerf_vinstruction instruction,
                      kerf_access access) {
  instruction.dtype = access.value->type.dtype;
  instruction.immediate = (uint64_t)fusion->accesses.count;
  access.instruction = append(s, fusion, instruction);
  KERF_PUSH(s->scratch, fusion->accesses, access);
  return access.instruction;
}

static int constant_for(kerf_selector *s, kerf_fusion *fusion, const kerf_value *splat) {
  kerf_vinstruction constant = {KERF_V_CONSTANT, splat->type.dtype};
  memcpy(&constant.immediate, kerf_splat_data(splat), kerf_dtype_size(constant.dtype));
  for (int i = 0; i < fusion->code.count; i++) {
    const kerf_vinstruction *known = &fusion->code.at[i];
    if (known->code == constant.code && known->dtype == constant.dtype &&
        known->immediate == constant.immediate)
      return i;
  }
  return append(s, fusion, constant);
}

static int instruction_for(kerf_selector *s, kerf_fusion *fusion, const kerf_value *operand) {
  const kerf_home *home = kerf_home_of(s, operand);
  if (home->fusion == fusion) {
    kerf_use_member(s, operand);
    return home->instruction;
  }
  if (kerf_splat_data(operand)) return constant_for(s, fusion, operand);
  for (int i = 0; i < fusion->accesses.count; i++)
    if (fusion->accesses.at[i].value == operand && !fusion->accesses.at[i].for_take)
      return fusion->accesses.at[i].instruction;

  kerf_domain domain = fusion->domain;
  kerf_access load = {operand,
                      .order = over_domain(&domain, operand, kerf_order_of_value(s, operand))};
  if (kerf_domain_add_order(&domain, &load.order)) {
    fusion->domain = domain;
    load.ref = kerf_place(s, operand);
  } else {  // Its rows are in pieces.
    load.ref = kerf_place_dense(s, operand);
    load.order = over_domain(&fusion->domain, operand, kerf_dense_order(kerf_elements(operand)));
  }
  return add_access(s, fusion, (kerf_vinstruction){KERF_V_LOAD}, load);
}

static bool is_instruction(const kerf_op *op) {
  if (op->code == KERF_OP_COMBINE) return kerf_reduced_columns(op) > 1;
  if (op->code != KERF_OP_BITCAST) return kerf_op_is(op, KERF_ELEMENTWISE);
  size_t size = kerf_dtype_size(op->results[0]->type.dtype);
  return size >= 4 && size == kerf_dtype_size(op->operands[0]->type.dtype);
}

bool kerf_select_fusible(kerf_selector *s, const kerf_op *op) {
  if (!is_instruction(op)) return false;
  kerf_fusion *fusion = choose_fusion(s, op);
  int operands[MOST_OPERANDS] = {0};
  for (int i = 0; i < op->operand_count; i++)
    operands[i] = instruction_for(s, fusion, op->operands[i]);
  kerf_vinstruction instruction = {op->code,    op->results[0]->type.dtype,
                                   operands[0], operands[1],
                                   operands[2], .attrs = op->attrs};
  if (op->code == KERF_OP_COMBINE) {
    instruction.code = KERF_V_REDUCE;
    instruction.immediate = op->attrs->combine.combiner;
    fusion->reductions++;
  }
  add_member(s, fusion, op->results[0], append(s, fusion, instruction));
  return true;
}

// The fusion that makes the indices can go on to the take, if there is one for each element.
static kerf_fusion *fusion_of_indices(kerf_selector *s, const kerf_value *indices,
                                      const kerf_walk_order *table) {
  kerf_fusion *fusion = kerf_home_of(s, indices)->fusion;
  if (!fusion || fusion->step->kind != KERF_STEP_VPROGRAM || !kerf_is_whole(s, indices) ||
      kerf_elements(indices) != fusion->domain.elements || !has_room(fusion, NULL))
    return NULL;
  kerf_domain domain = fusion->domain;
  if (!kerf_domain_add_order(&domain, table)) return NULL;
  fusion->domain = domain;
  return fusion;
}

bool kerf_select_take(kerf_selector *s, const kerf_op *op, const kerf_lookup *lookup) {
  const kerf_value *table = op->operands[0], *indices = op->operands[1], *result = op->results[0];
  kerf_access entries = {table, .order = kerf_order_of(&lookup->shape, lookup->table_strides),
                         .for_take = true, .start = lookup->starts[0]};
  kerf_access starts = {indices, .order = kerf_order_of(&lookup->shape, lookup->index_strides),
                        .for_take = true};
  kerf_domain domain = kerf_domain_of(kerf_elements(result));
  if (lookup->start_count != 1 || entries.start.largest > INT32_MAX ||
      kerf_dtype_size(lookup->dtype) < 4 || !kerf_domain_add_order(&domain, &entries.order) ||
      !kerf_domain_add_order(&domain, &starts.order))
    return false;
  entries.ref = kerf_place(s, table);
  bool is_elementwise = kerf_elements(indices) == kerf_elements(result);
  kerf_fusion *fusion = is_elementwise ? fusion_of_indices(s, indices, &entries.order) : NULL;
  int index = fusion ? instruction_for(s, fusion, indices) : 0;
  if (!fusion) {
    starts.ref = kerf_place(s, indices);
    fusion = kerf_open_fusion(s, kerf_new_step(s, KERF_STEP_VPROGRAM, op), result, 0);
    fusion->domain = domain;
    index = add_access(s, fusion, (kerf_vinstruction){KERF_V_LOAD}, starts);
  }
  add_member(s, fusion, result,
             add_access(s, fusion, (kerf_vinstruction){KERF_V_TAKE, .a = index}, entries));
  return true;
}

static bool sums_whole_runs(const kerf_pooling *pooling) {
  const kerf_sliding *w = &pooling->window;
  for (int d = 0; d < KERF_SPATIAL_RANK; d++) {
    int64_t run = d == KERF_SPATIAL_RANK - 1 ? KERF_V_SUMMED_ROWS : 1;
    if (w->size[d] != run || w->strides[d] != run || w->input[d] != run * w->output[d] ||
        w->padding[d] != 0 || w->dilations[d] != 1 || w->input_dilations[d] != 1)
      return false;
  }
  return pooling->combine == KERF_OP_ADD && w->output[KERF_SPATIAL_RANK - 1] > 1;
}

bool kerf_fusion_takes_sums(kerf_selector *s, const kerf_op *pool, const kerf_pooling *pooling) {
  const kerf_value *operand = pool->operands[0], *result = pool->results[0];
  const kerf_home *home = kerf_home_of(s, operand);
  kerf_fusion *fusion = home->fusion;
  int64_t columns = pooling->window.channels, runs = kerf_elements(result) / columns;
  if (!fusion || fusion->step->kind != KERF_STEP_VPROGRAM || !sums_whole_runs(pooling) ||
      runs < FEWEST_SUMMED_RUNS || columns == 1 || columns > KERF_V_MOST_SUMMED_COLUMNS ||
      !kerf_is_whole(s, operand) || kerf_elements(operand) != fusion->domain.elements ||
      !has_room(fusion, NULL))
    return false;
  kerf_walk_order order =
      kerf_order_of(&KERF_SHAPE(runs, KERF_V_SUMMED_ROWS, columns), (int64_t[]){columns, 0, 1});
  kerf_domain domain = fusion->domain;
  if (!kerf_domain_fix_columns(&domain, columns) || !kerf_domain_add_order(&domain, &order))
    return false;
  fusion->domain = domain;
  kerf_use_member(s, operand);
  add_access(s, fusion, (kerf_vinstruction){KERF_V_STORE, .a = home->instruction},
             (kerf_access){result, kerf_allocate(s, result), order, .sums = true});
  kerf_close_fusion(s, fusion);
  return true;
}

// A matmul whose epilogue needs whole rows is a row matmul, with or without a second product.
static void finish_row_matmul(kerf_selector *s, kerf_fusion *fusion) {
  kerf_step *step = fusion->step;
  fusion->second.scores = step->matmul;
  step->kind = KERF_STEP_ROW_MATMUL;
  step->row_matmul = fusion->second;
  if (!fusion->product) {
    kerf_add_ref(s, step, (kerf_ref){0});
    kerf_add_ref(s, step, (kerf_ref){0});
    return;
  }
  s->homes[fusion->product->id].fusion = NULL;
  kerf_add_ref(s, step, kerf_allocate(s, fusion->product));
  append(s, fusion, (kerf_vinstruction){KERF_V_STORE_TILE, KERF_F32, fusion->multiplied});
}

void kerf_close_fusion(kerf_selector *s, kerf_fusion *fusion) {
  for (int i = 0; i < fusion->members.count; i++) {
    const kerf_value *value = fusion->members.at[i];
    kerf_home *home = &s->homes[value->id];
    home->fusion = NULL;
    if (home->unfused_uses == 0) continue;
    kerf_access store = {
        value, kerf_allocate(s, value),
        over_domain(&fusion->domain, value, kerf_dense_order(kerf_elements(value)))};
    add_access(s, fusion, (kerf_vinstruction){KERF_V_STORE, .a = home->instruction}, store);
  }
  kerf_step *step = fusion->step;
  if (step->kind == KERF_STEP_MATMUL && fusion->reductions) finish_row_matmul(s, fusion);

  kerf_vprogram *program = kerf_step_program(step);
  kerf_domain_describe(&fusion->domain, program);
  kerf_vslot *slots = KERF_NEW(s->scratch, kerf_vslot, fusion->accesses.count);
  for (int i = 0; i < fusion->accesses.count; i++) {
    const kerf_access *access = &fusion->accesses.at[i];
    slots[i] = kerf_domain_slot(program, access->value->type.dtype, &access->order);
    slots[i].sums = access->sums;
    slots[i].index_stride = access->start.stride;
    slots[i].largest = access->start.largest;
    kerf_add_ref(s, step, access->ref);
  }
  program->slots = slots;
  program->slot_count = fusion->accesses.count;
  program->instructions = fusion->code.at;
  program->instruction_count = fusion->code.count;
  kerf_emit_step(s, step);
}
