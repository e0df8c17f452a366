# For BERT-base: the first four layers on one device, and the rest split over a pair.
mesh: {model: 2}
devices:
  front: /task:0
  back: [/task:1, /task:2]
place:
  - match: "embeddings.*"
    device: front
  - match: "encoder.layer.{0..3}.*"
    device: front
  - match: "*"
    device: back
