// Building vector programs for tests, and evaluating them one element at a time.
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "graph/ops/common/elementwise.h"
#include "tests/kernels/harness.h"

test_program *new_program(kerf_shape rows, int64_t columns) {
  test_program *p = KERF_NEW(&test_arena, test_program, 1);
  p->program = (kerf_vprogram){rows, columns, 0, 0, p->instructions, p->slots};
  return p;
}

kerf_shape domain_of(const test_program *p) {
  kerf_shape domain = p->program.rows;
  domain.dims[domain.rank++] = p->program.columns;
  return domain;
}

int emit_typed(test_program *p, kerf_vinstruction instruction) {
  p->instructions[p->program.instruction_count] = instruction;
  return p->program.instruction_count++;
}

int emit(test_program *p, kerf_vcode code, int a, int b) {
  kerf_dtype dtype = code == KERF_V_TILE ? KERF_F32 : p->instructions[a].dtype;
  return emit_typed(p, (kerf_vinstruction){code, dtype, a, b});
}

int emit_constant(test_program *p, float value) {
  return emit_typed(p,
                    (kerf_vinstruction){KERF_V_CONSTANT, KERF_F32, .immediate = ((lane){value}).u});
}

int emit_convert(test_program *p, int x, kerf_dtype to) {
  if (p->instructions[x].dtype == to) return x;
  const kerf_attrs *attrs = kerf_arena_copy(&test_arena, &(kerf_attrs){{to}}, sizeof *attrs);
  return emit_typed(p, (kerf_vinstruction){KERF_OP_CONVERT, to, x, .attrs = attrs});
}

int emit_reduce(test_program *p, kerf_opcode combiner, int x) {
  return emit_typed(
      p, (kerf_vinstruction){KERF_V_REDUCE, p->instructions[x].dtype, x, .immediate = combiner});
}

static int emit_access(test_program *p, kerf_vcode code, int value, kerf_dtype dtype,
                       layout where) {
  int slot = p->program.slot_count++,
      index = emit_typed(p, (kerf_vinstruction){code, dtype, value, .immediate = slot});
  p->slots[slot] = (kerf_vslot){dtype, .column_stride = where.strides[p->program.rows.rank]};
  memcpy(p->slots[slot].row_strides, where.strides, sizeof where.strides);
  p->layouts[slot] = where;
  return index;
}

int emit_load(test_program *p, kerf_dtype dtype, layout where, void *data) {
  p->got[p->program.slot_count] = p->want[p->program.slot_count] = data;
  return emit_access(p, KERF_V_LOAD, 0, dtype, where);
}

void emit_store(test_program *p, int value, kerf_dtype dtype, layout where) {
  p->got[p->program.slot_count] = new_buffer(where.count * kerf_dtype_size(dtype));
  p->want[p->program.slot_count] = new_buffer(where.count * kerf_dtype_size(dtype));
  emit_access(p, KERF_V_STORE, emit_convert(p, value, dtype), dtype, where);
}

int emit_softmax(test_program *p, int x) {
  int shifted = emit(p, KERF_OP_SUBTRACT, x, emit_reduce(p, KERF_OP_MAXIMUM, x));
  int powers = emit(p, KERF_OP_EXP, shifted, 0);
  return emit(p, KERF_OP_DIVIDE, powers, emit_reduce(p, KERF_OP_ADD, powers));
}

void emit_random_epilogue(test_program *p, kerf_random *random) {
  kerf_shape domain = domain_of(p);
  bool plain = PICK(random, 0, 1);  // Then it is likely to run in the microkernel's registers.
  layout bias = {.count = p->program.columns};
  bias.strides[domain.rank - 1] = 1;
  int x = emit(p, KERF_V_TILE, 0, 0);
  for (int64_t left = kerf_random_between(random, 0, 4); left > 0; left--) {
    kerf_vcode code = (kerf_vcode)PICK(random, KERF_OP_ADD, KERF_OP_SUBTRACT, KERF_OP_MULTIPLY,
                                       KERF_OP_MAXIMUM, KERF_OP_MINIMUM);
    layout where = plain ? dense_layout(&domain) : random_layout(random, &domain, true);
    if (PICK(random, 0, 1)) where = bias;
    bool constant =
        (plain && (code == KERF_OP_MAXIMUM || code == KERF_OP_MINIMUM)) || PICK(random, 0, 0, 0, 1);
    int other = constant ? emit_constant(p, (float)PICK(random, 0, 0, -3, 6))
                         : emit_load(p, KERF_F32, where, small_integers(random, where.count));
    x = PICK(random, 0, 0, 0, 1) ? emit(p, code, other, x) : emit(p, code, x, other);
  }
  emit_store(p, x, KERF_F32, plain ? dense_layout(&domain) : random_layout(random, &domain, false));
}

static char *origin_of(const test_program *p, char *const *buffers, int slot) {
  return buffers[slot] + p->layouts[slot].origin * kerf_dtype_size(p->slots[slot].dtype);
}

void run_with_slots(const kerf_kernel *kernel, void *const *buffers, int count,
                    const test_program *p) {
  void *all[4 + KERF_V_MAX_SLOTS];
  for (int i = 0; i < count; i++) all[i] = buffers[i];
  for (int s = 0; s < p->program.slot_count; s++) all[count + s] = origin_of(p, p->got, s);
  run_kernel(kernel, all);
}

static void access_row(const test_program *p, const kerf_vinstruction *access, int64_t row,
                       kerf_scalar *values) {
  const kerf_vslot *slot = &p->slots[access->immediate];
  char *data = origin_of(p, p->want, (int)access->immediate);
  int64_t offset = layout_offset(&p->program.rows, slot->row_strides, row);
  for (int64_t j = 0; j < p->program.columns; j++, offset += slot->column_stride) {
    if (access->code == KERF_V_LOAD)
      values[j] = kerf_load(slot->dtype, data, offset);
    else
      kerf_store(slot->dtype, data, offset, values[j]);
  }
}

static void reduce_row(const kerf_vinstruction *reduce, const kerf_scalar *in, kerf_scalar *out,
                       int64_t columns) {
  kerf_scalar total = in[0];
  for (int64_t j = 1; j < columns; j++)
    total = kerf_apply_binary(reduce->immediate, reduce->dtype, total, in[j]);
  for (int64_t j = 0; j < columns; j++) out[j] = kerf_scalar_round(reduce->dtype, total);
}

static kerf_scalar element_of(const test_program *p, const kerf_vinstruction *next,
                              const kerf_scalar *operands) {
  if (next->code == KERF_V_CONSTANT) return kerf_scalar_from_bits(next->dtype, next->immediate);
  kerf_dtype from = p->instructions[next->a].dtype;
  return kerf_scalar_round(
      next->dtype, kerf_apply_element(kerf_op_def_of(next->code), next->attrs, from, operands));
}

void evaluate(const test_program *p, float *tile) {
  int64_t columns = p->program.columns;
  kerf_scalar *values = new_buffer(p->program.instruction_count * columns * sizeof *values);
  for (int64_t row = 0; row < kerf_shape_count(&p->program.rows); row++) {
    for (int i = 0; i < p->program.instruction_count; i++) {
      const kerf_vinstruction *next = &p->instructions[i];
      kerf_scalar *out = values + i * columns, *a = values + next->a * columns;
      const kerf_scalar *b = values + next->b * columns, *c = values + next->c * columns;
      if (next->code == KERF_V_LOAD || next->code == KERF_V_STORE) {
        access_row(p, next, row, next->code == KERF_V_LOAD ? out : a);
        continue;
      }
      if (next->code == KERF_V_REDUCE) reduce_row(next, a, out, columns);
      for (int64_t j = 0; j < columns && next->code != KERF_V_REDUCE; j++) {
        if (next->code == KERF_V_TILE)
          out[j] =
              kerf_scalar_convert(KERF_F32, (kerf_scalar){tile[row * columns + j]}, next->dtype);
        else if (next->code == KERF_V_STORE_TILE)
          tile[row * columns + j] = (float)a[j].f;
        else
          out[j] = element_of(p, next, (kerf_scalar[]){a[j], b[j], c[j]});
      }
    }
  }
}

static bool floats_agree(double got, double want, double tolerance) {
  if (isnan(got) || isnan(want)) return isnan(got) && isnan(want);
  if (got == want) return tolerance > 0 || signbit(got) == signbit(want);
  return fabs(got - want) <= tolerance;
}

bool slots_agree(const test_program *p, double tolerance) {
  for (int s = 0; s < p->program.slot_count; s++) {
    kerf_dtype dtype = p->slots[s].dtype;
    if (memcmp(p->got[s], p->want[s], p->layouts[s].count * kerf_dtype_size(dtype)) == 0) continue;
    for (int64_t i = 0; i < p->layouts[s].count; i++) {
      kerf_scalar got = kerf_load(dtype, p->got[s], i), want = kerf_load(dtype, p->want[s], i);
      if (kerf_dtype_is_float(dtype) ? floats_agree(got.f, want.f, tolerance) : got.u == want.u)
        continue;
      printf("slot %d, of %s, has %a at %" PRId64 ", not %a\n", s, kerf_dtype_name(dtype),
             kerf_load_double(dtype, p->got[s], i), i, kerf_load_double(dtype, p->want[s], i));
      return false;
    }
  }
  return true;
}
