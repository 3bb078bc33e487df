# yaml-language-server: $schema=../../docs/scenario.schema.json
version: 1
question: What does our gateway, which compresses responses, cost?
stack: http-json
header: ["accept-encoding: gzip"]
duration: 2s
targets:
  direct: {}
  gateway:
    via: gateway
    services:
      gateway:
        start: [haproxy, -db, -f, "${config}"]
        config-file: gateway.cfg
