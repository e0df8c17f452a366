#include "partitioner/config/yaml_tree.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <yaml.h>

#include "base/inputs.h"
#include "base/limits.h"
#include "base/map.h"

enum { MOST_BYTES = 1 << 20 };

typedef struct reader {
  kerf_arena *arena;
  const kerf_text_file *file;
  yaml_parser_t parser;
  yaml_event_t event;  // The current one.
  kerf_map anchors;
} reader;

static kerf_loc loc_of(const reader *r, yaml_mark_t mark) {
  return (kerf_loc){r->file, (int)mark.line + 1, (int)mark.column + 1};
}

static kerf_status syntax_error(const reader *r) {
  const yaml_parser_t *parser = &r->parser;
  if (parser->error == YAML_MEMORY_ERROR) return kerf_out_of_memory();
  if (parser->error == YAML_READER_ERROR) {
    kerf_loc loc = {r->file, .line = 1};
    for (size_t i = 0; i < parser->problem_offset && i < r->file->size; i++)
      loc.line += r->file->text[i] == '\n';
    return KERF_ERROR_AT(loc, KERF_INVALID, "this is not UTF-8 text: %s", parser->problem);
  }
  size_t at = parser->problem_mark.index;
  const char *hint = "";
  if (at < r->file->size && r->file->text[at] == '\t') hint = "; indent with spaces, not tabs";
  if (parser->context && strstr(parser->context, "alias"))
    hint = "; put a pattern that starts with * in quotes";
  return KERF_ERROR_AT(loc_of(r, parser->problem_mark), KERF_INVALID, "bad YAML: %s%s",
                       parser->problem, hint);
}

static kerf_status advance(reader *r) {
  yaml_event_delete(&r->event);
  return yaml_parser_parse(&r->parser, &r->event) ? NULL : syntax_error(r);
}

static void read_scalar(const reader *r, kerf_yaml *node) {
  static const char *const nulls[] = {"", "~", "null", "Null", "NULL"};
  node->kind = KERF_YAML_TEXT;
  node->text = kerf_arena_string(r->arena, (const char *)r->event.data.scalar.value,
                                 r->event.data.scalar.length);
  for (size_t i = 0; i < KERF_COUNT(nulls); i++)
    if (r->event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE && strcmp(node->text, nulls[i]) == 0)
      node->kind = KERF_YAML_NULL;
}

static const char *copy_anchor(const reader *r) {
  const yaml_event_t *event = &r->event;
  const yaml_char_t *anchor = event->type == YAML_SCALAR_EVENT ? event->data.scalar.anchor
                              : event->type == YAML_MAPPING_START_EVENT
                                  ? event->data.mapping_start.anchor
                                  : event->data.sequence_start.anchor;
  return anchor ? kerf_arena_printf(r->arena, "%s", (const char *)anchor) : NULL;
}

// Reads the node that starts with the current event, and stops on its last.
static kerf_status read_node(reader *r, int depth, const kerf_yaml **out) {
  kerf_loc loc = loc_of(r, r->event.start_mark);
  if (depth > KERF_MAX_NESTING)
    return KERF_ERROR_AT(loc, KERF_UNSUPPORTED, "nested over %d deep", KERF_MAX_NESTING);
  if (r->event.type == YAML_ALIAS_EVENT) {
    const char *name = (const char *)r->event.data.alias.anchor;
    *out = kerf_map_get(&r->anchors, name, strlen(name));
    if (*out) return NULL;
    return KERF_ERROR_AT(loc, KERF_INVALID,
                         "no anchor is named '%s'; put a pattern that starts with * in quotes",
                         name);
  }
  kerf_yaml *node = KERF_NEW(r->arena, kerf_yaml, 1);
  *node = (kerf_yaml){.loc = loc, .text = ""};
  const char *anchor = copy_anchor(r);
  if (r->event.type == YAML_SCALAR_EVENT) {
    read_scalar(r, node);
  } else {
    node->kind = r->event.type == YAML_MAPPING_START_EVENT ? KERF_YAML_MAP : KERF_YAML_LIST;
    KERF_TRY(advance(r));
    while (r->event.type != YAML_MAPPING_END_EVENT && r->event.type != YAML_SEQUENCE_END_EVENT) {
      const kerf_yaml *item = NULL;
      KERF_TRY(read_node(r, depth + 1, &item));
      KERF_PUSH(r->arena, node->items, item);
      KERF_TRY(advance(r));
    }
  }
  if (anchor) kerf_map_put(&r->anchors, r->arena, anchor, strlen(anchor), node);
  *out = node;
  return NULL;
}

static kerf_status read_stream(reader *r, const kerf_yaml **out) {
  static const kerf_yaml empty = {.text = ""};
  *out = &empty;
  while (r->event.type != YAML_STREAM_END_EVENT) {
    KERF_TRY(advance(r));
    if (r->event.type != YAML_DOCUMENT_START_EVENT) continue;
    const kerf_yaml *root = &empty;
    KERF_TRY(advance(r));
    KERF_TRY(read_node(r, 0, &root));
    if (root->kind == KERF_YAML_NULL) continue;
    if (*out != &empty)
      return KERF_ERROR_AT(root->loc, KERF_INVALID, "a second YAML document starts here");
    *out = root;
  }
  return NULL;
}

// Its own guard lets the caller release the parser, whatever happens.
static kerf_status read_guarded(reader *r, const kerf_yaml **out) {
  KERF_RETURN_GUARDED(unused, read_stream(r, out));
}

static kerf_status load(kerf_arena *arena, kerf_text_file *file) {
  char *text = KERF_NEW(arena, char, MOST_BYTES + 1);
  KERF_TRY(kerf_inputs_add_path(file->path));
  FILE *stream = fopen(file->path, "rb");
  if (!stream && errno == ENOMEM) return kerf_out_of_memory();
  if (!stream) return KERF_ERROR_IN(file->path, KERF_INVALID, "cannot open: %s", strerror(errno));
  size_t size = fread(text, 1, MOST_BYTES + 1, stream);
  int failure = ferror(stream) ? errno : 0;
  fclose(stream);
  if (failure) return KERF_ERROR_IN(file->path, KERF_INVALID, "cannot read: %s", strerror(failure));
  if (size > MOST_BYTES)
    return KERF_ERROR_IN(file->path, KERF_UNSUPPORTED, "the file is over the limit of 1 MiB");
  size_t mark = strncmp(text, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
  file->text = text + mark;
  file->size = size - mark;
  return NULL;
}

kerf_status kerf_yaml_read(kerf_arena *arena, const char *path, const kerf_yaml **out) {
  kerf_text_file *file = KERF_NEW(arena, kerf_text_file, 1);
  file->path = kerf_arena_printf(arena, "%s", path);
  KERF_TRY(load(arena, file));
  reader r = {.arena = arena, .file = file};
  if (!yaml_parser_initialize(&r.parser)) return kerf_out_of_memory();
  yaml_parser_set_input_string(&r.parser, (const unsigned char *)file->text, file->size);
  // libyaml reads UTF-16 too, but a message cannot quote a line of it.
  if (memchr(file->text, 0, file->size)) *file = (kerf_text_file){.path = file->path};
  kerf_status status = read_guarded(&r, out);
  yaml_event_delete(&r.event);
  yaml_parser_delete(&r.parser);
  return status;
}
