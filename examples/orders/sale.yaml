# yaml-language-server: $schema=../../docs/scenario.schema.json
version: 1
question: What do shoppers and buyers see when Redis stalls during a sale?
feeds:
  ids: {file: ids.csv, order: random}
build: [go, build, .]
services:
  redis: {start: [redis-server, --bind, 127.0.0.1, --port, "${port.redis}", --save, ""]}
start: [./orders, --http, "${port}", --grpc, "${port.grpc}", --redis, "${port.redis}"]
threshold: [errors<0.1%]
events:                                     # Redis freezes for 300 ms
  - {at: 2s, kill: redis, signal: STOP}
  - {at: 2.3s, kill: redis, signal: CONT}
groups:
  shoppers:                                 # arrive whether or not the server keeps up
    url: http://127.0.0.1:${port}
    stages:
      - {name: rise, duration: 1s, rate: 100..1000}
      - {name: sale, duration: 2s, rate: 1000}
      - {name: after, duration: 1s, rate: 100}
    calls:
      browse: {path: "/orders/{{.ids.id}}"}
  buyers:                                   # each waits for a response, then pauses
    url: grpc://127.0.0.1:${port.grpc}
    concurrency: 4
    think: 10ms
    duration: 4s
    calls:
      create:
        path: /shop.Orders/Create
        data-file: order.json
        save: {order: id}
        then: get
      get:
        path: /shop.Orders/Get
        data: {id: "{{.saved.order}}"}
        expect-field: customer=customer-7
