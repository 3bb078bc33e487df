# prometheus --config.file examples/monitoring/prometheus.yml --web.listen-address 127.0.0.1:9090
# rpclab run grpc-protobuf -r 2000 -z 2m --at-rate 20000 --serve-metrics 9464
global:
  scrape_interval: 1s
  evaluation_interval: 5s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: rpclab
    static_configs:
      - targets: ["127.0.0.1:9464"]
