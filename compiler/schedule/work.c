#include "compiler/schedule/work.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>

#include "graph/ops.h"

// In simple vector operations on one element of 32 bits.
enum {
  FUNCTION_COST = 10,
  DIVISION_COST = 3,
  INTEGER_DIVISION_COST = 20,
  COPY_COST = 2,
  SINGLE_COST = 8,  // To move an element by itself, and not in a vector.
  ROW_COST = 16,    // To start a row of a load, a store or a reduction.
  INDEX_COST = 40,
  SORT_COST = 250
};

static double words_of(kerf_dtype dtype) {
  return kerf_dtype_size(dtype) == sizeof(double) ? 2 : 1;
}

static double cost_of_instruction(const kerf_vprogram *program,
                                  const kerf_vinstruction *instruction) {
  kerf_vcode code = instruction->code;
  double words = words_of(instruction->dtype), of_row = ROW_COST / (double)program->columns;
  if (code == KERF_V_CONSTANT || code == KERF_V_TILE) return 0;
  if (code == KERF_V_REDUCE) return words + 3 * of_row;
  if (code == KERF_V_LOAD || code == KERF_V_STORE || code == KERF_V_TAKE) {
    int64_t stride = program->slots[instruction->immediate].column_stride;
    return stride == 1 || (stride == 0 && code != KERF_V_TAKE) ? words + of_row : SINGLE_COST;
  }
  bool is_float = kerf_dtype_is_float(instruction->dtype);
  if (code == KERF_OP_REMAINDER || (code == KERF_OP_DIVIDE && !is_float)) {
    bool by_constant = program->instructions[instruction->b].code == KERF_V_CONSTANT;
    uint64_t divisor = program->instructions[instruction->b].immediate;
    return words * (by_constant && !is_float && !(divisor & (divisor - 1))
                        ? 4
                        : words * INTEGER_DIVISION_COST);
  }
  if (code == KERF_OP_DIVIDE || code == KERF_OP_SQRT || code == KERF_OP_RSQRT)
    return words * words * DIVISION_COST;
  if (code == KERF_OP_SHIFT_LEFT || code == KERF_OP_SHIFT_RIGHT_LOGICAL) return words / 2;
  double rounding = is_float && kerf_dtype_size(instruction->dtype) < sizeof(float) ? 2 : 0;
  return rounding + words * (kerf_vcode_is_function(code) ? FUNCTION_COST * (words + 1) / 2 : 1);
}

// What is the same along a row is computed once for it, in one vector.
static void add_program(kerf_timed_task *task, const kerf_vprogram *program) {
  enum { LANES = 8 };
  double rows = (double)kerf_shape_count(&program->rows), columns = (double)program->columns;
  bool varies[KERF_V_MAX_INSTRUCTIONS];
  for (int i = 0; i < program->instruction_count; i++) {
    const kerf_vinstruction *instruction = &program->instructions[i];
    kerf_vcode code = instruction->code;
    bool has_slot = code == KERF_V_LOAD || code == KERF_V_STORE || code == KERF_V_TAKE;
    const kerf_vslot *slot = has_slot ? &program->slots[instruction->immediate] : NULL;
    bool works = code == KERF_V_TILE || (slot && slot->column_stride);
    for (int k = 0; k < kerf_voperand_count(code); k++)
      works |= varies[kerf_voperand(instruction, k)];
    varies[i] = works && code != KERF_V_REDUCE;
    task->vector_ops +=
        rows * (works ? columns : fmin(columns, LANES)) * cost_of_instruction(program, instruction);
    bool has_rows = slot && (program->rows.rank == 0 || slot->row_strides[program->rows.rank - 1]);
    if (slot && works && (has_rows || code == KERF_V_TAKE))
      task->activation_bytes += rows * columns * (double)kerf_dtype_size(slot->dtype);
  }
}

// Of one element of a packed right operand.
static double packed_size(kerf_arithmetic arithmetic) {
  if (arithmetic == KERF_SCALED_I8 || arithmetic == KERF_EXACT_I8) return 1;
  return kerf_is_narrow(arithmetic) ? sizeof(uint16_t) : (double)kerf_operand_size(arithmetic);
}

static void add_matmul(kerf_timed_task *task, const kerf_matmul *matmul) {
  double batch = (double)kerf_shape_count(&matmul->batch);
  double right = batch * (double)matmul->k * (double)matmul->n;
  add_program(task, &matmul->epilogue);
  task->activation_bytes +=
      batch * (double)matmul->m * (double)matmul->k * (double)kerf_operand_size(matmul->arithmetic);
  *(matmul->packed ? &task->weight_bytes : &task->activation_bytes) +=
      right * packed_size(matmul->arithmetic);
  if (!matmul->packed) task->vector_ops += right * COPY_COST;
}

static void add_convolution(kerf_timed_task *task, const kerf_convolution *convolution) {
  const kerf_sliding *window = &convolution->window;
  int64_t channels = window->channels / convolution->groups;
  task->rate = KERF_RATE_CONVOLUTION;
  task->weight_bytes = kerf_volume(window->size) * (double)(channels * convolution->features) *
                       packed_size(convolution->arithmetic);
  task->activation_bytes =
      (double)window->batch * kerf_volume(window->input) * (double)window->channels * sizeof(float);
  add_program(task, &convolution->epilogue);
}

static double matmul_flops(const kerf_matmul *matmul, int64_t depth) {
  return 2 * (double)kerf_shape_count(&matmul->batch) * (double)matmul->m * (double)depth *
         (double)matmul->n;
}

double kerf_step_flops(const kerf_step *step) {
  // A matmul step may be a piece of its op, or several ops.
  if (step->kind == KERF_STEP_MATMUL) return matmul_flops(&step->matmul, step->matmul.k);
  if (step->kind == KERF_STEP_ROW_MATMUL)
    return matmul_flops(&step->row_matmul.scores,
                        step->row_matmul.scores.k + step->row_matmul.width);
  bool contracts = step->kind == KERF_STEP_CONVOLUTION || step->kind == KERF_STEP_FILTER_GRADIENT ||
                   step->kind == KERF_STEP_ATTENTION || step->kind == KERF_STEP_OP;
  const kerf_op_def *def = contracts && step->op ? kerf_op_def_of(step->op->code) : NULL;
  return def && def->flops ? def->flops(step->op) : 0;
}

static void add_copy(kerf_timed_task *task, double bytes) {
  task->vector_ops = COPY_COST * bytes / sizeof(float);
  task->activation_bytes = 2 * bytes;
}

static bool has_contiguous_rows(const kerf_copy *copy) {
  int d = copy->shape.rank - 1;
  while (d >= 0 && copy->shape.dims[d] == 1) d--;
  return d < 0 || (copy->to_strides[d] == 1 && llabs(copy->from_strides[d]) <= 1);
}

static void add_op(kerf_timed_task *task, const kerf_op *op) {
  assert(op);  // Only copies and branches lack one.
  double elements = 0;
  for (int i = 0; i < op->result_count; i++)
    elements = fmax(elements, (double)kerf_shape_count(&op->results[i]->type.shape));
  // A lookup reads little of its table.
  bool picks = op->code == KERF_OP_GATHER || op->code == KERF_OP_DYNAMIC_SLICE;
  for (int i = picks; i < op->operand_count; i++)
    elements = fmax(elements, (double)kerf_shape_count(&op->operands[i]->type.shape));
  task->vector_ops = COPY_COST * elements;
}

void kerf_describe_work(const kerf_step *step, kerf_timed_task *task) {
  const kerf_sliding *window = &step->pooling.window;
  task->flops = kerf_step_flops(step);
  switch (step->kind) {
    case KERF_STEP_VPROGRAM: add_program(task, &step->vprogram); break;
    case KERF_STEP_MATMUL: add_matmul(task, &step->matmul); break;
    case KERF_STEP_CONVOLUTION: add_convolution(task, &step->convolution); break;
    case KERF_STEP_OP: add_op(task, step->op); break;
    case KERF_STEP_ROW_MATMUL:
      task->rate = KERF_RATE_ATTENTION;
      add_matmul(task, &step->row_matmul.scores);
      break;
    case KERF_STEP_ATTENTION:
      task->rate = KERF_RATE_ATTENTION;
      for (int i = 0; i < step->op->operand_count; i++)
        task->activation_bytes += (double)kerf_type_bytes(&step->op->operands[i]->type);
      break;
    case KERF_STEP_POOLING:
      task->vector_ops = (double)window->batch * (double)window->channels *
                         kerf_volume(window->output) * kerf_volume(window->size);
      break;
    case KERF_STEP_FILTER_GRADIENT: task->rate = KERF_RATE_CONVOLUTION; break;
    case KERF_STEP_UNPOOLING:
      window = &step->unpooling.window;
      add_copy(task, (double)window->batch * (double)window->channels * sizeof(float) *
                         (kerf_volume(window->input) +
                          kerf_volume(window->output) * kerf_volume(window->size)));
      break;
    case KERF_STEP_SCAN: {
      const kerf_scan *scan = &step->scan;
      double elements = (double)(scan->outer * scan->length * scan->inner);
      add_copy(task, elements * (double)kerf_dtype_size(scan->dtype));
      task->vector_ops += elements * ROW_COST / (double)scan->inner;
      break;
    }
    case KERF_STEP_TOP_K: {
      const kerf_top_k *top = &step->top_k;
      double sorted = fmin((double)top->columns,
                           (double)top->k * (1 + 2 * log((double)top->columns / (double)top->k)));
      double cost = fmin(SORT_COST * words_of(top->dtype), ROW_COST * (double)top->columns);
      task->vector_ops = (double)top->rows * (ROW_COST * (double)top->columns + cost * sorted);
      break;
    }
    case KERF_STEP_LOOKUP:
      add_copy(task, (double)kerf_shape_count(&step->lookup.shape) *
                         (double)kerf_dtype_size(step->lookup.dtype));
      add_program(task, &step->lookup.prologue);
      task->vector_ops += INDEX_COST * (double)kerf_shape_count(&step->op->operands[1]->type.shape);
      break;
    case KERF_STEP_COPY:
      add_copy(task, (double)kerf_shape_count(&step->copy.shape) * (double)step->copy.element_size);
      if (!has_contiguous_rows(&step->copy))
        task->vector_ops = SINGLE_COST * (double)kerf_shape_count(&step->copy.shape);
      break;
    case KERF_STEP_TAKE:
      add_copy(task, (double)step->take.index_count * (double)step->take.row_bytes);
      break;
    case KERF_STEP_PACK:
      add_copy(task, (double)kerf_shape_count(&step->pack.batch) * (double)step->pack.k *
                         (double)step->pack.n * sizeof(float));
      break;
    default: break;
  }
}
