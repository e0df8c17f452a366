// Walks a graph's nodes, and runs the rule or the function of each.
#include <string.h>

#include "base/limits.h"
#include "formats/onnx/site.h"

enum { MOST_LISTED_ERRORS = 20 };

typedef struct walk {
  kerf_builder *b;
  const kerf_model *model;
  const kerf_call *call;
  kerf_text errors;  // Of the main graph's nodes, each on a line.
  int error_count;
  int64_t visits;
  kerf_code code;
} walk;

struct onnx_scope {
  walk *w;
  const onnx_scope *outer;             // Whose values it sees; NULL in a function.
  const onnx_attrs *given, *defaults;  // Of the function that it is in.
  const char *name;
  int64_t opset;
  int depth;
  kerf_map values;
};

static kerf_value left_out, spoiled;  // The second stands for the results of a node that failed.

const onnx_rule *kerf_onnx_rule(const char *domain, const char *name) {
  static const onnx_rule *const standard[] = {
      kerf_onnx_elementwise, kerf_onnx_shapes,     kerf_onnx_slices,
      kerf_onnx_indexing,    kerf_onnx_reductions, kerf_onnx_norms,
      kerf_onnx_products,    kerf_onnx_windows,    kerf_onnx_sampling,
      kerf_onnx_quantized,   kerf_onnx_control,    kerf_onnx_recurrent,
      kerf_onnx_attention,   kerf_onnx_signal,     NULL};
  static const onnx_rule *const microsoft[] = {kerf_onnx_microsoft, kerf_onnx_microsoft_quantized,
                                               NULL};
  if (*domain && strcmp(domain, "com.microsoft") != 0) return NULL;
  for (const onnx_rule *const *table = *domain ? microsoft : standard; *table; table++)
    for (const onnx_rule *rule = *table; rule->name; rule++)
      if (*rule->name == *name && strcmp(rule->name, name) == 0) return rule;
  return NULL;
}

static void define(onnx_scope *scope, const char *name, kerf_value *value) {
  if (*name)
    kerf_map_put(&scope->values, scope->w->b->graph->arena, name, strlen(name),
                 value ? value : &left_out);
}

static kerf_value *look_up(const onnx_scope *scope, const char *name) {
  kerf_builder *b = scope->w->b;
  for (; *name && scope; scope = scope->outer) {
    kerf_value *value = kerf_map_get(&scope->values, name, strlen(name));
    if (value) return value == &left_out ? NULL : value;
  }
  if (*name && !b->status)
    b->status = KERF_ERROR(KERF_INVALID, "nothing defines '%s' before it is used",
                           kerf_printable(b->graph->arena, name));
  return NULL;
}

static kerf_value *value_of(const walk *w, const onnx_tensor *t) {
  if (t->variable >= 0) return w->call->variables[t->variable];
  if (!t->value.read || w->b->status) return &spoiled;
  kerf_tensor tensor = {
      t->value.type, kerf_arena_alloc(w->b->graph->arena, kerf_type_bytes(&t->value.type) + 1, 1)};
  w->b->status = t->value.read(&t->value, &(kerf_box){.shape = tensor.type.shape}, tensor.data);
  return kerf_build_constant(w->b, &tensor);
}

kerf_value *onnx_tensor_value(onnx_site *s, const onnx_tensor *tensor) {
  ONNX_REFUSE_IF(s, !tensor->value.read, "has a tensor of the type %s",
                 tensor->stored.foreign_dtype);
  return value_of(s->scope->w, tensor);
}

static const onnx_attr *named(const onnx_attrs *attrs, const char *name) {
  for (int i = 0; attrs && i < attrs->count; i++)
    if (strcmp(attrs->at[i].name, name) == 0) return &attrs->at[i];
  return NULL;
}

static onnx_attrs resolve_attrs(kerf_arena *arena, const onnx_scope *scope, const onnx_node *node) {
  onnx_attrs attrs = {0};
  for (int i = 0; i < node->attrs.count; i++) {
    const onnx_attr *own = &node->attrs.at[i],
                    *a = own->reference ? named(scope->given, own->reference) : own;
    if (!a) a = named(scope->defaults, own->reference);
    if (!a) continue;
    KERF_PUSH(arena, attrs, *a);
    attrs.at[attrs.count - 1].name = own->name;
  }
  return attrs;
}

// PyTorch lists a node's modules, and then its own name: "['', 'encoder', 'encoder.layers.0',
// 'add']". Others write a path: "/encoder/layer.0/Add".
static const char *scope_name(kerf_arena *arena, const onnx_scope *scope, const onnx_node *node) {
  char *name = kerf_arena_printf(arena, "%s",
                                 node->modules ? node->modules : node->name + (*node->name == '/'));
  for (int quote = 0; node->modules && quote < 4; quote++) {
    char *at = strrchr(name, '\'');
    if (!at) return scope->name;
    *at = 0;
    if (quote == 3) name = at + 1;
  }
  for (char *at = name; (at = strchr(at, '/'));) *at = '.';
  if (!*name) return scope->name;
  return scope->name && !node->modules ? kerf_arena_printf(arena, "%s.%s", scope->name, name)
                                       : name;
}

static kerf_value **run_graph(onnx_scope *scope, const onnx_graph *graph);

static kerf_value **run_inside(onnx_site *s, onnx_scope scope, const onnx_graph *graph,
                               kerf_value *const *args, int count) {
  ONNX_REFUSE_IF(s, ++scope.depth > KERF_MAX_NESTING,
                 "graphs and functions are nested past the limit of %d", KERF_MAX_NESTING);
  ONNX_DEMAND(s, count <= graph->inputs.count, "gives %d inputs to a graph that takes %d", count,
              graph->inputs.count);
  scope.values = (kerf_map){0};
  const char *name = scope.name = s->b->scope;
  for (int i = 0; i < graph->inputs.count; i++)
    define(&scope, graph->inputs.at[i].name, i < count ? args[i] : NULL);
  kerf_value **results = run_graph(&scope, graph);
  s->b->scope = name;
  return results;
}

kerf_value **onnx_try_graph(onnx_site *s, const onnx_graph *graph, kerf_value *const *args,
                            int count) {
  onnx_scope scope = *s->scope;
  scope.outer = s->scope;
  kerf_value **results = run_inside(s, scope, graph, args, count);
  for (int i = 0; results && i < graph->outputs.count; i++)
    ONNX_DEMAND(s, results[i], "a graph leaves an output out");
  return results;
}

static void call_function(onnx_site *s, const onnx_graph *function) {
  onnx_scope scope = {s->scope->w,         NULL, &s->attrs,
                      &function->defaults, NULL, function->opset ? function->opset : s->opset,
                      s->scope->depth};
  kerf_value **results = run_inside(s, scope, function, s->in, s->in_count);
  onnx_check(s);
  for (int i = 0; results && i < s->out_count && i < function->outputs.count; i++)
    s->out[i] = results[i];
}

static void run_rule(onnx_site *s) {
  const onnx_rule *rule = s->rule;
  for (int i = 0; i < rule->needs; i++) ONNX_DEMAND(s, s->in[i], "needs %d inputs", rule->needs);
  kerf_dtype dtype = s->in[0] ? s->in[0]->type.dtype : KERF_F32;
  bool widens = (rule->flags & ONNX_WIDENS) && (dtype == KERF_F16 || dtype == KERF_BF16);
  for (int i = 0; i < s->in_count; i++) {
    ONNX_REFUSE_IF(s, onnx_items(s->in[i]) && !(rule->flags & ONNX_SEQUENCES),
                   "is given a sequence");
    if (s->in[i] && (rule->flags & ONNX_WIDENS)) s->in[i] = kerf_nn_widen(s->b, s->in[i]);
  }
  rule->lower(s);
  onnx_check(s);
  for (int i = 0; widens && i < s->out_count; i++)
    if (s->out[i] && s->out[i]->type.dtype == KERF_F32)
      s->out[i] = kerf_build_convert(s->b, s->out[i], dtype);
}

kerf_value *onnx_apply(onnx_site *s, const char *op, kerf_value *const *inputs, int count) {
  const onnx_rule *rule = s->rule;
  kerf_value **in = s->in, **out = s->out, *result;
  int counts[] = {s->in_count, s->out_count};
  s->rule = kerf_onnx_rule("", op);
  s->in = memcpy(KERF_NEW(s->arena, kerf_value *, count + 2 * ONNX_LEAST_PORTS), inputs,
                 count * sizeof(kerf_value *));
  s->out = s->in + count + ONNX_LEAST_PORTS;
  s->in_count = count, s->out_count = 1;
  run_rule(s);
  result = *s->out;
  s->rule = rule, s->in = in, s->out = out, s->in_count = counts[0], s->out_count = counts[1];
  return result;
}

static void lower_node(onnx_site *s, const onnx_graph *function) {
  if (setjmp(s->escape)) return;
  ONNX_REFUSE_IF(s, ++s->scope->w->visits > KERF_MAX_OPS || s->b->graph->op_count > KERF_MAX_OPS,
                 "the model is past the limit of %d ops", KERF_MAX_OPS);
  if (function)
    call_function(s, function);
  else
    run_rule(s);
  for (int i = 0; !function && i < s->attrs.count; i++) {
    const char *name = s->attrs.at[i].name;
    ONNX_REFUSE_IF(s, !s->is_read[i] && *name != '_' && strcmp(name, "consumed_inputs") != 0,
                   "has the attribute '%s', which kerf does not support", name);
  }
  for (int i = 0; i < s->out_count; i++)
    ONNX_REFUSE_IF(s, onnx_wants(s, i) && !s->out[i], "kerf does not give its output %d", i);
}

static void list_error(walk *w, const onnx_node *node) {
  kerf_arena *arena = w->b->graph->arena;
  kerf_status error = kerf_builder_take_status(w->b);
  kerf_code code = kerf_status_code(error);
  char message[1024] = {0};
  strncpy(message, kerf_status_message(error), sizeof message - 1);
  kerf_status_free(error);
  if (w->error_count++ == 0 || code != KERF_UNSUPPORTED) w->code = code;
  const char *cause = strstr(message, "error: "),
             *name = *node->name || !node->outputs.count ? node->name : *node->outputs.at;
  if (w->error_count <= MOST_LISTED_ERRORS)
    kerf_text_printf(&w->errors, "\n  %s '%s': %s", kerf_printable(arena, node->op),
                     kerf_printable(arena, name), cause ? cause + strlen("error: ") : message);
}

// In the main graph a failure spoils only what follows from the node, so that all are found at
// once.
static void visit_node(onnx_scope *scope, const onnx_node *node) {
  walk *w = scope->w;
  kerf_arena *arena = w->b->graph->arena;
  const char *key = kerf_onnx_function_key(arena, node->domain, node->op, node->overload);
  const onnx_graph *function =
      kerf_map_get(&((const onnx_file *)w->model->importer)->functions, key, strlen(key));
  int inputs = (int)kerf_max(node->inputs.count, ONNX_LEAST_PORTS);
  kerf_value **ports =
      KERF_NEW(arena, kerf_value *, inputs + kerf_max(node->outputs.count, ONNX_LEAST_PORTS));
  onnx_site s = {w->b,
                 arena,
                 kerf_onnx_rule(node->domain, node->op),
                 node,
                 scope,
                 scope->opset,
                 ports,
                 ports + inputs,
                 node->inputs.count,
                 node->outputs.count,
                 resolve_attrs(arena, scope, node),
                 KERF_NEW(arena, bool, node->attrs.count)};
  bool is_spoiled = !function && !s.rule;
  for (int i = 0; i < s.in_count; i++)
    is_spoiled |= (s.in[i] = look_up(scope, node->inputs.at[i])) == &spoiled;
  w->b->scope = scope_name(arena, scope, node);
  if (!is_spoiled && !w->b->status) lower_node(&s, function);
  if (is_spoiled && !w->b->status &&
      (scope->depth || (s.rule && (s.rule->flags & ONNX_DATA_SIZED))))
    w->b->status = KERF_ERROR(KERF_UNSUPPORTED, scope->depth ? "needs what kerf does not support"
                                                             : "has a size that depends on data");
  is_spoiled |= w->b->status != NULL;
  if (w->b->status && scope->depth)
    w->b->status =
        kerf_status_while(w->b->status, "building its %s", kerf_printable(arena, node->op));
  else if (w->b->status)
    list_error(w, node);
  for (int i = 0; i < s.out_count; i++)
    define(scope, node->outputs.at[i], is_spoiled ? &spoiled : s.out[i]);
}

static kerf_value **run_graph(onnx_scope *scope, const onnx_graph *graph) {
  kerf_builder *b = scope->w->b;
  for (int i = 0; i < graph->initializers.count; i++)
    define(scope, graph->initializers.at[i]->stored.name,
           value_of(scope->w, graph->initializers.at[i]));
  for (int i = 0;
       i < graph->nodes.count && !b->status && scope->w->visits <= KERF_MAX_OPS + !!scope->depth;
       i++)
    visit_node(scope, &graph->nodes.at[i]);
  kerf_value **results = KERF_NEW(b->graph->arena, kerf_value *, graph->outputs.count + 1);
  for (int i = 0; i < graph->outputs.count; i++) {
    results[i] = look_up(scope, graph->outputs.at[i].name);
    if (results[i] == &spoiled && !b->status)
      b->status = KERF_ERROR(KERF_UNSUPPORTED, "needs what kerf does not support");
  }
  return b->status ? NULL : results;
}

static kerf_status refusal(walk *w) {
  kerf_text text = {w->b->graph->arena};
  kerf_text_printf(&text, "kerf cannot run this model:");
  for (int i = 0; i < w->model->unsupported.count; i++) {
    const kerf_unsupported *u = &w->model->unsupported.at[i];
    kerf_text_printf(&text, u->count > 1 ? "%s%s (%d times)" : "%s%s",
                     i ? ", " : "\n  unsupported: ", u->name, u->count);
  }
  if (w->error_count > MOST_LISTED_ERRORS)
    kerf_text_printf(&w->errors, "\n  and %d more", w->error_count - MOST_LISTED_ERRORS);
  kerf_status_free(kerf_builder_take_status(w->b));
  return KERF_ERROR_AT(w->call->function->loc, w->code, "%s%s", text.data,
                       w->error_count ? w->errors.data : "");
}

kerf_status kerf_onnx_build(const kerf_model *model, kerf_builder *b, const kerf_call *call) {
  const onnx_file *onnx = model->importer;
  const kerf_function *function = call->function;
  walk w = {b, model, call, {b->graph->arena}, .code = KERF_UNSUPPORTED};
  onnx_scope scope = {&w, .opset = onnx->opset};
  b->loc = function->loc;
  for (int i = 0; i < function->arg_count; i++)
    define(&scope, function->args[i].name, call->args[i]);
  kerf_value **results = run_graph(&scope, onnx->graph);
  b->scope = NULL;
  if (w.error_count || model->unsupported.count) return refusal(&w);
  KERF_TRY_IN(kerf_builder_take_status(b), "reading %s", onnx->place.path);
  for (int i = 0; results && i < function->result_count; i++) {
    if (!results[i] || onnx_items(results[i]))
      return KERF_ERROR_AT(b->loc, KERF_UNSUPPORTED, "the output '%s' is not a tensor",
                           kerf_printable(b->graph->arena, function->results[i].name));
    call->results[i] = results[i];
  }
  return NULL;
}
