// What a vector program may do besides elementwise work: gather, sum runs of rows, or scatter.
#include "compiler/select/fusion.h"

enum {
  FEWEST_SUMMED_RUNS = 16,  // A thread takes whole runs of such a program, and so needs several.
  LONGEST_PROLOGUE = 12,
  NARROWEST_SCATTERED_ROW = 16,
  WIDEST_SCATTERED_ROW = 4096
};

// The fusion that makes the indices can go on to the take, if there is one for each element.
static kerf_fusion *fusion_of_indices(kerf_selector *s, const kerf_value *indices,
                                      const kerf_walk_order *table) {
  kerf_fusion *fusion = kerf_home_of(s, indices)->fusion;
  if (!fusion || fusion->step->kind != KERF_STEP_VPROGRAM || !kerf_is_whole(s, indices) ||
      kerf_elements(indices) != fusion->domain.elements || !kerf_fusion_has_room(fusion, NULL))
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
  int index = fusion ? kerf_fusion_operand(s, fusion, indices) : 0;
  if (!fusion) {
    starts.ref = kerf_place(s, indices);
    fusion = kerf_open_fusion(s, kerf_new_step(s, KERF_STEP_VPROGRAM, op), result, 0);
    fusion->domain = domain;
    index = kerf_fusion_add_access(s, fusion, (kerf_vinstruction){KERF_V_LOAD}, starts);
  }
  kerf_fusion_add_member(
      s, fusion, result,
      kerf_fusion_add_access(s, fusion, (kerf_vinstruction){KERF_V_TAKE, .a = index}, entries));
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
      !kerf_fusion_has_room(fusion, NULL))
    return false;
  kerf_walk_order order =
      kerf_order_of(&KERF_SHAPE(runs, KERF_V_SUMMED_ROWS, columns), (int64_t[]){columns, 0, 1});
  kerf_domain domain = fusion->domain;
  if (!kerf_domain_fix_columns(&domain, columns) || !kerf_domain_add_order(&domain, &order))
    return false;
  fusion->domain = domain;
  kerf_use_member(s, operand);
  kerf_fusion_add_access(s, fusion, (kerf_vinstruction){KERF_V_STORE, .a = home->instruction},
                         (kerf_access){result, kerf_allocate(s, result), order, .sums = true});
  kerf_close_fusion(s, fusion);
  return true;
}

bool kerf_fusion_feeds_scatter(kerf_selector *s, kerf_step *step) {
  const kerf_value *updates = step->op->operands[2];
  const kerf_indexing *dims = &step->op->attrs->indexing;
  const kerf_shape *shape = &updates->type.shape, *table = &step->op->results[0]->type.shape;
  const kerf_home *home = kerf_home_of(s, updates);
  kerf_fusion *fusion = home->fusion;
  if (!fusion || fusion->step->kind != KERF_STEP_VPROGRAM || fusion->reductions ||
      fusion->code.count > LONGEST_PROLOGUE || updates->type.dtype != KERF_F32 ||
      !kerf_is_whole(s, updates) || dims->operand_batch_dims.count ||
      !kerf_list_equal(&dims->window_dims, &KERF_LIST(shape->rank - 1)) ||
      kerf_list_find(&dims->index_map, table->rank - 1) >= 0 ||
      kerf_list_find(&dims->collapsed_dims, table->rank - 1) >= 0)
    return false;
  int64_t columns = shape->dims[shape->rank - 1];
  kerf_domain domain = fusion->domain;
  if (columns < NARROWEST_SCATTERED_ROW || columns > WIDEST_SCATTERED_ROW ||
      !kerf_domain_fix_columns(&domain, columns))
    return false;
  fusion->domain = domain;
  fusion->step = step;
  step->lookup.prologue.columns = columns;
  fusion->handed_on = home->instruction;
  kerf_use_member(s, updates);
  kerf_close_fusion(s, fusion);
  return true;
}
