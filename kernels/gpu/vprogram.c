// A vector program as a kernel of its own: elementwise chains, softmax and normalization.
#include "kernels/gpu/passes.h"

// A work-item keeps up to this many columns, or runs, in registers from one pass to the next.
enum { MOST_KEPT = 8, MOST_KEPT_RUNS = 3 };
// Few rows that are longer than this are cut into spans for several groups, with a kernel for each
// pass. A group reads back one total of a span on each of its work-items.
enum { SPAN_COLUMNS = 8192, MOST_SPANS = KERF_GPU_MAX_GROUP_SIZE };

// A group's block of the domain, if a slot is transposed. Eight floats are a sector of memory.
enum { BLOCK_COLUMNS = 8, BLOCK_ROWS = KERF_GPU_MAX_GROUP_SIZE / BLOCK_COLUMNS };

// The dimension of the rows along which a slot is dense while its columns lie apart, or -1.
static int transposed_dim(const kerf_vprogram *program) {
  for (int s = 0; s < program->slot_count && program->columns >= BLOCK_COLUMNS; s++)
    for (int d = 0; d < program->rows.rank; d++)
      if (program->slots[s].row_strides[d] == 1 && program->rows.dims[d] >= BLOCK_ROWS / 2 &&
          program->slots[s].column_stride >= BLOCK_COLUMNS)
        return d;
  return -1;
}

// Blocks keep the accesses to both kinds of slot coalesced.
static const kerf_gpu_kernel *print_blocks(kerf_gpu_passes *passes, int dim) {
  kerf_gpu_printer *p = passes->p;
  const kerf_vprogram *program = passes->program;
  int64_t strides[KERF_MAX_RANK], size = program->rows.dims[dim];
  kerf_shape_strides(&program->rows, strides);
  kerf_shape blocks = KERF_SHAPE(kerf_shape_count(&program->rows) / size / strides[dim],
                                 kerf_ceil_div(size, BLOCK_ROWS), strides[dim],
                                 kerf_ceil_div(program->columns, BLOCK_COLUMNS));
  const char *body =
      KERF_GPU_FILL(p,
                    "const ix along = $block_row * $block_rows + ITEM / $block_columns;\n"
                    "const ix row = ($outer * $size + along) * $stride + $inner;\n"
                    "const ix column = $block_column * $block_columns + ITEM % $block_columns;\n"
                    "if (along >= $size || column >= $columns) return;\n"
                    "$element",
                    {"outer", kerf_gpu_coordinate(p, "GROUP", &blocks, 0)},
                    {"block_row", kerf_gpu_coordinate(p, "GROUP", &blocks, 1)},
                    {"inner", kerf_gpu_coordinate(p, "GROUP", &blocks, 2)},
                    {"block_column", kerf_gpu_coordinate(p, "GROUP", &blocks, 3)},
                    {"block_rows", .number = BLOCK_ROWS},
                    {"block_columns", .number = BLOCK_COLUMNS}, {"size", .number = size},
                    {"stride", .number = strides[dim]}, {"columns", .number = program->columns},
                    {"element", kerf_gpu_print_epilogue(passes, "row", "column", "0")});
  return kerf_gpu_end(p, "blocks", kerf_shape_count(&blocks), KERF_GPU_MAX_GROUP_SIZE, body);
}

// All or none of the slots that move along a row, since single elements would then lie apart.
static uint32_t slots_in_runs(const kerf_vprogram *program, uint32_t aligned) {
  uint32_t slots = 0;
  for (int s = 0; s < program->slot_count; s++) {
    const kerf_vslot *slot = &program->slots[s];
    if (slot->column_stride == 0) continue;
    int64_t steps = program->columns;
    for (int d = 0; d < program->rows.rank; d++) steps |= slot->row_strides[d];
    bool has_type = kerf_dtype_size(slot->dtype) == 4 || kerf_dtype_size(slot->dtype) == 2;
    if (!has_type || slot->column_stride != 1 || steps % KERF_GPU_RUN || !(aligned >> s & 1))
      return 0;
    slots |= 1U << s;
  }
  return slots;
}

static int run_of(const kerf_gpu_passes *passes) { return passes->in_runs ? KERF_GPU_RUN : 1; }

// A pass's work on the work-item's run number `turn`, which starts at the column `first`.
static const char *print_run(const kerf_gpu_passes *passes, kerf_gpu_pass pass) {
  return KERF_GPU_FILL(passes->p,
                       "const ix column = first;\n"
                       "$fetch\n"
                       "UNROLL for (int part = 0; part < $run; part++) {\n"
                       "const ix nth = turn * $run + part, column = first + part;\n"
                       "$element"
                       "}\n"
                       "$flush",
                       {"run", .number = run_of(passes)}, {"fetch", pass.fetch},
                       {"element", pass.element}, {"flush", pass.flush});
}

static const kerf_gpu_kernel *print_elementwise(kerf_gpu_passes *passes) {
  kerf_gpu_printer *p = passes->p;
  int dim = transposed_dim(passes->program);
  if (dim >= 0) return print_blocks(passes, dim);
  kerf_shape runs = KERF_SHAPE(kerf_shape_count(&passes->program->rows),
                               passes->program->columns / run_of(passes));
  kerf_gpu_pass pass = kerf_gpu_print_pass(passes, 0, 1);
  pass.element = KERF_GPU_FORMAT(p, "%s%s", pass.before, pass.element);
  return kerf_gpu_end_map(p, "elementwise", kerf_shape_count(&runs),
                          KERF_GPU_FORMAT(p, "const ix row = %s, first = %s * %d;\n%s",
                                          kerf_gpu_coordinate(p, "index", &runs, 0),
                                          kerf_gpu_coordinate(p, "index", &runs, 1), run_of(passes),
                                          print_run(passes, pass)));
}

static const kerf_gpu_kernel *print_rows(kerf_gpu_passes *passes) {
  kerf_gpu_printer *p = passes->p;
  int64_t rows = kerf_shape_count(&passes->program->rows), columns = passes->program->columns;
  int64_t runs = columns / run_of(passes), most = passes->in_runs ? MOST_KEPT_RUNS : MOST_KEPT;
  // At least eight lanes, which read a whole sector of memory.
  int lanes = kerf_gpu_power_of_two(kerf_max(kerf_ceil_div(runs, most), kerf_min(runs, 8)),
                                    KERF_GPU_MAX_GROUP_SIZE);
  int size = kerf_gpu_power_of_two(kerf_max(rows * lanes, 32), KERF_GPU_MAX_GROUP_SIZE);
  int64_t turns = kerf_ceil_div(runs, lanes);
  passes->kept = turns <= most ? (int)turns * run_of(passes) : 0;
  passes->leads = "live && lane == 0";
  const char *body = KERF_GPU_FILL(p,
                                   "const int lane = ITEM % $lanes;\n"
                                   "const ix wanted = GROUP * $group_rows + ITEM / $lanes;\n"
                                   "const ix row = LEAST(wanted, $rows - 1);\n"
                                   "const bool live = row == wanted;\n",
                                   {"lanes", .number = lanes}, {"rows", .number = rows},
                                   {"group_rows", .number = size / lanes});
  for (int i = 0; i < passes->count; i++) {
    kerf_gpu_pass pass = kerf_gpu_print_pass(passes, i, lanes);
    body =
        KERF_GPU_FILL(p,
                      "$body$before"
                      "$unroll for (ix turn = 0; turn < $turns; turn++) {\n"
                      "const ix first = (turn * $lanes + lane) * $run;\n"
                      "if (live && first < $columns) {\n$element}\n"
                      "}\n"
                      "$after",
                      {"body", body}, {"before", pass.before}, {"element", print_run(passes, pass)},
                      {"run", .number = run_of(passes)}, {"after", pass.after},
                      {"unroll", passes->kept ? "UNROLL" : ""}, {"turns", .number = turns},
                      {"lanes", .number = lanes}, {"columns", .number = columns});
  }
  kerf_gpu_add_parts(passes);
  return kerf_gpu_end(p, "rows", kerf_ceil_div(rows, size / lanes), size, body);
}

// Applies `form` to each reduction of a pass, with its $total and its $totals in the scratch.
static const char *for_each_total(const kerf_gpu_passes *passes, int pass,
                                  const char *const *totals, int64_t spans, const char *form) {
  kerf_gpu_printer *p = passes->p;
  int reductions[KERF_V_MAX_INSTRUCTIONS], count = kerf_gpu_reductions(passes, pass, reductions);
  const char *text = "";
  for (int k = 0; k < count; k++)
    text = KERF_GPU_FORMAT(
        p, "%s%s", text,
        KERF_GPU_FILL(p, form, {"total", KERF_GPU_FORMAT(p, "total%d", reductions[k])},
                      {"totals", totals[reductions[k]]}, {"spans", .number = spans}));
  return text;
}

static void print_span_pass(kerf_gpu_passes *passes, int current, const char *const *totals,
                            int64_t spans) {
  kerf_gpu_printer *p = passes->p;
  const char *recalled = "";
  passes->stores = "false";
  for (int i = 0; i < current; i++) {
    kerf_gpu_pass pass = kerf_gpu_print_pass(passes, i, KERF_GPU_MAX_GROUP_SIZE);
    const char *read = for_each_total(
        passes, i, totals, spans, "if (ITEM < $spans) $total = $totals[row * $spans + ITEM];\n");
    recalled = KERF_GPU_FORMAT(p, "%s%s%s%s", recalled, pass.before, read, pass.after);
  }
  passes->stores = "true";
  kerf_gpu_pass pass = kerf_gpu_print_pass(passes, current, KERF_GPU_MAX_GROUP_SIZE);
  const char *write =
      for_each_total(passes, current, totals, spans, "if (ITEM == 0) $totals[GROUP] = $total;\n");
  const char *body = KERF_GPU_FILL(
      p,
      "const ix row = GROUP / $spans, span = GROUP % $spans;\n"
      "$recalled$before\n"
      "for (ix column = span * 256 + ITEM; column < $columns; column += $spans * 256) {\n"
      "$element}\n"
      "$after$write",
      {"spans", .number = spans}, {"columns", .number = passes->program->columns},
      {"recalled", recalled}, {"before", pass.before}, {"element", pass.element},
      {"after", pass.after}, {"write", write});
  kerf_gpu_add_parts(passes);
  kerf_gpu_end(p, "spans", kerf_shape_count(&passes->program->rows) * spans,
               KERF_GPU_MAX_GROUP_SIZE, body);
}

static const kerf_gpu_kernel *print_spans(kerf_gpu_passes *passes, int64_t spans) {
  const char *totals[KERF_V_MAX_INSTRUCTIONS] = {0};
  int64_t groups = kerf_shape_count(&passes->program->rows) * spans;
  for (int pass = 0; pass < passes->count; pass++) {
    int reductions[KERF_V_MAX_INSTRUCTIONS], count = kerf_gpu_reductions(passes, pass, reductions);
    for (int k = 0; k < count; k++) {
      kerf_dtype dtype = passes->program->instructions[reductions[k]].dtype;
      totals[reductions[k]] =
          kerf_gpu_add_scratch(passes->p, kerf_gpu_type(dtype), kerf_gpu_value_size(dtype), groups);
    }
  }
  passes->leads = "span == 0 && ITEM == 0";
  for (int pass = 0; pass < passes->count; pass++) print_span_pass(passes, pass, totals, spans);
  return passes->p->first;
}

const kerf_gpu_kernel *kerf_gpu_plan_vprogram(kerf_arena *arena, const kerf_vprogram *program,
                                              uint32_t aligned) {
  kerf_gpu_printer *p = kerf_gpu_printer_new(arena);
  kerf_gpu_passes *passes = kerf_gpu_passes_new(p, program);
  int64_t spans = kerf_min(kerf_min(program->columns / SPAN_COLUMNS, MOST_SPANS),
                           2 * KERF_GPU_ENOUGH_GROUPS / kerf_shape_count(&program->rows));
  if (passes->count > 1 && spans > 1) return print_spans(passes, spans);
  passes->in_runs = slots_in_runs(program, aligned);
  return passes->count == 1 ? print_elementwise(passes) : print_rows(passes);
}
