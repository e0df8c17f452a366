// Reads the protocol buffer with nanopb's decoder. The bytes of tensors are passed over, not read.
#include <pb_decode.h>
#include <string.h>

#include "base/limits.h"
#include "formats/onnx/proto.h"

enum { WINDOW_BYTES = 1 << 14 };

typedef struct parser {
  kerf_arena *arena;
  onnx_file *onnx;
  kerf_status status;  // The first error. After one, no message has any more fields.
  int64_t offset, window_start, window_end;
  int depth;
  char window[WINDOW_BYTES];
} parser;

// A message, at one of its fields. Whatever is left of that field is skipped on the way to the
// next.
typedef struct message {
  parser *p;
  int64_t end, field_end;
  uint32_t tag;
  pb_wire_type_t wire;
  uint64_t number;  // Of a field that has no length.
} message;

static bool fail(parser *p, kerf_code code, const char *why) {
  if (!p->status)
    p->status = KERF_ERROR_IN(p->onnx->place.path, code, "%s, at byte %" PRId64, why, p->offset);
  return false;
}

static bool is_damaged(parser *p) {
  return fail(p, KERF_INVALID, "this ONNX file is damaged or cut off");
}

static bool read_bytes(pb_istream_t *stream, pb_byte_t *out, size_t count) {
  parser *p = stream->state;
  for (; count && !p->status; count--) {
    if (p->offset >= p->window_end) {
      p->window_start = p->offset;
      p->window_end = kerf_min(p->offset + WINDOW_BYTES, p->onnx->file.size);
      p->status = kerf_file_read(&p->onnx->file, p->offset, p->window, p->window_end - p->offset);
    }
    *out++ = (pb_byte_t)p->window[p->offset++ - p->window_start];
  }
  return !p->status;
}

static pb_istream_t stream_up_to(parser *p, int64_t end) {
  return (pb_istream_t){read_bytes, p, (size_t)(end - p->offset)};
}

static bool read_number(parser *p, int64_t end, pb_wire_type_t wire, uint64_t *out) {
  pb_istream_t stream = stream_up_to(p, end);
  *out = 0;
  return (wire == PB_WT_32BIT ? pb_decode_fixed32(&stream, out)
          : wire == PB_WT_64BIT
              ? pb_decode_fixed64(&stream, out)
              : (wire == PB_WT_VARINT || wire == PB_WT_STRING) && pb_decode_varint(&stream, out)) ||
         is_damaged(p);
}

static bool next(message *m) {
  parser *p = m->p;
  if (p->status || (p->offset = m->field_end) == m->end) return false;
  pb_istream_t stream = stream_up_to(p, m->end);
  if (!pb_decode_tag(&stream, &m->wire, &m->tag, &(bool){false})) return is_damaged(p);
  if (!read_number(p, m->end, m->wire, &m->number)) return false;
  uint64_t length = m->wire == PB_WT_STRING ? m->number : 0;
  if (length > (uint64_t)(m->end - p->offset)) return is_damaged(p);
  m->field_end = p->offset + (int64_t)length;
  return true;
}

static message inside(const message *m) {
  if (m->wire != PB_WT_STRING) is_damaged(m->p);
  return (message){m->p, m->field_end, m->p->offset};
}

static const char *text(const message *field) {
  parser *p = field->p;
  pb_istream_t stream = stream_up_to(p, inside(field).end);
  if (stream.bytes_left > ONNX_LONGEST_TEXT)
    fail(p, KERF_UNSUPPORTED, "a name is past the limit of 64 KiB");
  if (p->status) return "";
  pb_byte_t *bytes = KERF_NEW(p->arena, pb_byte_t, stream.bytes_left + 1);
  return pb_read(&stream, bytes, stream.bytes_left) ? (char *)bytes : "";
}

// A repeated field is packed, or else comes once for each number.
static void numbers(const message *field, pb_wire_type_t wire, onnx_integers *out) {
  parser *p = field->p;
  if (field->wire != PB_WT_STRING) KERF_PUSH(p->arena, *out, (int64_t)field->number);
  for (uint64_t number;
       p->offset < field->field_end && read_number(p, field->field_end, wire, &number);)
    KERF_PUSH(p->arena, *out, (int64_t)number);
}

static void add_size(parser *p, kerf_shape *shape, int64_t size) {
  if (shape->rank < KERF_MAX_RANK)
    shape->dims[shape->rank++] = size;
  else
    fail(p, KERF_UNSUPPORTED, "a tensor's rank is past the limit of 12");
}

// A key and its value. The value is read only if the key starts with `wanted`.
static void entry(const message *field, const char *wanted, const char *out[2]) {
  out[0] = out[1] = "";
  for (message m = inside(field); next(&m);)
    if (m.tag == 1 || (m.tag == 2 && kerf_starts_with(out[0], wanted))) out[m.tag - 1] = text(&m);
}

static onnx_tensor *tensor(const message *field) {
  enum {
    DIMS = 1,
    TYPE,
    SEGMENT,
    FLOATS,
    INT32S,
    INT64S = 7,
    NAME,
    RAW,
    DOUBLES,
    UINT64S,
    EXTERNAL = 13
  };
  parser *p = field->p;
  onnx_tensor *t = KERF_NEW(p->arena, onnx_tensor, 1);
  t->stored.name = "";
  onnx_integers dims = {0};
  for (message m = inside(field); next(&m);) {
    bool is_run = m.wire == PB_WT_STRING && (m.tag == RAW || m.tag == FLOATS || m.tag == DOUBLES);
    const char *pair[2];
    int64_t bytes = m.field_end - p->offset;
    if (is_run)
      t->stored.extent = (kerf_file_extent){&p->onnx->file, p->offset, bytes, bytes};
    else if (m.tag == DIMS)
      numbers(&m, PB_WT_VARINT, &dims);
    else if (m.tag == TYPE)
      t->element_type = (int64_t)m.number;
    else if (m.tag == NAME)
      t->stored.name = text(&m);
    else if (m.tag == SEGMENT)
      fail(p, KERF_UNSUPPORTED, "a tensor comes in segments");
    else if (m.tag == FLOATS || m.tag == INT32S || m.tag == INT64S || m.tag == DOUBLES ||
             m.tag == UINT64S)
      numbers(&m, PB_WT_VARINT, &t->listed);
    if (m.tag != EXTERNAL) continue;
    entry(&m, "", pair);
    for (int i = 0; i < 2; i++) KERF_PUSH(p->arena, t->external, pair[i]);
  }
  for (int d = 0; d < dims.count; d++) add_size(p, &t->stored.type.shape, dims.at[d]);
  KERF_PUSH(p->arena, p->onnx->tensors, t);
  return t;
}

static const onnx_graph *graph(const message *field);

static onnx_attr attribute(const message *field) {
  enum { NAME = 1, FLOAT, INT, TEXT, TENSOR, GRAPH, FLOATS, INTS, TEXTS, KIND = 20, REFERENCE };
  kerf_arena *arena = field->p->arena;
  onnx_attr a = {""};
  onnx_integers bits = {0};
  uint64_t kind = 0;
  for (message m = inside(field); next(&m);) {
    switch (m.tag) {
      case NAME: a.name = text(&m); break;
      case REFERENCE: a.reference = text(&m); break;
      case KIND: kind = m.number; break;
      case TENSOR: a.tensor = tensor(&m); break;
      case GRAPH: a.graph = graph(&m); break;
      case FLOAT:
      case FLOATS: numbers(&m, PB_WT_32BIT, &bits); break;
      case INT:
      case INTS: numbers(&m, PB_WT_VARINT, &a.integers); break;
      case TEXT:
      case TEXTS: KERF_PUSH(arena, a.texts, text(&m)); break;
      default: break;
    }
  }
  // Writers of version 3 of protocol buffers leave a zero out. The kinds count from FLOAT.
  if (kind == 1 && !bits.count) KERF_PUSH(arena, bits, 0);
  if (kind == 2 && !a.integers.count) KERF_PUSH(arena, a.integers, 0);
  for (int i = 0; i < bits.count; i++)
    KERF_PUSH(arena, a.reals, kerf_load_double(KERF_F32, &bits.at[i], 0));
  return a;
}

static const char *domain(const message *field) {
  const char *name = text(field);
  return strcmp(name, "ai.onnx") == 0 ? "" : name;
}

static onnx_node node(const message *field) {
  enum { INPUT = 1, OUTPUT, NAME, OP, ATTRIBUTE, DOMAIN = 7, OVERLOAD, METADATA };
  kerf_arena *arena = field->p->arena;
  onnx_node n = {"", "", "", ""};
  for (message m = inside(field); next(&m);) {
    const char *pair[2];
    switch (m.tag) {
      case INPUT: KERF_PUSH(arena, n.inputs, text(&m)); break;
      case OUTPUT: KERF_PUSH(arena, n.outputs, text(&m)); break;
      case NAME: n.name = text(&m); break;
      case OP: n.op = text(&m); break;
      case ATTRIBUTE: KERF_PUSH(arena, n.attrs, attribute(&m)); break;
      case DOMAIN: n.domain = domain(&m); break;
      case OVERLOAD: n.overload = text(&m); break;
      case METADATA:
        entry(&m, "pkg.torch.onnx.name_scopes", pair);
        if (*pair[1]) n.modules = pair[1];
        break;
      default: break;
    }
  }
  return n;
}

static kerf_shape shape(const message *field) {
  kerf_shape found = {0};
  for (message dims = inside(field); next(&dims);) {
    int64_t size = KERF_DYNAMIC;
    for (message m = inside(&dims); next(&m);)
      if (m.tag == 1) size = kerf_max((int64_t)m.number, KERF_DYNAMIC);
    add_size(field->p, &found, size);
  }
  return found;
}

static void port_type(const message *field, onnx_port *port) {
  enum { TENSOR = 1, ELEMENT_TYPE = 1, SHAPE };
  for (message kinds = inside(field); next(&kinds);) {
    if (kinds.tag != TENSOR) continue;
    for (message m = inside(&kinds); next(&m);) {
      if (m.tag == ELEMENT_TYPE) port->element_type = (int64_t)m.number;
      if (m.tag == SHAPE) port->shape = shape(&m);
    }
  }
}

static onnx_port port(const message *field) {
  enum { NAME = 1, TYPE };
  onnx_port found = {"", 0, {KERF_DYNAMIC}};
  for (message m = inside(field); next(&m);) {
    if (m.tag == NAME) found.name = text(&m);
    if (m.tag == TYPE) port_type(&m, &found);
  }
  return found;
}

static const onnx_graph *graph(const message *field) {
  enum { NODE = 1, INITIALIZER = 5, INPUT = 11, OUTPUT, SPARSE_INITIALIZER = 15 };
  parser *p = field->p;
  onnx_graph *g = KERF_NEW(p->arena, onnx_graph, 1);
  if (++p->depth > KERF_MAX_NESTING)
    fail(p, KERF_UNSUPPORTED, "graphs are nested past the limit of 64");
  for (message m = inside(field); next(&m);) {
    if (m.tag == NODE) KERF_PUSH(p->arena, g->nodes, node(&m));
    if (m.tag == INITIALIZER) KERF_PUSH(p->arena, g->initializers, tensor(&m));
    if (m.tag == INPUT) KERF_PUSH(p->arena, g->inputs, port(&m));
    if (m.tag == OUTPUT) KERF_PUSH(p->arena, g->outputs, port(&m));
    if (m.tag == SPARSE_INITIALIZER) fail(p, KERF_UNSUPPORTED, "an initializer is sparse");
  }
  p->depth--;
  return g;
}

static void opset(const message *field, int64_t *out) {
  const char *name = "";
  int64_t version = 0;
  for (message m = inside(field); next(&m);) {
    if (m.tag == 1) name = domain(&m);
    if (m.tag == 2) version = (int64_t)m.number;
  }
  if (!*name) *out = version;
}

const char *kerf_onnx_function_key(kerf_arena *arena, const char *domain_name, const char *name,
                                   const char *overload) {
  return kerf_arena_printf(arena, "%s%s%s%s%s", domain_name, *domain_name ? "." : "", name,
                           *overload ? ":" : "", overload);
}

static void function(const message *field) {
  enum { NAME = 1, INPUT = 4, OUTPUT, NODE = 7, OPSET = 9, DOMAIN, DEFAULT, OVERLOAD = 13 };
  parser *p = field->p;
  onnx_graph *f = KERF_NEW(p->arena, onnx_graph, 1);
  f->name = f->domain = f->overload = "";
  for (message m = inside(field); next(&m);) {
    if (m.tag == NAME) f->name = text(&m);
    if (m.tag == INPUT) KERF_PUSH(p->arena, f->inputs, (onnx_port){text(&m)});
    if (m.tag == OUTPUT) KERF_PUSH(p->arena, f->outputs, (onnx_port){text(&m)});
    if (m.tag == NODE) KERF_PUSH(p->arena, f->nodes, node(&m));
    if (m.tag == OPSET) opset(&m, &f->opset);
    if (m.tag == DOMAIN) f->domain = domain(&m);
    if (m.tag == DEFAULT) KERF_PUSH(p->arena, f->defaults, attribute(&m));
    if (m.tag == OVERLOAD) f->overload = text(&m);
  }
  const char *key = kerf_onnx_function_key(p->arena, f->domain, f->name, f->overload);
  kerf_map_put(&p->onnx->functions, p->arena, key, strlen(key), f);
}

kerf_status kerf_onnx_parse(kerf_arena *arena, onnx_file *onnx) {
  enum { GRAPH = 7, OPSET, FUNCTION = 25 };
  parser p = {arena, onnx};
  for (message m = {&p, onnx->file.size}; next(&m);) {
    if (m.tag == GRAPH) onnx->graph = graph(&m);
    if (m.tag == OPSET) opset(&m, &onnx->opset);
    if (m.tag == FUNCTION) function(&m);
  }
  if (!onnx->graph) is_damaged(&p);
  return p.status;
}
