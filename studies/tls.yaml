version: 1
question: On kept connections, what does TLS cost, and do HTTP/2 or fasthttp win it back?
set: {call: echo, tls: ecdsa}
concurrency: 50
duration: 400ms
warmup: 160ms
slice: 50ms
budget: 170s
latency-at: 0
targets:
  tls-http1: {stack: http-json}
  tls-http2: {stack: http2-json}
  tls-fasthttp: {stack: fasthttp-json}
  no-tls-http1: {stack: http-json, set: {tls: none}}
