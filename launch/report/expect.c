#include "launch/report/expect.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "jobs/train/feedback.h"
#include "launch/options/literal.h"

static const double default_tolerance = 1e-4;

kerf_status kerf_read_expected(kerf_cli *cli) {
  const char *path = cli->options.expect;
  const kerf_tensor_file *file;
  KERF_TRY(kerf_tensor_files_add(&cli->arena, &cli->files, path, &file));
  if (file->count == 0) return KERF_ERROR_IN(path, KERF_INVALID, "the file holds no tensors");
  for (int i = 0; i < file->count; i++) {
    kerf_named_tensor want = {.name = file->tensors[i].name};
    KERF_TRY(kerf_tensor_read_whole(&cli->arena, &file->tensors[i], &want.tensor));
    KERF_PUSH(&cli->arena, cli->expected, want);
  }
  return NULL;
}

// The tensor of an npy file has no name, and stands for the first.
static kerf_outcome *find_outcome(const kerf_cli *cli, const char *name) {
  kerf_outcome *by_own_name = NULL;
  for (int i = 0; i < cli->outcomes.count; i++) {
    kerf_outcome *outcome = &cli->outcomes.at[i];
    if (!name || strcmp(name, outcome->value.name) == 0) return outcome;
    const char *own = outcome->value.own_name;
    if (own && !by_own_name && strcmp(name, own) == 0) by_own_name = outcome;
  }
  return by_own_name;
}

// A result that is fed back is known by its state's name.
static const char *outcome_name(const kerf_cli *cli, const char *name) {
  for (int result = 0; name && result < kerf_runner_result_count(cli->runner); result++) {
    const char *state = kerf_state_fed_by(cli->runner, result);
    char numbered[sizeof "result-2147483648"];
    (void)snprintf(numbered, sizeof numbered, "result%d", result);
    if (state && strcmp(name, numbered) == 0) return state;
  }
  return name;
}

static kerf_status hold_to(kerf_cli *cli, const kerf_named_tensor *want) {
  kerf_outcome *outcome = find_outcome(cli, outcome_name(cli, want->name));
  if (!outcome)
    return KERF_ERROR_IN(cli->options.expect, KERF_CHECK_FAILED,
                         "it expects '%s', which is not among the %d results",
                         want->name ? want->name : "result0", cli->outcomes.count);
  outcome->is_compared = true;
  double tolerance = cli->options.tolerance < 0 ? default_tolerance : cli->options.tolerance;
  return kerf_compare(outcome->value.name, &outcome->value.tensor, &want->tensor, tolerance,
                      &outcome->error);
}

kerf_status kerf_compare_outcomes(kerf_cli *cli) {
  kerf_status first = NULL;
  for (int i = 0; i < cli->expected.count; i++)
    first = kerf_status_first(first, hold_to(cli, &cli->expected.at[i]));
  if (cli->options.expect && cli->expected.count < cli->outcomes.count)
    kerf_notify(&cli->notifier, "%s holds %d of the %d results; the rest are not compared",
                cli->options.expect, cli->expected.count, cli->outcomes.count);
  return first;
}

static double float_error(const kerf_tensor *got, const kerf_tensor *want, int64_t *worst) {
  double largest = 0, difference = 0;
  for (int64_t i = 0, count = kerf_shape_count(&got->type.shape); i < count; i++) {
    double a = kerf_load(got->type.dtype, got->data, i).f;
    double b = kerf_load(got->type.dtype, want->data, i).f;
    // An infinity that is expected must not make every other difference look small.
    if (isfinite(b)) largest = fmax(largest, fabs(b));
    if (a == b || fabs(a - b) <= difference) continue;
    difference = fabs(a - b);
    *worst = i;
    if (isnan(difference)) return NAN;
  }
  return difference == 0 ? 0 : difference / largest;
}

static double integer_error(const kerf_tensor *got, const kerf_tensor *want, int64_t *first) {
  for (int64_t i = 0, count = kerf_shape_count(&got->type.shape); i < count; i++) {
    *first = i;
    if (kerf_load(got->type.dtype, got->data, i).u != kerf_load(got->type.dtype, want->data, i).u)
      return INFINITY;
  }
  return 0;
}

kerf_status kerf_compare(const char *name, const kerf_tensor *got, const kerf_tensor *want,
                         double tolerance, double *error) {
  *error = INFINITY;
  if (!kerf_type_equal(&got->type, &want->type))
    return KERF_ERROR(KERF_CHECK_FAILED, "%s is %s, but %s was expected", name,
                      KERF_TYPE_TEXT(&got->type), KERF_TYPE_TEXT(&want->type));
  int64_t at = 0;
  *error = (kerf_dtype_is_float(got->type.dtype) ? float_error : integer_error)(got, want, &at);
  if (*error <= tolerance) return NULL;
  char got_text[KERF_ELEMENT_TEXT_SIZE], want_text[KERF_ELEMENT_TEXT_SIZE], measure[96] = "";
  if (isfinite(*error))
    (void)snprintf(measure, sizeof measure,
                   ": off by %.3g of the largest value, where %g is allowed", *error, tolerance);
  return KERF_ERROR(KERF_CHECK_FAILED, "element %" PRId64 " of %s is %s, but %s was expected%s", at,
                    name, kerf_element_text(got, at, got_text),
                    kerf_element_text(want, at, want_text), measure);
}
