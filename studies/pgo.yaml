version: 1
question: What does a Go server gain when it is built with its own CPU profile?
source: ladder # for a server of your own, drop this line, and change the commands, the url and the data
url: http://127.0.0.1:${port}/record
pprof: ${port.debug}
concurrency: 64
duration: 500ms
warmup: 160ms
slice: 25ms
budget: 80s # the gain may be a few percent
latency-at: 0
targets:
  plain:
    build: go build -pgo=off -o plain/ ./ladder
    start: plain/ladder --http ${port} --debug ${port.debug}
  pgo:
    build: go build -pgo=${profile.plain} -o pgo/ ./ladder
    start: pgo/ladder --http ${port} --debug ${port.debug}
data:
  id: 48213977
  time: "2026-03-14T09:26:53.589Z"
  buyer: {name: Example Tea Rooms, account: 7730214598}
  tags: {channel: web, region: north, campaign: spring-sale, delivery: next-day}
  items:
    - {sku: KT-20418, count: 1, title: Stainless steel kettle with a whistle, cents: 3499}
    - {sku: MG-77302, count: 6, title: Stoneware mug in slate blue, cents: 850}
    - {sku: TE-10055, count: 2, title: Loose Assam tea in a tin, cents: 1275}
    - {sku: SP-63190, count: 6, title: Long-handled teaspoon, cents: 199}
    - {sku: TR-48826, count: 1, title: Oak serving tray with handles, cents: 4200}
    - {sku: CL-90417, count: 4, title: Striped linen tea towel, cents: 725}
    - {sku: JR-35561, count: 3, title: Glass storage jar with a cork lid, cents: 1150}
    - {sku: ST-52073, count: 1, title: Fine mesh strainer, cents: 640}
  note: Please leave the parcel with the neighbour at number twelve if nobody answers the door.
