// The frequencies of rotary positions, with each of Transformers' scalings. They are rounded to f32
// where Transformers rounds them, since a far position multiplies any difference.
#include "formats/checkpoint/network/net.h"

enum { DEFAULT, LINEAR, DYNAMIC, YARN, LONGROPE, LLAMA3, REQUIRED = -1, LARGEST_HEAD = 1 << 16 };

typedef struct rope {
  kerf_net *n;
  const char *sections[2];  // Of the settings. The first that has a key counts.
  int64_t count;            // Of the frequencies: half a head.
  double theta, trained_length;
  double magnitude;
} rope;

static const char *key_of(const rope *r, const char *name) {
  kerf_arena *arena = r->n->b->graph->arena;
  const char *first = kerf_arena_printf(arena, "%s.%s", r->sections[0], name);
  if (kerf_setting_of(r->n->settings, first)) return first;
  return kerf_arena_printf(arena, "%s.%s", r->sections[1], name);
}

static double parameter(const rope *r, const char *name, double fallback) {
  return kerf_setting_number(r->n->settings, key_of(r, name), fallback);
}

static float period_of(const rope *r, int64_t i) {
  return (float)pow((double)(float)r->theta, (double)((float)i / (float)r->count));
}

static double stretch_of(const rope *r) {
  return parameter(r, "factor", (double)r->n->config->positions / r->trained_length);
}

static double yarn_magnitude(double factor, double scale) {
  return factor <= 1 ? 1 : 0.1 * scale * log(factor) + 1;
}

// The index of the frequency that turns so often in the trained length.
static double yarn_index(const rope *r, const char *name, double usual_turns) {
  double turns = parameter(r, name, 0);
  if (turns == 0) turns = usual_turns;
  return (double)r->count * log(r->trained_length / (turns * 2 * M_PI)) / log(r->theta);
}

static void apply_yarn(rope *r, float *frequencies) {
  double factor = stretch_of(r), low = yarn_index(r, "beta_fast", 32),
         high = yarn_index(r, "beta_slow", 1);
  const kerf_setting *truncates = kerf_setting_of(r->n->settings, key_of(r, "truncate"));
  if (!truncates || truncates->is_set) low = floor(low), high = ceil(high);
  low = fmax(low, 0);
  high = fmin(high, 2 * (double)r->count - 1);
  for (int64_t i = 0; i < r->count; i++) {
    float kept =
        1 - (float)fmin(fmax(((double)i - low) / (high == low ? 0.001 : high - low), 0), 1);
    frequencies[i] = 1 / ((float)factor * period_of(r, i)) * (1 - kept) + frequencies[i] * kept;
  }
  double scale = parameter(r, "mscale", 0), divisor = parameter(r, "mscale_all_dim", 0);
  r->magnitude = parameter(r, "attention_factor",
                           scale > 0 && divisor > 0
                               ? yarn_magnitude(factor, scale) / yarn_magnitude(factor, divisor)
                               : yarn_magnitude(factor, 1));
}

static void apply_llama3(const rope *r, float *frequencies) {
  float factor = (float)parameter(r, "factor", REQUIRED);
  double low = parameter(r, "low_freq_factor", REQUIRED);
  double high = parameter(r, "high_freq_factor", REQUIRED);
  for (int64_t i = 0; i < r->count; i++) {
    double turns = r->trained_length * frequencies[i] / (2 * M_PI);
    float kept = (float)fmin(fmax((turns - low) / (high - low), 0), 1);
    frequencies[i] = (1 - kept) * frequencies[i] / factor + kept * frequencies[i];
  }
}

static kerf_value *as_constant(const rope *r, const float *frequencies) {
  return kerf_build_constant(r->n->b,
                             &(kerf_tensor){{KERF_F32, KERF_SHAPE(r->count)}, (void *)frequencies});
}

static kerf_value *listed_frequencies(const rope *r, const char *list) {
  kerf_arena *arena = r->n->b->graph->arena;
  float *frequencies = KERF_NEW(arena, float, r->count);
  for (int64_t i = 0; i < r->count; i++) {
    const char *name = kerf_arena_printf(arena, "%s.%" PRId64, list, i);
    frequencies[i] = 1 / ((float)parameter(r, name, REQUIRED) * period_of(r, i));
  }
  return as_constant(r, frequencies);
}

// A text that is longer than the trained length has other frequencies.
static kerf_value *longrope_frequencies(rope *r) {
  kerf_builder *b = r->n->b;
  const kerf_layout *layout = &r->n->layout;
  double factor = stretch_of(r);
  r->magnitude = parameter(r, "attention_factor",
                           factor <= 1 ? 1 : sqrt(1 + log(factor) / log(r->trained_length)));
  kerf_value *choice[3] = {NULL, listed_frequencies(r, "long_factor")};
  choice[2] = listed_frequencies(r, "short_factor");
  if (!layout->ranges)
    return choice[(double)layout->ids->type.shape.dims[1] > r->trained_length ? 1 : 2];
  kerf_value *lengths = kerf_nn_slice(b, kerf_token_ranges(b, layout), 2, 1, 1);
  choice[0] = kerf_nn_compare(b, lengths, KERF_GT, r->trained_length);
  kerf_nn_broadcast(b, choice, 3);
  return kerf_build_select(b, choice[0], choice[1], choice[2]);
}

static kerf_value *frequencies_of(rope *r, int kind) {
  if (kind == LONGROPE) return longrope_frequencies(r);
  const kerf_layout *layout = &r->n->layout;
  // A packed text is never past the model's positions.
  double excess = layout->ranges
                      ? 1
                      : (double)layout->ids->type.shape.dims[1] / (double)r->n->config->positions;
  if (kind == DYNAMIC)
    r->theta *= pow(parameter(r, "factor", REQUIRED) * fmax(excess - 1, 0) + 1,
                    (double)r->count / (double)kerf_max(r->count - 1, 1));
  float *frequencies = KERF_NEW(r->n->b->graph->arena, float, r->count);
  float divisor = kind == LINEAR ? (float)parameter(r, "factor", REQUIRED) : 1;
  for (int64_t i = 0; i < r->count; i++) frequencies[i] = 1 / period_of(r, i) / divisor;
  if (kind == YARN) apply_yarn(r, frequencies);
  if (kind == LLAMA3) apply_llama3(r, frequencies);
  return as_constant(r, frequencies);
}

static void find_sections(rope *r, kerf_rotary_keys keys) {
  const kerf_settings *s = r->n->settings;
  bool scales = !keys.ignores_scaling && kerf_setting_is_on(s, "rope_scaling");
  r->sections[1] = scales ? "rope_scaling" : "rope_parameters";
  if (keys.layer_type)
    r->sections[1] =
        kerf_arena_printf(r->n->b->graph->arena, "rope_parameters.%s", keys.layer_type);
  else
    kerf_setting_refuse(s, "rope_parameters.full_attention", "that form in this family");
  r->sections[0] = scales ? "rope_scaling" : r->sections[1];
}

static int read_kind(const rope *r, kerf_rotary_keys keys) {
  const kerf_settings *s = r->n->settings;
  const char *key = key_of(r, "rope_type");
  // Transformers fills in the default type, before it looks for the older key.
  bool is_filled_in = keys.layer_type && !kerf_setting_of(s, r->sections[1]);
  if (!kerf_setting_of(s, key) && !is_filled_in) key = key_of(r, "type");
  int kind = kerf_setting_choice(
      s, key, KERF_NAMES("default", "linear", "dynamic", "yarn", "longrope", "llama3"));
  if (kind != DEFAULT && parameter(r, "partial_rotary_factor",
                                   kerf_setting_number(s, "partial_rotary_factor", 1)) != 1)
    KERF_BAD_SETTING(s, KERF_UNSUPPORTED, "partial_rotary_factor must be 1 in this family");
  return kind;
}

kerf_rotation kerf_net_rotation(kerf_net *n, int64_t head_size, kerf_rotary_keys keys) {
  kerf_builder *b = n->b;
  if (head_size % 2 || head_size > LARGEST_HEAD)
    KERF_BAD_SETTING(
        n->settings, KERF_INVALID,
        "rotary positions need heads of an even size up to %d, and these have %" PRId64,
        LARGEST_HEAD, head_size);
  if (b->status) return (kerf_rotation){n->layout.ids, n->layout.ids};
  rope r = {n, .count = head_size / 2, .magnitude = 1};
  find_sections(&r, keys);
  r.theta = parameter(&r, "rope_theta", kerf_setting_number(n->settings, keys.theta, 10000));
  static const char trained[] = "original_max_position_embeddings";
  r.trained_length = parameter(&r, trained, (double)n->config->positions);
  if (!keys.layer_type)
    r.trained_length = kerf_setting_number(n->settings, trained, r.trained_length);

  b->scope = "rotary_emb";
  kerf_shape shape = KERF_SHAPE(n->layout.ids->type.shape.dims[1]);
  if (n->layout.ranges) shape = n->layout.ids->type.shape;
  kerf_value *positions = n->layout.ranges ? kerf_token_positions(b, &n->layout)
                                           : kerf_build_iota(b, &(kerf_type){KERF_I32, shape}, 0);
  shape.dims[shape.rank++] = 1;
  positions = kerf_build_reshape(b, kerf_build_convert(b, positions, KERF_F32), shape);
  kerf_value *angles =
      kerf_nn_binary(b, KERF_OP_MULTIPLY, positions, frequencies_of(&r, read_kind(&r, keys)));
  return kerf_nn_rotation(b, angles, r.magnitude);
}
