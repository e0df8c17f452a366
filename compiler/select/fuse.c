// Grows and closes fusions.
#include <string.h>

#include "compiler/schedule/steps.h"
#include "compiler/select/fusion.h"
#include "graph/ops.h"
#include "graph/passes/analysis.h"

enum { MOST_OPERANDS = 3 };

int kerf_fusion_append(kerf_selector *s, kerf_fusion *fusion, kerf_vinstruction instruction) {
  KERF_PUSH(s->scratch, fusion->code, instruction);
  return fusion->code.count - 1;
}

void kerf_fusion_add_member(kerf_selector *s, kerf_fusion *fusion, const kerf_value *value,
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
    kerf_fusion_add_member(
        s, fusion, first,
        kerf_fusion_append(s, fusion, (kerf_vinstruction){KERF_V_TILE, first->type.dtype}));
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

bool kerf_fusion_has_room(const kerf_fusion *fusion, const kerf_fusion *merged) {
  int stores = fusion->live_members + (merged ? merged->live_members : 0) + 2;
  int loads = fusion->accesses.count + (merged ? merged->accesses.count : 0) + MOST_OPERANDS;
  int length = fusion->code.count + (merged ? merged->code.count : 0);
  int reductions = fusion->reductions + (merged ? merged->reductions : 0) + 1;
  return reductions <= KERF_V_MAX_REDUCTIONS && loads + stores <= KERF_V_MAX_SLOTS &&
         length + MOST_OPERANDS + 1 + stores <= KERF_V_MAX_INSTRUCTIONS;
}

// Widens the fusion's domain for `op`, if the op can join.
static bool make_way(const kerf_selector *s, kerf_fusion *fusion, const kerf_op *op) {
  if (!operands_line_up(s, fusion, op) || !kerf_fusion_has_room(fusion, NULL)) return false;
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
      !kerf_fusion_has_room(into, other) || !kerf_domain_merge(&domain, &other->domain))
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
    kerf_fusion_append(s, into, moved);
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

int kerf_fusion_add_access(kerf_selector *s, kerf_fusion *fusion, kerf_vinstruction instruction,
                           kerf_access access) {
  instruction.dtype = access.value->type.dtype;
  instruction.immediate = (uint64_t)fusion->accesses.count;
  access.instruction = kerf_fusion_append(s, fusion, instruction);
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
  return kerf_fusion_append(s, fusion, constant);
}

int kerf_fusion_operand(kerf_selector *s, kerf_fusion *fusion, const kerf_value *operand) {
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
  return kerf_fusion_add_access(s, fusion, (kerf_vinstruction){KERF_V_LOAD}, load);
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
    operands[i] = kerf_fusion_operand(s, fusion, op->operands[i]);
  kerf_vinstruction instruction = {op->code,    op->results[0]->type.dtype,
                                   operands[0], operands[1],
                                   operands[2], .attrs = op->attrs};
  if (op->code == KERF_OP_COMBINE) {
    instruction.code = KERF_V_REDUCE;
    instruction.immediate = op->attrs->combine.combiner;
    fusion->reductions++;
  }
  kerf_fusion_add_member(s, fusion, op->results[0], kerf_fusion_append(s, fusion, instruction));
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
    kerf_fusion_add_access(s, fusion, (kerf_vinstruction){KERF_V_STORE, .a = home->instruction},
                           store);
  }
  kerf_step *step = fusion->step;
  if (step->kind == KERF_STEP_MATMUL && fusion->reductions) finish_row_matmul(s, fusion);

  if (fusion->product || step->kind == KERF_STEP_LOOKUP)
    kerf_fusion_append(s, fusion,
                       (kerf_vinstruction){KERF_V_STORE_TILE, KERF_F32, fusion->handed_on});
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
