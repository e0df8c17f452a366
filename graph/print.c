// The printer. It writes MLIR's generic form, with each op's attributes as its row describes them.
#include <math.h>
#include <string.h>

#include "base/map.h"
#include "base/text.h"
#include "graph/ops.h"
#include "graph/ops/common/elementwise.h"
#include "graph/variable.h"

// A larger constant is printed as its bytes in hexadecimal.
enum { MAX_LISTED_ELEMENTS = 64 };

typedef struct printer {
  kerf_text text;
  const kerf_graph *graph;
  int *numbers;  // By id. Values are numbered in the order of the text.
  int next_number;
  kerf_map declared;  // The variables, by name.
} printer;

#define PUT(p, ...) kerf_text_printf(&(p)->text, __VA_ARGS__)

static const char *comma_before(int64_t index) { return index > 0 ? ", " : ""; }

static void put_string(printer *p, const char *string) {
  PUT(p, "\"");
  for (const char *at = string; at && *at; at++) {
    unsigned char c = (unsigned char)*at;
    if (c < ' ' || c > '~' || c == '"' || c == '\\')
      PUT(p, "\\%02X", c);
    else
      kerf_text_append(&p->text, at, 1);
  }
  PUT(p, "\"");
}

static void put_type(printer *p, const kerf_type *type) {
  PUT(p, "tensor<%s>", KERF_TYPE_TEXT(type));
}

static void put_numbers(printer *p, const int64_t *numbers, int count) {
  PUT(p, "array<i64");
  for (int i = 0; i < count; i++) PUT(p, "%s%" PRId64, i ? ", " : ": ", numbers[i]);
  PUT(p, ">");
}

static void put_element(printer *p, kerf_dtype dtype, const void *data, int64_t index) {
  kerf_scalar value = kerf_load(dtype, data, index);
  switch (kerf_dtypes[dtype].kind) {
    case KERF_KIND_BOOL: PUT(p, "%s", value.u ? "true" : "false"); break;
    case KERF_KIND_SIGNED: PUT(p, "%" PRId64, value.i); break;
    case KERF_KIND_UNSIGNED: PUT(p, "%" PRIu64, value.u); break;
    case KERF_KIND_FLOAT:
      if (isfinite(value.f))
        PUT(p, "%.*e", dtype == KERF_F64 ? 16 : 8, value.f);  // Enough to give the same bits back.
      else
        PUT(p, "0x%" PRIX64, kerf_load(kerf_unsigned_dtype(dtype), data, index).u);
  }
}

// Prints the elements from `*next` on, as lists for the dimensions from `dim` on.
static void put_nested(printer *p, const kerf_attrs *attrs, int dim, int64_t *next) {
  if (dim == attrs->type.shape.rank) {
    put_element(p, attrs->type.dtype, attrs->constant.data, (*next)++);
    return;
  }
  PUT(p, "[");
  for (int64_t i = 0; i < attrs->type.shape.dims[dim]; i++) {
    PUT(p, "%s", comma_before(i));
    put_nested(p, attrs, dim + 1, next);
  }
  PUT(p, "]");
}

static void put_hex(printer *p, const unsigned char *bytes, size_t size) {
  static const char digits[] = "0123456789ABCDEF";
  PUT(p, "\"0x");
  for (size_t i = 0; i < size; i++)
    kerf_text_append(&p->text, (char[]){digits[bytes[i] >> 4], digits[bytes[i] & 15]}, 2);
  PUT(p, "\"");
}

static void put_constant(printer *p, const kerf_attrs *attrs) {
  int64_t count = kerf_shape_count(&attrs->type.shape);
  PUT(p, "dense<");
  if (count > 0 && attrs->constant.splat)
    put_element(p, attrs->type.dtype, attrs->constant.data, 0);
  else if (count > MAX_LISTED_ELEMENTS && attrs->type.dtype != KERF_BOOL)
    put_hex(p, attrs->constant.data, kerf_type_bytes(&attrs->type));
  else if (count > 0)
    put_nested(p, attrs, 0, &(int64_t){0});
  PUT(p, "> : ");
  put_type(p, &attrs->type);
}

static void put_group(printer *p, const kerf_attrs *attrs) {
  int members = attrs->collective.member_count;
  PUT(p, "{devices = array<i64: ");
  for (int i = 0; i < members; i++) PUT(p, "%s%d", comma_before(i), attrs->collective.devices[i]);
  PUT(p, ">");
  if (attrs->collective.counts) {
    PUT(p, ", counts = ");
    put_numbers(p, attrs->collective.counts, members);
  }
  if (attrs->collective.receive_counts) {
    PUT(p, ", receive_counts = ");
    put_numbers(p, attrs->collective.receive_counts, members);
  }
  PUT(p, "}");
}

static void put_attr(printer *p, const kerf_attrs *attrs, const kerf_attr_def *attr) {
  const void *field = kerf_attr_field(attrs, attr);
  const kerf_list *list = field;
  switch (attr->kind) {
    case KERF_ATTR_TYPE: put_type(p, field); break;
    case KERF_ATTR_INT: PUT(p, "%" PRId64, *(const int64_t *)field); break;
    case KERF_ATTR_ENUM: PUT(p, "%d", *(const int *)field); break;
    case KERF_ATTR_OPCODE: put_string(p, kerf_op_def_of(*(const kerf_opcode *)field)->name); break;
    case KERF_ATTR_BOOL: PUT(p, "%s", *(const bool *)field ? "true" : "false"); break;
    case KERF_ATTR_DOUBLE: put_element(p, KERF_F64, field, 0); break;
    case KERF_ATTR_LIST: put_numbers(p, list->at, list->count); break;
    case KERF_ATTR_CONSTANT: put_constant(p, attrs); break;
    case KERF_ATTR_VARIABLE: put_string(p, attrs->variable.source->name); break;
    case KERF_ATTR_GROUP: put_group(p, attrs); break;
  }
}

static void put_axes(printer *p, const kerf_axis *axes, int count, bool open) {
  const kerf_mesh *mesh = &p->graph->mesh;
  PUT(p, "{");
  for (int i = 0; i < count; i++) {
    kerf_axis axis = axes[i];
    PUT(p, "%s", comma_before(i));
    put_string(p, mesh->names[axis.index]);
    if (axis.size != mesh->sizes[axis.index]) PUT(p, ":(%d)%d", axis.pre_size, axis.size);
  }
  if (open) PUT(p, "%s?", comma_before(count));
  PUT(p, "}");
}

static const kerf_dim_sharding *dim_sharding_of(const kerf_value *value, int dim) {
  static const kerf_dim_sharding unconstrained = {.open = true};
  return value->sharding ? &value->sharding->dims[dim] : &unconstrained;
}

static void put_sharding(printer *p, const kerf_value *value) {
  PUT(p, "<@mesh, [");
  for (int d = 0; d < value->type.shape.rank; d++) {
    PUT(p, "%s", comma_before(d));
    const kerf_dim_sharding *dim = dim_sharding_of(value, d);
    put_axes(p, dim->axes, dim->axis_count, dim->open);
    if (dim->priority) PUT(p, "p%d", dim->priority);
  }
  PUT(p, "]");
  if (value->sharding && value->sharding->replicated_count) {
    PUT(p, ", replicated=");
    put_axes(p, value->sharding->replicated, value->sharding->replicated_count, false);
  }
  PUT(p, ">");
}

// Shardy's syntax has no place for grains, so they follow in an attribute of their own.
static void put_grains(printer *p, kerf_value *const *values, int count) {
  KERF_ARRAY(int64_t) grains = {0};
  bool any = false;
  for (int i = 0; i < count; i++)
    for (int d = 0; d < values[i]->type.shape.rank; d++) {
      KERF_PUSH(p->text.arena, grains, dim_sharding_of(values[i], d)->grain);
      any = any || grains.at[grains.count - 1] != 0;
    }
  if (!any) return;
  PUT(p, ", kerf.grains = ");
  put_numbers(p, grains.at, grains.count);
}

static void put_attr_name(printer *p, const char *name, int *written) {
  PUT(p, "%s%s = ", (*written)++ ? ", " : " {", name);
}

static void put_attrs(printer *p, const kerf_op *op) {
  int written = 0;
  for (const kerf_attr_def *attr = kerf_op_def_of(op->code)->attrs; attr && attr->name; attr++) {
    put_attr_name(p, attr->name, &written);
    put_attr(p, op->attrs, attr);
  }
  if (op->scope) {
    put_attr_name(p, "kerf.scope", &written);
    put_string(p, op->scope);
  }
  bool annotated = false;
  for (int i = 0; i < op->result_count; i++) annotated = annotated || op->results[i]->sharding;
  if (annotated) {
    put_attr_name(p, "sdy.sharding", &written);
    PUT(p, "#sdy.sharding_per_value<[");
    for (int i = 0; i < op->result_count; i++) {
      PUT(p, "%s", comma_before(i));
      put_sharding(p, op->results[i]);
    }
    PUT(p, "]>");
    put_grains(p, op->results, op->result_count);
  }
  if (written) PUT(p, "}");
}

static void put_definition(printer *p, const kerf_value *value) {
  p->numbers[value->id] = p->next_number++;
  PUT(p, "%s%%%d", comma_before(value->index), p->numbers[value->id]);
}

static void put_uses(printer *p, kerf_value *const *values, int count) {
  PUT(p, "(");
  for (int i = 0; i < count; i++) PUT(p, "%s%%%d", comma_before(i), p->numbers[values[i]->id]);
  PUT(p, ")");
}

static void put_types(printer *p, kerf_value *const *values, int count) {
  PUT(p, "(");
  for (int i = 0; i < count; i++) {
    PUT(p, "%s", comma_before(i));
    put_type(p, &values[i]->type);
  }
  PUT(p, ")");
}

static void put_args(printer *p, const kerf_block *block) {
  PUT(p, "(");
  for (int i = 0; i < block->args.count; i++) {
    kerf_value *arg = block->args.at[i];
    put_definition(p, arg);
    PUT(p, ": ");
    put_type(p, &arg->type);
    if (block != p->graph->body) continue;  // MLIR gives a region's arguments no attributes.
    if (arg->sharding) {
      PUT(p, " {sdy.sharding = #sdy.sharding");
      put_sharding(p, arg);
      put_grains(p, &arg, 1);
      PUT(p, "}");
    }
    if (arg->name) {
      PUT(p, " loc(");
      put_string(p, arg->name);
      PUT(p, ")");
    }
  }
  PUT(p, ")");
}

static void put_body(printer *p, const kerf_block *block, const char *terminator, int indent);

static void put_op(printer *p, const kerf_op *op, int indent) {
  PUT(p, "%*s", indent, "");
  for (int i = 0; i < op->result_count; i++) put_definition(p, op->results[i]);
  PUT(p, "%s\"kerf.%s\"", op->result_count ? " = " : "", kerf_op_def_of(op->code)->name);
  put_uses(p, op->operands, op->operand_count);
  for (int r = 0; r < op->region_count; r++) {
    PUT(p, "%s{\n%*s^bb0", r ? ", " : " (", indent, "");
    if (op->regions[r]->args.count > 0) put_args(p, op->regions[r]);
    PUT(p, ":\n");
    put_body(p, op->regions[r], "kerf.yield", indent + 2);
    PUT(p, "%*s}%s", indent, "", r + 1 == op->region_count ? ")" : "");
  }
  put_attrs(p, op);
  PUT(p, " : ");
  put_types(p, op->operands, op->operand_count);
  PUT(p, " -> ");
  put_types(p, op->results, op->result_count);
  PUT(p, "\n");
}

static void put_body(printer *p, const kerf_block *block, const char *terminator, int indent) {
  for (int i = 0; i < block->ops.count; i++) put_op(p, block->ops.at[i], indent);
  PUT(p, "%*s\"%s\"", indent, "", terminator);
  put_uses(p, block->results.at, block->results.count);
  PUT(p, " : ");
  put_types(p, block->results.at, block->results.count);
  PUT(p, " -> ()\n");
}

static void put_variables(printer *p, const kerf_block *block) {
  for (int i = 0; i < block->ops.count; i++) {
    const kerf_op *op = block->ops.at[i];
    for (int r = 0; r < op->region_count; r++) put_variables(p, op->regions[r]);
    if (op->code != KERF_OP_VARIABLE) continue;
    const kerf_variable *variable = op->attrs->variable.source;
    const char *name = variable->name ? variable->name : "";
    if (kerf_map_get(&p->declared, name, strlen(name))) continue;
    kerf_map_put(&p->declared, p->text.arena, name, strlen(name), (void *)variable);
    PUT(p, "  \"kerf.global\"() {sym_name = ");
    put_string(p, name);
    PUT(p, ", type = ");
    put_type(p, &variable->type);
    PUT(p, ", is_mutable = %s} : () -> ()\n", variable->is_mutable ? "true" : "false");
  }
}

static void put_mesh(printer *p, const kerf_mesh *mesh) {
  PUT(p, "  sdy.mesh @mesh = <[");
  for (int i = 0; i < mesh->axis_count; i++) {
    PUT(p, "%s", comma_before(i));
    put_string(p, mesh->names[i]);
    PUT(p, "=%d", mesh->sizes[i]);
  }
  PUT(p, "]>\n");
}

const char *kerf_print(kerf_arena *arena, const kerf_graph *graph) {
  printer p = {.text = {.arena = arena},
               .graph = graph,
               .numbers = KERF_NEW(arena, int, graph->value_count)};
  PUT(&p, "module {\n");
  put_mesh(&p, &graph->mesh);
  put_variables(&p, graph->body);
  PUT(&p, "  func.func @main");
  put_args(&p, graph->body);
  PUT(&p, " -> ");
  put_types(&p, graph->body->results.at, graph->body->results.count);
  PUT(&p, " {\n");
  put_body(&p, graph->body, "func.return", 4);
  PUT(&p, "  }\n}\n");
  return p.text.data;
}
