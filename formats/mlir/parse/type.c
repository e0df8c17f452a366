// Types.
#include "formats/mlir/parse/parser.h"

const mlir_type kerf_mlir_unstated_type = {.kind = MLIR_TYPE_UNSTATED, .leaves = 1, .size = 1};

static mlir_type *new_type(mlir_parser *p, mlir_type_kind kind) {
  mlir_type *type = KERF_NEW(p->arena, mlir_type, 1);
  *type = (mlir_type){.kind = kind, .leaves = kind != MLIR_TYPE_TUPLE, .size = 1};
  return type;
}

const mlir_type *kerf_parse_scalar_type_of(mlir_parser *p, kerf_dtype dtype) {
  mlir_type *type = new_type(p, MLIR_TYPE_TENSOR);
  type->tensor.dtype = dtype;
  return type;
}

// Skips the parameters of a type that kerf lacks.
static const mlir_type *unsupported_type(mlir_parser *p, mlir_word name) {
  mlir_type *type = new_type(p, MLIR_TYPE_TENSOR);
  type->unsupported = kerf_arena_string(p->arena, name.at, name.length);
  if (lex_peek(p->lex) == '<') kerf_lex_skip(p->lex);
  return type;
}

static const mlir_type *complex_type_of(mlir_parser *p, const mlir_type *part) {
  mlir_type *type = new_type(p, MLIR_TYPE_TUPLE);
  for (int i = 0; i < 2; i++) KERF_PUSH(p->arena, type->members, part);
  type->tensor = part->tensor;
  type->is_complex = true;
  type->leaves = 2, type->size = 3, type->depth = 1;
  return type;
}

// complex-type ::= `complex` `<` type `>`
static const mlir_type *parse_complex_type(mlir_parser *p) {
  kerf_lex_expect(p->lex, "<");
  const mlir_type *part = kerf_parse_type(p);
  kerf_lex_expect(p->lex, ">");
  bool is_float = kerf_dtype_is_float(part->tensor.dtype) && !part->is_complex;
  return is_float && !part->tensor.shape.rank
             ? complex_type_of(p, part)
             : unsupported_type(p, (mlir_word){"complex", strlen("complex")});
}

// dimensions ::= `*` `x` | ((integer | `?`) `x`)*
static void parse_dimensions(mlir_parser *p, kerf_shape *shape) {
  mlir_lexer *lex = p->lex;
  kerf_loc loc = kerf_lex_here(lex);
  kerf_shape known = {0};
  bool unranked = lex_peek(lex) == '*';
  do {
    size_t length = unranked || lex_peek(lex) == '?';
    int64_t size = length ? KERF_DYNAMIC : 0;
    for (; size >= 0 && is_digit(lex->cursor.at[length]); length++)
      size = kerf_min(size, KERF_MAX_ELEMENTS) * 10 + (lex->cursor.at[length] - '0');
    if (!length) break;
    if (shape->rank == KERF_MAX_RANK) {
      kerf_lex_fail(lex, KERF_ERROR_AT(loc, KERF_UNSUPPORTED, "the rank is past the limit of %d",
                                       KERF_MAX_RANK));
      return;
    }
    shape->dims[shape->rank++] = size;
    if (size != KERF_DYNAMIC) known.dims[known.rank++] = size;
    kerf_lex_advance(lex, length);
    if (lex_peek(lex) == 'x')
      kerf_lex_advance(lex, 1);
    else
      kerf_lex_expected(lex, "'x'");
  } while (!unranked);
  if (unranked) *shape = (kerf_shape){.rank = KERF_DYNAMIC};
  kerf_lex_fail(lex, kerf_shape_verify(&known, loc));
}

// tensor-type ::= `tensor` `<` dimensions type (`,` attribute)? `>`
static const mlir_type *parse_new_tensor_type(mlir_parser *p) {
  mlir_type *type = new_type(p, MLIR_TYPE_TENSOR);
  kerf_lex_expect(p->lex, "<");
  parse_dimensions(p, &type->tensor.shape);
  kerf_loc loc = kerf_lex_here(p->lex);
  const mlir_type *element = kerf_parse_type(p);
  if ((element->kind != MLIR_TYPE_TENSOR && !element->is_complex) ||
      element->tensor.shape.rank != 0)
    MLIR_SYNTAX_ERROR(p, loc, "this is not a type of element");
  type->tensor.dtype = element->tensor.dtype;
  type->unsupported = element->unsupported;
  type->quant = element->quant;
  if (kerf_lex_accept(p->lex, ",")) kerf_parse_attr(p);
  kerf_lex_expect(p->lex, ">");
  return element->handle ? element : element->is_complex ? complex_type_of(p, type) : type;
}

// Most of a model's text is the same few types, so those without inner brackets are shared.
static const mlir_type *parse_tensor_type(mlir_parser *p) {
  const char *start = p->lex->cursor.at;
  size_t length = *start == '<' ? strcspn(start + 1, "<>,/\n") + 2 : 0;
  if (!length || start[length - 1] != '>') return parse_new_tensor_type(p);
  const mlir_type *type = kerf_map_get(&p->tensor_types, start, length);
  if (type) {
    kerf_lex_advance(p->lex, length);
    return type;
  }
  type = parse_new_tensor_type(p);
  bool uses_alias = memchr(start, '!', length);  // It may mean another type in the next part.
  if (!uses_alias) kerf_map_put(&p->tensor_types, p->scratch, start, length, (void *)type);
  return type;
}

// tuple-type ::= `tuple` `<` type,* `>`
static const mlir_type *parse_tuple_type(mlir_parser *p) {
  kerf_loc loc = kerf_lex_here(p->lex);
  mlir_type *tuple = new_type(p, MLIR_TYPE_TUPLE);
  MLIR_EACH_ITEM(p->lex, "<>") {
    const mlir_type *member = kerf_parse_type(p);
    if (member->size > MLIR_MAX_TUPLE_SIZE - tuple->size || member->depth >= KERF_MAX_NESTING) {
      kerf_lex_fail(p->lex, KERF_ERROR_AT(loc, KERF_UNSUPPORTED,
                                          "the tuple is past the limit of %d members or %d levels",
                                          MLIR_MAX_TUPLE_SIZE, KERF_MAX_NESTING));
      break;
    }
    KERF_PUSH(p->arena, tuple->members, member);
    tuple->leaves += member->leaves;
    tuple->size += member->size;
    tuple->depth = (int)kerf_max(tuple->depth, member->depth + 1);
    if (!tuple->unsupported) tuple->unsupported = member->unsupported;
  }
  return tuple;
}

// result-types ::= type | `(` type,* `)`
void kerf_parse_result_types(mlir_parser *p, mlir_types *out) {
  if (lex_peek(p->lex) != '(') {
    const mlir_type *type = kerf_parse_type(p);
    KERF_PUSH(p->arena, *out, type);
    return;
  }
  MLIR_EACH_ITEM(p->lex, "()") {
    const mlir_type *type = kerf_parse_type(p);
    KERF_PUSH(p->arena, *out, type);
  }
}

// function-type ::= `(` type,* `)` `->` result-types
static const mlir_type *parse_function_type(mlir_parser *p) {
  mlir_type *type = new_type(p, MLIR_TYPE_FUNCTION);
  type->unsupported = "function";
  kerf_parse_result_types(p, &type->members);
  kerf_lex_expect(p->lex, "->");
  kerf_parse_result_types(p, &type->results);
  return type;
}

// dialect-type ::= `!` name (`<` ... `>`)?
static const mlir_type *parse_dialect_type(mlir_parser *p) {
  static const struct {
    const char *name;
    mlir_type type;
  } known[] = {
      {"!stablehlo.token", {MLIR_TYPE_TUPLE, .size = 1}},
      {"!mhlo.token", {MLIR_TYPE_TUPLE, .size = 1}},
      {"!util.ptr", {MLIR_TYPE_TENSOR, {KERF_I32}, .leaves = 1, .size = 1}},
      {"!iree.ptr", {MLIR_TYPE_TENSOR, {KERF_I32}, .leaves = 1, .size = 1}},
      {"!shape.shape", {MLIR_TYPE_TENSOR, {KERF_I64, {1, {KERF_DYNAMIC}}}, .leaves = 1, .size = 1}},
      {"!shape.size", {MLIR_TYPE_TENSOR, {KERF_I64}, .leaves = 1, .size = 1}},
      {"!shape.witness", {MLIR_TYPE_TENSOR, {KERF_BOOL}, .leaves = 1, .size = 1}},
  };
  kerf_loc loc = kerf_lex_here(p->lex);
  mlir_word name = kerf_lex_name(p->lex, '!', "a type");
  const mlir_type *alias = kerf_map_get(&p->part.types, name.at, name.length);
  if (alias) return alias;
  for (size_t i = 0; i < KERF_COUNT(known); i++) {
    if (!word_is(name, known[i].name)) continue;
    if (lex_peek(p->lex) == '<') kerf_lex_skip(p->lex);
    return &known[i].type;
  }
  if (word_is(name, "!quant.uniform")) return kerf_parse_quant_type(p);
  const mlir_type *tensorflows = kerf_parse_tf_type(p, name);
  if (tensorflows) return tensorflows;
  if (!memchr(name.at, '.', name.length) && lex_peek(p->lex) != '<')
    MLIR_SYNTAX_ERROR(p, loc, "the type alias '%.*s' is not defined", MLIR_WORD_ARGS(name));
  return unsupported_type(p, name);
}

// Whether `word` is one of MLIR's own types: i4, f8E4M3FN, memref.
static bool is_builtin_type(mlir_word word) {
  static const char *const sized[] = {"i", "si", "ui", "f", "tf"};
  for (size_t i = 0; i < KERF_COUNT(sized); i++) {
    size_t length = strlen(sized[i]);
    if (!strncmp(word.at, sized[i], length) && is_digit(word.at[length])) return true;
  }
  return word_is(word, "vector") || word_is(word, "memref");
}

static const mlir_type *parse_any_type(mlir_parser *p) {
  mlir_lexer *lex = p->lex;
  if (kerf_lex_accept(lex, "tensor")) return parse_tensor_type(p);
  if (kerf_lex_accept(lex, "tuple")) return parse_tuple_type(p);
  if (kerf_lex_accept(lex, "complex")) return parse_complex_type(p);
  if (kerf_lex_accept(lex, "index")) return kerf_parse_scalar_type_of(p, KERF_I64);
  if (kerf_lex_accept(lex, "none")) return new_type(p, MLIR_TYPE_TUPLE);
  if (lex_peek(lex) == '(') return parse_function_type(p);
  if (lex_peek(lex) == '!') return parse_dialect_type(p);
  mlir_word word = kerf_lex_peek_word(lex);
  kerf_dtype dtype;
  bool supported = kerf_dtype_parse(word.at, word.length, &dtype);
  if (!supported && !is_builtin_type(word)) {
    kerf_lex_expected(lex, "a type");
    return &kerf_mlir_unstated_type;
  }
  kerf_lex_advance(lex, word.length);
  return supported ? kerf_parse_scalar_type_of(p, dtype) : unsupported_type(p, word);
}

// type ::= tensor-type | tuple-type | function-type | dialect-type | name
const mlir_type *kerf_parse_type(mlir_parser *p) {
  kerf_parse_descend(p, &p->attr_depth, "types");
  const mlir_type *type = parse_any_type(p);
  p->attr_depth--;
  return type;
}

// type-list ::= type,+
void kerf_parse_type_list(mlir_parser *p, mlir_types *out) {
  do {
    const mlir_type *type = kerf_parse_type(p);
    KERF_PUSH(p->arena, *out, type);
  } while (kerf_lex_accept(p->lex, ","));
}

// type-alias ::= `!` name `=` `type`? type
void kerf_parse_type_alias(mlir_parser *p) {
  mlir_word name = kerf_lex_name(p->lex, '!', "a type alias");
  kerf_lex_expect(p->lex, "=");
  kerf_lex_accept(p->lex, "type");
  kerf_map_put(&p->part.types, p->scratch, name.at, name.length, (void *)kerf_parse_type(p));
}
