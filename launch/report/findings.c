#include "launch/report/findings.h"

#include <stdio.h>
#include <string.h>

#include "formats/json_values.h"
#include "formats/tokenizer/unicode.h"
#include "jobs/text/results.h"
#include "launch/report/print.h"

static const char *words_in(kerf_arena *arena, const kerf_finding *found) {
  return kerf_arena_string(arena, found->text + found->begin, found->end - found->begin);
}

static void print_json(kerf_arena *arena, const char *key, const kerf_predicted *items, int count) {
  kerf_text out = {arena};
  kerf_text_printf(&out, "{\"results\": [");
  for (const kerf_predicted *item = items; item < items + count; item++) {
    const char *text = item->findings.text, *pair = item->findings.pair;
    kerf_text_printf(&out, "%s{\"text\": ", item > items ? ", " : "");
    kerf_format_string(&out, text, strlen(text));
    kerf_text_printf(&out, "%s", pair ? ", \"text_pair\": " : "");
    if (pair) kerf_format_string(&out, pair, strlen(pair));
    kerf_text_printf(&out, ", \"truncated\": %s, \"%s\": ", item->is_truncated ? "true" : "false",
                     key);
    kerf_format_findings(&out, &item->findings);
    kerf_text_append(&out, "}", 1);
  }
  printf("%s]}\n", out.data);
}

static const char *excerpt(kerf_arena *arena, const char *text) {
  enum { MOST = 72 };
  if (strlen(text) <= MOST) return kerf_printable(arena, text);
  int length = kerf_utf8_previous(text, MOST - 2);
  return kerf_printable(arena, kerf_arena_printf(arena, "%.*s...", length, text));
}

static void print_item(kerf_arena *arena, const kerf_predicted *item) {
  printf("%s", excerpt(arena, item->findings.text));
  if (item->findings.pair) printf(" | %s", excerpt(arena, item->findings.pair));
  printf(item->findings.found.count ? "\n" : "\n  nothing found\n");
  kerf_table table = {arena, "><"};
  for (int i = 0; i < item->findings.found.count; i++) {
    const kerf_finding *found = &item->findings.found.at[i];
    kerf_table_row(&table, "%.4f\t%s%s%s", found->score,
                   found->label ? kerf_printable(arena, found->label) : "",
                   found->label && found->text ? ": " : "",
                   found->text ? kerf_printable(arena, words_in(arena, found)) : "");
  }
  kerf_table_print(&table, 2);
}

kerf_status kerf_print_findings(kerf_arena *arena, bool as_json, const kerf_text_model *model,
                                const kerf_predicted *items, int count) {
  if (as_json) print_json(arena, kerf_result_key(model, KERF_TASK_PREDICT), items, count);
  for (int i = 0; i < count && !as_json; i++) print_item(arena, &items[i]);
  return NULL;
}
