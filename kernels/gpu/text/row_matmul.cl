// One pass of a group over its rows of scores. `scores` holds a chunk of their columns, which is
// computed again in each pass unless it is all of them.
ROLLED for (ix chunk = 0; chunk < $n; chunk += $chunk_columns) {
  const ix chunk_end = LEAST(chunk + $chunk_columns, $n);
  $score
  if (live) {
    for (ix column = chunk + lane; column < chunk_end; column += $lanes) {
      const int at = ITEM / $lanes * $pitch + (int)(column - chunk);
      float tile = scores[at];
      $element
    }
  }
  BARRIER;
  $weigh
}
