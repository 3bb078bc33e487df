version: 1
question: What do .NET's collector, blocking handlers, middleware, HTTP/2 windows and JSON source generation each change?
stack: dotnet-kestrel-json
concurrency: 64
duration: 2s
rounds: 6
latency-at: 0
targets:
  gc-workstation: {size: 10KB, set: {gc: workstation}}
  gc-workstation-nonconcurrent: {size: 10KB, set: {gc: workstation-nonconcurrent}}
  gc-server: {size: 10KB, set: {gc: server}}
  gc-server-nonconcurrent: {size: 10KB, set: {gc: server-nonconcurrent}}

  # A fixed warm-up, or the pool would grow until a blocked thread no longer mattered.
  async: {baseline: async, warmup: 1s, set: {call: echo, delay: 20ms}}
  blocking: {baseline: async, warmup: 1s, set: {call: echo, delay: 20ms, handler: blocking}}
  blocking-min-threads-80: {baseline: async, warmup: 1s, set: {call: echo, delay: 20ms, handler: blocking, min-threads: 80}}

  middleware-0: {baseline: middleware-0, stack: dotnet-kestrel-grpc, set: {call: echo}}
  middleware-1: {baseline: middleware-0, stack: dotnet-kestrel-grpc, set: {call: echo, middleware: 1}}
  middleware-5: {baseline: middleware-0, stack: dotnet-kestrel-grpc, set: {call: echo, middleware: 5}}

  # A window matters only to requests that outgrow it.
  window-default: {baseline: window-default, size: 200KB, concurrency: 4, http: 2, set: {h2c: true}}
  window-64KiB: {baseline: window-default, size: 200KB, concurrency: 4, http: 2, set: {h2c: true, http2-window: 64KiB}}

  json-generated: {baseline: json-generated}
  json-reflection: {baseline: json-generated, set: {json: reflection}}
