// The table of calls.h for sequences that lie end to end. A work-item walks along one index of the
// batch. It stops at the first query whose range is not a sequence of its own.
ix start = 0;
for (ix slot = index * $sequences; slot < (index + 1) * $sequences; slot++) {
  ix length = start < $n ? b0[index * $batch_stride + start * $row_stride + $column_stride] : 0;
  if (length < 0 || length > $n - start) length = 0;
  for (ix query = start; query < start + length; query++) {
    const ix at = index * $batch_stride + query * $row_stride;
    if (b0[at] != start || b0[at + $column_stride] != length) length = 0;
  }
  $query_lengths[slot] = $key_lengths[slot] = length;
  $offsets
  start += length;
}
$covered[index] = start;
if (index == $batch - 1) {
  const ix slot = $batch * $sequences;
  $offsets
}
