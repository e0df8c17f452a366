#include "comm/tree.h"

#include "base/shape.h"

enum { NARROW_GROUP = 4, DEEPEST = KERF_DEEPEST_TREE / 2 };

// A run of the `total` hosts, or of a host's `total` members, that lies `depth` splits down.
typedef struct span {
  int total, first, count, depth;
} span;

static span whole(int total) { return (span){total, 0, total, 0}; }

static int width_of(span s) {
  return s.total <= KERF_WIDEST_GROUP ? s.count : (int)kerf_min(s.count, NARROW_GROUP);
}

static span subgroup(span s, int index) {
  int width = width_of(s), first = index * s.count / width;
  return (span){s.total, s.first + first, (index + 1) * s.count / width - first, s.depth + 1};
}

static int index_holding(span s, int item) {
  return ((item - s.first + 1) * width_of(s) - 1) / s.count;
}

// The subgroups that lead to an item. Taking the same turns elsewhere leads to its relay there.
typedef struct turns {
  int at[DEEPEST];
} turns;

static turns turns_to(int total, int item) {
  turns way = {0};
  for (span s = whole(total); s.count > 1; s = subgroup(s, way.at[s.depth]))
    way.at[s.depth] = index_holding(s, item);
  return way;
}

static int turn_in(span s, const turns *way) { return way->at[s.depth] % width_of(s); }

static int follow(span s, const turns *way) {
  while (s.count > 1) s = subgroup(s, turn_in(s, way));
  return s.first;
}

static int relay_on(const kerf_member_tree *tree, int host, const turns *way) {
  int start = tree->host_starts[host];
  return tree->by_host[start + follow(whole(tree->host_starts[host + 1] - start), way)];
}

int kerf_groups_around(const kerf_member_tree *tree, int member, int owner,
                       kerf_tree_group groups[KERF_DEEPEST_TREE]) {
  kerf_host_place here = tree->places[member], there = tree->places[owner];
  turns to_host = turns_to(tree->host_count, there.host);
  turns to_member = turns_to(there.population, there.position);
  const int *neighbours = tree->by_host + tree->host_starts[here.host];
  int count = 0;
  for (int is_of_hosts = 1; is_of_hosts >= 0; is_of_hosts--) {
    const turns *way = is_of_hosts ? &to_host : &to_member;
    for (span s = whole(is_of_hosts ? tree->host_count : here.population); s.count > 1;) {
      kerf_tree_group *group = &groups[count++];
      group->count = width_of(s);
      for (int i = 0; i < group->count; i++) {
        int item = follow(subgroup(s, i), way);
        group->relays[i] = is_of_hosts ? relay_on(tree, item, &to_member) : neighbours[item];
      }
      group->relay = group->relays[turn_in(s, way)];
      group->own = index_holding(s, is_of_hosts ? here.host : here.position);
      s = subgroup(s, group->own);
    }
  }
  return count;
}

kerf_member_tree kerf_member_tree_make(const kerf_collective_spec *spec, const int *hosts,
                                       int rank_count, kerf_arena *arena) {
  int members = spec->member_count, host_count = 0;
  kerf_host_place *places = KERF_NEW(arena, kerf_host_place, members);
  int *by_host = KERF_NEW(arena, int, members), *starts = KERF_NEW(arena, int, members + 1);
  int *tally = KERF_NEW(arena, int, rank_count);  // Each host's population, and then its number.
  for (int member = 0; member < members; member++)
    places[member].position = tally[hosts[spec->ranks[member]]]++;
  for (int host = 0; host < rank_count; host++) {
    if (!tally[host]) continue;
    starts[host_count + 1] = starts[host_count] + tally[host];
    tally[host] = host_count++;
  }
  for (int member = 0; member < members; member++) {
    kerf_host_place *place = &places[member];
    place->host = tally[hosts[spec->ranks[member]]];
    place->population = starts[place->host + 1] - starts[place->host];
    by_host[starts[place->host] + place->position] = member;
  }
  return (kerf_member_tree){places, host_count, by_host, starts};
}
