#include "launch/report/findings.h"

#include <stdio.h>
#include <string.h>

#include "formats/tokenizer/unicode.h"
#include "launch/report/print.h"

static const char *words_in(kerf_arena *arena, const kerf_finding *found) {
  return kerf_arena_string(arena, found->text + found->begin, found->end - found->begin);
}

static int characters_before(const char *text, int end) {
  int count = 0;
  for (int at = 0; at < end; at++) count += !kerf_utf8_continues(text[at]);
  return count;
}

static json_t *finding_json(kerf_arena *arena, const kerf_finding *found) {
  const char *words = found->text ? words_in(arena, found) : NULL;
  json_t *json = json_pack("{ss*, so, ss*}", "label", found->label, "score",
                           kerf_json_number(found->score), "text", words);
  if (!words) return json;
  json_object_set_new(json, "start", json_integer(characters_before(found->text, found->begin)));
  json_object_set_new(json, "end", json_integer(characters_before(found->text, found->end)));
  return json;
}

static kerf_status print_json(kerf_arena *arena, kerf_head head, const kerf_predicted *items,
                              int count) {
  const char *key = head == KERF_HEAD_SEQUENCE ? "labels"
                    : head == KERF_HEAD_TOKENS ? "entities"
                                               : "answers";
  json_t *results = json_array();
  bool whole = true;
  for (const kerf_predicted *item = items; item < items + count; item++) {
    json_t *findings = json_array();
    for (int i = 0; i < item->findings.found.count; i++)
      whole &=
          json_array_append_new(findings, finding_json(arena, &item->findings.found.at[i])) == 0;
    json_t *entry = json_pack("{ss, ss*, sb, so}", "text", item->findings.text, "text_pair",
                              item->findings.pair, "truncated", item->is_truncated, key, findings);
    whole &= json_array_append_new(results, entry) == 0;
  }
  if (whole) return kerf_json_print(json_pack("{so}", "results", results), false);
  json_decref(results);
  return kerf_out_of_memory();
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

kerf_status kerf_print_findings(kerf_arena *arena, bool as_json, kerf_head head,
                                const kerf_predicted *items, int count) {
  if (as_json) return print_json(arena, head, items, count);
  for (int i = 0; i < count; i++) print_item(arena, &items[i]);
  return NULL;
}
