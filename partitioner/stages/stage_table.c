#include "partitioner/stages/stage_table.h"

#include <stdlib.h>
#include <string.h>

#include "graph/passes/analysis.h"
#include "graph/variable.h"
#include "partitioner/config/jobs.h"
#include "partitioner/config/mesh.h"
#include "partitioner/stages/device_map.h"

// A list of devices that a rule or the model names.
typedef struct request {
  const void *key;
  const kerf_config_rule *rule;  // One of these two.
  const kerf_placement *placement;
  int first, count;  // Among the ids and the addresses.
  int stage;
} request;

typedef struct enrolment {
  kerf_stage_table *table;
  const kerf_config *config;
  KERF_ARRAY(request *) requests;
  KERF_ARRAY(kerf_device_id) ids;
  kerf_device_address *addresses;
  int slots;  // On each rank.
  kerf_status status;
} enrolment;

const kerf_placement *kerf_placement_of(const kerf_op *op) {
  const kerf_variable *variable = op->code == KERF_OP_VARIABLE ? op->attrs->variable.source : NULL;
  const kerf_placement *placement =
      variable && variable->placement ? variable->placement : op->placement;
  return placement && placement->device_count > 0 ? placement : NULL;
}

static void note_placement(void *context, const kerf_op *op) {
  if (kerf_placement_of(op)) *(bool *)context = true;
}

bool kerf_names_devices(const kerf_graph *graph, const kerf_config *config) {
  bool found = kerf_config_names_devices(config);
  kerf_walk(graph->body, note_placement, &found);
  return found;
}

kerf_stage kerf_stage_copy(kerf_arena *arena, const kerf_stage *stage) {
  kerf_stage copy = *stage;
  copy.devices = kerf_arena_copy(arena, stage->devices, stage->device_count * sizeof(int));
  for (int i = 0; i < copy.mesh.axis_count; i++)
    copy.mesh.names[i] = kerf_arena_printf(arena, "%s", stage->mesh.names[i]);
  if (stage->name) copy.name = kerf_arena_printf(arena, "%s", stage->name);
  return copy;
}

int kerf_stage_member(const kerf_stage *stage, int device) {
  if (device < stage->device_count && stage->devices[device] == device) return device;
  for (int i = 0; i < stage->device_count; i++)
    if (stage->devices[i] == device) return i;
  return -1;
}

static int add_stage(kerf_stage_table *table, const kerf_stage *stage) {
  kerf_plan *plan = table->plan;
  for (int s = 0; s < plan->stages.count; s++) {
    const kerf_stage *known = &plan->stages.at[s];
    if (known->device_count == stage->device_count &&
        memcmp(known->devices, stage->devices, stage->device_count * sizeof(int)) == 0 &&
        (stage->device_count == 1 || kerf_mesh_equal(&known->mesh, &stage->mesh)))
      return s;
  }
  KERF_PUSH(table->arena, plan->stages, *stage);
  return plan->stages.count - 1;
}

int kerf_stage_table_find(const kerf_stage_table *table, const void *key) {
  const request *found = key ? kerf_map_get(&table->named, &key, sizeof key) : NULL;
  return found ? found->stage : KERF_NO_STAGE;
}

static int ascending(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }

int kerf_stage_table_join(kerf_stage_table *table, int a, int b) {
  if (a == b) return a;
  const kerf_stage *first = &table->plan->stages.at[a];
  const kerf_stage *second = &table->plan->stages.at[b];
  int count = first->device_count;
  int *devices = KERF_NEW(table->arena, int, count + second->device_count);
  memcpy(devices, first->devices, count * sizeof *devices);
  for (int i = 0; i < second->device_count; i++)
    if (kerf_stage_member(first, second->devices[i]) < 0) devices[count++] = second->devices[i];
  if (count == first->device_count) return a;
  if (count == second->device_count) return b;
  qsort(devices, count, sizeof *devices, ascending);
  return add_stage(table, &(kerf_stage){{1, {"replica"}, {count}}, count, devices});
}

static request *add_request(enrolment *e, const void *key, int count) {
  kerf_stage_table *table = e->table;
  request *added = KERF_NEW(table->arena, request, 1);
  *added = (request){key, .first = e->ids.count, .count = count};
  kerf_map_put(&table->named, table->arena, &added->key, sizeof key, added);
  KERF_PUSH(table->arena, e->requests, added);
  return added;
}

static void enrol_rule(enrolment *e, const kerf_config_rule *rule) {
  if (rule->devices.count == 0) return;
  add_request(e, rule, rule->devices.count)->rule = rule;
  for (int i = 0; i < rule->devices.count; i++)
    KERF_PUSH(e->table->arena, e->ids, *kerf_config_remap(e->config, &rule->devices.at[i]));
}

static void enrol_op(void *context, const kerf_op *op) {
  enrolment *e = context;
  const kerf_placement *placement = kerf_placement_of(op);
  if (!placement || e->status || kerf_map_get(&e->table->named, &placement, sizeof(void *))) return;
  add_request(e, placement, placement->device_count)->placement = placement;
  for (int i = 0; i < placement->device_count && !e->status; i++) {
    kerf_device_id id;
    bool is_name = kerf_device_parse(placement->devices[i], placement->loc, &id);
    if (!is_name) id.kind[0] = '\0';
    const kerf_device_id *meant = kerf_config_remap(e->config, &id);
    if (!is_name && meant == &id)
      e->status = KERF_ERROR_AT(placement->loc, KERF_INVALID,
                                "'%s' is not a device name, as /task:0/device:CPU:0 is; the "
                                "config's 'devices' can say what it means",
                                id.text);
    KERF_PUSH(e->table->arena, e->ids, *meant);
  }
}

// Two names of one list may mean one device. Each still needs a logical device of its own.
static void separate_addresses(enrolment *e, kerf_device_map *map, const request *r) {
  kerf_device_address *addresses = KERF_NEW(e->table->arena, kerf_device_address, r->count);
  kerf_map taken = {0};
  for (int i = 0; i < r->count; i++) {
    addresses[i] = kerf_device_map_settle(map, e->addresses[r->first + i]);
    while (kerf_map_get(&taken, &addresses[i], sizeof *addresses)) addresses[i].slot++;
    kerf_map_put(&taken, e->table->arena, &addresses[i], sizeof *addresses, &addresses[i]);
    e->addresses[r->first + i].slot = kerf_device_map_slot(map, addresses[i]);
  }
}

static kerf_mesh submesh(const kerf_mesh *mesh, unsigned axes) {
  kerf_mesh part = {0};
  for (int i = 0; i < mesh->axis_count; i++) {
    if (!(axes >> i & 1)) continue;
    part.names[part.axis_count] = mesh->names[i];
    part.sizes[part.axis_count++] = mesh->sizes[i];
  }
  return part;
}

// A list takes those of the mesh's axes that it can fill: the ones that its rule shards over, else
// the minor ones.
static kerf_mesh mesh_for(const kerf_mesh *whole, const request *r) {
  if (r->placement && kerf_mesh_devices(&r->placement->mesh) == r->count) return r->placement->mesh;
  unsigned wanted = r->rule ? kerf_config_axes(r->rule, whole) : 0;
  unsigned all = (1U << whole->axis_count) - 1;
  for (int round = 0; round < 2; round++, wanted = 0) {
    for (unsigned axes = all; axes > 0; axes--) {
      kerf_mesh part = submesh(whole, axes);
      if ((axes & wanted) == wanted && kerf_mesh_devices(&part) == r->count) return part;
    }
  }
  return (kerf_mesh){1, {"model"}, {r->count}};
}

static void add_named_stage(enrolment *e, request *r) {
  kerf_stage_table *table = e->table;
  int *devices = KERF_NEW(table->arena, int, r->count);
  for (int i = 0; i < r->count; i++)
    devices[i] = e->addresses[r->first + i].rank * e->slots + e->addresses[r->first + i].slot;
  kerf_stage stage = {mesh_for(&table->plan->stages.at[0].mesh, r), r->count, devices};
  r->stage = add_stage(table, &stage);
  const char **name = &table->plan->stages.at[r->stage].name;
  if (!*name)
    *name = r->rule ? r->rule->device_name : r->count == 1 ? r->placement->devices[0] : NULL;
}

static void add_mesh_stages(enrolment *e, const kerf_partition_options *options,
                            const kerf_mesh *annotated) {
  const kerf_mesh *mesh = &options->mesh;
  kerf_stage_table *table = e->table;
  int axis = kerf_pipeline_axis(mesh, annotated);
  int count = table->pipeline_count = axis < 0 ? 1 : mesh->sizes[axis];
  int size = kerf_mesh_devices(mesh) / count;
  int stride = 1;
  for (int i = axis + 1; i < mesh->axis_count; i++) stride *= mesh->sizes[i];
  int per_rank = (int)kerf_max(count * size / table->ranks, 1);
  for (int s = 0; s < count; s++) {
    int *devices = KERF_NEW(table->arena, int, size);
    for (int i = 0; i < size; i++) {
      int in_mesh = (i / stride * count + s) * stride + i % stride;
      int rank = options->mesh_ranks ? options->mesh_ranks[in_mesh] : in_mesh / per_rank;
      devices[i] = rank * e->slots + in_mesh % per_rank;
    }
    KERF_PUSH(table->arena, table->plan->stages,
              (kerf_stage){axis < 0 ? *mesh : submesh(mesh, ~(1U << axis)), size, devices});
  }
}

static bool has_all_devices_in_order(const kerf_plan *plan, const kerf_stage *stage) {
  for (int i = 0; i < stage->device_count; i++)
    if (stage->devices[i] != i) return false;
  return stage->device_count == plan->device_count;
}

kerf_status kerf_stage_table_init(kerf_stage_table *table, kerf_arena *arena,
                                  const kerf_graph *graph, const kerf_partition_options *options,
                                  kerf_plan *plan) {
  *table = (kerf_stage_table){arena, plan};
  const kerf_config *config = options->config;
  enrolment e = {table, config};
  for (int r = 0; config && r < config->rules.count; r++) enrol_rule(&e, &config->rules.at[r]);
  kerf_walk(graph->body, enrol_op, &e);
  KERF_TRY(e.status);
  const char *notice = NULL;
  KERF_TRY(kerf_number_tasks(arena, config, &options->hardware, e.ids.at, e.ids.count, &notice));
  if (notice) KERF_PUSH(arena, plan->notices, notice);

  int mesh_devices = kerf_mesh_devices(&options->mesh);
  kerf_device_resolver resolver = {options->ranks, mesh_devices, config && config->is_strict,
                                   options->hardware};
  e.addresses = KERF_NEW(arena, kerf_device_address, e.ids.count);
  KERF_TRY(kerf_resolve_devices(arena, &resolver, e.ids.at, e.ids.count, e.addresses));
  if (resolver.notice) KERF_PUSH(arena, plan->notices, resolver.notice);
  plan->rank_count = table->ranks = resolver.ranks;
  kerf_device_map map = kerf_device_map_new(arena, options, table->ranks,
                                            (int)kerf_max(mesh_devices / table->ranks, 1));
  for (int i = 0; i < e.requests.count; i++) separate_addresses(&e, &map, e.requests.at[i]);
  e.slots = map.slots;
  if (e.slots > KERF_MAX_DEVICES / table->ranks)
    return KERF_ERROR(KERF_UNSUPPORTED, "the placement needs over %d devices", KERF_MAX_DEVICES);
  plan->device_count =
      options->pinned_device_count ? options->pinned_device_count : table->ranks * e.slots;
  if (table->ranks * e.slots > plan->device_count)
    return KERF_ERROR(KERF_UNSUPPORTED,
                      "these inputs lead the model to more devices than the first ones did");
  e.slots = plan->device_count / table->ranks;
  plan->units = kerf_device_map_units(&map, e.slots);

  add_mesh_stages(&e, options, &graph->mesh);
  for (int s = plan->stages.count; s < options->pinned_stage_count; s++)
    KERF_PUSH(arena, plan->stages, options->pinned_stages[s]);
  for (int i = 0; i < e.requests.count; i++) add_named_stage(&e, e.requests.at[i]);
  table->is_staged = plan->stages.count > 1 || !has_all_devices_in_order(plan, plan->stages.at);
  if (table->is_staged)
    table->host = add_stage(table, &(kerf_stage){{0}, 1, KERF_NEW(arena, int, 1)});
  return NULL;
}
