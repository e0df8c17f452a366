// Recurrent layers. The inputs' products are taken for all steps at once, before the loop.
#include <math.h>
#include <string.h>
#include <strings.h>

#include "formats/onnx/site.h"

enum { X, INPUT_WEIGHTS, STATE_WEIGHTS, BIASES, LENGTHS, FIRST_STATE, FIRST_CELL, PEEPHOLES };
typedef enum cell_kind {
  PLAIN = 1,
  GATED = 3,
  LONG_TERM = 4
} cell_kind;  // By its number of gates.

// One direction of a layer.
typedef struct cell {
  cell_kind gates;
  int64_t hidden;
  const char *activations[3];
  bool is_backward, resets_late, couples_gates;
  kerf_value *inputs, *weights, *bias, *peepholes;  // The bias is that of the state's product.
} cell;

// Each takes as many of the lists of alphas and betas as it needs.
static const char *next_activation(onnx_site *s, const char *name, int used[2]) {
  static const struct {
    const char *name, *formula;
    double defaults[2];
  } rows[] = {{"Relu", "maximum(x, 0)"},
              {"Tanh", "tanh(x)"},
              {"Sigmoid", "logistic(x)"},
              {"Softsign", "x / (1 + abs(x))"},
              {"Softplus", "log_plus_one(exponential(x))"},
              {"Affine", "A * x + B", {1, 0}},
              {"LeakyRelu", "x < 0 ? A * x : x", {0.01}},
              {"ThresholdedRelu", "x > A ? x : 0", {1}},
              {"ScaledTanh", "A * tanh(B * x)", {1, 1}},
              {"HardSigmoid", "minimum(maximum(A * x + B, 0), 1)", {0.2, 0.5}},
              {"Elu", "x < 0 ? A * exponential_minus_one(x) : x", {1}}};
  onnx_numbers lists[] = {onnx_list(s, "activation_alpha", NULL),
                          onnx_list(s, "activation_beta", NULL)};
  for (size_t i = 0; i < KERF_COUNT(rows); i++) {
    if (strcasecmp(rows[i].name, name) != 0) continue;
    kerf_text text = {s->arena};
    for (const char *at = rows[i].formula; *at; at++) {
      int k = *at - 'A';
      if (k != 0 && k != 1)
        kerf_text_append(&text, at, 1);
      else
        kerf_text_printf(
            &text, "%a",
            used[k] < lists[k].count ? lists[k].reals[used[k]++] : rows[i].defaults[k]);
    }
    return text.data;
  }
  onnx_fail(s, KERF_UNSUPPORTED, "has the activation '%s', which kerf does not support", name);
}

static kerf_value *activate(onnx_site *s, const cell *c, int which, kerf_value *x) {
  double clip = onnx_real(s, "clip", INFINITY);
  if (isfinite(clip) && which < 2)
    x = ONNX_FORMULA(s, "x", (x), "minimum(maximum(x, %a), %a)", -clip, clip);
  return ONNX_FORMULA(s, "x", (x), "%s", c->activations[which]);
}

static kerf_value *gate(onnx_site *s, const cell *c, kerf_value *all, int dim, int first,
                        int count) {
  return kerf_nn_slice(s->b, all, onnx_axis(s, dim, onnx_rank(all)), first * c->hidden,
                       count * c->hidden);
}

static kerf_value *from_state(onnx_site *s, const cell *c, kerf_value *state, int first,
                              int count) {
  kerf_value *x = kerf_build_dot(s->b, state, gate(s, c, c->weights, 0, first, count),
                                 (kerf_list){0}, (kerf_list){0}, KERF_LIST(1), KERF_LIST(1));
  return c->bias ? kerf_nn_binary(s->b, KERF_OP_ADD, x, gate(s, c, c->bias, 0, first, count)) : x;
}

static kerf_value *gated_step(onnx_site *s, const cell *c, kerf_value *x, kerf_value *state) {
  kerf_value *own = from_state(s, c, state, 0, 2);
  kerf_value *both =
      activate(s, c, 0, kerf_build_binary(s->b, KERF_OP_ADD, gate(s, c, x, 1, 0, 2), own));
  kerf_value *reset = gate(s, c, both, 1, 1, 1);
  own = from_state(
      s, c, c->resets_late ? state : kerf_build_binary(s->b, KERF_OP_MULTIPLY, state, reset), 2, 1);
  own = activate(s, c, 1,
                 ONNX_FORMULA(s, "xhr", (gate(s, c, x, 1, 2, 1), own, reset),
                              c->resets_late ? "x + r * h" : "x + h"));
  return ONNX_FORMULA(s, "znh", (gate(s, c, both, 1, 0, 1), own, state), "(1 - z) * n + z * h");
}

static kerf_value *peeping(onnx_site *s, const cell *c, kerf_value *all, int index,
                           kerf_value *memory) {
  kerf_value *x = gate(s, c, all, 1, index, 1);
  return activate(
      s, c, 0,
      c->peepholes
          ? ONNX_FORMULA(s, "xpc", (x, gate(s, c, c->peepholes, 0, index, 1), memory), "x + p * c")
          : x);
}

static void long_term_step(onnx_site *s, const cell *c, kerf_value *all, kerf_value **state) {
  kerf_value *enters = peeping(s, c, all, 0, state[1]);
  kerf_value *stays =
      c->couples_gates ? ONNX_FORMULA(s, "i", (enters), "1 - i") : peeping(s, c, all, 2, state[1]);
  state[1] = ONNX_FORMULA(s, "fcin",
                          (stays, state[1], enters, activate(s, c, 1, gate(s, c, all, 1, 3, 1))),
                          "f * c + i * n");
  kerf_value *leaves = peeping(s, c, all, 1, state[1]);
  state[0] = kerf_build_binary(s->b, KERF_OP_MULTIPLY, leaves, activate(s, c, 2, state[1]));
}

// Past a sequence's end its state stays, and its output is 0.
static void step(onnx_site *s, void *context, kerf_value *index, kerf_values *values) {
  const cell *c = context;
  if (c->is_backward)
    index = ONNX_FORMULA(s, "i", (index), "%" PRId64 " - i", onnx_size(s, c->inputs, 0) - 1);
  kerf_value *x = onnx_row(s, c->inputs, index),
             *next[] = {values->at[0], values->at[values->count - 1]};
  if (c->gates != GATED)
    x = kerf_build_binary(s->b, KERF_OP_ADD, x, from_state(s, c, next[0], 0, (int)c->gates));
  if (c->gates == LONG_TERM)
    long_term_step(s, c, x, next);
  else
    next[0] = c->gates == GATED ? gated_step(s, c, x, next[0]) : activate(s, c, 0, x);
  kerf_value *lengths = s->in[LENGTHS], *shown = next[0];
  if (lengths) shown = ONNX_FORMULA(s, "xin", (shown, index, lengths), "i < n ? x : 0");
  for (int i = 0; i < values->count && i < (int)KERF_COUNT(next); i++)
    values->at[i] =
        lengths ? ONNX_FORMULA(s, "xyin", (next[i], values->at[i], index, lengths), "i < n ? x : y")
                : next[i];
  KERF_PUSH(s->arena, *values, shown);
}

static kerf_value *own(onnx_site *s, int input, int direction) {
  return s->in[input]
             ? kerf_nn_pick(s->b, s->in[input], onnx_axis(s, 0, onnx_rank(s->in[input])), direction)
             : NULL;
}

// Gives the outputs, and then the last state.
static void run_direction(onnx_site *s, cell c, int direction, kerf_value **out[3]) {
  kerf_value *biases = own(s, BIASES, direction), *first[2];
  c.inputs = kerf_build_dot(s->b, s->in[X], own(s, INPUT_WEIGHTS, direction), (kerf_list){0},
                            (kerf_list){0}, KERF_LIST(2), KERF_LIST(1));
  c.weights = own(s, STATE_WEIGHTS, direction);
  c.peepholes = own(s, PEEPHOLES, direction);
  if (biases)
    c.inputs = kerf_nn_binary(s->b, KERF_OP_ADD, c.inputs, gate(s, &c, biases, 0, 0, (int)c.gates));
  if (biases) c.bias = gate(s, &c, biases, 0, (int)c.gates, (int)c.gates);
  int count = 1 + (c.gates == LONG_TERM);
  for (int i = 0; i < count; i++)
    if (!(first[i] = own(s, FIRST_STATE + i, direction)))
      first[i] = kerf_build_splat(
          s->b, &(kerf_type){c.inputs->type.dtype, KERF_SHAPE(onnx_size(s, c.inputs, 1), c.hidden)},
          0);
  onnx_loop loop = {onnx_size(s, c.inputs, 0), .carried = {first, count}, step, &c};
  onnx_repeat(s, &loop);
  out[0][direction] = kerf_nn_reverse(s->b, loop.carried.at[count], (kerf_list){c.is_backward});
  for (int i = 0; i < count; i++) out[1 + i][direction] = loop.carried.at[i];
}

static void recurrent(onnx_site *s) {
  cell c = {*s->rule->name == 'R'   ? PLAIN
            : *s->rule->name == 'G' ? GATED
                                    : LONG_TERM,
            onnx_size(s, s->in[STATE_WEIGHTS], 2),
            .resets_late = onnx_int(s, "linear_before_reset", 0),
            .couples_gates = onnx_int(s, "input_forget", 0)};
  int way = onnx_choice(s, "direction", KERF_NAMES("forward", "reverse", "bidirectional")),
      directions = way == 2 ? 2 : 1, used[2] = {0};
  bool batch_leads = onnx_int(s, "layout", 0);
  const onnx_attr *names = onnx_find(s, "activations");
  ONNX_DEMAND(s,
              onnx_int(s, "hidden_size", c.hidden) == c.hidden && onnx_rank(s->in[X]) == 3 &&
                  onnx_rank(s->in[INPUT_WEIGHTS]) == 3,
              "has weights that do not fit");
  for (int i = 0; batch_leads && i <= FIRST_CELL; i++)
    if (s->in[i] && (i == X || i >= FIRST_STATE))
      s->in[i] = kerf_build_transpose(s->b, s->in[i], KERF_LIST(1, 0, 2));
  if (s->in[LENGTHS])
    s->in[LENGTHS] =
        onnx_reshape(s, kerf_build_convert(s->b, s->in[LENGTHS], KERF_I64), KERF_SHAPE(-1, 1));
  kerf_value *results[3][2] = {0};
  for (int d = 0, at = 0; d < directions; d++) {
    for (int i = 0; i < (c.gates == PLAIN ? 1 : (int)c.gates - 1); i++, at++)
      c.activations[i] = next_activation(s,
                                         names && at < names->texts.count ? names->texts.at[at]
                                         : i || c.gates == PLAIN          ? "Tanh"
                                                                          : "Sigmoid",
                                         used);
    c.is_backward = way == 1 || d == 1;
    run_direction(s, c, d, (kerf_value * *[]){results[0], results[1], results[2]});
  }
  for (int i = 0; i < 3 && results[i][0]; i++) {
    s->out[i] = kerf_nn_stack(s->b, results[i], directions, i == 0);
    if (batch_leads)
      s->out[i] =
          kerf_build_transpose(s->b, s->out[i], i ? KERF_LIST(1, 0, 2) : KERF_LIST(2, 0, 1, 3));
  }
}

enum { QUERY, KEY, VALUE, PAST, DECAY, RATE };

// The inputs are sequence x batch x heads x a head. The state has a matrix for each head.
static void attend_linearly(onnx_site *s, void *context, kerf_value *index, kerf_values *values) {
  kerf_value *x[RATE + 1] = {0}, *state = values->at[0];
  kerf_list batch = KERF_LIST(0, 1);
  for (int i = 0; i <= RATE; i++)
    if (s->in[i] && i != PAST) x[i] = onnx_row(s, s->in[i], index);
  if (x[DECAY])
    state =
        ONNX_FORMULA(s, "sg", (state, kerf_nn_add_dim(s->b, x[DECAY], 3)), "s * exponential(g)");
  if (x[RATE])
    x[VALUE] = ONNX_FORMULA(
        s, "bvr",
        (x[RATE], x[VALUE],
         kerf_build_dot(s->b, x[KEY], state, batch, batch, KERF_LIST(2), KERF_LIST(2))),
        "b * (v - r)");
  x[KEY] = kerf_nn_add_dim(s->b, x[KEY], 3);
  state = values->at[0] =
      ONNX_FORMULA(s, "skv", (state, x[KEY], kerf_nn_add_dim(s->b, x[VALUE], 2)), "s + k * v");
  kerf_value *query = onnx_reshape(
      s, x[QUERY],
      KERF_SHAPE(onnx_size(s, state, 0), onnx_size(s, state, 1), -1, onnx_size(s, state, 2)));
  query =
      kerf_build_with(s->b, KERF_OP_MULTIPLY,
                      kerf_build_dot(s->b, query, state, batch, batch, KERF_LIST(3), KERF_LIST(2)),
                      *(double *)context);
  KERF_PUSH(s->arena, *values, query);
  if (onnx_wants(s, 2)) KERF_PUSH(s->arena, *values, state);
}

static void linear_attention(onnx_site *s) {
  int rule = onnx_choice(s, "update_rule", KERF_NAMES("gated_delta", "gated", "delta", "linear"));
  int64_t keys = onnx_int(s, "kv_num_heads", 0), own_heads = onnx_int(s, "v_num_heads", 0),
          heads = own_heads ? own_heads : keys;
  int64_t batch = onnx_size(s, s->in[QUERY], 0), length = onnx_size(s, s->in[QUERY], 1);
  kerf_dtype dtype = s->in[QUERY]->type.dtype,
             state_dtype = s->in[PAST] ? s->in[PAST]->type.dtype : dtype;
  onnx_find(s, "chunk_size");
  ONNX_DEMAND(s,
              keys > 0 && heads % keys == 0 && (rule < 2) == !!s->in[DECAY] &&
                  (rule % 2 == 0) == !!s->in[RATE],
              "has inputs that do not fit its rule");
  for (int i = 0; i <= RATE; i++) {
    if (s->in[i]) s->in[i] = kerf_nn_widen(s->b, s->in[i]);
    if (!s->in[i] || i == PAST) continue;
    int64_t count = i == QUERY  ? onnx_int(s, "q_num_heads", 0)
                    : i == KEY  ? keys
                    : i == RATE ? onnx_size(s, s->in[i], 2)
                                : heads;
    s->in[i] = kerf_nn_move_dim(
        s->b,
        onnx_reshape(
            s, s->in[i],
            KERF_SHAPE(batch, length, count, onnx_size(s, s->in[i], 2) / kerf_max(count, 1))),
        1, 0);
    if (i > KEY || !own_heads) continue;
    kerf_value *shared = kerf_build_with(s->b, KERF_OP_DIVIDE, onnx_count(s, KERF_I64, heads, 0, 1),
                                         (double)heads / (double)keys);
    s->in[i] = kerf_nn_index_select(s->b, s->in[i], shared, 2, 0);
  }
  double scale = onnx_real(s, "scale", 0);
  if (scale == 0) scale = 1 / sqrt((double)onnx_size(s, s->in[KEY], 3));
  kerf_type type = {s->in[KEY]->type.dtype, KERF_SHAPE(batch, heads, onnx_size(s, s->in[KEY], 3),
                                                       onnx_size(s, s->in[VALUE], 3))};
  kerf_value *state =
      s->in[PAST] ? onnx_reshape(s, s->in[PAST], type.shape) : kerf_build_splat(s->b, &type, 0);
  onnx_loop loop = {length, .carried = {&state, 1}, attend_linearly, &scale};
  onnx_repeat(s, &loop);
  int64_t width = onnx_size(s, s->in[QUERY], 2) * type.shape.dims[3];
  s->out[0] = kerf_build_convert(s->b,
                                 onnx_reshape(s, kerf_nn_move_dim(s->b, loop.carried.at[1], 0, 1),
                                              KERF_SHAPE(batch, length, width)),
                                 dtype);
  s->out[1] = kerf_build_convert(s->b, loop.carried.at[0], state_dtype);
  if (onnx_wants(s, 2))
    s->out[2] =
        kerf_build_convert(s->b, kerf_nn_move_dim(s->b, loop.carried.at[2], 0, 1), state_dtype);
}

const onnx_rule kerf_onnx_recurrent[] = {{"RNN", recurrent, 3, ONNX_WIDENS},
                                         {"GRU", recurrent, 3, ONNX_WIDENS},
                                         {"LSTM", recurrent, 3, ONNX_WIDENS},
                                         {"LinearAttention", linear_attention, 3},
                                         {0}};
