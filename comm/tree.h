// The tree along which a collective's members reduce and spread their data.
//
// The members of a host form a group, and the hosts form another. A group of more than eight is
// split in four, again and again, so a member talks to about log N others. Each part of the data
// has an owner, and in each group one member, the relay, stands for that group on the way to the
// owner. The groups are the same for every owner, so every sum has the same order.
#ifndef KERF_COMM_TREE_H
#define KERF_COMM_TREE_H

#include "comm/collective.h"

enum { KERF_WIDEST_GROUP = 8, KERF_DEEPEST_TREE = 32 };

typedef struct kerf_host_place {
  int host;                  // Counts only the hosts that have members.
  int position, population;  // Among the members on that host.
} kerf_host_place;

typedef struct kerf_member_tree {
  const kerf_host_place *places;  // Of each member.
  int host_count;
  const int *by_host, *host_starts;  // The members in order of host, and where each host's begin.
} kerf_member_tree;

// `hosts` has for each of the world's ranks the lowest rank on its host.
kerf_member_tree kerf_member_tree_make(const kerf_collective_spec *spec, const int *hosts,
                                       int rank_count, kerf_arena *arena);

typedef struct kerf_tree_group {
  int count;
  int relays[KERF_WIDEST_GROUP];  // Of its subgroups, in order.
  int own;                        // Which subgroup holds the member that asked.
  int relay;                      // Of the whole group: one of the above.
} kerf_tree_group;

// The groups that hold `member`, the widest first. Returns how many there are.
int kerf_groups_around(const kerf_member_tree *tree, int member, int owner,
                       kerf_tree_group groups[KERF_DEEPEST_TREE]);

#endif
