// Grows and closes fusions.
#include "compiler/select/fusion.h"
#include "graph/passes/analysis.h"

enum {
  MOST_OPERANDS = 3,
  FEWEST_SUMMED_RUNS = 16  // A thread takes whole runs of such a program, and so needs several.
};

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
  fusion->code.arena = s->scratch;
  fusion->may_reduce = step->kind == KERF_STEP_VPROGRAM;
  if (columns) kerf_domain_fix_columns(&fusion->domain, columns);
  if (step->kind != KERF_STEP_VPROGRAM)
    add_member(s, fusion, first,
               kerf_append_instruction(&fusion->code, (kerf_vinstruction){KERF_V_TILE}));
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
  int length = fusion->code.instructions.count + (merged ? merged->code.instructions.count : 0);
  return loads + stores <= KERF_V_MAX_SLOTS &&
         length + MOST_OPERANDS + KERF_MOST_INSTRUCTIONS_PER_OP + stores <= KERF_V_MAX_INSTRUCTIONS;
}

// Widens the fusion's domain for `op`, if the op can join.
static bool make_way(const kerf_selector *s, kerf_fusion *fusion, const kerf_op *op) {
  if (!operands_line_up(s, fusion, op) || !has_room(fusion, NULL)) return false;
  kerf_domain domain = fusion->domain;
  int64_t columns = kerf_reduced_columns(op);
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

// Open fusions do not depend on each other, so one can simply follow the other.
static void try_merging(kerf_selector *s, kerf_fusion *into, kerf_fusion *other,
                        const kerf_op *op) {
  kerf_domain domain = into->domain;
  if (other->step->kind != KERF_STEP_VPROGRAM || (other->reduces && !into->may_reduce) ||
      !operands_line_up(s, other, op) || !has_room(into, other) ||
      !kerf_domain_merge(&domain, &other->domain))
    return;
  into->domain = domain;
  into->reduces |= other->reduces;
  into->live_members += other->live_members;
  int shift = kerf_append_code(&into->code, &other->code, into->accesses.count);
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
  instruction.immediate = (uint32_t)fusion->accesses.count;
  access.instruction = kerf_append_instruction(&fusion->code, instruction);
  KERF_PUSH(s->scratch, fusion->accesses, access);
  return access.instruction;
}

static int instruction_for(kerf_selector *s, kerf_fusion *fusion, const kerf_value *operand) {
  const kerf_home *home = kerf_home_of(s, operand);
  if (home->fusion == fusion) {
    kerf_use_member(s, operand);
    return home->instruction;
  }
  if (kerf_splat_data(operand))
    return kerf_append_constant(&fusion->code, operand->type.dtype, kerf_splat_data(operand));
  for (int i = 0; i < fusion->accesses.count; i++)
    if (fusion->accesses.at[i].value == operand) return fusion->accesses.at[i].instruction;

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

bool kerf_select_fusible(kerf_selector *s, const kerf_op *op) {
  if (!kerf_has_vector_form(op)) return false;
  kerf_fusion *fusion = choose_fusion(s, op);
  int operands[MOST_OPERANDS] = {0};
  for (int i = 0; i < op->operand_count; i++)
    operands[i] = instruction_for(s, fusion, op->operands[i]);
  fusion->reduces |= op->code == KERF_OP_COMBINE;
  add_member(s, fusion, op->results[0], kerf_append_op(&fusion->code, op, operands));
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
  return pooling->combine == KERF_V_ADD && w->output[KERF_SPATIAL_RANK - 1] > 1;
}

bool kerf_fusion_takes_sums(kerf_selector *s, const kerf_op *pool, const kerf_pooling *pooling) {
  const kerf_value *operand = pool->operands[0], *result = pool->results[0];
  const kerf_home *home = kerf_home_of(s, operand);
  kerf_fusion *fusion = home->fusion;
  int64_t columns = pooling->window.channels, runs = kerf_elements(result) / columns;
  if (s->gpu || !fusion || fusion->step->kind != KERF_STEP_VPROGRAM || !sums_whole_runs(pooling) ||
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
  add_access(s, fusion, (kerf_vinstruction){KERF_V_STORE, home->instruction},
             (kerf_access){result, kerf_allocate(s, result), order, .sums = true});
  kerf_close_fusion(s, fusion);
  return true;
}

static kerf_vprogram *program_of(kerf_step *step) {
  switch (step->kind) {
    case KERF_STEP_MATMUL: return &step->matmul.epilogue;
    case KERF_STEP_ATTENTION: return &step->attention.scores.epilogue;
    case KERF_STEP_CONVOLUTION: return &step->convolution.epilogue;
    default: return &step->vprogram;
  }
}

// A matmul whose epilogue needs whole rows runs on the attention kernel, with or without values.
static void finish_attention(kerf_selector *s, kerf_fusion *fusion) {
  kerf_step *step = fusion->step;
  step->kind = KERF_STEP_ATTENTION;
  if (!fusion->product) {
    kerf_add_ref(s, step, (kerf_ref){0});
    kerf_add_ref(s, step, (kerf_ref){0});
    return;
  }
  s->homes[fusion->product->id].fusion = NULL;
  kerf_add_ref(s, step, kerf_allocate(s, fusion->product));
  kerf_append_instruction(&fusion->code,
                          (kerf_vinstruction){KERF_V_STORE_TILE, fusion->multiplied});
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
    add_access(s, fusion, (kerf_vinstruction){KERF_V_STORE, home->instruction}, store);
  }
  kerf_step *step = fusion->step;
  if (step->kind == KERF_STEP_MATMUL && fusion->reduces) finish_attention(s, fusion);

  kerf_vprogram *program = program_of(step);
  kerf_domain_describe(&fusion->domain, program);
  kerf_vslot *slots = KERF_NEW(s->scratch, kerf_vslot, fusion->accesses.count);
  for (int i = 0; i < fusion->accesses.count; i++) {
    const kerf_access *access = &fusion->accesses.at[i];
    slots[i] = kerf_domain_slot(program, access->value->type.dtype, &access->order);
    slots[i].sums = access->sums;
    kerf_add_ref(s, step, access->ref);
  }
  program->slots = slots;
  program->slot_count = fusion->accesses.count;
  program->instructions = fusion->code.instructions.at;
  program->instruction_count = fusion->code.instructions.count;
  kerf_emit_step(s, step);
}
