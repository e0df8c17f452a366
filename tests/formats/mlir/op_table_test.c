// docs/ops.md is made from the op table and the reader's rules. To make it again, run this test
// with KERF_WRITE_DOCS=1.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "formats/file.h"
#include "formats/mlir/legalize/rules.h"
#include "graph/ops.h"
#include "tests/support/test.h"

#define PAGE KERF_SOURCE_DIR "/docs/ops.md"

static const char introduction[] =
    "# Ops\n\n"
    "kerf reads the ops below and turns them into [its own](#kerfs-own-ops). Any other op is\n"
    "refused by name. [models.md](models.md) has the types and the limits.\n\n"
    "A name without a dialect stands for that op in `stablehlo`, `mhlo` and `chlo`, with `_` or "
    "`-`.\n"
    "A name with `@` is the target of a `custom_call`.\n\n"
    "This page is generated from the op tables: after a change, run\n"
    "`KERF_WRITE_DOCS=1 build/tests/formats/mlir/mlir_op_table_test`.\n";

static void put_synonyms(kerf_text *page, const char *name) {
  const char *separator = "";
  for (const mlir_synonym *synonym = kerf_mlir_synonyms; synonym->name; synonym++) {
    if (strcmp(synonym->name, name) != 0 || !strcmp(synonym->spelling, name)) continue;
    kerf_text_printf(page, "%s`%s`", separator, synonym->spelling);
    separator = ", ";
  }
}

static void put_tensorflow_synonyms(kerf_text *page) {
  kerf_text_printf(page, "\n## TensorFlow's names for other ops\n\n| Op | Read as |\n|---|---|\n");
  for (const mlir_synonym *synonym = kerf_tf_synonyms; synonym->name; synonym++) {
    CU_ASSERT_PTR_NOT_NULL(kerf_mlir_op_kind(&test_arena, synonym->spelling)->rule);
    kerf_text_printf(page, "| `%s` | `%s` |\n", synonym->spelling, synonym->name);
  }
}

static bool needs_no_rule(const kerf_op_def *def) {
  const char *spelling = kerf_arena_printf(&test_arena, "stablehlo.%s", def->name);
  return kerf_mlir_op_kind(&test_arena, spelling)->rule == &kerf_mlir_elementwise_rule;
}

static void put_elementwise_ops(kerf_text *page) {
  kerf_text_printf(
      page,
      "\n## Elementwise ops\n\n"
      "Each is also read as `chlo.broadcast_NAME`, if it has several operands, and as the\n"
      "custom call `@mhlo.NAME`.\n\n"
      "| Op | Operands | Element types | Also read as |\n|---|---|---|---|\n");
  for (int code = 0; code < KERF_OP_COUNT; code++) {
    const kerf_op_def *def = kerf_op_def_of(code);
    const kerf_element_def *element = &def->element;
    if (!needs_no_rule(def)) continue;
    const char *kinds =
        kerf_arena_printf(&test_arena, "%s%s%s", element->boolean ? ", bool" : "",
                          element->integer ? ", integer" : "",
                          element->unary || element->binary || element->general ? ", float" : "");
    kerf_text_printf(page, "| `%s` | %d | %s | ", def->name, def->operand_count,
                     kinds + strlen(", "));
    put_synonyms(page, def->name);
    kerf_text_printf(page, " |\n");
  }
}

static void put_rules(kerf_text *page) {
  kerf_text_printf(page, "\n## Other ops\n\n| Op | Becomes | Also read as |\n|---|---|---|\n");
  for (const mlir_rule *const *table = kerf_mlir_rule_tables; *table; table++) {
    for (const mlir_rule *rule = *table; rule->name; rule++) {
      kerf_text_printf(page, "| `%s` | %s | ", rule->name, rule->becomes);
      put_synonyms(page, rule->name);
      kerf_text_printf(page, " |\n");
    }
  }
}

static void put_own_ops(kerf_text *page) {
  kerf_text_printf(
      page,
      "\n## kerf's own ops\n\n"
      "`--dump-ir` prints these, and the elementwise ones above, as `kerf.NAME`, which the\n"
      "reader takes back.\n\n"
      "| Op | Attributes |\n|---|---|\n");
  for (int code = 0; code < KERF_OP_COUNT; code++) {
    const kerf_op_def *def = kerf_op_def_of(code);
    if (needs_no_rule(def)) continue;
    kerf_text_printf(page, "| `%s` | ", def->name);
    for (const kerf_attr_def *attr = def->attrs; attr && attr->name; attr++)
      kerf_text_printf(page, "%s`%s`", attr == def->attrs ? "" : ", ", attr->name);
    kerf_text_printf(page, " |\n");
  }
}

static void the_page_is_current(void) {
  kerf_text page = {.arena = &test_arena};
  kerf_text_printf(&page, "%s", introduction);
  put_elementwise_ops(&page);
  put_rules(&page);
  put_tensorflow_synonyms(&page);
  put_own_ops(&page);
  if (getenv("KERF_WRITE_DOCS")) {
    FILE *out = fopen(PAGE, "w");
    REQUIRE(out && fputs(page.data, out) >= 0 && fclose(out) == 0);
  }
  kerf_file file;
  const kerf_text_file *written;
  REQUIRE_OK(kerf_file_open(PAGE, &file));
  REQUIRE_OK(kerf_file_read_text(&file, &test_arena, &written));
  kerf_file_close(&file);
  bool docs_ops_md_is_current = !strcmp(written->text, page.data);
  CU_ASSERT(docs_ops_md_is_current);
}

static void every_synonym_has_a_rule(void) {
  for (const mlir_synonym *synonym = kerf_mlir_synonyms; synonym->name; synonym++)
    CU_ASSERT_PTR_NOT_NULL(kerf_mlir_op_kind(&test_arena, synonym->spelling)->rule);
}

TEST_MAIN(TEST(the_page_is_current), TEST(every_synonym_has_a_rule))
