// The syntax tree of MLIR text. It is generic: an op is a name with operands, attributes, regions
// and result types, however it was printed. All of it lives in the model's arena.
#ifndef KERF_FORMATS_MLIR_SYNTAX_H
#define KERF_FORMATS_MLIR_SYNTAX_H

#include "base/map.h"
#include "graph/opcode.h"
#include "graph/sharding.h"

// So that aliases cannot make a short text stand for an enormous tuple.
enum { MLIR_MAX_TUPLE_SIZE = 65536 };

typedef enum mlir_type_kind {
  MLIR_TYPE_TENSOR,  // Scalars have rank 0, `index` is i64, and an address is a variable's number.
  MLIR_TYPE_TUPLE,   // A token, and `none`, is the empty tuple.
  MLIR_TYPE_FUNCTION,
  MLIR_TYPE_UNSTATED  // One tensor, whose type the op's pretty form leaves out.
} mlir_type_kind;

// TensorFlow's types that hold no numbers. See tf/module.h.
typedef enum mlir_handle { MLIR_NO_HANDLE, MLIR_RESOURCE, MLIR_STRING, MLIR_VARIANT } mlir_handle;

// `!quant.uniform`: a stored integer q stands for the real number scale * (q - zero point).
typedef struct mlir_quant {
  kerf_dtype stored, real;
  int64_t least, most;  // Of q.
  int64_t axis;  // The dimension with a scale and a zero point for each index, or KERF_NO_DIM.
  KERF_ARRAY(double) scales, zero_points;
} mlir_quant;

typedef struct mlir_type mlir_type;
typedef KERF_ARRAY(const mlir_type *) mlir_types;
struct mlir_type {
  mlir_type_kind kind;
  kerf_type tensor;         // May hold KERF_DYNAMIC.
  const char *unsupported;  // The name of a type in it that kerf lacks, or NULL.
  mlir_types members;       // Of a tuple; or a function's arguments.
  mlir_types results;
  int leaves;  // How many tensors it flattens to.
  int size;    // How many types it is made of, itself included.
  int depth;
  // A complex tensor is a tuple of its real and its imaginary part. `tensor` is the type of each.
  bool is_complex;
  mlir_handle handle;
  const kerf_type *held;    // What a resource says that it holds, or NULL.
  const mlir_quant *quant;  // NULL unless `tensor` holds the stored integers of quantized numbers.
};

// What `loc(...)` says, as far as it names anything.
typedef struct mlir_location mlir_location;
struct mlir_location {
  const char *name;      // NULL leaves it to `inner`.
  mlir_location *inner;  // May be NULL.
  const char *scope;     // Worked out from the name, once `has_scope` is set. May be NULL.
  bool has_scope;
};

// A constant tensor.
typedef struct mlir_elements {
  const mlir_type *type;
  // NULL if the exporter elided it, or if the type is unsupported. Complex numbers are pairs.
  const void *data;
  bool splat;
} mlir_elements;

typedef struct mlir_axis {
  const char *name;
  int64_t pre_size, size;  // Of a sub-axis; both 0 for a whole one.
} mlir_axis;

typedef KERF_ARRAY(mlir_axis) mlir_axes;

typedef struct mlir_dim_sharding {
  mlir_axes axes;
  bool open;
  int priority;
} mlir_dim_sharding;

typedef struct mlir_mesh {
  kerf_mesh axes;
  const int *ids;  // Of its devices in row-major order, each once; NULL if they ascend.
} mlir_mesh;

typedef struct mlir_attr mlir_attr;
typedef struct mlir_sharding {
  const mlir_attr *mesh;  // A symbol or a mesh.
  KERF_ARRAY(mlir_dim_sharding) dims;
  mlir_axes replicated, unreduced;
} mlir_sharding;

typedef enum mlir_attr_kind {
  MLIR_ATTR_OTHER,   // A unit, or what kerf has no use for.
  MLIR_ATTR_NUMBER,  // Booleans too.
  MLIR_ATTR_TEXT,    // A string, a symbol, or the case of an enumeration.
  MLIR_ATTR_LIST,    // `array<...>` too.
  MLIR_ATTR_FIELDS,  // A dictionary, or a dialect's structure.
  MLIR_ATTR_TYPE,
  MLIR_ATTR_ELEMENTS,
  MLIR_ATTR_MESH,
  MLIR_ATTR_SHARDING
} mlir_attr_kind;

typedef struct mlir_field {
  const char *name;
  const mlir_attr *value;
} mlir_field;
typedef KERF_ARRAY(mlir_field) mlir_fields;

struct mlir_attr {
  mlir_attr_kind kind;
  kerf_loc loc;
  union {
    struct {
      kerf_dtype dtype;
      kerf_scalar value;
    } number;
    struct {
      const char *text;
      size_t length;  // A string may hold NULs.
    };
    KERF_ARRAY(const mlir_attr *) list;
    mlir_fields fields;
    const mlir_type *type;
    mlir_elements elements;
    const mlir_mesh *mesh;
    mlir_sharding sharding;
  };
};

// An SSA value. Slots count the values of one function.
typedef struct mlir_value {
  int slot;
  const mlir_type *type;
} mlir_value;
typedef KERF_ARRAY(mlir_value) mlir_values;

// What the ops of one name share.
typedef struct mlir_op_kind {
  const char *spelling;          // "mhlo.dynamic-slice"
  const char *name;              // "dynamic_slice": the HLO dialects' ops go without a dialect.
  const struct mlir_rule *rule;  // NULL if kerf lacks the op.
  kerf_opcode code;              // For the rules that serve kerf's own op table.
} mlir_op_kind;

typedef struct mlir_op mlir_op;

typedef struct mlir_block {
  const char *label;  // May be NULL.
  mlir_values args;
  KERF_ARRAY(mlir_location *) arg_locations;  // Each may be NULL.
  KERF_ARRAY(mlir_op *) ops;
} mlir_block;

typedef KERF_ARRAY(mlir_block) mlir_region;

// Of a pretty op that kerf lacks, only the name and the place are kept.
struct mlir_op {
  const mlir_op_kind *kind;
  kerf_loc loc;
  mlir_location *location;  // May be NULL.
  mlir_values operands, results;
  // By their generic names. The fields of dimension numbers stand among them.
  mlir_fields attrs;
  KERF_ARRAY(mlir_region) regions;
  KERF_ARRAY(const char *) successors;  // The labels that a branch goes to.
  int slot_count;                       // Of a function.
  // What reading TensorFlow's ops finds out.
  int variable;                      // The one that a `VarHandleOp` names.
  const struct tf_program *program;  // What a `_TPUCompileMlir` compiles, and its @main.
  struct mlir_function *embedded;
};

typedef KERF_ARRAY(mlir_block) mlir_parts;

// Parses `file` into `arena`: a block of top-level ops for each part between `// -----` lines.
KERF_MUST_USE kerf_status kerf_mlir_parse(kerf_arena *arena, kerf_arena *scratch,
                                          const kerf_text_file *file, mlir_parts *out);

// These return NULL if there is no such field, or if it is of another kind.
const mlir_attr *kerf_mlir_field(const mlir_fields *fields, const char *name);
const mlir_attr *kerf_mlir_field_of_kind(const mlir_fields *fields, const char *name,
                                         mlir_attr_kind kind);
const char *kerf_mlir_field_text(const mlir_fields *fields, const char *name);

// Appends the types of the tensors that `type` flattens to.
void kerf_mlir_flatten_type(kerf_arena *arena, const mlir_type *type, mlir_types *leaves);

#endif
