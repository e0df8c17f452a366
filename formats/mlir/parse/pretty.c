// The plain pretty form, which most ops share: operands and attributes in any order, then types.
// A table gives each attribute its generic name, and the few that have a syntax their parser.
#include <stdio.h>

#include "formats/mlir/parse/parser.h"

typedef struct pretty_attr {
  const char *op;
  const char *key;  // Its name in the pretty form; or its position among those with no name.
  const char *generic;
  const mlir_attr *(*parse)(mlir_parser *p);  // NULL for an ordinary attribute.
} pretty_attr;

// The generic name of a parser that returns several attributes as fields.
#define SEVERAL "dimension_numbers"

// dimension-pair ::= list `x` list
static const mlir_attr *parse_dimension_pair(mlir_parser *p, const char *lhs, const char *rhs) {
  mlir_attr *attr = kerf_attr_new(p, MLIR_ATTR_FIELDS);
  kerf_fields_add(p, &attr->fields, lhs, kerf_parse_bare_attr(p));
  kerf_lex_expect(p->lex, "x");
  kerf_fields_add(p, &attr->fields, rhs, kerf_parse_bare_attr(p));
  return attr;
}

static const mlir_attr *parse_batching_dims(mlir_parser *p) {
  return parse_dimension_pair(p, "lhs_batching_dimensions", "rhs_batching_dimensions");
}

static const mlir_attr *parse_contracting_dims(mlir_parser *p) {
  return parse_dimension_pair(p, "lhs_contracting_dimensions", "rhs_contracting_dimensions");
}

// ranges ::= `[` (integer `:` integer (`:` integer)?),* `]`
static const mlir_attr *parse_ranges(mlir_parser *p) {
  static const char *const names[] = {"start_indices", "limit_indices", "strides"};
  mlir_attr *attr = kerf_attr_new(p, MLIR_ATTR_FIELDS), *lists[KERF_COUNT(names)];
  for (size_t i = 0; i < KERF_COUNT(names); i++) {
    lists[i] = kerf_attr_new(p, MLIR_ATTR_LIST);
    kerf_fields_add(p, &attr->fields, names[i], lists[i]);
  }
  MLIR_EACH_ITEM(p->lex, "[]") {
    int64_t range[KERF_COUNT(names)] = {kerf_parse_integer(p)};
    kerf_lex_expect(p->lex, ":");
    range[1] = kerf_parse_integer(p);
    range[2] = kerf_lex_accept(p->lex, ":") ? kerf_parse_integer(p) : 1;
    for (size_t i = 0; i < KERF_COUNT(names); i++)
      KERF_PUSH(p->arena, lists[i]->list, kerf_attr_of_integer(p, range[i]));
  }
  return attr;
}

// float-format ::= `e` integer `m` integer
static const mlir_attr *parse_float_format(mlir_parser *p) {
  static const char *const names[] = {"exponent_bits", "mantissa_bits"};
  mlir_attr *attr = kerf_attr_new(p, MLIR_ATTR_FIELDS);
  for (int i = 0; i < 2; i++) {
    if (lex_peek(p->lex) == "em"[i])
      kerf_lex_advance(p->lex, 1);
    else
      kerf_lex_expected(p->lex, "a format such as e5m10");
    kerf_fields_add(p, &attr->fields, names[i], kerf_attr_of_integer(p, kerf_parse_integer(p)));
  }
  return attr;
}

// window ::= `{` (word `=` list),* `}`
static const mlir_attr *parse_window(mlir_parser *p) {
  static const char *const names[][2] = {{"stride", "window_strides"},
                                         {"pad", "padding"},
                                         {"lhs_dilate", "lhs_dilation"},
                                         {"rhs_dilate", "rhs_dilation"},
                                         {"reverse", "window_reversal"}};
  mlir_attr *attr = kerf_attr_new(p, MLIR_ATTR_FIELDS);
  MLIR_EACH_ITEM(p->lex, "{}") {
    size_t i = 0;
    while (i < KERF_COUNT(names) && !kerf_lex_accept(p->lex, names[i][0])) i++;
    if (i == KERF_COUNT(names)) {
      kerf_lex_expected(p->lex, "stride, pad, lhs_dilate, rhs_dilate or reverse");
      break;
    }
    kerf_lex_expect(p->lex, "=");
    kerf_fields_add(p, &attr->fields, names[i][1], kerf_parse_bare_attr(p));
  }
  return attr;
}

// An attribute that is not here keeps its name.
static const pretty_attr pretty_attrs[] = {
    {"broadcast_in_dim", "dims", "broadcast_dimensions"},
    {"dot_general", "batching_dims", SEVERAL, parse_batching_dims},
    {"dot_general", "contracting_dims", SEVERAL, parse_contracting_dims},
    {"transpose", "dims", "permutation"},
    {"compare", "0", "comparison_direction"},
    {"compare", "1", "compare_type"},
    {"slice", "0", SEVERAL, parse_ranges},
    {"concatenate", "dim", "dimension"},
    {"func.call", "0", "callee"},
    {"broadcast", "sizes", "broadcast_sizes"},
    {"composite", "0", "name"},
    {"convolution", "dim_numbers", SEVERAL, kerf_parse_convolution_layouts},
    {"convolution", "window", SEVERAL, parse_window},
    {"custom_call", "0", "call_target_name"},
    {"dynamic_broadcast_in_dim", "dims", "broadcast_dimensions"},
    {"dynamic_conv", "dim_numbers", SEVERAL, kerf_parse_convolution_layouts},
    {"dynamic_conv", "window", SEVERAL, parse_window},
    {"dynamic_iota", "dim", "iota_dimension"},
    {"dynamic_slice", "sizes", "slice_sizes"},
    {"einsum", "config", "einsum_config"},
    {"fft", "length", "fft_length"},
    {"fft", "type", "fft_type"},
    {"get_dimension_size", "dim", "dimension"},
    {"get_tuple_element", "0", "index"},
    {"iota", "dim", "iota_dimension"},
    {"pad", "low", "edge_padding_low"},
    {"pad", "high", "edge_padding_high"},
    {"pad", "interior", "interior_padding"},
    {"reduce_precision", "format", SEVERAL, parse_float_format},
    {"reverse", "dims", "dimensions"},
    {"rng", "distribution", "rng_distribution"},
    {"rng_bit_generator", "algorithm", "rng_algorithm"},
    {"set_dimension_size", "dim", "dimension"},
    {"unary_einsum", "config", "einsum_config"},
    {"arith.cmpf", "0", "predicate"},
    {"arith.cmpi", "0", "predicate"},
    {"check.expect_almost_eq_const", "0", "value"},
    {"check.expect_eq_const", "0", "value"},
    {"sdy.reshard", "0", "sharding", kerf_parse_sharding},
    {"sdy.sharding_constraint", "0", "sharding", kerf_parse_sharding},
    {"shape.const_shape", "0", "shape"},
    {"shape.const_size", "0", "value"},
    {"shape.cstr_require", "0", "msg"},
    {"util.global.address", "0", "global"},
    {"util.global.load", "0", "global"},
    {"util.global.store", "0", "global"},
};

// The types that these ops print are their operands' alone.
static const char *const ops_without_result_types[] = {
    "arith.cmpf",     "arith.cmpi", "shape.cstr_broadcastable", "shape.cstr_eq", "tensor.dim",
    "tensor.extract", "tensor.rank"};

typedef struct plain_form {
  mlir_parser *p;
  mlir_op *op;
  int unnamed;  // How many attributes without a name have gone by.
} plain_form;

// named-attribute ::= (word `=`)? attribute
static void parse_named_attr(plain_form *form) {
  mlir_parser *p = form->p;
  mlir_cursor start = p->lex->cursor;
  mlir_word key = kerf_lex_peek_word(p->lex);
  kerf_lex_advance(p->lex, key.length);
  char position[16];
  if (!key.length || !kerf_lex_accept(p->lex, "=")) {
    kerf_lex_seek(p->lex, start);
    key = (mlir_word){position, (size_t)snprintf(position, sizeof position, "%d", form->unnamed++)};
  }
  for (size_t i = 0; i < KERF_COUNT(pretty_attrs); i++) {
    const pretty_attr *row = &pretty_attrs[i];
    if (!word_is(key, row->key) || strcmp(row->op, form->op->kind->name) != 0) continue;
    kerf_op_add_attr(p, form->op, row->generic,
                     (row->parse ? row->parse : kerf_parse_bare_attr)(p));
    return;
  }
  const char *name = kerf_arena_string(p->arena, key.at, key.length);
  kerf_op_add_attr(p, form->op, name, kerf_parse_bare_attr(p));
}

static void parse_item(plain_form *form);

// group ::= (`(` | `[`) item,* (`:` type-list)? (`)` | `]`)
static void parse_group(plain_form *form, const char *brackets) {
  mlir_parser *p = form->p;
  kerf_parse_descend(p, &p->attr_depth, "brackets");
  MLIR_EACH_ITEM(p->lex, brackets) {
    parse_item(form);
    if (kerf_lex_accept(p->lex, ":")) kerf_parse_type_list(p, &(mlir_types){0});
  }
  p->attr_depth--;
}

// item ::= value-use | label | dictionary | `<` dictionary `>` | group | named-attribute
static void parse_item(plain_form *form) {
  mlir_parser *p = form->p;
  char first = lex_peek(p->lex);
  if (first == '%') {
    mlir_value operand = kerf_parse_value_use(p);
    KERF_PUSH(p->arena, form->op->operands, operand);
  } else if (first == '^') {
    kerf_parse_successor(p, form->op);
  } else if (first == '{' && !kerf_lex_sees(p->lex, "{-#")) {
    kerf_parse_op_attrs(p, form->op);
  } else if (kerf_lex_sees(p->lex, "<{")) {
    kerf_lex_expect(p->lex, "<");
    kerf_parse_op_attrs(p, form->op);
    kerf_lex_expect(p->lex, ">");
  } else if (first == '(') {
    parse_group(form, "()");
  } else if (kerf_lex_sees(p->lex, "[%")) {
    parse_group(form, "[]");
  } else {
    parse_named_attr(form);
  }
}

// Whether the line starts with operands rather than with the names of the next op's results.
static bool line_starts_with_operands(mlir_lexer *lex) {
  const char *at = lex->cursor.at;
  return *at == '%' && at[strcspn(at, "=\n<({")] != '=';
}

// Items need no comma between them, so an op without types ends with its line.
static bool sees_item(mlir_lexer *lex) {
  char first = lex_peek(lex);
  if (!first || strchr(":})", first) || kerf_lex_sees(lex, "loc") || kerf_lex_sees(lex, "{-#"))
    return false;
  if (!lex->cursor.starts_line || strchr("{[(<", first)) return true;
  mlir_word word = kerf_lex_peek_word(lex);
  if (!word.length) return line_starts_with_operands(lex);
  const char *after = word.at + word.length;
  return after[strspn(after, " \t")] == '=';
}

static bool states_result_types(const mlir_op *op) {
  for (size_t i = 0; i < KERF_COUNT(ops_without_result_types); i++)
    if (!strcmp(op->kind->name, ops_without_result_types[i])) return false;
  return true;
}

// types ::= signature | type-list ((`->` | `to`) result-types)?
// Without an arrow the results have the last types of the list.
static void parse_types(mlir_parser *p, const mlir_op *op, int result_count, mlir_types *results) {
  if (lex_peek(p->lex) == '(') {
    kerf_parse_signature(p, op, results);
    return;
  }
  mlir_types types = {0};
  kerf_parse_type_list(p, &types);
  if (kerf_lex_accept(p->lex, "->") || kerf_lex_accept(p->lex, "to")) {
    kerf_parse_result_types(p, result_count ? results : &types);  // In a store it is an operand's.
  } else if (result_count && result_count <= types.count && states_result_types(op)) {
    *results = (mlir_types){types.at + types.count - result_count, result_count, result_count};
  }
}

// plain-form ::= (item (`,` | `=`)?)* (`:` types)? dictionary?
void kerf_parse_plain_form(mlir_parser *p, mlir_op *op, int result_count, mlir_types *results) {
  plain_form form = {p, op};
  for (bool more = sees_item(p->lex); more;) {
    parse_item(&form);
    more = kerf_lex_accept(p->lex, ",") || kerf_lex_accept(p->lex, "=") || sees_item(p->lex);
  }
  if (kerf_lex_accept(p->lex, ":")) parse_types(p, op, result_count, results);
  kerf_parse_op_attrs(p, op);
  if (result_count == 1 && !results->count) KERF_PUSH(p->arena, *results, &kerf_mlir_unstated_type);
}
