# yaml-language-server: $schema=../../docs/scenario.schema.json
# UNTRIED: this was written from APISIX's documentation, and has never been run against APISIX.
# It needs Docker on Linux, where a container can share the machine's loopback.
version: 1
question: On 2,000 HTTP/1.1 connections, how does APISIX compare with nginx?
stack: fasthttp-json
set: {call: download}
concurrency: 2000
duration: 5s
warmup: 2s
latency-at: 0
targets:
  nginx: {via: nginx}
  apisix:
    via: apisix
    services:
      apisix:
        build: docker pull apache/apisix:3.13.0-debian
        # For a fair comparison, give it as many workers as nginx gets: one for each of half the cores.
        start: >-
          docker run --network host -e APISIX_STAND_ALONE=true -e APISIX_WORKER_PROCESSES=1
          -e FRONT_PORT=${port.apisix} -e SERVER_ADDRESS=127.0.0.1:${port}
          -v ./config.yml:/usr/local/apisix/conf/config.yaml:ro
          -v ./routes.yml:/usr/local/apisix/conf/apisix.yaml:ro
          apache/apisix:3.13.0-debian
        ready: http://127.0.0.1:${port.apisix}/download?size=1
