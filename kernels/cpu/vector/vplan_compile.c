// Compiles a vector program: picks the tile, finds what each value varies with, and gives each
// a place, which is its slot where it can be and else a register that is reused once it is dead.
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "kernels/cpu/split.h"
#include "kernels/cpu/vector/idioms.h"
#include "kernels/cpu/vector/vplan.h"

enum {
  WORD = sizeof(float),
  LONGEST_ROW_IN_ONE_PASS = 8192,  // A register of that size is 32 KiB.
  STRIDED_TILE_COLUMNS = 64        // Leaves a tile enough rows to use the cache lines it reads.
};

// What a value varies with inside a tile. Each combination has its own size of register.
enum { BY_ROW = 1, BY_COLUMN = 2, FULL = 3, FORM_COUNT = 4 };

typedef struct value {
  int form;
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
  int64_t register_columns;
  value values[KERF_V_MAX_INSTRUCTIONS];
  // Of the pass being compiled. An instruction has at most one step.
  kerf_vstep steps[KERF_V_MAX_INSTRUCTIONS];
  int step_count;
  int free_offsets[FORM_COUNT][KERF_V_MAX_INSTRUCTIONS], free_counts[FORM_COUNT];
  int64_t register_bytes;
} compiler;

int kerf_voperand_count(kerf_vcode code) {
  if (code <= KERF_V_TILE) return 0;
  if (code == KERF_V_SELECT || code == KERF_V_MULTIPLY_ADD || code == KERF_V_SOFTMAX ||
      code >= KERF_V_CLAMP)
    return 3;
  bool unary = code <= KERF_V_ROW_MIN || (code >= KERF_V_NEGATE && code <= KERF_V_ROUND_TO_BF16) ||
               code == KERF_V_INT_TO_FLOAT || code == KERF_V_FLOAT_TO_INT;
  return unary ? 1 : 2;
}

static bool is_store(kerf_vcode code) { return code == KERF_V_STORE || code == KERF_V_STORE_TILE; }

static bool dims_merge(const kerf_vprogram *program, int outer, int inner) {
  for (int s = 0; s < program->slot_count; s++) {
    const int64_t *strides = program->slots[s].row_strides;
    if (strides[outer] != strides[inner] * program->rows.dims[inner]) return false;
  }
  return true;
}

static void merge_rows(kerf_vplan *plan, kerf_arena *arena, const kerf_vprogram *program) {
  int64_t dims[KERF_MAX_RANK] = {1};
  int innermost[KERF_MAX_RANK], rank = 0;  // The program's dimension that ends each merged one.
  for (int d = 0; d < program->rows.rank; d++) {
    if (program->rows.dims[d] == 1) continue;
    if (rank == 0 || !dims_merge(program, innermost[rank - 1], d)) dims[rank++] = 1;
    dims[rank - 1] *= program->rows.dims[d];
    innermost[rank - 1] = d;
  }
  plan->rank = rank ? rank : 1;
  plan->dims = kerf_arena_copy(arena, dims, plan->rank * sizeof *dims);
  kerf_vslot_strides *slots = KERF_NEW(arena, kerf_vslot_strides, program->slot_count);
  for (int s = 0; s < program->slot_count; s++) {
    const kerf_vslot *slot = &program->slots[s];
    int64_t size = kerf_dtypes[slot->dtype].size, *rows = KERF_NEW(arena, int64_t, plan->rank);
    for (int d = 0; d < rank; d++) rows[d] = slot->row_strides[innermost[d]] * size;
    slots[s] = (kerf_vslot_strides){rows, slot->column_stride * size};
  }
  plan->slots = slots;
}

static void choose_tile(compiler *c, const kerf_cpu *cpu) {
  kerf_vplan *plan = c->plan;
  // A step's operands and result, and one more live value, fill the first cache. On Zen 3, GELU
  // ran 9% slower with a quarter of that, and with twice as much.
  int64_t elements = kerf_max((int64_t)cpu->l1_bytes / WORD / 4, 1024);
  int64_t run = plan->dims[plan->rank - 1], widest = elements;
  for (int s = 0; s < plan->slot_count && run > 1; s++) {
    if (llabs(c->program->slots[s].column_stride) > 1) widest = STRIDED_TILE_COLUMNS;
  }
  if (plan->host_stride) widest = kerf_min(widest, plan->host_stride);
  if (plan->reduces) widest = LONGEST_ROW_IN_ONE_PASS;
  plan->tile_columns = kerf_min(plan->columns, widest);
  c->register_columns = kerf_round_up(plan->tile_columns, plan->lanes);
  plan->tile_rows = kerf_max(elements / c->register_columns, 1);
  if (plan->host_stride) plan->tile_rows = kerf_round_up(plan->tile_rows, KERF_TILE_ROWS);
  plan->tile_rows = kerf_min(plan->tile_rows, run);
  if (plan->reduces && plan->tile_columns < plan->columns) plan->tile_rows = 1;
}

static kerf_vplace slot_place(const kerf_vplan *plan, uint32_t slot) {
  const kerf_vslot_strides *strides = &plan->slots[slot];
  return (kerf_vplace){KERF_BASE_SLOTS + (int)slot, 0, strides->rows[plan->rank - 1],
                       strides->column};
}

static kerf_vplace tile_place(const kerf_vplan *plan) {
  return (kerf_vplace){KERF_BASE_TILE, 0, plan->host_stride * WORD, WORD};
}

static int form_of(const compiler *c, const kerf_vinstruction *instruction) {
  if (instruction->code == KERF_V_TILE) return FULL;
  if (instruction->code == KERF_V_LOAD) {
    kerf_vplace place = slot_place(c->plan, instruction->immediate);
    return (place.row_stride ? BY_ROW : 0) | (place.column_stride ? BY_COLUMN : 0);
  }
  int form = instruction->code == KERF_V_SOFTMAX ? BY_COLUMN : 0;
  for (int i = 0; i < kerf_voperand_count(instruction->code); i++) {
    form |= c->values[kerf_voperand(instruction, i)].form;
  }
  return kerf_vreduces(instruction->code) ? form & BY_ROW : form;
}

static void describe_values(compiler *c) {
  const kerf_vinstruction *instructions = c->program->instructions;
  int count = c->program->instruction_count, vector_bytes = c->plan->lanes * WORD, bytes = 0;
  for (int i = 0; i < count; i++) {
    c->values[i] =
        (value){.form = form_of(c, &instructions[i]), .pass = -1, .constant_offset = bytes};
    if (instructions[i].code == KERF_V_CONSTANT) bytes += vector_bytes;
  }
  if (!bytes) return;
  char *room = KERF_NEW(c->arena, char, bytes + vector_bytes);
  c->plan->constants = room + -(uintptr_t)room % vector_bytes;
  for (int i = 0; i < count; i++) {
    for (int at = 0; at < vector_bytes && instructions[i].code == KERF_V_CONSTANT; at += WORD) {
      memcpy(c->plan->constants + c->values[i].constant_offset + at, &instructions[i].immediate,
             WORD);
    }
  }
}

// `root` is a reduction, or -1 for all stores.
static void find_last_uses(compiler *c, int root) {
  const kerf_vinstruction *instructions = c->program->instructions;
  int count = c->program->instruction_count;
  for (int i = 0; i < count; i++) {
    bool is_root = root < 0 ? is_store(instructions[i].code) : i == root;
    c->values[i].last_use = is_root ? count : -1;
    c->values[i].placed = false;
  }
  for (int i = count - 1; i >= 0; i--) {
    if (c->values[i].last_use < 0 || c->values[i].pass >= 0) continue;
    for (int o = 0; o < kerf_voperand_count(instructions[i].code); o++) {
      value *used = &c->values[kerf_voperand(&instructions[i], o)];
      if (used->last_use < 0) used->last_use = i;
    }
  }
}

static bool tile_is_read_after(const compiler *c, int index) {
  for (int i = 0; i < c->program->instruction_count; i++) {
    if (c->program->instructions[i].code == KERF_V_TILE && c->values[i].last_use > index)
      return true;
  }
  return false;
}

static kerf_vplace store_place(const compiler *c, const kerf_vinstruction *store) {
  return store->code == KERF_V_STORE ? slot_place(c->plan, store->immediate) : tile_place(c->plan);
}

static kerf_dtype stored_dtype(const compiler *c, const kerf_vinstruction *access) {
  return access->code == KERF_V_STORE_TILE ? KERF_F32 : c->program->slots[access->immediate].dtype;
}

static bool stores_sums(const compiler *c, const kerf_vinstruction *instruction) {
  return instruction->code == KERF_V_STORE && c->program->slots[instruction->immediate].sums;
}

static bool is_plain(kerf_vplace place, kerf_dtype dtype) {
  return kerf_dtypes[dtype].size == WORD && place.column_stride == WORD;
}

// Leaves values in the memory that they come from or go to, which saves their loads and stores.
static void place_without_copies(compiler *c) {
  for (int i = 0; i < c->program->instruction_count; i++) {
    const kerf_vinstruction *instruction = &c->program->instructions[i];
    value *self = &c->values[i];
    if (self->last_use < 0) continue;
    if (instruction->code == KERF_V_CONSTANT) {
      self->place = (kerf_vplace){KERF_BASE_CONSTANTS, self->constant_offset};
      self->placed = true;
    } else if (instruction->code == KERF_V_TILE) {
      self->place = tile_place(c->plan);
      self->placed = true;
    } else if (instruction->code == KERF_V_LOAD) {
      self->place = slot_place(c->plan, instruction->immediate);
      self->placed = is_plain(self->place, stored_dtype(c, instruction));
    } else if (is_store(instruction->code) && !stores_sums(c, instruction)) {
      value *source = &c->values[instruction->a];
      kerf_vplace target = store_place(c, instruction);
      bool fills_target =
          source->form == FULL || (source->form == BY_COLUMN && c->plan->tile_rows == 1);
      if (source->placed || !fills_target || !is_plain(target, stored_dtype(c, instruction)))
        continue;
      if (c->program->instructions[instruction->a].code == KERF_V_LOAD) continue;
      if (instruction->code == KERF_V_STORE_TILE && tile_is_read_after(c, instruction->a)) continue;
      source->place = target;
      source->placed = true;
    }
  }
}

static kerf_vplace take_register(compiler *c, int form) {
  int64_t row_bytes = (form & BY_COLUMN ? c->register_columns : c->plan->lanes) * WORD;
  kerf_vplace place = {KERF_BASE_REGISTERS, (int)c->register_bytes, form & BY_ROW ? row_bytes : 0,
                       form & BY_COLUMN ? WORD : 0};
  if (c->free_counts[form]) {
    place.offset = c->free_offsets[form][--c->free_counts[form]];
  } else {
    c->register_bytes += row_bytes * (form & BY_ROW ? c->plan->tile_rows : 1);
  }
  return place;
}

static void release_if_dead(compiler *c, value *used, int index) {
  if (used->last_use != index || used->place.base != KERF_BASE_REGISTERS) return;
  c->free_offsets[used->form][c->free_counts[used->form]++] = used->place.offset;
  used->last_use = -1;  // An instruction may name it twice.
}

// An elementwise step whose operands are all uniform, or laid out as its result, is one long row.
static void mark_dense(kerf_vstep *step, int form) {
  if (!(form & BY_ROW)) return;
  bool dense = true;
  for (int i = 0; i < 3; i++) {
    kerf_vplace *in = &step->in[i];
    if (form == BY_ROW && in->row_stride) in->column_stride = WORD;
    dense &= in->column_stride ? in->row_stride == step->out.row_stride : in->row_stride == 0;
  }
  if (dense) step->dense_columns = step->out.row_stride / WORD;
}

static void add_step(compiler *c, int index) {
  const kerf_vinstruction *instruction = &c->program->instructions[index];
  value *self = &c->values[index];
  kerf_vcode code = self->pass >= 0 ? KERF_V_LOAD : instruction->code;
  int operands = kerf_voperand_count(code);
  kerf_vstep step = {
      .loop = c->isa->loops[is_store(code) ? KERF_V_STORE : code],
      .dtype = KERF_F32,
      .by_row = (self->form & BY_ROW) || is_store(code),
      .by_column = (self->form & BY_COLUMN) || is_store(code) || kerf_vreduces(code)};
  for (int i = 0; i < 3 && operands; i++) {
    step.in[i] = c->values[kerf_voperand(instruction, i < operands ? i : 0)].place;
  }
  for (int i = 0; i < operands; i++)
    release_if_dead(c, &c->values[kerf_voperand(instruction, i)], index);
  if (self->pass >= 0) {
    step.in[0] = (kerf_vplace){KERF_BASE_TOTALS, self->pass * WORD};
  } else if (code == KERF_V_LOAD) {
    step.in[0] = slot_place(c->plan, instruction->immediate);
    step.dtype = stored_dtype(c, instruction);
  }
  if (is_store(code)) {
    step.out = store_place(c, instruction);
    step.dtype = stored_dtype(c, instruction);
    if (stores_sums(c, instruction)) step.loop = c->isa->loops[KERF_V_ADD_ROWS];
    if (step.out.base == step.in[0].base) return;  // The value was computed there.
  } else {
    if (!self->placed) self->place = take_register(c, self->form);
    step.out = self->place;
  }
  if (code > KERF_V_ROW_MIN && code != KERF_V_SOFTMAX) mark_dense(&step, self->form);
  c->steps[c->step_count++] = step;
}

// About a cycle per vector for each step, and ten for the functions.
static double step_ns(const kerf_vstep *step, kerf_vcode code) {
  if (!step->by_column) return 0;
  if (code == KERF_V_LOAD || is_store(code)) return 2;
  return (code >= KERF_V_EXP && code <= KERF_V_ERFC) ||
                 (code >= KERF_V_SOFTMAX && code < KERF_V_CLAMP)
             ? 4
             : 0.4;
}

static kerf_vpass compile_pass(compiler *c, int root) {
  c->step_count = 0;
  c->register_bytes = 0;
  memset(c->free_counts, 0, sizeof c->free_counts);
  find_last_uses(c, root);
  place_without_copies(c);
  for (int i = 0; i < c->program->instruction_count; i++) {
    kerf_vcode code = c->program->instructions[i].code;
    if (c->values[i].last_use < 0 || (code <= KERF_V_TILE && c->values[i].placed)) continue;
    int before = c->step_count;
    add_step(c, i);
    if (c->step_count > before)
      c->plan->element_ns += step_ns(&c->steps[before], code) / c->plan->lanes;
  }
  size_t bytes = kerf_align_up(c->register_bytes, KERF_ALIGNMENT);
  if (bytes > c->plan->scratch_bytes) c->plan->scratch_bytes = bytes;
  return (kerf_vpass){kerf_arena_copy(c->arena, c->steps, c->step_count * sizeof *c->steps),
                      c->step_count, root < 0 ? KERF_V_STORE : c->program->instructions[root].code};
}

const kerf_vplan *kerf_vplan_compile(const kerf_cpu *cpu, kerf_arena *arena,
                                     const kerf_vprogram *program, int64_t host_stride) {
  int reductions = 0;
  for (int i = 0; i < program->instruction_count; i++) {
    reductions += kerf_vreduces(program->instructions[i].code);
  }
  kerf_vplan *plan = KERF_NEW(arena, kerf_vplan, 1);
  *plan = (kerf_vplan){.lanes = cpu->isa->lanes,
                       .columns = program->columns,
                       .slot_count = program->slot_count,
                       .host_stride = host_stride,
                       .reduces = reductions > 0,
                       .element_ns = kerf_memory_ns(WORD)};
  kerf_vinstruction instructions[KERF_V_MAX_INSTRUCTIONS];
  kerf_vprogram shorter =
      kerf_replace_idioms(program, program->columns <= LONGEST_ROW_IN_ONE_PASS, instructions);
  program = &shorter;
  compiler c = {cpu->isa, arena, program, plan};
  merge_rows(plan, arena, program);
  choose_tile(&c, cpu);
  describe_values(&c);

  bool long_rows = plan->tile_columns < plan->columns;
  kerf_vpass *passes = KERF_NEW(arena, kerf_vpass, long_rows ? reductions + 1 : 1);
  for (int i = 0; i < program->instruction_count && long_rows; i++) {
    if (!kerf_vreduces(program->instructions[i].code)) continue;
    passes[plan->pass_count] = compile_pass(&c, i);
    c.values[i].pass = plan->pass_count++;
  }
  passes[plan->pass_count++] = compile_pass(&c, -1);
  plan->passes = passes;
  return plan;
}
