#include "runtime/topology/topology.h"

#include <linux/mempolicy.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/memory.h"
#include "tests/runtime/fixture.h"

static double quota_of(const char *membership, const char *root) {
  return kerf_read_quota(scratch_file("membership", membership), scratch_path(root)).cpus;
}

static void the_tightest_ancestor_sets_a_version_2_quota(void) {
  scratch_file("v2/job/cpu.max", "250000 100000\n");
  scratch_file("v2/job/step/cpu.max", "max 100000\n");
  scratch_file("v2/job/step/task/cpu.max", "800000 100000\n");
  CU_ASSERT_EQUAL(quota_of("0::/job/step/task\n", "v2"), 2.5);
  CU_ASSERT_EQUAL(quota_of("0::/other\n", "v2"), 0);
}

static void a_container_finds_its_version_1_quota_at_the_root(void) {
  scratch_file("v1/cpu/cpu.cfs_quota_us", "150000\n");
  scratch_file("v1/cpu/cpu.cfs_period_us", "50000\n");
  CU_ASSERT_EQUAL(quota_of("5:memory:/docker/a\n2:cpu,cpuacct:/docker/a", "v1"), 3);
  CU_ASSERT_EQUAL(quota_of("3:cpuset:/docker/a\nnonsense\n", "v1"), 0);
  scratch_file("v1/cpu/cpu.cfs_quota_us", "-1\n");
  CU_ASSERT_EQUAL(quota_of("2:cpu:/\n", "v1"), 0);
  CU_ASSERT_EQUAL(kerf_read_quota(scratch_path("absent"), scratch_path("v1")).cpus, 0);
}

static void the_tightest_ancestor_limits_memory(void) {
  scratch_file("m2/job/memory.max", "4096\n");
  scratch_file("m2/job/step/memory.max", "max\n");
  const char *membership = scratch_file("membership", "0::/job/step\n");
  CU_ASSERT_EQUAL(kerf_read_quota(membership, scratch_path("m2")).memory, 4096);
  membership = scratch_file("membership", "5:memory:/docker/a\n");
  scratch_file("m1/memory/memory.limit_in_bytes", "9223372036854771712\n");
  CU_ASSERT_EQUAL(kerf_read_quota(membership, scratch_path("m1")).memory, 0);
  scratch_file("m1/memory/memory.limit_in_bytes", "8192\n");
  CU_ASSERT_EQUAL(kerf_read_quota(membership, scratch_path("m1")).memory, 8192);
}

static void a_core_counts_once_however_many_threads_it_has(void) {
  setenv("HWLOC_SYNTHETIC", "pack:2 l2:4(size=2097152) l1d:1(size=49152) core:1 pu:2", 1);
  kerf_topology topology;
  kerf_status status = kerf_topology_read(&topology);
  unsetenv("HWLOC_SYNTHETIC");
  REQUIRE_OK(status);
  CU_ASSERT(topology.machine_cores == 8 && CPU_COUNT(&topology.allowance.cores) == 8);
  CU_ASSERT_EQUAL(topology.cpus[3], 6);
  CU_ASSERT(topology.l1_bytes == 48 << 10 && topology.l2_bytes == 2 << 20);
  CU_ASSERT_FALSE(topology.is_real);
}

static void the_allowance_stays_inside_the_cpu_mask(void) {
  cpu_set_t before, one;
  REQUIRE(sched_getaffinity(0, sizeof before, &before) == 0);
  int cpu = sched_getcpu();
  CPU_ZERO(&one);
  CPU_SET(cpu, &one);
  REQUIRE(sched_setaffinity(0, sizeof one, &one) == 0);
  kerf_topology topology;
  kerf_status status = kerf_topology_read(&topology);
  sched_setaffinity(0, sizeof before, &before);
  REQUIRE_OK(status);
  CU_ASSERT_EQUAL(CPU_COUNT(&topology.allowance.cores), 1);
  for (int core = 0; core < CPU_SETSIZE; core++)
    if (CPU_ISSET(core, &topology.allowance.cores)) CU_ASSERT_EQUAL(topology.cpus[core], cpu);
}

enum { NOTICE_SIZE = 256 };

static void keep(void *text, const char *message) {
  (void)snprintf(text, NOTICE_SIZE, "%s", message);
}

static const char *notice_for(int machine_cores, double quota, kerf_crowd crowd) {
  char *text = KERF_NEW(&test_arena, char, NOTICE_SIZE);
  kerf_topology topology = {.machine_cores = machine_cores, .allowance.quota.cpus = quota};
  kerf_notice_idle_cores(&topology, crowd, &(kerf_notifier){keep, text});
  return text;
}

static void only_a_wasteful_default_binding_gets_a_notice(void) {
  unsetenv("OMPI_MCA_hwloc_base_binding_policy");
  CU_ASSERT_STRING_EQUAL(notice_for(32, 0, (kerf_crowd){2, 2}), "");
  setenv("OMPI_MCA_orte_bound_at_launch", "1", 1);
  CU_ASSERT_PTR_NOT_NULL(
      strstr(notice_for(32, 0, (kerf_crowd){2, 2}), "--bind-to none (or --map-by slot:PE=16"));
  CU_ASSERT_STRING_EQUAL(notice_for(32, 0, (kerf_crowd){32, 4}), "");
  CU_ASSERT_STRING_EQUAL(notice_for(32, 2, (kerf_crowd){2, 2}), "");
  setenv("OMPI_MCA_hwloc_base_binding_policy", "core", 1);
  CU_ASSERT_STRING_EQUAL(notice_for(32, 0, (kerf_crowd){2, 2}), "");
}

static void memory_goes_to_the_nodes_of_the_threads(void) {
  setenv("HWLOC_SYNTHETIC", "pack:2 numa:2 core:2 pu:1", 1);
  kerf_topology topology;
  kerf_status status = kerf_topology_read(&topology);
  unsetenv("HWLOC_SYNTHETIC");
  REQUIRE_OK(status);
  char text[NOTICE_SIZE] = "";
  kerf_core_share share = {.threads = 2, .bind = true};
  for (int core = 2; core < 6; core++) CPU_SET(core, &share.cores);
  CU_ASSERT_EQUAL(kerf_nodes_of(&topology, &share, &(kerf_notifier){keep, text}), 2);
  CU_ASSERT_STRING_EQUAL(text, "");
  share.threads = 3;
  CU_ASSERT_EQUAL(kerf_nodes_of(&topology, &share, &(kerf_notifier){keep, text}), 6);
  CU_ASSERT_PTR_NOT_NULL(strstr(text, "span 2 NUMA nodes"));

  enum { BYTES = 8 << 20 };
  char *block = kerf_alloc(BYTES);
  REQUIRE(block);
  kerf_place_memory(block, BYTES, 1);
  int policy;
  if (syscall(SYS_get_mempolicy, &policy, NULL, 0, block + BYTES / 2, MPOL_F_ADDR) != 0)
    puts("skipped the policy: this system does not let a process set one");
  else
    CU_ASSERT_EQUAL(policy, MPOL_PREFERRED);
  kerf_free(block);
}

TEST_MAIN(TEST(memory_goes_to_the_nodes_of_the_threads),
          TEST(the_tightest_ancestor_sets_a_version_2_quota),
          TEST(a_container_finds_its_version_1_quota_at_the_root),
          TEST(the_tightest_ancestor_limits_memory),
          TEST(a_core_counts_once_however_many_threads_it_has),
          TEST(the_allowance_stays_inside_the_cpu_mask),
          TEST(only_a_wasteful_default_binding_gets_a_notice))
