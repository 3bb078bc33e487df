# yaml-language-server: $schema=../../docs/scenario.schema.json
version: 1
question: Would gRPC be cheaper than REST at our peak?
rate: 5000
duration: 3s
warmup: 2s
rounds: 10
header: ["authorization: Bearer ${env.TOKEN}"]
threshold: [read.p99<20ms, errors<0.1%]
feeds:
  ids: {file: ids.csv, order: random}
build: [go, build, .]
services:                                   # started with each target, and watched
  redis: {start: [redis-server, --bind, 127.0.0.1, --port, "${port.redis}", --save, ""]}
targets:
  rest:
    start: [./orders, --http, "${port}", --redis, "${port.redis}"]
    url: http://127.0.0.1:${port}
    calls:
      read: {weight: 80, path: "/orders/{{.ids.id}}"}
      write: {weight: 20, path: /orders, data-file: order.json}
  grpc:
    start: [./orders, --grpc, "${port}", --redis, "${port.redis}"]
    url: grpc://127.0.0.1:${port}
    calls:
      read: {weight: 80, path: /shop.Orders/Get, data: {id: "{{.ids.id}}"}}
      write: {weight: 20, path: /shop.Orders/Create, data-file: order.json}
