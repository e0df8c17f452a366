#include "formats/checkpoint/families/family.h"

// clang-format off
#define EACH_FAMILY(X) \
  X(bert) X(distilbert) X(roberta) X(xlm_roberta) X(camembert) X(mpnet) X(electra) X(albert) \
  X(mobilebert) X(deberta) X(modernbert) X(nomic) X(gte) X(llama) X(mistral) X(qwen2) X(qwen3) \
  X(gemma3)
// clang-format on

#define DECLARE(name) extern const kerf_family kerf_##name##_family;
EACH_FAMILY(DECLARE)

#define LIST(name) &kerf_##name##_family,
const kerf_family *const kerf_families[] = {EACH_FAMILY(LIST) NULL};
