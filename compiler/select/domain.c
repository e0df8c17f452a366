#include "compiler/select/domain.h"

kerf_domain kerf_domain_of(int64_t elements) {
  return (kerf_domain){.elements = elements, .cuts = KERF_LIST(elements)};
}

static bool add_cut(kerf_domain *domain, int64_t cut) {
  kerf_list *cuts = &domain->cuts;
  if (cut == 1 || kerf_list_find(cuts, cut) >= 0) return true;
  if (cut < domain->columns || cuts->count == KERF_MAX_RANK) return false;
  int at = cuts->count++;
  for (; at > 0 && cuts->at[at - 1] > cut; at--) cuts->at[at] = cuts->at[at - 1];
  cuts->at[at] = cut;
  return cuts->at[at + 1] % cut == 0 && (at == 0 || cut % cuts->at[at - 1] == 0);
}

bool kerf_domain_add_order(kerf_domain *domain, const kerf_walk_order *order) {
  int64_t cut = 1;
  for (int i = 0; i < order->count; i++) {
    cut *= order->loops[i].size;
    if (!add_cut(domain, cut)) return false;
  }
  return true;
}

bool kerf_domain_fix_columns(kerf_domain *domain, int64_t columns) {
  if (domain->columns) return domain->columns == columns;
  if (!add_cut(domain, columns)) return false;
  domain->columns = columns;
  return domain->cuts.at[0] >= columns;
}

bool kerf_domain_merge(kerf_domain *domain, const kerf_domain *other) {
  if (domain->elements != other->elements) return false;
  for (int i = 0; i < other->cuts.count; i++)
    if (!add_cut(domain, other->cuts.at[i])) return false;
  return !other->columns || kerf_domain_fix_columns(domain, other->columns);
}

void kerf_domain_describe(const kerf_domain *domain, kerf_vprogram *program) {
  const kerf_list *cuts = &domain->cuts;
  program->columns = domain->columns ? domain->columns : cuts->at[0];
  program->rows.rank = 0;
  for (int i = cuts->count - 1; i >= 0 && cuts->at[i] > program->columns; i--)
    program->rows.dims[program->rows.rank++] = cuts->at[i] / (i > 0 ? cuts->at[i - 1] : 1);
}

kerf_vslot kerf_domain_slot(const kerf_vprogram *program, kerf_dtype dtype,
                            const kerf_walk_order *order) {
  kerf_vslot slot = {.dtype = dtype};
  slot.column_stride = program->columns > 1 ? kerf_order_stride(order, 1) : 1;
  int64_t step = program->columns;
  for (int d = program->rows.rank - 1; d >= 0; d--) {
    slot.row_strides[d] = kerf_order_stride(order, step);
    step *= program->rows.dims[d];
  }
  return slot;
}
