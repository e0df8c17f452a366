// The parser: a function for each rule of the grammar, with the rule written above it.
//
// After an error (see lexer.h) each function still returns something well formed.
#ifndef KERF_FORMATS_MLIR_PARSE_PARSER_H
#define KERF_FORMATS_MLIR_PARSE_PARSER_H

#include "formats/mlir/parse/lexer.h"
#include "formats/mlir/syntax.h"

// A `dense_resource`, whose bytes come at the end of its part.
typedef struct mlir_resource_use {
  const char *name;
  mlir_attr *attr;
} mlir_resource_use;

// What holds for one part of a file.
typedef struct mlir_part_names {
  kerf_map types, attrs, locations, resources;
  KERF_ARRAY(struct mlir_location_alias *) location_aliases;
  KERF_ARRAY(mlir_resource_use) resource_uses;
} mlir_part_names;

// What holds for one function.
typedef struct mlir_value_names {
  kerf_map by_name;
  KERF_ARRAY(struct mlir_definition *) visible;  // Innermost last.
  int slot_count;
  bool in_function;
} mlir_value_names;

typedef struct mlir_parser {
  mlir_lexer *lex;
  kerf_arena *arena;    // For the tree.
  kerf_arena *scratch;  // For the names.
  kerf_map op_kinds, attr_names, tensor_types;
  mlir_part_names part;
  mlir_value_names values;
  int region_depth, attr_depth;
} mlir_parser;

// A block argument that a pretty form declares ahead of its region.
typedef struct mlir_parameter {
  mlir_word name;
  kerf_loc loc;
  const mlir_type *type;
  const mlir_attr *attrs;  // Fields; never NULL after kerf_parse_parameter.
  mlir_location *location;
} mlir_parameter;
typedef KERF_ARRAY(mlir_parameter) mlir_parameters;

#define MLIR_SYNTAX_ERROR(p, loc, ...) \
  kerf_lex_fail((p)->lex, KERF_ERROR_AT(loc, KERF_INVALID, __VA_ARGS__))

// Adds one to `*depth`, which the caller takes off again. Past the limit it fails.
void kerf_parse_descend(mlir_parser *p, int *depth, const char *what);

// type.c
extern const mlir_type kerf_mlir_unstated_type;
const mlir_type *kerf_parse_type(mlir_parser *p);
void kerf_parse_type_list(mlir_parser *p, mlir_types *out);  // Without brackets.
void kerf_parse_result_types(mlir_parser *p, mlir_types *out);
void kerf_parse_type_alias(mlir_parser *p);
const mlir_type *kerf_parse_scalar_type_of(mlir_parser *p, kerf_dtype dtype);

// quant_type.c: what follows `!quant.uniform`.
const mlir_type *kerf_parse_quant_type(mlir_parser *p);

// attribute.c
const mlir_attr *kerf_parse_attr(mlir_parser *p);
// As kerf_parse_attr, but a colon after a number is left for the op.
const mlir_attr *kerf_parse_bare_attr(mlir_parser *p);
const mlir_attr *kerf_parse_dictionary(mlir_parser *p);
const mlir_attr *kerf_parse_symbol(mlir_parser *p);
int64_t kerf_parse_integer(mlir_parser *p);
void kerf_parse_element(mlir_parser *p, kerf_dtype dtype, void *out);
void kerf_parse_attr_alias(mlir_parser *p);
mlir_attr *kerf_attr_new(mlir_parser *p, mlir_attr_kind kind);  // At the cursor.
const mlir_attr *kerf_attr_of_integer(mlir_parser *p, int64_t value);
const mlir_attr *kerf_attr_of_text(mlir_parser *p, const char *text);
const mlir_attr *kerf_attr_of_list(mlir_parser *p, const kerf_list *list);
void kerf_fields_add(mlir_parser *p, mlir_fields *fields, const char *name, const mlir_attr *value);

// dialect_attribute.c
const mlir_attr *kerf_parse_dialect_attr(mlir_parser *p, mlir_word name);
const mlir_attr *kerf_parse_convolution_layouts(mlir_parser *p);

// sharding.c
const mlir_attr *kerf_parse_mesh(mlir_parser *p);
const mlir_attr *kerf_parse_sharding(mlir_parser *p);
const mlir_attr *kerf_parse_sharding_list(mlir_parser *p);
const mlir_attr *kerf_parse_manual_axes(mlir_parser *p);

// elements.c
const mlir_attr *kerf_parse_dense(mlir_parser *p);
const mlir_attr *kerf_parse_byte_pattern(mlir_parser *p);
const mlir_attr *kerf_parse_dense_resource(mlir_parser *p);
const mlir_attr *kerf_parse_opaque_elements(mlir_parser *p);
void kerf_parse_file_metadata(mlir_parser *p);
void kerf_parse_resolve_resources(mlir_parser *p);

// location.c
mlir_location *kerf_parse_optional_location(mlir_parser *p);
void kerf_parse_location_alias(mlir_parser *p, mlir_word name);
void kerf_parse_check_location_aliases(mlir_parser *p);

// value.c
mlir_value kerf_parse_value_use(mlir_parser *p);
mlir_value kerf_parse_new_value(mlir_parser *p, const mlir_type *type);
// Gives `name` to `count` values until the end of the region. `values` is NULL for the results of
// an op that was skipped.
void kerf_parse_define(mlir_parser *p, mlir_word name, kerf_loc loc, const mlir_value *values,
                       int count);
// Forgets all but the first `count` of the visible names.
void kerf_parse_forget(mlir_parser *p, int count);

// operation.c
void kerf_parse_operation(mlir_parser *p, mlir_block *block);
const mlir_op_kind *kerf_parse_op_kind(mlir_parser *p, mlir_word spelling);
mlir_parameter kerf_parse_parameter(mlir_parser *p);
void kerf_parse_region(mlir_parser *p, mlir_op *op, const mlir_parameters *parameters);
void kerf_parse_op_attrs(mlir_parser *p, mlir_op *op);  // If a dictionary is next.
void kerf_parse_operands(mlir_parser *p, mlir_op *op);  // In parentheses.
void kerf_parse_successor(mlir_parser *p, mlir_op *op);
void kerf_parse_signature(mlir_parser *p, const mlir_op *op, mlir_types *results);
void kerf_op_add_attr(mlir_parser *p, mlir_op *op, const char *name, const mlir_attr *value);

// A pretty form parses what follows the op's name, and appends the types of its results.
typedef void mlir_form(mlir_parser *p, mlir_op *op, mlir_types *results);
// pretty.c. It is told how many results the op has names for.
void kerf_parse_plain_form(mlir_parser *p, mlir_op *op, int result_count, mlir_types *results);
// special_forms.c. Returns NULL for an op that is printed in the plain form.
mlir_form *kerf_parse_special_form_of(const char *name);

// tf/forms.c. Both return NULL for a name that is not TensorFlow's.
mlir_form *kerf_parse_tf_form_of(const char *name);
const mlir_type *kerf_parse_tf_type(mlir_parser *p, mlir_word name);

#endif
