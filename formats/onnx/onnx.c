// An ONNX file as a model: its one function, its variables, and the ops that kerf lacks.
#include "formats/onnx/onnx.h"

#include <string.h>

#include "formats/onnx/site.h"

// Shapes, axes and the like become constants, and so does any single number.
enum { LARGEST_CONSTANT_LIST = 64 };

typedef struct surveyor {
  kerf_model *model;
  const onnx_file *onnx;
  kerf_map places;  // From the name of what is unsupported to its index; and from a function's key.
} surveyor;

static void note_unsupported(surveyor *s, const char *name) {
  kerf_arena *arena = &s->model->arena;
  const int *place = kerf_map_get(&s->places, name, strlen(name));
  if (!place) {
    place = kerf_arena_copy(arena, &s->model->unsupported.count, sizeof *place);
    kerf_map_put(&s->places, arena, name, strlen(name), (void *)place);
    KERF_PUSH(arena, s->model->unsupported,
              (kerf_unsupported){kerf_printable(arena, name), {&s->onnx->place}});
  }
  s->model->unsupported.at[*place].count++;
}

static kerf_dtype survey_type(surveyor *s, int64_t element_type) {
  kerf_dtype dtype = KERF_F32;
  const char *foreign = kerf_onnx_dtype(element_type, &dtype);
  if (foreign) note_unsupported(s, kerf_arena_printf(&s->model->arena, "the type %s", foreign));
  return dtype;
}

static void survey_graph(surveyor *s, const onnx_graph *graph, int depth) {
  for (const onnx_node *n = graph->nodes.at; n && n < graph->nodes.at + graph->nodes.count; n++) {
    const char *key = kerf_onnx_function_key(&s->model->arena, n->domain, n->op, n->overload);
    const onnx_graph *function = kerf_map_get(&s->onnx->functions, key, strlen(key));
    if (!function && !kerf_onnx_rule(n->domain, n->op)) note_unsupported(s, key);
    if (function && !kerf_map_get(&s->places, key, strlen(key)) && depth < KERF_MAX_NESTING) {
      kerf_map_put(&s->places, &s->model->arena, key, strlen(key), (void *)function);
      survey_graph(s, function, depth + 1);
    }
    for (int i = 0; i < n->attrs.count; i++)
      if (n->attrs.at[i].graph) survey_graph(s, n->attrs.at[i].graph, depth + 1);
  }
}

static kerf_status add_variables(surveyor *s, onnx_file *onnx, kerf_map *tensors) {
  kerf_model *model = s->model;
  for (int i = 0; i < onnx->tensors.count; i++) {
    onnx_tensor *t = onnx->tensors.at[i];
    KERF_TRY(kerf_onnx_locate(&model->arena, onnx, t));
    bool is_list = survey_type(s, t->element_type) == KERF_I64 || t->stored.type.shape.rank == 0;
    int64_t count = kerf_shape_count(&t->stored.type.shape);
    bool is_own = false;
    const char *name = t->stored.name;
    if (kerf_map_get(tensors, name, strlen(name)) == t)
      is_own = !(is_list && count <= LARGEST_CONSTANT_LIST);
    t->variable =
        t->value.read && (is_own || count > LARGEST_CONSTANT_LIST) ? model->variables.count : -1;
    if (t->variable < 0) continue;
    KERF_PUSH(&model->arena, model->variables, t->value);
    if (!is_own)
      model->variables.at[t->variable].name =
          kerf_arena_printf(&model->arena, "%s%sconstant%d", name, *name ? "." : "", i);
  }
  return NULL;
}

// An id past the end of a table would be clamped, so an input that a lookup reads is checked.
static void bound_by_table(const onnx_graph *graph, const kerf_map *tensors, kerf_port *port) {
  for (int i = 0;
       i < graph->nodes.count && (port->type.dtype == KERF_I64 || port->type.dtype == KERF_I32);
       i++) {
    const onnx_node *n = &graph->nodes.at[i];
    if (strcmp(n->op, "Gather") != 0 || n->inputs.count != 2 ||
        strcmp(n->inputs.at[1], port->name) != 0)
      continue;
    const onnx_tensor *table = kerf_map_get(tensors, n->inputs.at[0], strlen(n->inputs.at[0]));
    if (!table || (n->attrs.count && (!n->attrs.at->integers.count || n->attrs.at->integers.at[0])))
      continue;
    port->range_of = "the table that it indexes";
    port->range = table->stored.type.shape.dims[0];
    port->counts_back = true;
  }
}

// An input that has an initializer is a weight.
static void add_function(surveyor *s, const kerf_map *tensors) {
  kerf_arena *arena = &s->model->arena;
  const onnx_graph *graph = s->onnx->graph;
  KERF_ARRAY(kerf_port) ports[2] = {0};
  for (int i = 0; i < graph->inputs.count + graph->outputs.count; i++) {
    bool is_result = i >= graph->inputs.count;
    const onnx_port *given =
        is_result ? &graph->outputs.at[i - graph->inputs.count] : &graph->inputs.at[i];
    if (!is_result && kerf_map_get(tensors, given->name, strlen(given->name))) continue;
    kerf_port port = {given->name, {KERF_F32, given->shape}, {&s->onnx->place}};
    if (!is_result || given->element_type) port.type.dtype = survey_type(s, given->element_type);
    if (!is_result) bound_by_table(graph, tensors, &port);
    KERF_PUSH(arena, ports[is_result], port);
  }
  KERF_PUSH(arena, s->model->functions,
            (kerf_function){"main",
                            {&s->onnx->place},
                            true,
                            false,
                            ports[0].count,
                            ports[1].count,
                            ports[0].at,
                            ports[1].at,
                            graph});
}

static void close_files(kerf_model *model) {
  onnx_file *onnx = model->importer;
  kerf_file_close(&onnx->file);
  for (int i = 0; i < onnx->opened.count; i++) kerf_file_close(onnx->opened.at[i]);
}

kerf_status kerf_read_onnx(kerf_model *model, const char *path) {
  onnx_file *onnx = model->importer =
      kerf_arena_copy(&model->arena, &(onnx_file){{path}, {.descriptor = -1}}, sizeof *onnx);
  model->close = close_files;
  model->build = kerf_onnx_build;
  KERF_TRY(kerf_file_open(path, &onnx->file));
  KERF_TRY(kerf_onnx_parse(&model->arena, onnx));
  if (onnx->opset > ONNX_NEWEST_OPSET)
    return KERF_ERROR_IN(path, KERF_UNSUPPORTED,
                         "uses opset %" PRId64 ", and the newest that kerf knows is %d",
                         onnx->opset, ONNX_NEWEST_OPSET);
  kerf_map tensors = {0};
  for (int i = 0; i < onnx->graph->initializers.count; i++) {
    onnx_tensor *t = onnx->graph->initializers.at[i];
    kerf_map_put(&tensors, &model->arena, t->stored.name, strlen(t->stored.name), t);
  }
  surveyor s = {model, onnx};
  KERF_TRY(add_variables(&s, onnx, &tensors));
  survey_graph(&s, onnx->graph, 0);
  add_function(&s, &tensors);
  return NULL;
}
