// Combines the $total of each $lanes neighbouring work-items, and leaves the result with all.
{
  enum { HEADS = LEAST($lanes, 16) };
  $type x = $total, y;
  parts_$type[ITEM] = x;
  BARRIER;
  if (ITEM % $lanes < HEADS) {
    for (int i = HEADS; i < $lanes; i += HEADS) y = parts_$type[ITEM + i], x = $combine;
    parts_$type[ITEM] = x;
  }
  BARRIER;
  x = parts_$type[ITEM / $lanes * $lanes];
  for (int i = 1; i < HEADS; i++) y = parts_$type[ITEM / $lanes * $lanes + i], x = $combine;
  BARRIER;
  $total = x;
}
