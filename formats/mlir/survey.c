// What each function reaches: calls, checks, stores, and the ops and types that kerf lacks.
#include <assert.h>
#include <string.h>

#include "base/text.h"
#include "formats/mlir/legalize/rules.h"
#include "formats/mlir/program.h"

typedef struct surveyor {
  kerf_arena *arena;
  mlir_function *function;
  int callers;  // How many functions are being surveyed around this one.
} surveyor;

static kerf_status survey_function(kerf_arena *arena, mlir_function *function, int callers);

static void note_unsupported(surveyor *s, const char *name, kerf_loc loc) {
  KERF_PUSH(s->arena, s->function->unsupported, (kerf_unsupported){name, loc, 1});
  s->function->reaches_unsupported = true;
}

static void survey_types(surveyor *s, const mlir_values *values, kerf_loc loc) {
  for (int i = 0; i < values->count; i++)
    if (values->at[i].type->unsupported) note_unsupported(s, values->at[i].type->unsupported, loc);
}

// Handles hold no numbers, so only the ops that pass them on or look them up may take one.
static void survey_handles(surveyor *s, const mlir_op *op) {
  static const char *const names[] = {
      [MLIR_RESOURCE] = "resources", [MLIR_STRING] = "strings", [MLIR_VARIANT] = "variants"};
  if (op->kind->rule->traits & (MLIR_HANDLES | MLIR_RETURNS)) return;
  for (int i = 0; i < op->operands.count; i++) {
    mlir_handle handle = op->operands.at[i].type->handle;
    if (!handle) continue;
    note_unsupported(s, kerf_arena_printf(s->arena, "%s of %s", op->kind->spelling, names[handle]),
                     op->loc);
    return;
  }
}

int kerf_mlir_callee_count(const mlir_op *op) {
  const mlir_rule *rule = op->kind->rule;
  if (!rule || !rule->callee) return 0;
  if (rule->other_callee) return 2;
  const mlir_attr *list = kerf_mlir_field_of_kind(&op->attrs, rule->callee, MLIR_ATTR_LIST);
  return list && list->list.count ? list->list.count : 1;
}

static const char *callee_name(const mlir_op *op, int index) {
  const mlir_rule *rule = op->kind->rule;
  const mlir_attr *symbol =
      kerf_mlir_field(&op->attrs, index && rule->other_callee ? rule->other_callee : rule->callee);
  if (symbol && symbol->kind == MLIR_ATTR_LIST && index < symbol->list.count)
    symbol = symbol->list.at[index];
  return symbol && symbol->kind == MLIR_ATTR_TEXT ? symbol->text : "";
}

mlir_function *kerf_mlir_callee_at(const mlir_module *module, const mlir_op *op, int index) {
  if (index >= kerf_mlir_callee_count(op)) return NULL;
  const char *name = callee_name(op, index);
  return kerf_map_get(&module->functions, name, strlen(name));
}

mlir_function *kerf_mlir_callee(const mlir_module *module, const mlir_op *op) {
  return kerf_mlir_callee_at(module, op, 0);
}

static kerf_status calls_too_deep(kerf_loc loc) {
  return KERF_ERROR_AT(loc, KERF_UNSUPPORTED, "calls nest past the limit of %d", KERF_MAX_NESTING);
}

static kerf_status survey_call(surveyor *s, const mlir_op *op, mlir_function *callee) {
  mlir_function *caller = s->function;
  if (!callee->body) {
    note_unsupported(s, kerf_arena_printf(s->arena, "external function @%s", callee->name),
                     op->loc);
    return NULL;
  }
  if (callee->survey == MLIR_BEING_SURVEYED)
    return KERF_ERROR_AT(op->loc, KERF_UNSUPPORTED, "this call makes @%s recursive", callee->name);
  if (s->callers >= KERF_MAX_NESTING) return calls_too_deep(op->loc);
  KERF_TRY(survey_function(s->arena, callee, s->callers + 1));
  if (callee->call_depth >= KERF_MAX_NESTING) return calls_too_deep(op->loc);
  KERF_PUSH(s->arena, caller->callees, callee);
  caller->call_depth = (int)kerf_max(caller->call_depth, callee->call_depth + 1);
  caller->op_count += callee->op_count;
  caller->checks |= callee->checks;
  caller->stores |= callee->stores;
  caller->draws |= callee->draws;
  caller->reaches_unsupported |= callee->reaches_unsupported;
  return NULL;
}

static kerf_status survey_region(surveyor *s, const mlir_region *region, kerf_loc loc);

static kerf_status survey_op(surveyor *s, mlir_op *op) {
  const char *target = kerf_mlir_field_text(&op->attrs, "call_target_name");
  if (target && !strcmp(op->kind->name, "custom_call"))
    op->kind = kerf_mlir_custom_call_kind(s->arena, op->kind, target);
  const mlir_rule *rule = op->kind->rule;
  if (!rule) note_unsupported(s, op->kind->spelling, op->loc);
  survey_types(s, &op->results, op->loc);
  kerf_mlir_find_scope(s->arena, op->location);
  s->function->checks |= kerf_mlir_is_check(op->kind);
  s->function->stores |= rule && rule->traits & MLIR_STORES;
  s->function->draws |= rule && rule->traits & MLIR_DRAWS;
  if (rule) survey_handles(s, op);
  if (op->embedded) KERF_TRY(survey_call(s, op, op->embedded));
  for (int i = 0; i < kerf_mlir_callee_count(op); i++) {
    mlir_function *callee = kerf_mlir_callee_at(s->function->module, op, i);
    if (!callee)
      return KERF_ERROR_AT(op->loc, KERF_INVALID, "there is no function @%s", callee_name(op, i));
    KERF_TRY(survey_call(s, op, callee));
  }
  // Operands count too, since a call passes each of them again whenever it is inlined.
  s->function->op_count += 1 + (op->operands.count + op->results.count) / 16;
  if (s->function->op_count > KERF_MAX_OPS)
    return KERF_ERROR_AT(op->loc, KERF_UNSUPPORTED,
                         "with its calls inlined, @%s is past the limit of %d ops",
                         s->function->name, KERF_MAX_OPS);
  for (int i = 0; i < op->regions.count; i++)
    KERF_TRY(survey_region(s, &op->regions.at[i], op->loc));
  return NULL;
}

static kerf_status survey_region(surveyor *s, const mlir_region *region, kerf_loc loc) {
  for (const mlir_block *block = region->at; block < region->at + region->count; block++) {
    survey_types(s, &block->args, loc);
    for (int i = 0; i < block->ops.count; i++) KERF_TRY(survey_op(s, block->ops.at[i]));
  }
  return NULL;
}

static kerf_status survey_function(kerf_arena *arena, mlir_function *function, int callers) {
  if (function->survey == MLIR_SURVEYED) return NULL;
  function->survey = MLIR_BEING_SURVEYED;
  function->reaches_unsupported = function->module->unsupported.count > 0;
  KERF_TRY(survey_region(&(surveyor){arena, function, callers}, function->body, function->op->loc));
  function->survey = MLIR_SURVEYED;
  return NULL;
}

kerf_status kerf_mlir_survey(kerf_arena *arena, mlir_function *function) {
  return survey_function(arena, function, 0);
}

void kerf_mlir_tally(kerf_arena *arena, mlir_tally *tally, const mlir_unsupported_uses *uses) {
  for (int i = 0; i < uses->count; i++) {
    const kerf_unsupported *use = &uses->at[i];
    kerf_unsupported *entry = kerf_map_get(&tally->by_name, use->name, strlen(use->name));
    if (entry) {
      entry->count += use->count;
      continue;
    }
    entry = kerf_arena_copy(arena, use, sizeof *use);
    kerf_map_put(&tally->by_name, arena, use->name, strlen(use->name), entry);
    KERF_PUSH(arena, tally->entries, entry);
  }
}

void kerf_mlir_tally_reached(kerf_arena *arena, mlir_tally *tally, kerf_map *seen,
                             const mlir_function *function) {
  if (kerf_map_get(seen, &function->op, sizeof(void *))) return;
  kerf_map_put(seen, arena, &function->op, sizeof(void *), (void *)function);
  if (!kerf_map_get(seen, &function->module, sizeof(void *))) {
    kerf_map_put(seen, arena, &function->module, sizeof(void *), (void *)function);
    kerf_mlir_tally(arena, tally, &function->module->unsupported);
  }
  kerf_mlir_tally(arena, tally, &function->unsupported);
  for (int i = 0; i < function->callees.count; i++)
    kerf_mlir_tally_reached(arena, tally, seen, function->callees.at[i]);
}

kerf_status kerf_mlir_refuse(kerf_arena *scratch, const mlir_function *function) {
  mlir_tally tally = {0};
  kerf_mlir_tally_reached(scratch, &tally, &(kerf_map){0}, function);
  assert(tally.entries.at);
  kerf_text list = {.arena = scratch};
  for (int i = 0; i < tally.entries.count; i++) {
    const kerf_unsupported *entry = tally.entries.at[i];
    kerf_text_printf(&list, "%s%s (line %d", i ? ", " : "", entry->name, entry->first.line);
    if (entry->count > 1) kerf_text_printf(&list, " and %d more", entry->count - 1);
    kerf_text_append(&list, ")", 1);
  }
  return KERF_ERROR_AT(tally.entries.at[0]->first, KERF_UNSUPPORTED,
                       "@%s uses unsupported ops or types: %s", function->name, list.data);
}

kerf_status kerf_mlir_elided_error(kerf_loc loc) {
  return KERF_ERROR_AT(loc, KERF_INVALID,
                       "this constant's values were elided when the model was printed; export it "
                       "with no limit on large constants, or make the weights arguments and pass "
                       "them with --weights (see docs/models.md)");
}
