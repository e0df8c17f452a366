// Reductions along dimensions and over windows, with any body, and the gradient of a pooling.
#include "backends/gpu/print/families.h"
#include "backends/gpu/print/windows.h"
#include "kernels/gpu/fold.h"

// Whether a body only chooses between its two sides, as argmax does.
static bool only_chooses(const kerf_block *body) {
  int width = body->results.count;
  for (int i = 0; i < width; i++) {
    const kerf_op *last = body->results.at[i]->op;
    if (!last || (last->code != KERF_OP_SELECT && last->code != KERF_OP_MAXIMUM &&
                  last->code != KERF_OP_MINIMUM))
      return false;
    for (int k = last->operand_count - 2; k < last->operand_count; k++)
      if (last->operands[k]->op || last->operands[k]->index % width != i) return false;
  }
  return true;
}

static bool find_combiner(const kerf_op *op, kerf_opcode *combiner) {
  if (op->region_count) return kerf_region_combiner(op->regions[0], combiner);
  *combiner = op->code == KERF_OP_POOL ? op->attrs->pool.combiner : op->attrs->combine.combiner;
  return true;
}

// Any other body may not be associative, so it sees the elements in the reference's order.
static void set_combining(kerf_gpu_printer *p, const kerf_op *op, kerf_gpu_fold *fold) {
  const char *args[KERF_GPU_MAX_BUFFERS] = {0};
  for (int i = 0; i < 2 * fold->width; i++)
    args[i] = KERF_GPU_FORMAT(p, i < fold->width ? "s%d" : "x%d", i % fold->width);
  kerf_opcode combiner;
  if (find_combiner(op, &combiner)) {
    fold->order = KERF_GPU_COMMUTATIVE;
    fold->combine = KERF_GPU_FORMAT(
        p, "s0 = %s;\n", kerf_gpu_print_element(p, combiner, NULL, fold->dtypes[0], args));
  } else {
    fold->order = only_chooses(op->regions[0]) ? KERF_GPU_ASSOCIATIVE : KERF_GPU_IN_ORDER;
    fold->combine = kerf_gpu_print_region(p, op->regions[0], args, args);
  }
}

static const char *initial_value(kerf_gpu_printer *p, const kerf_op *op, int result) {
  kerf_dtype dtype = op->results[result]->type.dtype;
  kerf_opcode combiner;
  if (op->region_count) return kerf_gpu_load_as(p, dtype, op->result_count + result, "0");
  find_combiner(op, &combiner);
  return kerf_gpu_literal(p, dtype, kerf_combiner_identity(combiner, dtype));
}

// Each output folds the `length` elements at `place`, and the initial value where there is none.
static const kerf_gpu_kernel *print_fold(kerf_gpu_printer *p, const kerf_op *op, int64_t length,
                                         kerf_gpu_tap place, bool deep) {
  kerf_text start = {p->arena}, load = {p->arena}, store = {p->arena};
  for (int i = 0; i < op->result_count; i++) {
    const char *initial = initial_value(p, op, i);
    kerf_text_printf(&start, "s%d = %s;\n", i, initial);
    kerf_text_printf(&load, "x%d = %s ? %s : %s;\n", i, place.inside,
                     kerf_gpu_load_as(p, op->results[i]->type.dtype, i, place.offset), initial);
    kerf_text_printf(
        &store, "%s",
        kerf_gpu_store(p, kerf_gpu_result_buffer(op, i), "output", KERF_GPU_FORMAT(p, "s%d", i)));
  }
  kerf_gpu_fold fold = {.kind = kerf_op_def_of(op->code)->name,
                        .outputs = kerf_shape_count(&op->results[0]->type.shape),
                        .length = length,
                        .width = op->result_count,
                        .dtypes = &p->dtypes[kerf_gpu_result_buffer(op, 0)],
                        .deep = deep,
                        .start = start.data,
                        .load = load.data,
                        .store = store.data};
  set_combining(p, op, &fold);
  return kerf_gpu_print_fold(p, &fold);
}

const kerf_gpu_kernel *kerf_gpu_print_reduce(kerf_gpu_printer *p, const kerf_op *op) {
  const kerf_shape *input = kerf_operand_shape(op, 0);
  const kerf_list *dims = op->region_count ? &op->attrs->dims : &op->attrs->combine.dims;
  kerf_list kept = kerf_other_dims(input->rank, dims, NULL);
  kerf_list reduced = kerf_other_dims(input->rank, &kept, NULL);
  kerf_shape run = kerf_select_dims(input, &reduced);
  const char *offset =
      KERF_GPU_FORMAT(p, "%s + %s", kerf_gpu_offset_along(p, "output", input, &kept),
                      kerf_gpu_offset_along(p, "element", input, &reduced));
  int last = input->rank - 1;
  while (last > 0 && input->dims[last] == 1) last--;
  return print_fold(p, op, kerf_shape_count(&run), (kerf_gpu_tap){"true", offset},
                    kerf_list_has(dims, last));
}

static kerf_gpu_window window_of(const kerf_op *op, const kerf_shape *output) {
  const kerf_window *from = op->code == KERF_OP_POOL ? &op->attrs->pool.window : &op->attrs->window;
  const kerf_shape *input = kerf_operand_shape(op, 0);
  kerf_gpu_window window = {0};
  for (int d = 0; d < input->rank; d++)
    kerf_gpu_add_sliding_dim(&window, from, d, input->dims[d], output->dims[d]);
  return window;
}

const kerf_gpu_kernel *kerf_gpu_print_reduce_window(kerf_gpu_printer *p, const kerf_op *op) {
  kerf_gpu_window window = window_of(op, &op->results[0]->type.shape);
  return print_fold(p, op, kerf_shape_count(&window.size),
                    kerf_gpu_print_tap(p, &window, "output", "element"),
                    window.size.rank > 0 && window.size.dims[window.size.rank - 1] > 1);
}

// Notes the offset of the element that each window selects, or -1.
static void print_selection(kerf_gpu_printer *p, const kerf_op *op, const kerf_gpu_window *window,
                            const char *selected) {
  kerf_gpu_tap tap = kerf_gpu_print_tap(p, window, "index", "tap");
  const char *args[] = {kerf_gpu_load(p, 0, "best"), kerf_gpu_load(p, 0, "candidate")};
  const char *body = KERF_GPU_FILL(
      p,
      "ix best = -1;\n"
      "for (ix tap = 0; tap < $taps; tap++) {\n"
      "if (!($inside)) continue;\n"
      "const ix candidate = $offset;\n"
      "u32 keeps = 0;\n"
      "if (best >= 0) $compare\n"
      "if (!keeps) best = candidate;\n"
      "}\n"
      "$selected[index] = best;\n",
      {"taps", .number = kerf_shape_count(&window->size)}, {"inside", tap.inside},
      {"offset", tap.offset}, {"selected", selected},
      {"compare", kerf_gpu_print_region(p, op->regions[0], args, (const char *[]){"keeps"})});
  kerf_gpu_end_map(p, "select", kerf_shape_count(&window->output), body);
}

// Works out the `source`: the window that has its `tap` on the element `index`, if there is one.
static const char *print_source(kerf_gpu_printer *p, const kerf_gpu_window *window) {
  const char *text = "ix source = 0, reach;\n";
  for (int d = 0; d < window->input.rank; d++)
    text = KERF_GPU_FILL(
        p,
        "$text reach = $at * $spread + $padding - $tap * $dilation;\n"
        "if (reach < 0 || reach % $stride != 0 || reach / $stride >= $positions) continue;\n"
        "source = source * $positions + reach / $stride;\n",
        {"text", text}, {"at", kerf_gpu_coordinate(p, "index", &window->input, d)},
        {"tap", kerf_gpu_coordinate(p, "tap", &window->size, d)},
        {"spread", .number = window->input_dilations[d]}, {"padding", .number = window->padding[d]},
        {"dilation", .number = window->dilations[d]}, {"stride", .number = window->strides[d]},
        {"positions", .number = window->output.dims[d]});
  return text;
}

// Each element then collects from the windows that selected it. Later taps mean earlier windows.
const kerf_gpu_kernel *kerf_gpu_print_select_and_scatter(kerf_gpu_printer *p, const kerf_op *op) {
  kerf_gpu_window window = window_of(op, kerf_operand_shape(op, 1));
  kerf_dtype dtype = op->results[0]->type.dtype;
  const char *selected = kerf_gpu_add_scratch(p, "i64", sizeof(int64_t),
                                              kerf_max(kerf_shape_count(&window.output), 1));
  print_selection(p, op, &window, selected);
  const char *args[] = {"total", kerf_gpu_load_as(p, dtype, 1, "source")};
  const char *body = KERF_GPU_FILL(
      p,
      "$type total = $initial;\n"
      "for (ix tap = $taps - 1; tap >= 0; tap--) {\n"
      "$source\n"
      "if ($selected[source] == index) $scatter"
      "}\n"
      "$store",
      {"type", kerf_gpu_type(dtype)}, {"initial", kerf_gpu_load_as(p, dtype, 2, "0")},
      {"taps", .number = kerf_shape_count(&window.size)}, {"source", print_source(p, &window)},
      {"selected", selected}, {"scatter", kerf_gpu_print_region(p, op->regions[1], args, args)},
      {"store", kerf_gpu_store(p, kerf_gpu_result_buffer(op, 0), "index", "total")});
  return kerf_gpu_end_map(p, "scatter", kerf_shape_count(&window.input), body);
}
