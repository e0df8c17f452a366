#include "runtime/topology/topology.h"

#include <errno.h>
#include <hwloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/map.h"

// For machines that do not report their caches: the smallest sizes of current server cores.
enum { USUAL_L1_BYTES = 32 << 10, USUAL_L2_BYTES = 512 << 10 };

// Containers and network namespaces have host names of their own, but share the kernel's cores.
static uint64_t identify_machine(void) {
  char id[256] = {0};
  FILE *file = fopen("/proc/sys/kernel/random/boot_id", "re");
  if (!file || !fgets(id, sizeof id, file)) gethostname(id, sizeof id - 1);
  if (file) (void)fclose(file);
  return kerf_hash(0, id, strlen(id));
}

static void read_caches(hwloc_obj_t core, kerf_topology *out) {
  for (hwloc_obj_t above = core->parent; above; above = above->parent) {
    if (!hwloc_obj_type_is_dcache(above->type) || above->attr->cache.size == 0) continue;
    if (above->attr->cache.depth == 1) out->l1_bytes = above->attr->cache.size;
    if (above->attr->cache.depth == 2) out->l2_bytes = above->attr->cache.size;
  }
}

static int first_cpu_in(hwloc_const_cpuset_t cpus, hwloc_const_cpuset_t mask) {
  int cpu = hwloc_bitmap_first(cpus);
  while (cpu >= 0 && !hwloc_bitmap_isset(mask, (unsigned)cpu)) cpu = hwloc_bitmap_next(cpus, cpu);
  return cpu;
}

static void read_cores(hwloc_topology_t machine, hwloc_cpuset_t mask, kerf_topology *out) {
  hwloc_const_cpuset_t allowed = hwloc_topology_get_allowed_cpuset(machine);
  if (hwloc_get_cpubind(machine, mask, HWLOC_CPUBIND_THREAD) != 0) hwloc_bitmap_fill(mask);
  int depth = hwloc_get_type_or_below_depth(machine, HWLOC_OBJ_CORE);
  unsigned count = hwloc_get_nbobjs_by_depth(machine, depth);
  for (unsigned i = 0; i < count && i < CPU_SETSIZE; i++) {
    hwloc_obj_t core = hwloc_get_obj_by_depth(machine, depth, i);
    if (!hwloc_bitmap_intersects(core->cpuset, allowed)) continue;
    out->machine_cores++;
    out->nodes[i] = (uint8_t)hwloc_bitmap_first(core->nodeset);
    out->cpus[i] = first_cpu_in(core->cpuset, mask);
    if (out->cpus[i] < 0) continue;
    if (CPU_COUNT(&out->allowance.cores) == 0) read_caches(core, out);
    CPU_SET(i, &out->allowance.cores);
  }
}

static bool load(hwloc_topology_t machine) {
  // The x86 component would move the caller's thread from core to core to ask each about itself.
  hwloc_topology_set_components(machine, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
  // With the forbidden cores listed too, ranks in different cpusets number the cores alike.
  hwloc_topology_set_flags(machine, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
  return hwloc_topology_load(machine) == 0;
}

kerf_status kerf_topology_read(kerf_topology *out) {
  *out = (kerf_topology){.allowance.machine = identify_machine(),
                         .allowance.quota = kerf_read_quota("/proc/self/cgroup", "/sys/fs/cgroup"),
                         .l1_bytes = USUAL_L1_BYTES,
                         .l2_bytes = USUAL_L2_BYTES};
  hwloc_topology_t machine;
  if (hwloc_topology_init(&machine) != 0) return kerf_out_of_memory();
  hwloc_cpuset_t mask = hwloc_bitmap_alloc();
  kerf_status status = NULL;
  if (mask && load(machine)) {
    out->is_real = hwloc_topology_is_thissystem(machine);
    out->node_count = hwloc_get_nbobjs_by_type(machine, HWLOC_OBJ_NUMANODE);
    read_cores(machine, mask, out);
  } else {
    status = KERF_ERROR(KERF_SYSTEM, "hwloc cannot read the machine's cores: %s", strerror(errno));
  }
  hwloc_bitmap_free(mask);
  hwloc_topology_destroy(machine);
  return status;
}

static bool meets(hwloc_const_cpuset_t near, const cpu_set_t *cpus) {
  int cpu = hwloc_bitmap_first(near);
  while (cpu >= 0 && cpu < CPU_SETSIZE && !CPU_ISSET(cpu, cpus)) cpu = hwloc_bitmap_next(near, cpu);
  return cpu >= 0 && cpu < CPU_SETSIZE;
}

void kerf_find_near_devices(const char *const *bus_ids, int count, const cpu_set_t *cpus,
                            bool *is_near) {
  // These components would load the drivers of every kind of GPU, only to name the devices. The
  // last leaks, and Linux's own component finds the buses without it.
  static const char *const unwanted[] = {"opencl",    "cuda", "nvml", "rsmi",
                                         "levelzero", "gl",   "pci"};
  hwloc_topology_t machine;
  if (hwloc_topology_init(&machine) != 0) return;
  for (size_t i = 0; i < KERF_COUNT(unwanted); i++)
    hwloc_topology_set_components(machine, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, unwanted[i]);
  hwloc_topology_set_type_filter(machine, HWLOC_OBJ_PCI_DEVICE, HWLOC_TYPE_FILTER_KEEP_ALL);
  bool is_loaded = load(machine);
  for (int i = 0; is_loaded && i < count; i++) {
    hwloc_obj_t device = hwloc_get_pcidev_by_busidstring(machine, bus_ids[i]);
    is_near[i] = device && meets(hwloc_get_non_io_ancestor_obj(machine, device)->cpuset, cpus);
  }
  hwloc_topology_destroy(machine);
}

uint64_t kerf_nodes_of(const kerf_topology *topology, const kerf_core_share *share,
                       const kerf_notifier *notifier) {
  uint64_t nodes = 0;
  for (int core = 0, left = share->threads; core < CPU_SETSIZE && left > 0; core++) {
    if (!CPU_ISSET(core, &share->cores)) continue;
    if (topology->node_count < 2 || topology->nodes[core] >= 8 * sizeof nodes) return 0;
    nodes |= UINT64_C(1) << topology->nodes[core];
    left -= share->bind;
  }
  if (nodes & (nodes - 1))
    kerf_notify(notifier,
                "this rank's threads span %d NUMA nodes, so much of their memory is remote. A rank "
                "for each node is usually faster: give mpirun --map-by ppr:1:numa --bind-to numa",
                __builtin_popcountll(nodes));
  return nodes;
}

// Open MPI 5 binds by default, and does not tell a rank whether it was asked to.
static bool bound_by_default(void) {
  if (getenv("PRTE_LAUNCHED")) return true;
  return getenv("OMPI_MCA_orte_bound_at_launch") && !getenv("OMPI_MCA_hwloc_base_binding_policy") &&
         !getenv("OMPI_MCA_rmaps_base_mapping_policy") && !getenv("OMPI_MCA_hwloc_base_cpu_set");
}

void kerf_notice_idle_cores(const kerf_topology *topology, kerf_crowd crowd,
                            const kerf_notifier *notifier) {
  int usable = topology->machine_cores;
  double quota = topology->allowance.quota.cpus;
  if (quota > 0 && quota < usable) usable = (int)quota;
  if (!bound_by_default() || 2 * crowd.cores > usable || usable < 2 * crowd.ranks) return;
  kerf_notify(notifier,
              "mpirun bound this host's ranks to %d of its %d cores; to use the rest, give mpirun "
              "--bind-to none (or --map-by slot:PE=%d)",
              crowd.cores, usable, usable / crowd.ranks);
}
