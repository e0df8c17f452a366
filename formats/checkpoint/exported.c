#include "formats/checkpoint/exported.h"

#include <string.h>

#include "formats/graph_folder.h"
#include "graph/passes/analysis.h"

enum { IDS, MASK, TYPES, POSITIONS, ROLES, PROBE_TOKENS = 8 };

// Negative for an argument that a text does not give.
static int role_of(const kerf_port *port, int index) {
  static const char *const names[][2] = {{"input_ids", "tokens"},
                                         {"attention_mask", "mask"},
                                         {"token_type_ids", "segment_ids"},
                                         {"position_ids", "positions"}};
  for (int role = 0; port->name && role < ROLES; role++)
    if (kerf_ends_with(port->name, names[role][0]) || kerf_ends_with(port->name, names[role][1]))
      return role;
  return index < POSITIONS &&
                 (port->type.shape.rank == 2 || port->type.shape.rank == KERF_DYNAMIC) &&
                 (index || !kerf_dtype_is_float(port->type.dtype)) &&
                 !(port->name && strstr(port->name, "decoder"))
             ? index
             : -1;
}

// The batch's size or the length that the graph is fixed to, or else `wanted`.
static int64_t size_taken(const kerf_function *f, int dim, int64_t wanted) {
  const kerf_shape *shape = &f->args->type.shape;
  return shape->rank == 2 && shape->dims[dim] > 0 ? shape->dims[dim] : wanted;
}

static kerf_value **call_on(kerf_net *n, kerf_value *const *inputs) {
  kerf_builder *b = n->b;
  const kerf_model *model = n->config->exported.model;
  const kerf_function *f = kerf_main_function(model);
  kerf_value **values = KERF_NEW(b->graph->arena, kerf_value *,
                                 f->arg_count + f->result_count + model->variables.count);
  kerf_value **results = values + f->arg_count, **variables = results + f->result_count;
  for (int i = 0; i < f->arg_count; i++)
    values[i] = kerf_build_convert(b, inputs[role_of(&f->args[i], i)], f->args[i].type.dtype);
  for (int i = 0; i < model->variables.count; i++)
    variables[i] = n->variables ? n->variables[i] : kerf_build_variable(b, &model->variables.at[i]);
  if (!b->status) b->status = model->build(model, b, &(kerf_call){f, values, variables, results});
  return results;
}

// A graph of a fixed size gets the batch in padded parts. Returns its results, by part.
static kerf_values *call_on_parts(kerf_net *n, const kerf_function *f) {
  kerf_builder *b = n->b;
  const kerf_type *type = &n->layout.ids->type;
  int64_t rows = type->shape.dims[0], length = type->shape.dims[1], each = size_taken(f, 0, rows);
  kerf_value *inputs[ROLES] = {n->layout.ids, n->layout.mask, n->layout.types,
                               kerf_build_iota(b, type, 1)};
  for (int role = MASK; role <= TYPES; role++)
    if (!inputs[role]) inputs[role] = kerf_build_splat(b, type, role == MASK);
  kerf_list more =
      KERF_LIST(kerf_ceil_div(rows, each) * each - rows, size_taken(f, 1, length) - length);
  for (int role = 0; role < ROLES && (more.at[0] || more.at[1]); role++)
    inputs[role] = kerf_nn_pad(b, inputs[role], NULL, KERF_LIST(0, 0), more);
  kerf_values *parts = KERF_NEW(b->graph->arena, kerf_values, f->result_count);
  for (int64_t first = 0; first < rows && !b->status; first += each) {
    kerf_value *part[ROLES];
    for (int role = 0; role < ROLES; role++)
      part[role] = kerf_nn_slice(b, inputs[role], 0, first, each);
    kerf_value **results = call_on(n, part);
    for (int i = 0; i < f->result_count && !b->status; i++)
      KERF_PUSH(b->graph->arena, parts[i], results[i]);
  }
  return parts;
}

static kerf_value **place_of(kerf_exported_results *found, const char *name, int index, int rank,
                             bool has_head) {
  if (strstr(name, "logits") || (has_head && index == 0))
    return &found->logits[strstr(name, "end_") != NULL];
  if (has_head && index == 1 && rank == 2 && !strstr(name, "pooler")) return &found->logits[1];
  if (rank == 3 &&
      (index == 0 || strstr(name, "last_hidden_state") || strstr(name, "token_embeddings")))
    return &found->tokens;
  return rank == 2 &&
                 (strstr(name, "sentence_embedding") || (index == 0 && !strstr(name, "pooler")))
             ? &found->vectors
             : NULL;
}

kerf_exported_results kerf_run_exported(kerf_net *n) {
  kerf_builder *b = n->b;
  const kerf_function *f = kerf_main_function(n->config->exported.model);
  const kerf_values *parts = call_on_parts(n, f);
  const kerf_architecture *stated = n->config->architecture;
  kerf_exported_results found = {0};
  for (int i = 0; i < f->result_count && !b->status; i++) {
    const char *name = f->results[i].name ? f->results[i].name : "";
    int rank = parts[i].at[0]->type.shape.rank;
    kerf_value **place = place_of(&found, name, i, rank,
                                  stated->head >= KERF_HEAD_SEQUENCE && !strstr(name, "hidden"));
    if (!place || *place || rank < 2) continue;
    *place =
        kerf_build_convert(b, kerf_build_concatenate(b, parts[i].at, parts[i].count, 0), KERF_F32);
    *place = kerf_nn_slice(b, *place, 0, 0, n->layout.ids->type.shape.dims[0]);
  }
  kerf_value **by_token[] = {&found.tokens, &found.logits[0], &found.logits[1]};
  for (size_t i = 0; i < KERF_COUNT(by_token) && !b->status; i++)
    if (*by_token[i] && ((*by_token[i])->type.shape.rank == 3 || found.logits[1]))
      *by_token[i] = kerf_nn_slice(b, *by_token[i], 1, 0, n->layout.ids->type.shape.dims[1]);
  b->scope = NULL;
  return found;
}

static kerf_value *hidden_states(kerf_net *n) {
  kerf_value *tokens = kerf_run_exported(n).tokens;
  if (!tokens && !n->b->status)
    n->b->status =
        KERF_ERROR_IN(n->config->exported.model->path, KERF_UNSUPPORTED,
                      "gives no vector for each token, so texts cannot be embedded with it");
  return tokens ? tokens : n->layout.ids;
}

static kerf_status check_arguments(const kerf_function *f, const char *path) {
  bool has[ROLES] = {0};
  for (int i = 0; f && i < f->arg_count; i++) {
    int role = role_of(&f->args[i], i);
    if (role < 0 || has[role])
      return KERF_ERROR_IN(path, KERF_UNSUPPORTED,
                           "takes the argument %d, '%s', which a text does not give", i,
                           f->args[i].name ? f->args[i].name : "");
    has[role] = true;
  }
  if (has[IDS] && has[MASK]) return NULL;
  return KERF_ERROR_IN(
      path, KERF_UNSUPPORTED,
      "must take input_ids and attention_mask; without a mask, padding would change its results");
}

// Dynamic quantization takes the range of a whole batch.
static void note_mixing(void *mixes, const kerf_op *op) {
  if (op->code == KERF_OP_COMBINE && !op->results[0]->type.shape.rank &&
      kerf_dtype_is_float(op->results[0]->type.dtype))
    *(bool *)mixes = true;
}

// Builds the graph for a few tokens, and sets the config by what it gives.
static kerf_status probe(kerf_arena *arena, const kerf_model *graph, const char *folder,
                         kerf_encoder_config *out) {
  const kerf_function *f = kerf_main_function(graph);
  KERF_TRY(check_arguments(f, graph->path));
  KERF_TRY(kerf_read_any_config(arena, folder, out));
  out->positions = size_taken(f, 1, kerf_longest_sequence(out));
  kerf_family family = {"exported", .start = hidden_states,
                        .has_rotary_positions = out->family->has_rotary_positions};
  out->family = kerf_arena_copy(arena, &family, sizeof family);
  out->exported.model = graph;
  out->layers = 0;
  kerf_builder b = kerf_builder_for(kerf_graph_new(arena));
  kerf_value *ids = kerf_block_add_arg(
      &b, b.block, &(kerf_type){KERF_I32, KERF_SHAPE(1, kerf_min(PROBE_TOKENS, out->positions))});
  kerf_exported_results found = kerf_run_exported(&(kerf_net){&b, out, .layout.ids = ids});
  KERF_TRY(kerf_builder_take_status(&b));
  kerf_value *logits = found.logits[0];
  if (!logits && !found.tokens && !found.vectors)
    return KERF_ERROR_IN(graph->path, KERF_UNSUPPORTED, "gives neither vectors nor logits");
  if (logits && out->architecture->predicts_words)
    return KERF_ERROR_IN(
        graph->path, KERF_UNSUPPORTED,
        "gives a language model's logits; export it for feature extraction or with another head");
  if (found.tokens) out->hidden = kerf_width_of(found.tokens);
  if (found.vectors) out->exported = (kerf_exported){graph, true, kerf_width_of(found.vectors)};
  out->exported.takes_one_text = size_taken(f, 0, 0) == 1;
  kerf_walk(b.block, note_mixing, &out->exported.takes_one_text);
  if (logits) out->labels = found.logits[1] ? 2 : kerf_width_of(logits);
  if (logits || !out->architecture->pools_last)
    out->architecture =
        kerf_architecture_named(!logits                        ? NULL
                                : found.logits[1]              ? "ForQuestionAnswering"
                                : logits->type.shape.rank == 3 ? "ForTokenClassification"
                                                               : "ForSequenceClassification");
  return NULL;
}

static kerf_status open_graph(kerf_arena *arena, kerf_model *graph,
                              const kerf_checkpoint_folders *folders, kerf_encoder_config *out) {
  if (!graph) return kerf_out_of_memory();
  graph->path = kerf_arena_printf(&graph->arena, "%s", folders->graph);
  KERF_TRY(kerf_read_with_weights(graph, graph->path));
  return probe(arena, graph, folders->base, out);
}

kerf_status kerf_open_exported(kerf_model *model, const kerf_checkpoint_folders *folders,
                               kerf_encoder_config *out) {
  KERF_TRY(open_graph(&model->arena, model->inner = kerf_model_new(), folders, out));
  for (int i = 0; model->inner && i < model->inner->variables.count; i++)
    KERF_PUSH(&model->arena, model->variables, model->inner->variables.at[i]);
  return NULL;
}

static kerf_status open_guarded(kerf_arena *arena, kerf_model *graph,
                                const kerf_checkpoint_folders *folders, kerf_encoder_config *out) {
  KERF_RETURN_GUARDED(scratch, open_graph(arena, graph, folders, out));
}

kerf_status kerf_survey_exported(kerf_arena *arena, const kerf_checkpoint_folders *folders,
                                 kerf_encoder_config *out) {
  kerf_model *graph = kerf_model_new();
  kerf_status status = open_guarded(arena, graph, folders, out);
  kerf_model_free(graph);
  out->exported.model = NULL;
  return status;
}
