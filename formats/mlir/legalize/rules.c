// Finding the rule for an op's name.
#include "formats/mlir/legalize/rules.h"

#include <string.h>

#include "graph/ops.h"

const mlir_rule *const kerf_mlir_rule_tables[] = {kerf_mlir_value_rules,
                                                  kerf_mlir_elementwise_rules,
                                                  kerf_mlir_layout_rules,
                                                  kerf_mlir_indexing_rules,
                                                  kerf_mlir_dot_rules,
                                                  kerf_mlir_convolution_rules,
                                                  kerf_mlir_reduction_rules,
                                                  kerf_mlir_batch_norm_rules,
                                                  kerf_mlir_random_rules,
                                                  kerf_mlir_control_rules,
                                                  kerf_mlir_shape_rules,
                                                  kerf_mlir_sharding_rules,
                                                  kerf_mlir_manual_rules,
                                                  kerf_mlir_collective_rules,
                                                  kerf_mlir_check_rules,
                                                  kerf_tf_elementwise_rules,
                                                  kerf_tf_shape_rules,
                                                  kerf_tf_layout_rules,
                                                  kerf_tf_slicing_rules,
                                                  kerf_tf_indexing_rules,
                                                  kerf_tf_reduction_rules,
                                                  kerf_tf_dot_rules,
                                                  kerf_tf_convolution_rules,
                                                  kerf_tf_pooling_rules,
                                                  kerf_tf_channel_rules,
                                                  kerf_tf_control_rules,
                                                  kerf_tf_resource_rules,
                                                  kerf_tf_launch_rules,
                                                  kerf_tf_replica_rules,
                                                  kerf_tf_tile_rules,
                                                  kerf_tf_tpu_rules,
                                                  kerf_quant_rules,
                                                  kerf_tflite_rules,
                                                  kerf_mlir_arith_rules,
                                                  kerf_mlir_complex_rules,
                                                  kerf_tf_xla_rules,
                                                  NULL};

const mlir_synonym kerf_mlir_synonyms[] = {
    // The standard dialect, before it was split up.
    {"module", "builtin.module"},
    {"func", "func.func"},
    {"builtin.func", "func.func"},
    {"call", "func.call"},
    {"std.call", "func.call"},
    {"return", "return"},
    {"std.return", "return"},
    {"constant", "constant"},
    {"std.constant", "constant"},
    {"br", "cf.br"},
    {"std.br", "cf.br"},
    {"cond_br", "cf.cond_br"},
    {"std.cond_br", "cf.cond_br"},
    {"index_cast", "convert"},
    // Older names.
    {"mhlo.conv", "convolution"},
    {"chlo.broadcast_pow", "broadcast_power"},
    {"iree.unfoldable_constant", "util.unfoldable_constant"},
    {"iree.dynamic_shape_constant", "util.unfoldable_constant"},
    {"util.dynamic_shape_constant", "util.unfoldable_constant"},
    {"iree.do_not_optimize", "optimization_barrier"},
    {"util.do_not_optimize", "optimization_barrier"},
    {"flow.variable", "util.global"},
    {"flow.variable.address", "util.global.address"},
    {"flow.variable.load", "util.global.load"},
    {"flow.variable.load.indirect", "util.global.load.indirect"},
    {"flow.variable.store", "util.global.store"},
    {"flow.variable.store.indirect", "util.global.store.indirect"},
    // The same op in another dialect.
    {"arith.addf", "add"},
    {"arith.addi", "add"},
    {"arith.andi", "and"},
    {"arith.bitcast", "bitcast_convert"},
    {"arith.constant", "constant"},
    {"arith.divf", "divide"},
    {"arith.divsi", "divide"},
    {"arith.extf", "convert"},
    {"arith.fptosi", "convert"},
    {"arith.index_cast", "convert"},
    {"arith.index_castui", "arith.extui"},
    {"arith.maximumf", "maximum"},
    {"arith.maxsi", "maximum"},
    {"arith.minimumf", "minimum"},
    {"arith.minsi", "minimum"},
    {"arith.mulf", "multiply"},
    {"arith.muli", "multiply"},
    {"arith.negf", "negate"},
    {"arith.ori", "or"},
    {"arith.remf", "remainder"},
    {"arith.remsi", "remainder"},
    {"arith.select", "select"},
    {"arith.shli", "shift_left"},
    {"arith.shrsi", "shift_right_arithmetic"},
    {"arith.shrui", "shift_right_logical"},
    {"arith.sitofp", "arith.extsi"},
    {"arith.subf", "subtract"},
    {"arith.subi", "subtract"},
    {"arith.truncf", "convert"},
    {"arith.uitofp", "arith.extui"},
    {"arith.xori", "xor"},
    {"func.return", "return"},
    {"kerf.global", "util.global"},
    {"kerf.yield", "return"},
    {"ml_program.global", "util.global"},
    {"ml_program.global_load", "util.global.load"},
    {"ml_program.global_load_const", "util.global.load"},
    {"ml_program.global_store", "util.global.store"},
    {"quant.dcast", "quantfork.dcast"},
    {"quant.qcast", "quantfork.qcast"},
    {"quant.scast", "quantfork.scast"},
    {"quant.stats", "quantfork.stats"},
    {"quantization.dcast", "quantfork.dcast"},
    {"quantization.qcast", "quantfork.qcast"},
    {"quantization.scast", "quantfork.scast"},
    {"quantization.stats", "quantfork.stats"},
    {"sdy.constant", "constant"},
    {"sdy.return", "return"},
    {"shape.add", "add"},
    {"shape.assuming_yield", "return"},
    {"shape.index_to_size", "copy"},
    {"shape.mul", "multiply"},
    {"shape.size_to_index", "copy"},
    {"shape.to_extent_tensor", "copy"},
    {"tensor.cast", "copy"},
    {"util.optimization_barrier", "optimization_barrier"},
    {"@annotate_device_placement", "copy"},
    {"@LayoutConstraint", "copy"},
    {"@mhlo.topk", "top_k"},
    {"@TopK", "top_k"},
    {NULL, NULL},
};

// Returns what follows `prefix`, or NULL if `text` does not start with it.
static const char *after(const char *text, const char *prefix) {
  return strncmp(text, prefix, strlen(prefix)) ? NULL : text + strlen(prefix);
}

static const char *after_hlo_dialect(const char *spelling) {
  static const char *const dialects[] = {"stablehlo.", "mhlo.", "chlo."};
  for (size_t i = 0; i < KERF_COUNT(dialects); i++) {
    const char *name = after(spelling, dialects[i]);
    if (name && !strpbrk(name, ".@")) return name;
  }
  return NULL;
}

// Returns "" for a name that has no dialect and so is no op.
static const char *canonical_name(kerf_arena *arena, const char *spelling) {
  const mlir_synonym *synonym = after(spelling, "tf") ? kerf_tf_synonyms : kerf_mlir_synonyms;
  for (; synonym->name; synonym++)
    if (!strcmp(spelling, synonym->spelling)) return synonym->name;
  const char *hlo_name = after_hlo_dialect(spelling);
  if (!hlo_name) return strpbrk(spelling, ".@") ? spelling : "";
  char *name = kerf_arena_string(arena, hlo_name, strlen(hlo_name));
  for (char *dash = name; (dash = strchr(dash, '-'));) *dash = '_';
  return name;
}

static const mlir_rule *rule_named(const char *name) {
  for (const mlir_rule *const *table = kerf_mlir_rule_tables; *table; table++)
    for (const mlir_rule *rule = *table; rule->name; rule++)
      if (!strcmp(name, rule->name)) return rule;
  return NULL;
}

// Gives `kind` the `rule` if `name`, which may be NULL, is an op of kerf's own table with `traits`.
static bool try_own_op(mlir_op_kind *kind, const char *name, unsigned traits,
                       const mlir_rule *rule) {
  const kerf_op_def *def = name ? kerf_op_def_named(name, strlen(name)) : NULL;
  if (!def || (def->traits & traits) != traits) return false;
  kind->rule = rule;
  kind->code = def->code;
  return true;
}

static mlir_op_kind *find_kind(kerf_arena *arena, const char *spelling) {
  mlir_op_kind *kind = KERF_NEW(arena, mlir_op_kind, 1);
  const char *name = canonical_name(arena, spelling);
  *kind = (mlir_op_kind){spelling, name, rule_named(name)};
  if (!kind->rule && !try_own_op(kind, name, KERF_ELEMENTWISE, &kerf_mlir_elementwise_rule) &&
      !try_own_op(kind, after(name, "broadcast_"), KERF_ELEMENTWISE, &kerf_mlir_broadcasting_rule))
    try_own_op(kind, after(name, "kerf."), 0, &kerf_mlir_native_rule);
  return kind;
}

const mlir_op_kind *kerf_mlir_op_kind(kerf_arena *arena, const char *spelling) {
  return find_kind(arena, spelling);
}

const mlir_op_kind *kerf_mlir_custom_call_kind(kerf_arena *arena, const mlir_op_kind *custom_call,
                                               const char *target) {
  mlir_op_kind *kind = find_kind(arena, kerf_arena_printf(arena, "@%s", target));
  // An op that StableHLO lacks travels as a custom call of its own name: @mhlo.erf.
  if (!kind->rule)
    try_own_op(kind, after_hlo_dialect(target), KERF_ELEMENTWISE, &kerf_mlir_elementwise_rule);
  kind->spelling = kerf_arena_printf(arena, "%s @%s", custom_call->spelling, target);
  return kind;
}

bool kerf_mlir_is_check(const mlir_op_kind *kind) {
  return kind->code == KERF_OP_CHECK || after(kind->name + (*kind->name == '@'), "check.");
}
