// A schedule as text, for --dump-ir.
#include "base/text.h"
#include "compiler/schedule/steps.h"
#include "graph/ops.h"

const char *kerf_step_name(const kerf_step *step) {
  static const char *const names[] = {[KERF_STEP_VPROGRAM] = "vector",
                                      [KERF_STEP_COPY] = "copy",
                                      [KERF_STEP_TAKE] = "take",
                                      [KERF_STEP_PACK] = "pack",
                                      [KERF_STEP_MATMUL] = "matmul",
                                      [KERF_STEP_ROW_MATMUL] = "row_matmul",
                                      [KERF_STEP_ATTENTION] = "attention",
                                      [KERF_STEP_TABLE] = "table",
                                      [KERF_STEP_CONVOLUTION] = "convolution",
                                      [KERF_STEP_POOLING] = "pooling",
                                      [KERF_STEP_LOOKUP] = "lookup",
                                      [KERF_STEP_SCAN] = "scan",
                                      [KERF_STEP_TOP_K] = "top_k",
                                      [KERF_STEP_FILTER_GRADIENT] = "filter_gradient",
                                      [KERF_STEP_UNPOOLING] = "unpooling",
                                      [KERF_STEP_UPLOAD] = "upload",
                                      [KERF_STEP_DOWNLOAD] = "download",
                                      [KERF_STEP_BRANCH] = "branch",
                                      [KERF_STEP_FENCE] = "fence",
                                      [KERF_STEP_LABEL] = "label"};
  if (step->kind == KERF_STEP_ROW_MATMUL && step->row_matmul.width) return "attention";
  return names[step->kind] ? names[step->kind] : kerf_op_def_of(step->op->code)->name;
}

static void print_program(kerf_text *text, const kerf_vprogram *program) {
  const char *separator = " {";
  for (int i = 0; i < program->instruction_count; i++) {
    const kerf_vinstruction *instruction = &program->instructions[i];
    if (instruction->code == KERF_V_REDUCE)
      kerf_text_printf(text, "%sreduce_%s", separator,
                       kerf_op_def_of(instruction->immediate)->name);
    else if (instruction->code == KERF_V_TAKE)
      kerf_text_printf(text, "%sgather", separator);
    else if (instruction->code < KERF_OP_COUNT)
      kerf_text_printf(text, "%s%s", separator, kerf_op_def_of(instruction->code)->name);
    else
      continue;
    separator = ", ";
  }
  if (*separator == ',') kerf_text_printf(text, "}");
}

const char *kerf_print_schedule(const kerf_schedule *schedule) {
  kerf_text text = {schedule->scratch};
  kerf_text_printf(&text, "// step: kernel {fused ops} buffers, as %%number[bytes]+offset\n");
  for (int i = 0; i < schedule->steps.count; i++) schedule->steps.at[i]->position = i;
  for (int i = 0; i < schedule->steps.count; i++) {
    kerf_step *step = schedule->steps.at[i];
    const char *verb = step->kind == KERF_STEP_START  ? "start "
                       : step->kind == KERF_STEP_WAIT ? "wait for "
                                                      : "";
    kerf_text_printf(&text, "%d: %s%s", i, verb, kerf_step_name(step));
    const kerf_vprogram *program = kerf_step_program(step);
    if (program) print_program(&text, program);
    for (const kerf_ref *ref = step->refs.at; ref < step->refs.at + step->refs.count; ref++) {
      if (ref->buffer)
        kerf_text_printf(&text, " %%%d[%zu]", ref->buffer->number, ref->buffer->bytes);
      if (ref->offset) kerf_text_printf(&text, "+%" PRId64, ref->offset);
    }
    for (int t = 0; step->kind == KERF_STEP_BRANCH && t < step->branch.count; t++)
      kerf_text_printf(&text, " -> %d", step->branch.targets[t]->position);
    if (step->op && step->op->scope) kerf_text_printf(&text, "  // %s", step->op->scope);
    kerf_text_printf(&text, "\n");
  }
  return text.data;
}
