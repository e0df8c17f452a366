// Value N is the variable vN.
#include "kernels/gpu/passes.h"

#include <string.h>

#include "graph/ops/common/elementwise.h"
#include "kernels/gpu/text.h"

static bool reduces(kerf_vcode code) { return code == KERF_V_REDUCE; }

static int operands_of(const kerf_vinstruction *instruction, int *operands) {
  for (int k = 0; k < 3; k++) operands[k] = kerf_voperand(instruction, k);
  return kerf_voperand_count(instruction->code);
}

static const kerf_vslot *slot_of(const kerf_gpu_passes *passes, int index) {
  return &passes->program->slots[passes->program->instructions[index].immediate];
}

static void place_instruction(kerf_gpu_passes *passes, int index) {
  const kerf_vinstruction *instruction = &passes->program->instructions[index];
  kerf_vcode code = instruction->code;
  int operands[3], pass = 0;
  bool per_row = code != KERF_V_TILE;
  for (int k = operands_of(instruction, operands) - 1; k >= 0; k--) {
    pass = (int)kerf_max(pass, passes->pass[operands[k]]);
    per_row &= passes->per_row[operands[k]];
  }
  if (code == KERF_V_LOAD || code == KERF_V_STORE)
    per_row &= slot_of(passes, index)->column_stride == 0;
  passes->pass[index] = pass + reduces(code);
  passes->per_row[index] = per_row || reduces(code);
  passes->count = (int)kerf_max(passes->count, passes->pass[index] + 1);
}

kerf_gpu_passes *kerf_gpu_passes_new(kerf_gpu_printer *p, const kerf_vprogram *program) {
  kerf_gpu_passes *passes = KERF_NEW(p->arena, kerf_gpu_passes, 1);
  *passes = (kerf_gpu_passes){p, program, p->buffer_count, 1, "column == 0", "true"};
  for (int s = 0; s < program->slot_count; s++) kerf_gpu_add_buffer(p, program->slots[s].dtype);
  for (int i = 0; i < program->instruction_count; i++) place_instruction(passes, i);
  p->overlapping = program->in_place;
  kerf_gpu_reach(p, kerf_shape_count(&program->rows) * program->columns);
  return passes;
}

static const char *name_of(const kerf_gpu_passes *passes, int value) {
  bool in_array = passes->kept && !passes->per_row[value];
  return KERF_GPU_FORMAT(passes->p, in_array ? "v%d[nth]" : "v%d", value);
}

static const char *slot_index(const kerf_gpu_passes *passes, const kerf_vslot *slot) {
  const kerf_vprogram *program = passes->program;
  return KERF_GPU_FORMAT(
      passes->p, "%s + %s", kerf_gpu_offset(passes->p, "row", &program->rows, slot->row_strides),
      kerf_gpu_offset(passes->p, "column", &KERF_SHAPE(program->columns), &slot->column_stride));
}

static bool is_in_runs(const kerf_gpu_passes *passes, int index) {
  const kerf_vinstruction *instruction = &passes->program->instructions[index];
  return (instruction->code == KERF_V_LOAD || instruction->code == KERF_V_STORE) &&
         passes->in_runs >> instruction->immediate & 1;
}

// Declares the run of a load or a store, and moves it.
static void append_run(const kerf_gpu_passes *passes, int index, kerf_text *fetch,
                       kerf_text *flush) {
  const kerf_vinstruction *instruction = &passes->program->instructions[index];
  const kerf_vslot *slot = slot_of(passes, index);
  size_t words = KERF_GPU_RUN * kerf_dtype_size(slot->dtype) / sizeof(uint32_t);
  bool loads = instruction->code == KERF_V_LOAD;
  kerf_text_printf(fetch, "u32 run%d[%zu] = {0};\n", index, words);
  kerf_text_printf(loads ? fetch : flush, "%s(run%d, %zu, b%d + %s);\n", loads ? "FETCH" : "FLUSH",
                   index, words, passes->first_buffer + (int)instruction->immediate,
                   slot_index(passes, slot));
}

// `form` has the `$word` of the run that holds element `part`, and the element's `$shift` in it.
static const char *in_run(const kerf_gpu_passes *passes, int index, const char *form) {
  int sharing = kerf_dtype_size(slot_of(passes, index)->dtype) == 2 ? 2 : 1;
  return KERF_GPU_FILL(passes->p, form,
                       {"word", KERF_GPU_FORMAT(passes->p, "run%d[part / %d]", index, sharing)},
                       {"shift", sharing == 2 ? "part % 2 * 16" : "0"});
}

static const char *expression(const kerf_gpu_passes *passes, int index) {
  kerf_gpu_printer *p = passes->p;
  const kerf_vinstruction *instruction = &passes->program->instructions[index];
  kerf_dtype to = instruction->dtype;
  if (is_in_runs(passes, index))
    return kerf_gpu_from_bits(p, to, in_run(passes, index, "$word >> $shift"));
  switch (instruction->code) {
    case KERF_V_TILE: return "tile";
    case KERF_V_REDUCE: return kerf_gpu_round(p, to, KERF_GPU_FORMAT(p, "total%d", index));
    case KERF_V_CONSTANT:
      return kerf_gpu_from_bits(p, to,
                                KERF_GPU_FORMAT(p, "0x%" PRIx64 "UL", instruction->immediate));
    case KERF_V_LOAD:
      return kerf_gpu_load(p, passes->first_buffer + (int)instruction->immediate,
                           slot_index(passes, slot_of(passes, index)));
    default: break;
  }
  const char *operands[3] = {0};
  for (int k = 0; k < kerf_voperand_count(instruction->code); k++)
    operands[k] = name_of(passes, kerf_voperand(instruction, k));
  kerf_dtype from = passes->program->instructions[instruction->a].dtype;
  if (instruction->code == KERF_OP_BITCAST)
    return kerf_gpu_from_bits(p, to, kerf_gpu_to_bits(p, from, operands[0]));
  return kerf_gpu_round(
      p, to, kerf_gpu_print_element(p, instruction->code, instruction->attrs, from, operands));
}

static void append_store(const kerf_gpu_passes *passes, int index, kerf_text *to) {
  const kerf_vinstruction *store = &passes->program->instructions[index];
  const kerf_vslot *slot = slot_of(passes, index);
  const char *once = passes->per_row[index] ? passes->leads : "column == 0";
  const char *value = name_of(passes, store->a);
  if (is_in_runs(passes, index))
    kerf_text_printf(to, "%s |= (u32)%s << %s;\n", in_run(passes, index, "$word"),
                     kerf_gpu_to_bits(passes->p, slot->dtype, value),
                     in_run(passes, index, "$shift"));
  else
    kerf_text_printf(to, "if (%s && %s) %s", passes->stores, slot->column_stride ? "true" : once,
                     kerf_gpu_store(passes->p, passes->first_buffer + (int)store->immediate,
                                    slot_index(passes, slot), value));
}

static void append_instruction(const kerf_gpu_passes *passes, int index, kerf_text *to) {
  const kerf_vinstruction *instruction = &passes->program->instructions[index];
  if (instruction->code == KERF_V_STORE)
    append_store(passes, index, to);
  else
    kerf_text_printf(
        to, "%s %s = %s;\n",
        passes->kept && !passes->per_row[index] ? "" : kerf_gpu_type(instruction->dtype),
        name_of(passes, index), expression(passes, index));
}

int kerf_gpu_reductions(const kerf_gpu_passes *passes, int pass, int *instructions) {
  int count = 0;
  for (int i = 0; i < passes->program->instruction_count; i++)
    if (reduces(passes->program->instructions[i].code) && passes->pass[i] == pass + 1)
      instructions[count++] = i;
  return count;
}

// Marks the instructions that the pass's stores and reductions need for each column.
static void mark_needed(const kerf_gpu_passes *passes, int pass, bool *needed) {
  for (int i = passes->program->instruction_count - 1; i >= 0; i--) {
    const kerf_vinstruction *instruction = &passes->program->instructions[i];
    bool is_store = kerf_vstores(instruction->code);
    needed[i] = !passes->per_row[i] && (needed[i] || (is_store && passes->pass[i] == pass));
    if (!needed[i] && !(reduces(instruction->code) && passes->pass[i] == pass + 1)) continue;
    int operands[3];
    for (int k = operands_of(instruction, operands) - 1; k >= 0; k--) needed[operands[k]] = true;
  }
}

static void append_reductions(const kerf_gpu_passes *passes, int pass, int lanes, kerf_text *before,
                              kerf_text *element, kerf_text *after) {
  kerf_gpu_printer *p = passes->p;
  int reductions[KERF_V_MAX_INSTRUCTIONS], count = kerf_gpu_reductions(passes, pass, reductions);
  for (int k = 0; k < count; k++) {
    const kerf_vinstruction *reduction = &passes->program->instructions[reductions[k]];
    const char *total = KERF_GPU_FORMAT(p, "total%d", reductions[k]);
    kerf_opcode combiner = (kerf_opcode)reduction->immediate;
    kerf_dtype dtype = reduction->dtype;
    kerf_text_printf(before, "%s %s = %s;\n", kerf_gpu_type(dtype), total,
                     kerf_gpu_identity(p, combiner, dtype));
    kerf_text_printf(element, "%s = %s;\n", total,
                     kerf_gpu_combined(p, combiner, dtype, total, name_of(passes, reduction->a)));
    kerf_text_printf(after, "%s",
                     KERF_GPU_FILL(p, kerf_gpu_across_text, {"total", total},
                                   {"type", kerf_gpu_type(dtype)}, {"lanes", .number = lanes},
                                   {"combine", kerf_gpu_combined(p, combiner, dtype, "x", "y")}));
  }
}

static const char *text_of(kerf_text text) { return text.length ? text.data : ""; }

kerf_gpu_pass kerf_gpu_print_pass(const kerf_gpu_passes *passes, int pass, int lanes) {
  kerf_arena *arena = passes->p->arena;
  kerf_text before = {arena}, element = {arena}, after = {arena}, fetch = {arena}, flush = {arena};
  bool needed[KERF_V_MAX_INSTRUCTIONS] = {0}, held[KERF_V_MAX_INSTRUCTIONS] = {0};
  mark_needed(passes, pass, needed);
  for (int earlier = 0; passes->kept && earlier < pass; earlier++)
    mark_needed(passes, earlier, held);
  for (int i = 0; i < passes->program->instruction_count; i++) {
    if (passes->per_row[i] && passes->pass[i] == pass) append_instruction(passes, i, &before);
    if (!needed[i] || held[i]) continue;
    if (passes->kept)
      kerf_text_printf(&before, "%s v%d[%d];\n",
                       kerf_gpu_type(passes->program->instructions[i].dtype), i, passes->kept);
    append_instruction(passes, i, &element);
    if (is_in_runs(passes, i)) append_run(passes, i, &fetch, &flush);
  }
  append_reductions(passes, pass, lanes, &before, &element, &after);
  return (kerf_gpu_pass){text_of(before), text_of(element), text_of(after), text_of(fetch),
                         text_of(flush)};
}

void kerf_gpu_add_parts(const kerf_gpu_passes *passes) {
  kerf_gpu_printer *p = passes->p;
  const char *declared = "";
  for (int i = 0; i < passes->program->instruction_count; i++) {
    const kerf_vinstruction *instruction = &passes->program->instructions[i];
    const char *type = kerf_gpu_type(instruction->dtype);
    if (!reduces(instruction->code) || strstr(declared, type)) continue;
    kerf_gpu_add_local(p, type, kerf_gpu_value_size(instruction->dtype),
                       KERF_GPU_FORMAT(p, "parts_%s", type), KERF_GPU_MAX_GROUP_SIZE);
    declared = KERF_GPU_FORMAT(p, "%s %s", declared, type);
  }
}

const char *kerf_gpu_print_epilogue(const kerf_gpu_passes *passes, const char *row,
                                    const char *column, const char *tile) {
  kerf_gpu_pass pass = kerf_gpu_print_pass(passes, 0, 1);
  // The caller's expressions may use variables with the same names.
  return KERF_GPU_FILL(passes->p,
                       "const ix its_row = $row, its_column = $column;\n"
                       "{\n"
                       "const ix row = its_row, column = its_column;\n"
                       "const float tile = $tile;\n"
                       "$before$element"
                       "}\n",
                       {"row", row}, {"column", column}, {"tile", tile}, {"before", pass.before},
                       {"element", pass.element});
}
