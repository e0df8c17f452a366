// The three ops of batch normalization.
#include "formats/mlir/legalize/site.h"

// The input and the scale are the first operands of each.
static kerf_batch_norm batch_norm_at(mlir_site *s) {
  kerf_batch_norm n = {s->in.at[0], s->in.at[1]};
  n.dim = kerf_site_dim(s, kerf_site_int(s, "feature_index"), n.x);
  kerf_site_attr(s, "epsilon");
  n.epsilon = kerf_site_real_or(s, "epsilon", 0);
  return n;
}

static void lower_inference(mlir_site *s) {
  kerf_batch_norm n = batch_norm_at(s);
  n.offset = s->in.at[2];
  n.mean = s->in.at[3];
  n.variance = s->in.at[4];
  site_emit(s, kerf_nn_batch_norm(s->b, &n));
}

static void lower_training(mlir_site *s) {
  kerf_batch_norm n = batch_norm_at(s);
  n.offset = s->in.at[2];
  site_emit(s, kerf_nn_batch_norm_training(s->b, &n));
  site_emit(s, n.mean);
  site_emit(s, n.variance);
}

static void lower_grad(mlir_site *s) {
  kerf_batch_norm n = batch_norm_at(s);
  n.mean = s->in.at[2];
  n.variance = s->in.at[3];
  kerf_value *gradients[3];
  kerf_nn_batch_norm_gradient(s->b, &n, s->in.at[4], gradients);
  kerf_site_append(s, &s->out, (kerf_values){gradients, 3});
}

const mlir_rule kerf_mlir_batch_norm_rules[] = {
    {"batch_norm_inference", lower_inference, 5, "elementwise ops"},
    {"batch_norm_training", lower_training, 3, "`combine` and elementwise ops"},
    {"batch_norm_grad", lower_grad, 5, "`combine` and elementwise ops"},
    {NULL},
};
