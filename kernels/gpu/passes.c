// Value N is the u32 variable vN. Compilers remove the casts to float and back.
#include "kernels/gpu/passes.h"

#include <string.h>

#include "kernels/gpu/text.h"

// Operands are $a, $b and $c as bits, and $x and $y as floats.
static const char *const float_forms[KERF_V_CODE_COUNT] = {
    [KERF_V_TILE] = "tile",
    [KERF_V_ADD] = "$x + $y",
    [KERF_V_SUBTRACT] = "$x - $y",
    [KERF_V_MULTIPLY] = "$x * $y",
    [KERF_V_DIVIDE] = "$x / $y",
    [KERF_V_MAX] = "maximum_float($x, $y)",
    [KERF_V_MIN] = "minimum_float($x, $y)",
    [KERF_V_SQRT] = "sqrt($x)",
    [KERF_V_RSQRT] = "1.0f / sqrt($x)",
    [KERF_V_FLOOR] = "floor($x)",
    [KERF_V_CEIL] = "ceil($x)",
    [KERF_V_ROUND_EVEN] = "rint($x)",
    [KERF_V_ROUND_AWAY] = "round($x)",
    [KERF_V_EXP] = "exp($x)",
    [KERF_V_LOG] = "log($x)",
    [KERF_V_TANH] = "tanh_float($x)",
    [KERF_V_LOGISTIC] = "logistic_float($x)",
    [KERF_V_ERF] = "erf($x)",
    [KERF_V_ERFC] = "erfc($x)",
    [KERF_V_ROUND_TO_F16] = "from_f16(to_f16($x))",
    [KERF_V_ROUND_TO_BF16] = "from_bf16(to_bf16($x))",
    [KERF_V_INT_TO_FLOAT] = "(float)(i32)$a",
};
static const char *const bit_forms[KERF_V_CODE_COUNT] = {
    [KERF_V_NEGATE] = "$a ^ 0x80000000u",
    [KERF_V_ABS] = "$a & 0x7fffffffu",
    [KERF_V_EQUAL] = "$x == $y",
    [KERF_V_NOT_EQUAL] = "$x != $y",
    [KERF_V_LESS] = "$x < $y",
    [KERF_V_LESS_EQUAL] = "$x <= $y",
    [KERF_V_INT_ADD] = "$a + $b",
    [KERF_V_INT_SUBTRACT] = "$a - $b",
    [KERF_V_INT_MULTIPLY] = "$a * $b",
    [KERF_V_AND] = "$a & $b",
    [KERF_V_OR] = "$a | $b",
    [KERF_V_XOR] = "$a ^ $b",
    [KERF_V_SHIFT_LEFT] = "$b > 31 ? 0 : $a << $b",
    [KERF_V_SHIFT_RIGHT_LOGICAL] = "$b > 31 ? 0 : $a >> $b",
    [KERF_V_SHIFT_RIGHT_ARITHMETIC] = "(i32)$a >> LEAST($b, 31)",
    [KERF_V_INT_EQUAL] = "$a == $b",
    [KERF_V_INT_LESS] = "(i32)$a < (i32)$b",
    [KERF_V_INT_MAX] = "MOST((i32)$a, (i32)$b)",
    [KERF_V_INT_MIN] = "LEAST((i32)$a, (i32)$b)",
    [KERF_V_FLOAT_TO_INT] = "$x >= 0x1p31f ? 0x7fffffff : $x == $x ? (i32)fmax($x, -0x1p31f) : 0",
    [KERF_V_SELECT] = "$a ? $b : $c",
};

static bool reduces(kerf_vcode code) { return code >= KERF_V_ROW_SUM && code <= KERF_V_ROW_MIN; }

static kerf_vcode combiner_of(kerf_vcode code) {
  if (!reduces(code)) return code;
  return code == KERF_V_ROW_SUM ? KERF_V_ADD : code == KERF_V_ROW_MAX ? KERF_V_MAX : KERF_V_MIN;
}

const char *kerf_gpu_combined(kerf_gpu_printer *p, kerf_vcode code, const char *x, const char *y) {
  return KERF_GPU_FILL(p, float_forms[combiner_of(code)], {"x", x}, {"y", y});
}

const char *kerf_gpu_identity(kerf_vcode code) {
  code = combiner_of(code);
  return code == KERF_V_ADD ? "-0.0f" : code == KERF_V_MAX ? "-INFINITY" : "INFINITY";
}

static int operands_of(const kerf_vinstruction *instruction, int *operands) {
  kerf_vcode code = instruction->code;
  operands[0] = instruction->a;
  operands[1] = instruction->b;
  operands[2] = instruction->c;
  if (code < KERF_V_STORE) return 0;
  if (code < KERF_V_ADD) return 1;
  const char *form = float_forms[code] ? float_forms[code] : bit_forms[code];
  return strstr(form, "$c") ? 3 : strstr(form, "$b") || strstr(form, "$y") ? 2 : 1;
}

static const kerf_vslot *slot_of(const kerf_gpu_passes *passes, int index) {
  return &passes->program->slots[passes->program->instructions[index].immediate];
}

static void place_instruction(kerf_gpu_passes *passes, int index) {
  const kerf_vinstruction *instruction = &passes->program->instructions[index];
  kerf_vcode code = instruction->code;
  int operands[3], pass = 0;
  bool per_row = code != KERF_V_TILE && code != KERF_V_STORE_TILE;
  for (int k = operands_of(instruction, operands) - 1; k >= 0; k--) {
    pass = (int)kerf_max(pass, passes->pass[operands[k]]);
    per_row &= passes->per_row[operands[k]];
  }
  if (code == KERF_V_LOAD || code == KERF_V_STORE)
    per_row &= slot_of(passes, index)->column_stride == 0;
  passes->pass[index] = code == KERF_V_STORE_TILE ? passes->count - 1 : pass + reduces(code);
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

static const char *bits_of(const kerf_gpu_passes *passes, int value) {
  bool in_array = passes->kept && !passes->per_row[value];
  return KERF_GPU_FORMAT(passes->p, in_array ? "v%d[nth]" : "v%d", value);
}

static const char *float_of(const kerf_gpu_passes *passes, int value) {
  return KERF_GPU_FORMAT(passes->p, "as_float(%s)", bits_of(passes, value));
}

static const char *slot_index(const kerf_gpu_passes *passes, const kerf_vslot *slot) {
  const kerf_vprogram *program = passes->program;
  return KERF_GPU_FORMAT(
      passes->p, "%s + %s", kerf_gpu_offset(passes->p, "row", &program->rows, slot->row_strides),
      kerf_gpu_offset(passes->p, "column", &KERF_SHAPE(program->columns), &slot->column_stride));
}

static const char *expression(const kerf_gpu_passes *passes, int index) {
  kerf_gpu_printer *p = passes->p;
  const kerf_vinstruction *instruction = &passes->program->instructions[index];
  kerf_vcode code = instruction->code;
  if (code == KERF_V_CONSTANT) return KERF_GPU_FORMAT(p, "0x%" PRIx32 "u", instruction->immediate);
  if (reduces(code)) return KERF_GPU_FORMAT(p, "as_uint(total%d)", index);
  if (code == KERF_V_LOAD) {
    const kerf_vslot *slot = slot_of(passes, index);
    const char *value = kerf_gpu_load(p, passes->first_buffer + (int)instruction->immediate,
                                      slot_index(passes, slot));
    return kerf_dtype_is_float(slot->dtype) ? KERF_GPU_FORMAT(p, "as_uint(%s)", value) : value;
  }
  const char *form =
      bit_forms[code] ? bit_forms[code] : KERF_GPU_FORMAT(p, "as_uint(%s)", float_forms[code]);
  int at[3];
  for (int k = operands_of(instruction, at); k < 3; k++) at[k] = 0;
  return KERF_GPU_FILL(p, form, {"a", bits_of(passes, at[0])}, {"b", bits_of(passes, at[1])},
                       {"c", bits_of(passes, at[2])}, {"x", float_of(passes, at[0])},
                       {"y", float_of(passes, at[1])});
}

static void append_store(const kerf_gpu_passes *passes, int index, kerf_text *to) {
  const kerf_vinstruction *store = &passes->program->instructions[index];
  const kerf_vslot *slot = slot_of(passes, index);
  const char *once = passes->per_row[index] ? passes->leads : "column == 0";
  const char *value = (kerf_dtype_is_float(slot->dtype) ? float_of : bits_of)(passes, store->a);
  kerf_text_printf(to, "if (%s && %s) %s", passes->stores, slot->column_stride ? "true" : once,
                   kerf_gpu_store(passes->p, passes->first_buffer + (int)store->immediate,
                                  slot_index(passes, slot), value));
}

static void append_instruction(const kerf_gpu_passes *passes, int index, kerf_text *to) {
  const kerf_vinstruction *instruction = &passes->program->instructions[index];
  if (instruction->code == KERF_V_STORE)
    append_store(passes, index, to);
  else if (instruction->code == KERF_V_STORE_TILE)
    kerf_text_printf(to, "tile = %s;\n", float_of(passes, instruction->a));
  else
    kerf_text_printf(to, "%s%s = %s;\n",
                     passes->kept && !passes->per_row[index] ? "" : "const u32 ",
                     bits_of(passes, index), expression(passes, index));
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
    bool is_store = instruction->code == KERF_V_STORE || instruction->code == KERF_V_STORE_TILE;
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
    kerf_text_printf(before, "float %s = %s;\n", total, kerf_gpu_identity(reduction->code));
    kerf_text_printf(element, "%s = %s;\n", total,
                     kerf_gpu_combined(p, reduction->code, total, float_of(passes, reduction->a)));
    kerf_text_printf(
        after, "%s",
        KERF_GPU_FILL(p, kerf_gpu_across_text, {"total", total}, {"lanes", .number = lanes},
                      {"combine", kerf_gpu_combined(p, reduction->code, "x", "y")}));
  }
}

kerf_gpu_pass kerf_gpu_print_pass(const kerf_gpu_passes *passes, int pass, int lanes) {
  kerf_arena *arena = passes->p->arena;
  kerf_text before = {arena}, element = {arena}, after = {arena};
  bool needed[KERF_V_MAX_INSTRUCTIONS] = {0}, held[KERF_V_MAX_INSTRUCTIONS] = {0};
  mark_needed(passes, pass, needed);
  for (int earlier = 0; passes->kept && earlier < pass; earlier++)
    mark_needed(passes, earlier, held);
  for (int i = 0; i < passes->program->instruction_count; i++) {
    if (passes->per_row[i] && passes->pass[i] == pass) append_instruction(passes, i, &before);
    if (!needed[i] || held[i]) continue;
    if (passes->kept) kerf_text_printf(&before, "u32 v%d[%d];\n", i, passes->kept);
    append_instruction(passes, i, &element);
  }
  append_reductions(passes, pass, lanes, &before, &element, &after);
  return (kerf_gpu_pass){before.length ? before.data : "", element.length ? element.data : "",
                         after.length ? after.data : ""};
}

void kerf_gpu_add_parts(kerf_gpu_printer *p) {
  kerf_gpu_add_local(p, "float", sizeof(float), "parts", KERF_GPU_MAX_GROUP_SIZE);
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
