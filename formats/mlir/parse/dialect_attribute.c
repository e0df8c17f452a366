// The dialects' attributes: enumerations become text, and structures become fields.
#include "formats/mlir/parse/parser.h"

// structure ::= `<` `raw`? (word `=` attribute),* `>`
static const mlir_attr *parse_structure(mlir_parser *p) {
  mlir_attr *attr = kerf_attr_new(p, MLIR_ATTR_FIELDS);
  MLIR_EACH_ITEM(p->lex, "<>") {
    kerf_lex_accept(p->lex, "raw");
    mlir_word key = kerf_lex_word(p->lex, "the name of a field");
    kerf_lex_expect(p->lex, "=");
    kerf_fields_add(p, &attr->fields, kerf_arena_string(p->arena, key.at, key.length),
                    kerf_parse_attr(p));
  }
  return attr;
}

// enumeration ::= `<` word? word `>` | `<` `"` word word `"` `>`
static const mlir_attr *parse_enumeration(mlir_parser *p) {
  mlir_attr *attr = kerf_attr_new(p, MLIR_ATTR_TEXT);
  mlir_cursor start = p->lex->cursor;
  kerf_lex_expect(p->lex, "<");
  bool quoted = kerf_lex_accept(p->lex, "\"");
  mlir_word last = kerf_lex_peek_word(p->lex);
  while (is_letter(lex_peek(p->lex))) last = kerf_lex_word(p->lex, "a word");
  attr->text = kerf_arena_string(p->arena, last.at, last.length);
  attr->length = last.length;
  if (!kerf_lex_sees(p->lex, quoted ? "\"" : ">")) attr->kind = MLIR_ATTR_OTHER;
  kerf_lex_seek(p->lex, start);
  kerf_lex_skip(p->lex);
  return attr;
}

// The letters of one of a convolution's tensors, and the fields that they stand for.
typedef struct layout_names {
  const char *letters[2], *fields[2], *spatial_field;
} layout_names;

// layout ::= `[` (letter | integer),* `]`
static void parse_layout(mlir_parser *p, const layout_names *names, mlir_fields *fields) {
  kerf_loc loc = kerf_lex_here(p->lex);
  kerf_list spatial = {0};
  int64_t position = 0;
  for (int i = 0; i < KERF_MAX_RANK; i++) spatial.at[i] = -1;
  MLIR_EACH_ITEM(p->lex, "[]") {
    if (is_digit(lex_peek(p->lex))) {
      uint64_t number = (uint64_t)kerf_parse_integer(p);
      if (number >= KERF_MAX_RANK || spatial.at[number] >= 0) {
        MLIR_SYNTAX_ERROR(p, loc, "the spatial dimensions must be numbered from 0, once each");
        return;
      }
      spatial.at[number] = position;
      spatial.count++;
    } else {
      int which = kerf_lex_sees(p->lex, names->letters[1]);
      kerf_fields_add(p, fields, names->fields[which], kerf_attr_of_integer(p, position));
      kerf_lex_expect(p->lex, names->letters[which]);
    }
    position++;
  }
  kerf_fields_add(p, fields, names->spatial_field, kerf_attr_of_list(p, &spatial));
}

// convolution-layouts ::= layout `x` layout `->` layout
const mlir_attr *kerf_parse_convolution_layouts(mlir_parser *p) {
  static const layout_names names[] = {
      {{"b", "f"},
       {"input_batch_dimension", "input_feature_dimension"},
       "input_spatial_dimensions"},
      {{"i", "o"},
       {"kernel_input_feature_dimension", "kernel_output_feature_dimension"},
       "kernel_spatial_dimensions"},
      {{"b", "f"},
       {"output_batch_dimension", "output_feature_dimension"},
       "output_spatial_dimensions"},
  };
  mlir_attr *attr = kerf_attr_new(p, MLIR_ATTR_FIELDS);
  parse_layout(p, &names[0], &attr->fields);
  kerf_lex_expect(p->lex, "x");
  parse_layout(p, &names[1], &attr->fields);
  kerf_lex_expect(p->lex, "->");
  parse_layout(p, &names[2], &attr->fields);
  return attr;
}

// convolution-dimensions ::= `<` convolution-layouts `>` | structure
static const mlir_attr *parse_convolution_dimensions(mlir_parser *p) {
  mlir_cursor start = p->lex->cursor;
  kerf_lex_expect(p->lex, "<");
  if (lex_peek(p->lex) != '[') {
    kerf_lex_seek(p->lex, start);
    return parse_structure(p);
  }
  const mlir_attr *attr = kerf_parse_convolution_layouts(p);
  kerf_lex_expect(p->lex, ">");
  return attr;
}

// sharding-per-value ::= `<` sharding-list `>`
static const mlir_attr *parse_sharding_per_value(mlir_parser *p) {
  kerf_lex_expect(p->lex, "<");
  const mlir_attr *attr = kerf_parse_sharding_list(p);
  kerf_lex_expect(p->lex, ">");
  return attr;
}

// shardy ::= `<` `manual_axes` manual-axes `>` | enumeration
static const mlir_attr *parse_shardy(mlir_parser *p) {
  if (!kerf_lex_accept(p->lex, "<manual_axes")) return parse_enumeration(p);
  const mlir_attr *attr = kerf_parse_manual_axes(p);
  kerf_lex_expect(p->lex, ">");
  return attr;
}

// dialect-attribute ::= name `<` ... `>`
const mlir_attr *kerf_parse_dialect_attr(mlir_parser *p, mlir_word name) {
  static const struct {
    const char *name;
    const mlir_attr *(*parse)(mlir_parser *p);
  } known[] = {
      {"#stablehlo.gather", parse_structure},
      {"#mhlo.gather", parse_structure},
      {"#stablehlo.scatter", parse_structure},
      {"#mhlo.scatter", parse_structure},
      {"#stablehlo.dot", parse_structure},
      {"#mhlo.dot", parse_structure},
      {"#chlo.ragged_dot", parse_structure},
      {"#stablehlo.conv", parse_convolution_dimensions},
      {"#mhlo.conv", parse_convolution_dimensions},
      {"#stablehlo.channel_handle", parse_structure},
      {"#mhlo.channel_handle", parse_structure},
      {"#util.byte_pattern", kerf_parse_byte_pattern},
      {"#sdy", parse_shardy},
      {"#sdy.mesh", kerf_parse_mesh},
      {"#sdy.sharding", kerf_parse_sharding},
      {"#sdy.sharding_per_value", parse_sharding_per_value},
  };
  for (size_t i = 0; i < KERF_COUNT(known); i++)
    if (word_is(name, known[i].name)) return known[i].parse(p);
  return parse_enumeration(p);
}
