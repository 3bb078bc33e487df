# UNTRIED. APISIX's conf/apisix.yaml. It loads the file only if the last line is as it is here.
routes:
  - id: 1
    uri: /*
    upstream:
      type: roundrobin
      nodes:
        "${{SERVER_ADDRESS}}": 1
      # Its own pool keeps 320 connections, each for 1,000 calls.
      keepalive_pool:
        size: 4000
        requests: 1000000000
#END
