#include "kernels/cpu/matmul/chain.h"

#include <math.h>
#include <string.h>

#include "graph/ops/common/elementwise.h"

typedef struct finder {
  const kerf_isa *isa;
  kerf_arena *arena;
  const kerf_vprogram *program;
  const kerf_vplan *plan;
  kerf_link links[KERF_MOST_LINKS];
  int slots[KERF_MOST_LINKS];
  int count;
} finder;

static bool is_f32_rows(const finder *f, uint64_t slot) {
  return f->program->slots[slot].dtype == KERF_F32 && f->program->slots[slot].column_stride == 1;
}

static int64_t row_stride(const finder *f, uint64_t slot) {
  return f->plan->slots[slot].rows[0] / (int64_t)sizeof(float);
}

static bool add_link(finder *f, kerf_vcode code, const kerf_vinstruction *operand) {
  bool clamps = code == KERF_OP_MAXIMUM || code == KERF_OP_MINIMUM;
  bool computes = code == KERF_OP_ADD || code == KERF_OP_SUBTRACT || code == KERF_OP_MULTIPLY;
  if (f->count == KERF_MOST_LINKS || !(clamps || computes)) return false;
  if (operand->code == KERF_V_LOAD && computes && is_f32_rows(f, operand->immediate)) {
    f->slots[f->count] = (int)operand->immediate;
    f->links[f->count++] = (kerf_link){code, NULL, row_stride(f, operand->immediate), 1};
    return true;
  }
  if (operand->code != KERF_V_CONSTANT) return false;
  float constant = (float)kerf_scalar_from_bits(KERF_F32, operand->immediate).f;
  if (clamps && (isnan(constant) || (constant == 0 && signbit(constant)))) return false;
  float *repeated = KERF_NEW(f->arena, float, f->isa->panel);
  for (int i = 0; i < f->isa->panel; i++) repeated[i] = constant;
  f->slots[f->count] = -1;
  f->links[f->count++] = (kerf_link){code, repeated, 0, 0};
  return true;
}

const kerf_chain *kerf_find_chain(const kerf_isa *isa, kerf_arena *arena,
                                  const kerf_vprogram *program, const kerf_vplan *plan) {
  if (plan->rank > 1) return NULL;
  finder f = {isa, arena, program, plan};
  const kerf_vinstruction *instructions = program->instructions;
  int last = program->instruction_count - 1, current = -1;
  for (int i = 0; i < last; i++) {
    const kerf_vinstruction *next = &instructions[i];
    if (next->code == KERF_V_LOAD || next->code == KERF_V_CONSTANT) continue;
    if (next->dtype != KERF_F32) return NULL;
    if (current < 0) {
      if (next->code != KERF_V_TILE) return NULL;
    } else {
      if (kerf_voperand_count(next->code) != 2) return NULL;
      bool swapped = next->b == current && next->code != KERF_OP_SUBTRACT;
      if (next->a != current && !swapped) return NULL;
      if (!add_link(&f, next->code, &instructions[swapped ? next->a : next->b])) return NULL;
    }
    current = i;
  }
  const kerf_vinstruction *store = &instructions[last];
  if (store->code != KERF_V_STORE || store->a != current || !is_f32_rows(&f, store->immediate)) {
    return NULL;
  }
  kerf_chain chain = {f.count, (int)store->immediate, row_stride(&f, store->immediate),
                      kerf_arena_copy(arena, f.links, f.count * sizeof *f.links),
                      kerf_arena_copy(arena, f.slots, f.count * sizeof *f.slots)};
  return kerf_arena_copy(arena, &chain, sizeof chain);
}

void kerf_bind_chain(const kerf_chain *chain, void *const *slots, kerf_link *links) {
  for (int i = 0; i < chain->link_count; i++) {
    links[i] = chain->links[i];
    if (chain->slots[i] >= 0) links[i].data = slots[chain->slots[i]];
  }
}
