// Resizing, and sampling at a grid of points.
#include <math.h>

#include "formats/onnx/site.h"

enum { MOST_WEIGHTS = 1 << 24 };
typedef enum filter_kind { NEAREST, LINEAR, CUBIC } filter_kind;
typedef enum mapping {
  HALF_PIXEL,
  SYMMETRIC,
  PYTORCH,
  CORNERS,
  ASYMMETRIC,
  CROP,
  TENSORFLOW
} mapping;
typedef enum rounding { PREFER_FLOOR, PREFER_CEILING, FLOOR, CEILING } rounding;

typedef struct resizing {
  filter_kind kind;
  mapping mapping;
  rounding rounding;
  bool smooths, excludes_outside;
  double cubic_a, outside;
  int64_t from, to;  // These and the rest are of one dimension.
  double scale, crop[2];
} resizing;

static double source_of(const resizing *r, double at) {
  double exact = r->scale * (double)r->from, last = (double)r->from - 1,
         centered = (at + 0.5) / r->scale;
  double steps = (double)r->to - 1;
  switch (r->mapping) {
    case SYMMETRIC: return (double)r->from / 2 * (1 - (double)r->to / exact) + centered - 0.5;
    case PYTORCH: return r->to > 1 ? centered - 0.5 : 0;
    case CORNERS: return r->to == 1 ? 0 : at * last / steps;
    case ASYMMETRIC: return at / r->scale;
    case CROP:
      return last * (r->crop[0] + (r->crop[1] - r->crop[0]) * (r->to == 1 ? 0.5 : at / steps));
    case TENSORFLOW: return centered;
    default: return centered - 0.5;
  }
}

static double weight_at(const resizing *r, double distance) {
  double x = fabs(distance), a = r->cubic_a;
  if (r->kind == LINEAR) return fmax(1 - x, 0);
  return x <= 1 ? ((a + 2) * x - a - 3) * x * x + 1 : x < 2 ? a * (((x - 5) * x + 8) * x - 4) : 0;
}

static double nearest(const resizing *r, double x) {
  return r->rounding == FLOOR          ? floor(x)
         : r->rounding == CEILING      ? ceil(x)
         : r->rounding == PREFER_FLOOR ? ceil(x - 0.5)
                                       : floor(x + 0.5);
}

static kerf_value *resize_along(onnx_site *s, const resizing *r, kerf_value *x, int dim) {
  double squeeze = r->smooths ? fmin(r->scale, 1) : 1,
         half = r->kind == NEAREST ? 0.5 : ceil(r->kind / squeeze);
  ONNX_REFUSE_IF(
      s, !(r->scale > 0 && r->to >= 0 && 2 * half * (double)kerf_max(r->to, 1) <= MOST_WEIGHTS),
      "has a size that is out of range");
  int64_t taps = (int64_t)(2 * half), count = taps * r->to;
  double *places = KERF_NEW(s->arena, double, 2 * count + r->to), *weights = places + count,
         *is_inside = weights + count;
  for (int64_t i = 0; i < r->to; i++) {
    double source = source_of(r, (double)i), total = 0;
    is_inside[i] = source >= 0 && source <= (double)r->from - 1;
    for (int64_t t = 0; t < taps; t++) {
      double at = r->kind == NEAREST ? nearest(r, source) : floor(source) - half + 1 + (double)t;
      places[t * r->to + i] = fmin(fmax(at, 0), (double)r->from - 1);
      total += weights[t * r->to + i] = r->excludes_outside && at != places[t * r->to + i]
                                            ? 0
                                            : weight_at(r, (at - source) * squeeze);
    }
    for (int64_t t = 0; t < taps && total != 0; t++) weights[t * r->to + i] /= total;
  }
  int rank = onnx_rank(x);
  kerf_value *sum = NULL;
  for (int64_t t = 0; t < taps; t++) {
    kerf_value *part = kerf_nn_index_select(
        s->b, x, onnx_constant(s, KERF_I32, KERF_SHAPE(r->to), places + t * r->to), dim, 0);
    if (r->kind != NEAREST)
      part = kerf_nn_binary(
          s->b, KERF_OP_MULTIPLY, part,
          onnx_along(s, onnx_constant(s, x->type.dtype, KERF_SHAPE(r->to), weights + t * r->to),
                     dim, rank));
    sum = sum ? kerf_build_binary(s->b, KERF_OP_ADD, sum, part) : part;
  }
  if (r->mapping != CROP) return sum;
  return ONNX_FORMULA(
      s, "xc",
      (sum, onnx_along(s, onnx_constant(s, KERF_BOOL, KERF_SHAPE(r->to), is_inside), dim, rank)),
      "c ? x : %a", r->outside);
}

// The one scale of all axes that a policy for the aspect ratio gives, or else 0.
static double common_scale(onnx_site *s, const kerf_list *axes, onnx_numbers sizes) {
  int policy = onnx_choice(s, "keep_aspect_ratio_policy",
                           KERF_NAMES("stretch", "not_larger", "not_smaller"));
  double scale = 0;
  for (int i = 0; policy && i < sizes.count; i++) {
    double own = sizes.reals[i] / (double)onnx_size(s, s->in[0], axes->at[i]);
    scale = i == 0 ? own : policy == 1 ? fmin(scale, own) : fmax(scale, own);
  }
  return scale;
}

static void resize(onnx_site *s) {
  resizing r = {onnx_choice(s, "mode", KERF_NAMES("nearest", "linear", "cubic")),
                onnx_choice(s, "coordinate_transformation_mode",
                            KERF_NAMES("half_pixel", "half_pixel_symmetric", "pytorch_half_pixel",
                                       "align_corners", "asymmetric", "tf_crop_and_resize",
                                       "tf_half_pixel_for_nn")),
                onnx_choice(s, "nearest_mode",
                            KERF_NAMES("round_prefer_floor", "round_prefer_ceil", "floor", "ceil")),
                onnx_int(s, "antialias", 0),
                onnx_int(s, "exclude_outside", 0),
                onnx_real(s, "cubic_coeff_a", -0.75),
                onnx_real(s, "extrapolation_value", 0)};
  bool is_old = s->opset < 11;
  if (is_old) r.mapping = ASYMMETRIC;
  kerf_value *x = s->in[0];
  kerf_list axes = onnx_axes(s, onnx_list(s, "axes", NULL), onnx_rank(x));
  onnx_numbers sizes = onnx_settle(s, s->in[3]),
               scales = onnx_list(s, "scales", s->in[is_old ? 1 : 2]);
  onnx_numbers crop = onnx_settle(s, r.mapping == CROP ? s->in[1] : NULL);
  ONNX_DEMAND(s,
              (sizes.count > 0 ? sizes : scales).count == axes.count &&
                  (r.mapping != CROP || crop.count == 2 * axes.count),
              "needs a size or a scale for each axis");
  double common = common_scale(s, &axes, sizes);
  bool rounds = r.kind != NEAREST && !kerf_dtype_is_float(x->type.dtype);
  if (rounds) x = kerf_build_convert(s->b, x, KERF_F64);
  for (int i = 0; i < axes.count; i++) {
    double from = (double)(r.from = onnx_size(s, x, axes.at[i]));
    r.scale = common ? common : sizes.count > 0 ? sizes.reals[i] / from : scales.reals[i];
    // Runtimes take this product in f32, in which 0.6 times 5 is 3.
    double to = common            ? floor(common * from + 0.5)
                : sizes.count > 0 ? sizes.reals[i]
                                  : (float)(r.scale * from);
    r.to = (int64_t)fmin(fmax(to, -1), (double)KERF_MAX_ELEMENTS);
    for (int k = 0; k < 2 && r.mapping == CROP; k++) r.crop[k] = crop.reals[k * axes.count + i];
    if (is_old) r.rounding = r.scale < 1 ? CEILING : FLOOR;
    if (r.scale != 1 || r.mapping == CROP) x = resize_along(s, &r, x, (int)axes.at[i]);
  }
  s->out[0] = rounds ? kerf_build_convert(s->b, kerf_build_unary(s->b, KERF_OP_ROUND_EVEN, x),
                                          s->in[0]->type.dtype)
                     : x;
}

typedef enum border { ZEROS, CLAMPED, REFLECTED } border;

typedef struct sampler {
  kerf_value *pixels;  // Batch x positions x features.
  int kind;
  border border;
  bool at_corners;
} sampler;

static kerf_value *within(onnx_site *s, const sampler *g, kerf_value *x, double size) {
  double low = g->at_corners ? 0 : -0.5, span = fmax(size - g->at_corners, 1);
  if (g->border == REFLECTED)
    x = ONNX_FORMULA(s, "x", (x), "%a - abs(remainder(abs(x - %a), %a) - %a)", low + span, low,
                     2 * span, span);
  return ONNX_FORMULA(s, "x", (x), "minimum(maximum(x, 0), %a)", size - 1);
}

// Interpolates along `dim` and all after it. `base` has the flat position in those before.
static kerf_value *sample(onnx_site *s, const sampler *g, int dim, kerf_value *base) {
  int rank = onnx_rank(s->in[0]) - 2;
  if (dim == rank) return kerf_nn_index_select(s->b, g->pixels, base, 1, 1);
  double size = (double)onnx_size(s, s->in[0], dim + 2);
  kerf_value *x = kerf_nn_pick(s->b, s->in[1], rank + 1, rank - 1 - dim), *sum = NULL;
  x = ONNX_FORMULA(s, "x", (x), g->at_corners ? "(x + 1) / 2 * (%a - 1)" : "((x + 1) * %a - 1) / 2",
                   size);
  if (g->border != ZEROS && g->kind != CUBIC) x = within(s, g, x, size);
  for (int tap = g->kind == NEAREST ? 0 : 1 - g->kind; tap <= g->kind; tap++) {
    kerf_value *at = ONNX_FORMULA(s, "x", (x), "%s(x) + %d",
                                  g->kind == NEAREST ? "round_nearest_even" : "floor", tap);
    const char *cubic = tap == 0 || tap == 1 ? "(1.25 * d - 2.25) * d * d + 1"
                                             : "-0.75 * (((d - 5) * d + 8) * d - 4)";
    kerf_value *weight = ONNX_FORMULA(s, "xa", (x, at), "abs(x - a)");
    weight = ONNX_FORMULA(s, "d", (weight), "%s",
                          g->kind == NEAREST  ? "d * 0 + 1"
                          : g->kind == LINEAR ? "1 - d"
                                              : cubic);
    if (g->border == ZEROS)
      weight = ONNX_FORMULA(s, "wa", (weight, at), "and(a >= 0, a < %a) ? w : 0", size);
    at = kerf_build_convert(s->b, within(s, g, at, size), KERF_I64);
    if (base) at = ONNX_FORMULA(s, "ba", (base, at), "b * %a + a", size);
    kerf_value *part = kerf_nn_with_rows(s->b, KERF_OP_MULTIPLY, sample(s, g, dim + 1, at), weight);
    sum = sum ? kerf_build_binary(s->b, KERF_OP_ADD, sum, part) : part;
  }
  return sum;
}

static void grid_sample(onnx_site *s) {
  static const filter_kind kinds[] = {LINEAR, LINEAR, NEAREST, CUBIC, CUBIC};
  kerf_value *x = kerf_build_convert(s->b, s->in[0], s->in[1]->type.dtype);
  int rank = onnx_rank(x);
  ONNX_DEMAND(
      s,
      rank > 2 && rank < 7 && onnx_rank(s->in[1]) == rank && onnx_size(s, s->in[1], -1) == rank - 2,
      "needs a point for each position");
  x = onnx_reshape(s, kerf_nn_move_dim(s->b, x, 1, rank - 1),
                   KERF_SHAPE(onnx_size(s, x, 0), -1, onnx_size(s, x, 1)));
  sampler g = {x,
               kinds[onnx_choice(s, "mode",
                                 KERF_NAMES("linear", "bilinear", "nearest", "cubic", "bicubic"))],
               onnx_choice(s, "padding_mode", KERF_NAMES("zeros", "border", "reflection")),
               onnx_int(s, "align_corners", 0)};
  x = sample(s, &g, 0, NULL);
  onnx_check(s);
  s->out[0] =
      kerf_build_convert(s->b, kerf_nn_move_dim(s->b, x, rank - 1, 1), s->in[0]->type.dtype);
}

static void affine_grid(onnx_site *s) {
  kerf_shape shape = onnx_shape(s, onnx_settle(s, s->in[1]));
  int rank = shape.rank - 2;
  ONNX_DEMAND(s, (rank == 2 || rank == 3) && onnx_rank(s->in[0]) == 3,
              "needs two or three spatial dimensions");
  kerf_shape column = {rank + 2, {shape.dims[0], 1, 1, 1}};
  column.dims[rank + 1] = rank;
  kerf_value *sum = onnx_reshape(s, kerf_nn_pick(s->b, s->in[0], 2, rank), column);
  for (int d = 0; d < rank; d++) {
    kerf_value *at = onnx_count(s, sum->type.dtype, shape.dims[d + 2], d + 1, rank + 2);
    at = ONNX_FORMULA(s, "i", (at),
                      onnx_int(s, "align_corners", 0) ? "2 * i / maximum(i * 0 + %a - 1, 1) - 1"
                                                      : "(2 * i + 1) / %a - 1",
                      (double)shape.dims[d + 2]);
    sum = ONNX_FORMULA(
        s, "sat", (sum, at, onnx_reshape(s, kerf_nn_pick(s->b, s->in[0], 2, rank - 1 - d), column)),
        "s + a * t");
  }
  s->out[0] = sum;
}

const onnx_rule kerf_onnx_sampling[] = {{"Resize", resize, 1, ONNX_WIDENS},
                                        {"Upsample", resize, 1, ONNX_WIDENS},
                                        {"GridSample", grid_sample, 2, ONNX_WIDENS},
                                        {"AffineGrid", affine_grid, 2, ONNX_WIDENS},
                                        {0}};
