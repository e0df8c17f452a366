// kerf run
#include <stdio.h>

#include "launch/commands/run_texts.h"
#include "launch/options/literal.h"
#include "launch/report/expect.h"
#include "launch/report/print.h"
#include "launch/report/results.h"

enum { MOST_PRINTED = 1024 };  // Elements of one result.

static const kerf_option own_options[] = {
    {"--text", "\"TEXT\"", kerf_take_texts, offsetof(kerf_run_texts, texts),
     "Repeatable. A checkpoint's input; prints its head's labels, entities or answer"},
    {"--text-pair", "\"TEXT\"", kerf_take_texts, offsetof(kerf_run_texts, pairs),
     "Repeatable. The second text of a pair: a passage to score, or a question's context"},
    {"--prompt", "\"TEXT\"", kerf_take_text, offsetof(kerf_run_texts, prompt),
     "Goes before each --text, in place of the model's own prompt"}};

static void print_values(const kerf_tensor *tensor) {
  int64_t count = kerf_shape_count(&tensor->type.shape);
  char text[KERF_ELEMENT_TEXT_SIZE];
  putchar('=');
  for (int64_t i = 0; i < kerf_min(count, MOST_PRINTED); i++)
    printf("%s%s", i ? "," : "", kerf_element_text(tensor, i, text));
  if (count > MOST_PRINTED)
    printf(",... (%" PRId64 " more; --output or --json gives all)", count - MOST_PRINTED);
}

static bool shows_values(const kerf_cli *cli) {
  return !cli->options.output && !cli->options.expect;
}

static void print_text(kerf_cli *cli) {
  for (int i = 0; i < cli->outcomes.count; i++) {
    const kerf_outcome *outcome = &cli->outcomes.at[i];
    const kerf_named_tensor *value = &outcome->value;
    printf("%s", kerf_printable(&cli->arena, value->name));
    if (value->own_name) printf(" (%s)", kerf_printable(&cli->arena, value->own_name));
    printf(": %s", KERF_TYPE_TEXT(&value->tensor.type));
    if (shows_values(cli)) print_values(&value->tensor);
    if (outcome->is_compared)
      printf(", differs by %.3g of the largest expected value", outcome->error);
    putchar('\n');
  }
}

static kerf_status print_json(kerf_cli *cli, bool passed) {
  json_t *results = json_array();
  bool exact = false, whole = true;
  for (int i = 0; i < cli->outcomes.count; i++) {
    const kerf_outcome *outcome = &cli->outcomes.at[i];
    const kerf_tensor *tensor = &outcome->value.tensor;
    exact |= tensor->type.dtype == KERF_F64;
    json_t *entry = json_pack("{so, so, ss, so}", "name", kerf_json_text(outcome->value.name),
                              "own_name", kerf_json_text(outcome->value.own_name), "dtype",
                              kerf_dtype_name(tensor->type.dtype), "shape",
                              kerf_json_shape(&tensor->type.shape));
    if (shows_values(cli))
      whole &= json_object_set_new(entry, "values", kerf_json_elements(tensor)) == 0;
    if (outcome->is_compared) json_object_set_new(entry, "error", kerf_json_number(outcome->error));
    whole &= json_array_append_new(results, entry) == 0;
  }
  json_t *report = json_pack("{so}", "results", results);
  if (cli->options.expect) json_object_set_new(report, "passed", json_boolean(passed));
  if (whole) return kerf_json_print(report, exact);
  json_decref(report);
  return kerf_out_of_memory();
}

static kerf_status report(kerf_cli *cli, void *unused) {
  (void)unused;
  kerf_status difference = kerf_compare_outcomes(cli);
  if (cli->options.json) return kerf_status_first(print_json(cli, !difference), difference);
  print_text(cli);
  return difference;
}

static kerf_status run_main(kerf_cli *cli) {
  KERF_TRY(kerf_cli_open(cli, 0));
  const kerf_run_texts *own = cli->options.own;
  bool is_answered = false;
  if (own->texts.count || own->pairs.count) KERF_TRY(kerf_use_texts(cli, own, &is_answered));
  if (is_answered) return NULL;
  KERF_TRY(kerf_prepare_outputs(cli));
  KERF_TRY(kerf_runner_run(cli->runner));
  KERF_TRY(kerf_write_outputs(cli));
  return kerf_cli_lead(cli, report, NULL);
}

const kerf_command kerf_run_command = {KERF_RUN,
                                       "run",
                                       "MODEL",
                                       "Runs one function, and prints or writes its results",
                                       run_main,
                                       own_options,
                                       KERF_COUNT(own_options),
                                       sizeof(kerf_run_texts)};
