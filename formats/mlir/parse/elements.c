// Constant tensors: splats, lists, hexadecimal strings and resources.
#include "formats/mlir/parse/parser.h"

// A blob of the file's metadata.
typedef struct resource {
  mlir_word hex;
  kerf_loc loc;
  const uint8_t *bytes;  // Decoded when it is first used.
} resource;

// A resource starts with its alignment, as 32 bits.
enum { RESOURCE_HEADER_BYTES = 4 };

// Returns how many bytes the string "0x..." holds.
static size_t hex_size(mlir_parser *p, mlir_word hex, kerf_loc loc) {
  if (hex.length >= 2 && hex.length % 2 == 0 && !strncmp(hex.at, "0x", 2))
    return hex.length / 2 - 1;
  MLIR_SYNTAX_ERROR(p, loc, "expected \"0x\" and two hexadecimal digits for each byte");
  return 0;
}

// Decodes the `count` bytes that follow the first `skipped`.
static const uint8_t *decode_hex(mlir_parser *p, mlir_word hex, kerf_loc loc, size_t skipped,
                                 size_t count) {
  uint8_t *bytes = KERF_NEW(p->arena, uint8_t, count);
  const char *at = hex.at + 2 + 2 * skipped;
  // Weights are random, so a table is much faster here than branches. It holds each digit plus 1.
  static const uint8_t successors[256] = {
      ['0'] = 1,  2,  3,  4,  5,  6,  7, 8, 9, 10,  //
      ['A'] = 11, 12, 13, 14, 15, 16,               //
      ['a'] = 11, 12, 13, 14, 15, 16,
  };
  unsigned seen = 0;
  for (size_t i = 0; i < count; i++, at += 2) {
    unsigned high = successors[(uint8_t)at[0]] - 1U, low = successors[(uint8_t)at[1]] - 1U;
    seen |= high | low;
    bytes[i] = (uint8_t)(high << 4 | low);
  }
  if (seen > 15) MLIR_SYNTAX_ERROR(p, loc, "this string holds more than hexadecimal digits");
  return bytes;
}

// Booleans come one to a byte, or packed eight to a byte.
static const uint8_t *unpack_bools(mlir_parser *p, const uint8_t *bytes, size_t count,
                                   bool packed) {
  uint8_t *bools = KERF_NEW(p->arena, uint8_t, count);
  for (size_t i = 0; i < count; i++) bools[i] = packed ? bytes[i / 8] >> i % 8 & 1 : bytes[i] != 0;
  return bools;
}

static size_t element_size(const mlir_type *type) {
  return (size_t)type->leaves * kerf_dtype_size(type->tensor.dtype);
}

static void take_bytes(mlir_parser *p, mlir_attr *attr, const uint8_t *bytes, size_t size) {
  mlir_elements *elements = &attr->elements;
  const kerf_type *type = &elements->type->tensor;
  size_t count = (size_t)kerf_shape_count(&type->shape),
         whole = count * element_size(elements->type);
  bool packed = type->dtype == KERF_BOOL && size != whole && size == (count + 7) / 8;
  elements->splat = !packed && size == element_size(elements->type);
  if (!packed && !elements->splat && size != whole) {
    MLIR_SYNTAX_ERROR(p, attr->loc, "the constant has %zu bytes, but %s takes %zu", size,
                      KERF_TYPE_TEXT(type), whole);
    return;
  }
  elements->data = type->dtype == KERF_BOOL
                       ? unpack_bools(p, bytes, elements->splat ? 1 : count, packed)
                       : bytes;
}

// element ::= number | `(` number `,` number `)`
// Both return where the next element goes.
static char *parse_element(mlir_parser *p, const mlir_type *type, char *out) {
  kerf_dtype dtype = type->tensor.dtype;
  if (type->is_complex) kerf_lex_expect(p->lex, "(");
  kerf_parse_element(p, dtype, out);
  if (type->is_complex) {
    kerf_lex_expect(p->lex, ",");
    kerf_parse_element(p, dtype, out + kerf_dtype_size(dtype));
    kerf_lex_expect(p->lex, ")");
  }
  return out + element_size(type);
}

// nested-list ::= element | `[` nested-list,* `]`
static char *parse_nested_list(mlir_parser *p, const mlir_type *whole, int dim, char *out) {
  const kerf_type *type = &whole->tensor;
  if (dim == type->shape.rank) return parse_element(p, whole, out);
  kerf_loc loc = kerf_lex_here(p->lex);
  int64_t count = 0, size = type->shape.dims[dim];
  MLIR_EACH_ITEM(p->lex, "[]") {
    if (++count > size) break;
    out = parse_nested_list(p, whole, dim + 1, out);
  }
  if (count != size)
    MLIR_SYNTAX_ERROR(p, loc, "this list has too %s items: dimension %d of %s has %" PRId64,
                      count > size ? "many" : "few", dim, KERF_TYPE_TEXT(type), size);
  return out;
}

// literal ::= (string | nested-list | element)?
static void parse_literal(mlir_parser *p, mlir_attr *attr, size_t text_length) {
  const kerf_type *type = &attr->elements.type->tensor;
  kerf_loc loc = kerf_lex_here(p->lex);
  if (lex_peek(p->lex) == '"') {
    mlir_word hex = kerf_lex_raw_string(p->lex);
    size_t size = hex_size(p, hex, loc);
    if (!p->lex->status) take_bytes(p, attr, decode_hex(p, hex, loc, 0, size), size);
    return;
  }
  bool is_list = lex_peek(p->lex) == '[';
  size_t count = (size_t)kerf_shape_count(&type->shape);
  if (is_list && count > text_length) {
    MLIR_SYNTAX_ERROR(p, loc, "this list has too few items for %s", KERF_TYPE_TEXT(type));
    return;
  }
  char *data =
      kerf_arena_alloc(p->arena, is_list ? count + 1 : 1, element_size(attr->elements.type));
  attr->elements.data = data;
  attr->elements.splat = !is_list;
  if (is_list)
    parse_nested_list(p, attr->elements.type, 0, data);
  else if (count || lex_peek(p->lex) != '>')
    parse_element(p, attr->elements.type, data);
}

// Parses `:` type, and returns whether kerf can hold elements of it.
static bool parse_elements_type(mlir_parser *p, mlir_attr *attr) {
  kerf_lex_expect(p->lex, ":");
  kerf_loc loc = kerf_lex_here(p->lex);
  const mlir_type *type = attr->elements.type = kerf_parse_type(p);
  if (type->handle) {  // Nothing reads a string's text, so it is a handle that stands for nothing.
    static const int32_t nothing = -1;
    attr->elements = (mlir_elements){type, &nothing, true};
  }
  if (type->unsupported || type->handle) return false;
  if ((type->kind != MLIR_TYPE_TENSOR && !type->is_complex) ||
      !kerf_shape_is_static(&type->tensor.shape))
    MLIR_SYNTAX_ERROR(p, loc, "a constant needs a tensor type with a static shape");
  return !p->lex->status;
}

// dense ::= `dense` `<` literal `>` `:` type
// What the literal means depends on the type, so the type is read first.
const mlir_attr *kerf_parse_dense(mlir_parser *p) {
  mlir_lexer *lex = p->lex;
  mlir_attr *attr = kerf_attr_new(p, MLIR_ATTR_ELEMENTS);
  kerf_lex_expect(lex, "dense");
  kerf_lex_expect(lex, "<");
  mlir_cursor literal = lex->cursor;
  while (lex_peek(lex) && lex_peek(lex) != '>') {
    if (lex_peek(lex) == '"')
      kerf_lex_raw_string(lex);
    else
      kerf_lex_advance(lex, 1 + strcspn(lex->cursor.at + 1, ">/\"\n"));
  }
  size_t text_length = (size_t)(lex->cursor.at - literal.at);
  kerf_lex_expect(lex, ">");
  if (!parse_elements_type(p, attr)) return attr;
  mlir_cursor after = lex->cursor;
  kerf_lex_seek(lex, literal);
  parse_literal(p, attr, text_length);
  kerf_lex_expect(lex, ">");
  kerf_lex_seek(lex, after);
  return attr;
}

// byte-pattern ::= `<` integer `>` `:` type
const mlir_attr *kerf_parse_byte_pattern(mlir_parser *p) {
  mlir_attr *attr = kerf_attr_new(p, MLIR_ATTR_ELEMENTS);
  int64_t pattern = 0;
  kerf_lex_expect(p->lex, "<");
  kerf_parse_element(p, KERF_I64, &pattern);
  kerf_lex_expect(p->lex, ">");
  if (!parse_elements_type(p, attr)) return attr;
  size_t size = element_size(attr->elements.type);
  take_bytes(p, attr, memset(KERF_NEW(p->arena, kerf_scalar, 2), (uint8_t)pattern, size), size);
  return attr;
}

static const char *parse_resource_name(mlir_parser *p) {
  if (lex_peek(p->lex) == '"') return kerf_lex_string(p->lex, p->scratch);
  mlir_word name = kerf_lex_word(p->lex, "the name of a resource");
  return kerf_arena_string(p->scratch, name.at, name.length);
}

// dense-resource ::= `dense_resource` `<` name `>` `:` type
const mlir_attr *kerf_parse_dense_resource(mlir_parser *p) {
  mlir_attr *attr = kerf_attr_new(p, MLIR_ATTR_ELEMENTS);
  kerf_lex_expect(p->lex, "dense_resource");
  kerf_lex_expect(p->lex, "<");
  const char *name = parse_resource_name(p);
  kerf_lex_expect(p->lex, ">");
  if (parse_elements_type(p, attr))
    KERF_PUSH(p->scratch, p->part.resource_uses, (mlir_resource_use){name, attr});
  return attr;
}

// opaque ::= `opaque` `<` string `,` string `>` `:` type
// This is how MLIR printed an elided constant until 2022.
const mlir_attr *kerf_parse_opaque_elements(mlir_parser *p) {
  mlir_attr *attr = kerf_attr_new(p, MLIR_ATTR_ELEMENTS);
  kerf_lex_expect(p->lex, "opaque");
  MLIR_EACH_ITEM(p->lex, "<>") kerf_lex_raw_string(p->lex);
  parse_elements_type(p, attr);
  return attr;
}

// metadata-entry ::= name `:` (string | word | `{` metadata-entry,* `}`)
static void parse_metadata_entry(mlir_parser *p) {
  const char *name = parse_resource_name(p);
  kerf_lex_expect(p->lex, ":");
  if (lex_peek(p->lex) == '"') {
    resource *blob = KERF_NEW(p->scratch, resource, 1);
    blob->loc = kerf_lex_here(p->lex);
    blob->hex = kerf_lex_raw_string(p->lex);
    kerf_map_put(&p->part.resources, p->scratch, name, strlen(name), blob);
  } else if (lex_peek(p->lex) == '{') {
    kerf_parse_descend(p, &p->attr_depth, "resources");
    MLIR_EACH_ITEM(p->lex, "{}") parse_metadata_entry(p);
    p->attr_depth--;
  } else {
    kerf_lex_word(p->lex, "a resource");
  }
}

// file-metadata ::= `{-#` metadata-entry,* `#-}`
void kerf_parse_file_metadata(mlir_parser *p) {
  kerf_lex_expect(p->lex, "{-#");
  for (bool more = !kerf_lex_sees(p->lex, "#-}"); more; more = kerf_lex_accept(p->lex, ","))
    parse_metadata_entry(p);
  kerf_lex_expect(p->lex, "#-}");
}

void kerf_parse_resolve_resources(mlir_parser *p) {
  for (int i = 0; i < p->part.resource_uses.count && !p->lex->status; i++) {
    mlir_resource_use use = p->part.resource_uses.at[i];
    resource *blob = kerf_map_get(&p->part.resources, use.name, strlen(use.name));
    if (!blob) continue;  // It was elided, which is an error only for what needs it.
    size_t size = hex_size(p, blob->hex, blob->loc);
    if (size < RESOURCE_HEADER_BYTES) {
      MLIR_SYNTAX_ERROR(p, blob->loc, "a resource must start with its alignment");
      return;
    }
    size -= RESOURCE_HEADER_BYTES;
    if (!blob->bytes)
      blob->bytes = decode_hex(p, blob->hex, blob->loc, RESOURCE_HEADER_BYTES, size);
    take_bytes(p, use.attr, blob->bytes, size);
  }
}
