mesh: {model: 2}
place:  # The first rule that matches wins.
  - match: "embeddings.word_embeddings.weight"
    shard: [null, null]
  - match: "embeddings.position_embeddings.weight"
    shard: [null, null]
  - match: "embeddings.token_type_embeddings.weight"
    shard: [null, null]
  - match: "embeddings.LayerNorm.weight"
    shard: [null]
  - match: "embeddings.LayerNorm.bias"
    shard: [null]
  - match: "encoder.layer.*.attention.self.query.weight"
    shard: [model, null]
  - match: "encoder.layer.*.attention.self.query.bias"
    shard: [model]
  - match: "encoder.layer.*.attention.self.key.weight"
    shard: [model, null]
  - match: "encoder.layer.*.attention.self.key.bias"
    shard: [model]
