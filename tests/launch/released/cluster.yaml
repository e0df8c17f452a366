version: 1
ranks:
  - count: 1
    host: host0
    matmul_gflops: 130
    convolution_gflops: 130
    attention_gflops: 140
    vector_gops: 27
    memory_gb_per_s: 28
    launches_per_us: 4.5
    memory_gib: 23.5378
within_host: {latency_us: 1, gb_per_s: 5}
between_hosts: {latency_us: 25, gb_per_s: 1.3}
