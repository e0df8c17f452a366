// A group takes $rows queries of one head through their keys, 64 at a time. The softmax runs along:
// when a query's largest score grows, all that it has summed so far shrinks to match.
const ix first_row = GROUP % $down * $rows, batch = GROUP / $down;
const ix covered = $covered;
if (LEAST(first_row + $rows, $m) <= covered) return;
const int lane = ITEM % $lanes, own_row = ITEM / $lanes;
const ix query = LEAST(first_row + own_row, $m - 1);

// No key outside a query's range counts. Nor does one outside its window, unless the fill is finite
// and the query has nothing better. Then a second attempt takes them all.
ix range_from = 0, range_to = $n;
$read_range
i32 first_in_range = range_from < range_to ? range_from : $n;
i32 end_of_ranges = range_from < range_to ? range_to : 0;
$join_ranges
ix first_key = MOST(first_in_range, first_row + $low);
ix end_key = LEAST(end_of_ranges, first_row + $rows + $high);

float outputs[$parts][$item_rows][$item_columns], largest, total;
ROLLED for (int attempt = 0; attempt < $attempts; attempt++) {
  UNROLL for (int part = 0; part < $parts; part++) {
    $clear
  }
  largest = -INFINITY;
  total = 0;
  ROLLED for (ix chunk = first_key; chunk < end_key; chunk += 64) {
    const ix chunk_end = LEAST(chunk + 64, end_key);
    float sums[$item_rows][4] = {{0}};
    $score
    $keep
    BARRIER;
    float top = largest;
    for (int at = lane; at < 64; at += $lanes) {
      const ix key = LEAST(chunk + at, $n - 1);
      float score = scores[own_row * 68 + at] * $scale;
      $adjust
      if (key < range_from || key >= range_to || chunk + at >= chunk_end) score = -INFINITY;
      scores[own_row * 68 + at] = score;
      top = fmax(top, score);
    }
    $join_tops
    const float shift = fmax(top, -0x1.fffffep127f), shrink = exp(largest - shift);
    largest = top;
    total *= shrink;
    for (int at = lane; at < 64; at += $lanes) {
      const float weight = exp(scores[own_row * 68 + at] - shift);
      scores[own_row * 68 + at] = weight;
      total += weight;
    }
    if (lane == 0) factors[own_row] = shrink;
    BARRIER;
    UNROLL for (int part = 0; part < $parts; part++) {
      $shrink
      $weigh
    }
  }
  if (attempt + 1 < $attempts) {
    i32 is_starved = largest < $fill / 2 && range_from < range_to;
    $join_starved
    if (!is_starved) break;
    first_key = first_in_range;
    end_key = end_of_ranges;
  }
}

$join_totals
if (lane == 0) factors[own_row] = $share;
BARRIER;
UNROLL for (int part = 0; part < $parts; part++) {
  $store
}
$store_totals
