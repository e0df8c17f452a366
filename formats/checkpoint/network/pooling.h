// Where a batch has its texts, and the ways to make one vector of a text's. Errors go to the
// builder.
#ifndef KERF_FORMATS_CHECKPOINT_NETWORK_POOLING_H
#define KERF_FORMATS_CHECKPOINT_NETWORK_POOLING_H

#include "graph/nn/nn.h"

// The tokens are rows x length. A padded batch has one text in each row, and a packed batch has
// several, end to end. So what is given for each text is rows, or rows x texts.
typedef struct kerf_layout {
  kerf_value *ids, *types;  // `types` may be NULL.
  kerf_value *mask;         // Of a padded batch; may be NULL.
  // Only a packed batch has these: the offset and length of each text, as rows x texts x 2, and
  // the text that each token is in. The tokens after a row's last text have the number of texts.
  kerf_value *ranges, *owners;
} kerf_layout;

typedef enum kerf_pooling_mode {
  KERF_POOL_FIRST,
  KERF_POOL_MAX,
  KERF_POOL_MEAN,
  KERF_POOL_OVER_ROOT,  // The sum, over the square root of the count.
  KERF_POOL_WEIGHTED,   // A mean in which each token weighs its position, counted from 1.
  KERF_POOL_LAST,
  KERF_POOL_SUM
} kerf_pooling_mode;

// Booleans, which are true for the tokens of a text after its first `skipped`.
kerf_value *kerf_text_tokens(kerf_builder *b, const kerf_layout *layout, int skipped);
// Of a packed batch: the range of each token's text, as rows x length x 2.
kerf_value *kerf_token_ranges(kerf_builder *b, const kerf_layout *layout);
// As i32, from the start of each text.
kerf_value *kerf_token_positions(kerf_builder *b, const kerf_layout *layout);
// Gives each token the vector that is `distance` after it, or zeros if that is outside its text.
kerf_value *kerf_neighbours(kerf_builder *b, const kerf_layout *layout, kerf_value *x,
                            int64_t distance);

// Pools the tokens for which `kept` is true.
kerf_value *kerf_pool_tokens(kerf_builder *b, const kerf_layout *layout, kerf_pooling_mode mode,
                             kerf_value *x, kerf_value *kept);
// The two halves of KERF_POOL_FIRST and KERF_POOL_LAST in a packed batch. The first gives each
// text's token. The second takes those tokens' vectors, and gives zeros to a text that has none.
kerf_value *kerf_pooled_token(kerf_builder *b, const kerf_layout *layout, kerf_pooling_mode mode,
                              kerf_value *kept);
kerf_value *kerf_zero_missing_tokens(kerf_builder *b, const kerf_layout *layout, kerf_value *tokens,
                                     kerf_value *x);

#endif
