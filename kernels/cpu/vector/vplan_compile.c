// Compiles a vector program: finds what each value varies with, and gives each
// a place, which is its slot where it can be and else a register that is reused once it is dead.
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "kernels/cpu/split.h"
#include "kernels/cpu/vector/idioms.h"
#include "kernels/cpu/vector/tiling.h"

enum { WORD = sizeof(float) };

// What a value varies with inside a tile. Each combination has its own size of register.
enum { BY_ROW = 1, BY_COLUMN = 2, FULL = 3 };

typedef struct value {
  int form;
  int size;      // Of a lane, in bytes.
  int last_use;  // In this pass; -1 if the pass does not need the value.
  int pass;      // Of a reduction that has one, once that is compiled; else -1.
  int constant_offset;
  bool placed;
  kerf_vplace place;
} value;

typedef struct compiler {
  const kerf_isa *isa;
  kerf_arena *arena;
  const kerf_vprogram *program;
  kerf_vplan *plan;
  kerf_lane_program code;
  value values[KERF_MOST_LANE_INSTRUCTIONS];
  // Of the pass being compiled. An instruction has at most one step.
  kerf_vstep steps[KERF_MOST_LANE_INSTRUCTIONS];
  int step_count;
  int free_count;
  const value *free[KERF_MOST_LANE_INSTRUCTIONS];  // Dead values, whose registers no other has.
  int64_t register_bytes;
} compiler;

static kerf_vplace slot_place(const kerf_vplan *plan, uint64_t slot) {
  const kerf_vslot_strides *strides = &plan->slots[slot];
  return (kerf_vplace){KERF_BASE_SLOTS + (int)slot, 0, strides->rows[plan->rank - 1],
                       strides->column};
}

static kerf_vplace tile_place(const kerf_vplan *plan) {
  return (kerf_vplace){KERF_BASE_TILE, 0, plan->host_stride * plan->host_size, plan->host_size};
}

static int form_of(const compiler *c, const kerf_vinstruction *instruction) {
  if (instruction->code == KERF_V_TILE) return FULL;
  int form = instruction->code == KERF_V_SOFTMAX ? BY_COLUMN : 0;
  if (instruction->code == KERF_V_LOAD || instruction->code == KERF_V_TAKE) {
    kerf_vplace place = slot_place(c->plan, instruction->immediate);
    form = (place.row_stride ? BY_ROW : 0) | (place.column_stride ? BY_COLUMN : 0);
    if (form && c->plan->is_compact) form = FULL;
  }
  for (int i = 0; i < kerf_lane_operand_count(instruction); i++) {
    form |= c->values[kerf_voperand(instruction, i)].form;
  }
  return instruction->code == KERF_V_REDUCE && !c->plan->is_compact ? form & BY_ROW : form;
}

static void describe_values(compiler *c) {
  const kerf_vinstruction *instructions = c->code.at;
  int count = c->code.count, vector_bytes = c->plan->lanes * WORD, bytes = 0;
  for (int i = 0; i < count; i++) {
    c->values[i] = (value){.form = form_of(c, &instructions[i]),
                           .size = kerf_dtypes[instructions[i].dtype].size,
                           .pass = -1,
                           .constant_offset = bytes};
    if (instructions[i].code == KERF_V_CONSTANT) bytes += vector_bytes;
  }
  if (!bytes) return;
  char *room = KERF_NEW(c->arena, char, bytes + vector_bytes);
  c->plan->constants = room + -(uintptr_t)room % vector_bytes;
  for (int i = 0; i < count; i++) {
    if (instructions[i].code != KERF_V_CONSTANT) continue;
    for (int lane = 0; lane < vector_bytes / c->values[i].size; lane++)
      kerf_store(c->values[i].size == WORD ? KERF_U32 : KERF_U64,
                 c->plan->constants + c->values[i].constant_offset, lane,
                 (kerf_scalar){.u = instructions[i].immediate});
  }
}

// `root` is a reduction, or -1 for all stores.
static void find_last_uses(compiler *c, int root) {
  const kerf_vinstruction *instructions = c->code.at;
  int count = c->code.count;
  for (int i = 0; i < count; i++) {
    bool is_root = root < 0 ? kerf_vstores(instructions[i].code) : i == root;
    c->values[i].last_use = is_root ? count : -1;
    c->values[i].placed = false;
  }
  for (int i = count - 1; i >= 0; i--) {
    if (c->values[i].last_use < 0 || c->values[i].pass >= 0) continue;
    for (int o = 0; o < kerf_lane_operand_count(&instructions[i]); o++) {
      value *used = &c->values[kerf_voperand(&instructions[i], o)];
      if (used->last_use < 0) used->last_use = i;
    }
  }
}

static bool tile_is_read_after(const compiler *c, int index) {
  for (int i = 0; i < c->code.count; i++) {
    if (c->code.at[i].code == KERF_V_TILE && c->values[i].last_use > index) return true;
  }
  return false;
}

static kerf_vplace store_place(const compiler *c, const kerf_vinstruction *store) {
  return store->code == KERF_V_STORE ? slot_place(c->plan, store->immediate) : tile_place(c->plan);
}

static kerf_dtype stored_dtype(const compiler *c, const kerf_vinstruction *access) {
  return access->code == KERF_V_STORE_TILE ? access->dtype
                                           : c->program->slots[access->immediate].dtype;
}

static bool stores_sums(const compiler *c, const kerf_vinstruction *instruction) {
  return instruction->code == KERF_V_STORE && c->program->slots[instruction->immediate].sums;
}

static bool is_gapless(const compiler *c, kerf_vplace place) {
  return place.column_stride > 0 && place.row_stride == place.column_stride * c->plan->columns;
}

static bool is_plain(const compiler *c, kerf_vplace place, kerf_dtype dtype) {
  return kerf_dtypes[dtype].size >= WORD && place.column_stride == kerf_dtypes[dtype].size &&
         (!c->plan->is_compact || is_gapless(c, place));
}

// Leaves values in the memory that they come from or go to, which saves their loads and stores.
static void place_without_copies(compiler *c) {
  for (int i = 0; i < c->code.count; i++) {
    const kerf_vinstruction *instruction = &c->code.at[i];
    value *self = &c->values[i];
    if (self->last_use < 0) continue;
    if (instruction->code == KERF_V_CONSTANT) {
      self->place = (kerf_vplace){KERF_BASE_CONSTANTS, self->constant_offset};
      self->placed = true;
    } else if (instruction->code == KERF_V_TILE) {
      self->place = tile_place(c->plan);
      self->placed = is_plain(c, self->place, instruction->dtype);
    } else if (instruction->code == KERF_V_LOAD) {
      self->place = slot_place(c->plan, instruction->immediate);
      self->placed = is_plain(c, self->place, stored_dtype(c, instruction));
    } else if (kerf_vstores(instruction->code) && !stores_sums(c, instruction)) {
      value *source = &c->values[instruction->a];
      kerf_vplace target = store_place(c, instruction);
      bool fills_target =
          source->form == FULL || (source->form == BY_COLUMN && c->plan->tile_rows == 1);
      if (source->placed || !fills_target || !is_plain(c, target, stored_dtype(c, instruction)))
        continue;
      kerf_vcode made_by = c->code.at[instruction->a].code;
      if (made_by == KERF_V_LOAD || made_by == KERF_V_TILE || made_by == KERF_V_REDUCE) continue;
      if (instruction->code == KERF_V_STORE_TILE && tile_is_read_after(c, instruction->a)) continue;
      source->place = target;
      source->placed = true;
    }
  }
}

static kerf_vplace take_register(compiler *c, const value *self) {
  for (int i = c->free_count - 1; i >= 0; i--) {
    const value *dead = c->free[i];
    if (dead->form != self->form || dead->size != self->size) continue;
    memmove(&c->free[i], &c->free[i + 1], (size_t)(--c->free_count - i) * sizeof(const value *));
    return dead->place;
  }
  bool by_row = self->form & BY_ROW, by_column = self->form & BY_COLUMN;
  int64_t row_bytes =
      by_column ? c->plan->register_columns * self->size : (int64_t)c->plan->lanes * WORD;
  kerf_vplace place = {KERF_BASE_REGISTERS, (int)c->register_bytes, by_row ? row_bytes : 0,
                       by_column ? self->size : 0};
  int64_t vector_bytes = (int64_t)c->plan->lanes * WORD,
          bytes = row_bytes * (by_row ? c->plan->tile_rows : 1);
  c->register_bytes +=
      kerf_round_up(bytes, vector_bytes) + (c->plan->is_compact ? vector_bytes : 0);
  return place;
}

static void release_if_dead(compiler *c, value *used, int index) {
  if (used->last_use != index || used->place.base != KERF_BASE_REGISTERS) return;
  c->free[c->free_count++] = used;
  used->last_use = -1;  // An instruction may name it twice.
}

// An elementwise step whose operands are all uniform, or laid out as its result, is one long row.
static void mark_dense(const compiler *c, kerf_vstep *step, const kerf_vinstruction *instruction,
                       const value *self) {
  if (!(self->form & BY_ROW)) return;
  int64_t columns = step->out.row_stride / self->size;
  kerf_vstep dense = *step;
  for (int i = 0; i < 3; i++) {
    int operand = kerf_voperand(instruction, i < kerf_lane_operand_count(instruction) ? i : 0);
    int size = c->values[operand].size;
    kerf_vplace *in = &dense.in[i];
    if (self->form == BY_ROW && in->row_stride) in->column_stride = size;
    if (in->row_stride != (in->column_stride ? columns * size : 0)) return;
  }
  dense.dense_columns = columns;
  *step = dense;
}

static kerf_vloop loop_of(const compiler *c, const kerf_vinstruction *instruction) {
  const kerf_isa *isa = c->isa;
  kerf_dtype lane = instruction->dtype;
  switch (instruction->code) {
    case KERF_V_SCALAR: return kerf_scalar_loop;
    case KERF_V_REDUCE: return isa->reduction_loop((kerf_opcode)instruction->immediate, lane);
    case KERF_OP_CONVERT: return isa->conversion_loop((kerf_dtype)instruction->immediate, lane);
    case KERF_V_TILE: return isa->loop(KERF_V_LOAD, lane);
    case KERF_V_STORE:
    case KERF_V_STORE_TILE:
      return isa->loop(stores_sums(c, instruction) ? KERF_V_ADD_ROWS : KERF_V_STORE, lane);
    default: return isa->loop(instruction->code, lane);
  }
}

static void add_step(compiler *c, int index) {
  value *self = &c->values[index];
  // A reduction that had a pass of its own is loaded from the totals.
  const kerf_vinstruction total = {KERF_V_LOAD, c->code.at[index].dtype};
  const kerf_vinstruction *instruction = self->pass >= 0 ? &total : &c->code.at[index];
  kerf_vcode code = instruction->code;
  int operands = kerf_lane_operand_count(instruction);
  kerf_vstep step = {
      .loop = loop_of(c, instruction),
      .dtype = instruction->dtype,
      .by_row = (self->form & BY_ROW) || kerf_vstores(code),
      .by_column = (self->form & BY_COLUMN) || kerf_vstores(code) || code == KERF_V_REDUCE,
      .lanes = c->plan->lanes * WORD / self->size};
  if (code == KERF_V_SCALAR)
    step.context = kerf_scalar_context(c->arena, c->program, (int)instruction->immediate);
  for (int i = 0; i < 3 && operands; i++) {
    step.in[i] = c->values[kerf_voperand(instruction, i < operands ? i : 0)].place;
  }
  // Such a step would overwrite operands that it has yet to read.
  bool overruns = (code == KERF_V_REDUCE && c->plan->is_compact) ||
                  ((code == KERF_V_TAKE || code == KERF_V_SCALAR) && !self->placed);
  if (overruns) self->place = take_register(c, self);
  for (int i = 0; i < operands; i++)
    release_if_dead(c, &c->values[kerf_voperand(instruction, i)], index);
  if (self->pass >= 0) {
    step.in[0] = (kerf_vplace){KERF_BASE_TOTALS, self->pass * (int)sizeof(uint64_t)};
  } else if (code == KERF_V_LOAD) {
    step.in[0] = slot_place(c->plan, instruction->immediate);
    step.dtype = stored_dtype(c, instruction);
  } else if (code == KERF_V_TILE) {
    step.in[0] = tile_place(c->plan);
  } else if (code == KERF_V_TAKE) {
    step.in[1] = slot_place(c->plan, instruction->immediate);
    step.index_stride = c->program->slots[instruction->immediate].index_stride * self->size;
  }
  if (kerf_vstores(code)) {
    step.out = store_place(c, instruction);
    step.dtype = stored_dtype(c, instruction);
    if (step.out.base == step.in[0].base) return;  // The value was computed there.
  } else {
    if (!self->placed && !overruns) self->place = take_register(c, self);
    step.out = self->place;
  }
  bool is_elementwise = code < KERF_V_LOAD || (code > KERF_V_REDUCE && code != KERF_V_SOFTMAX);
  if (is_elementwise) mark_dense(c, &step, instruction, self);
  bool copies = code == KERF_V_LOAD || (kerf_vstores(code) && !stores_sums(c, instruction));
  if (copies && step.by_row && is_gapless(c, step.in[0]) && is_gapless(c, step.out))
    step.dense_columns = c->plan->columns;
  c->steps[c->step_count++] = step;
}

static kerf_vpass compile_pass(compiler *c, int root) {
  c->step_count = 0;
  c->register_bytes = 0;
  c->free_count = 0;
  find_last_uses(c, root);
  place_without_copies(c);
  for (int i = 0; i < c->code.count; i++) {
    kerf_vcode code = c->code.at[i].code;
    bool is_source = kerf_lane_operand_count(&c->code.at[i]) == 0;
    if (c->values[i].last_use < 0 || (is_source && c->values[i].placed)) continue;
    int before = c->step_count;
    add_step(c, i);
    if (c->step_count > before && c->steps[before].by_column)
      c->plan->element_ns += kerf_vector_ns(code) / c->steps[before].lanes;
  }
  size_t bytes = kerf_align_up(c->register_bytes, KERF_ALIGNMENT);
  if (bytes > c->plan->scratch_bytes) c->plan->scratch_bytes = bytes;
  kerf_vpass pass = {kerf_arena_copy(c->arena, c->steps, c->step_count * sizeof *c->steps),
                     c->step_count};
  if (root >= 0) {
    pass.combiner = (kerf_opcode)c->code.at[root].immediate;
    pass.lane = c->code.at[root].dtype;
  }
  return pass;
}

const kerf_vplan *kerf_vplan_compile(const kerf_cpu *cpu, kerf_arena *arena,
                                     const kerf_vprogram *program, int64_t host_stride) {
  int reductions = 0;
  int64_t host_size = WORD;
  for (int i = 0; i < program->instruction_count; i++) {
    const kerf_vinstruction *instruction = &program->instructions[i];
    reductions += instruction->code == KERF_V_REDUCE;
    if (instruction->code == KERF_V_TILE && instruction->dtype == KERF_F64)
      host_size = sizeof(double);
  }
  kerf_vplan *plan = KERF_NEW(arena, kerf_vplan, 1);
  *plan = (kerf_vplan){.lanes = cpu->isa->lanes,
                       .columns = program->columns,
                       .slot_count = program->slot_count,
                       .host_stride = host_stride,
                       .host_size = host_size,
                       .reduces = reductions > 0,
                       .element_ns = kerf_memory_ns(WORD)};
  compiler c = {cpu->isa, arena, program, plan};
  kerf_lower_to_lanes(cpu->isa, program, &c.code);
  kerf_replace_idioms(&c.code, program->columns <= KERF_LONGEST_ROW_IN_ONE_PASS);
  kerf_choose_tiling(cpu, arena, program, &c.code, plan);
  describe_values(&c);

  bool long_rows = plan->tile_columns < plan->columns;
  kerf_vpass *passes = KERF_NEW(arena, kerf_vpass, long_rows ? reductions + 1 : 1);
  for (int i = 0; i < c.code.count && long_rows; i++) {
    if (c.code.at[i].code != KERF_V_REDUCE) continue;
    passes[plan->pass_count] = compile_pass(&c, i);
    c.values[i].pass = plan->pass_count++;
  }
  passes[plan->pass_count++] = compile_pass(&c, -1);
  plan->passes = passes;
  return plan;
}
