// Package mqtt serves the stacks that speak MQTT.
package mqtt

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net"
	"strings"
	"sync/atomic"

	"github.com/eclipse/paho.golang/packets"
	"github.com/eclipse/paho.golang/paho"

	"rpclab/internal/catalog"
	"rpclab/internal/catalog/api"
	"rpclab/internal/servers/daemon"
	"rpclab/internal/servers/handler"
	"rpclab/internal/servers/transport"
)

// Broker has no handler: a client subscribes to its own messages.
func Broker(ctx context.Context, o *transport.Options) error {
	address, err := startBroker(ctx, o)
	if err != nil {
		return err
	}
	o.Ready(address)
	<-ctx.Done()
	return ctx.Err()
}

// startBroker takes any further lines of configuration.
func startBroker(ctx context.Context, o *transport.Options, more ...string) (address string, err error) {
	address, err = daemon.WithPort(o.Address) // to mosquitto, port 0 means a Unix socket
	if err != nil {
		return "", err
	}
	host, port, _ := net.SplitHostPort(address)
	configuration := append([]string{
		fmt.Sprint("listener ", port, " ", host),
		fmt.Sprint("max_packet_size ", api.MaxRequestBytes),
		"allow_anonymous true",
		"persistence false",
		// As the Go servers do: no line in the log for each connection, and no Nagle delay.
		"connection_messages false",
		"set_tcp_nodelay true",
	}, more...)
	return address, o.Daemons.StartWith(ctx, catalog.Mosquitto, " running", configuration, "-c")
}

// A requester can publish without end, as nothing ties a request to a connection or a stream. So
// the broker drops what it cannot pass on within these bounds, and the responder rejects what it
// cannot hold within them.
const (
	maxPendingRequests = 10_000
	maxPendingBytes    = 256 << 20
	// maxUnread is how many requests the broker may send ahead of the responder.
	maxUnread = 100
)

// What mosquitto takes. A response leaves room for the longest topic and correlation data.
const (
	maxTopicLevels   = 200
	maxResponseBytes = api.MaxRequestBytes - 3*math.MaxUint16
)

// Responder answers each call on the topic of its name, through a broker unless the settings ask for none.
func Responder(ctx context.Context, o *transport.Options) error {
	if o.Config.Broker == "none" {
		return serveDirectly(ctx, o)
	}
	address, err := startBroker(ctx, o,
		fmt.Sprint("max_queued_messages ", maxPendingRequests),
		fmt.Sprint("max_queued_bytes ", maxPendingBytes),
		// The default of 20 would make calls wait in the client, and spare the server its overload.
		fmt.Sprint("max_inflight_messages ", math.MaxUint16))
	if err != nil {
		return err
	}
	conn, err := net.Dial("tcp", address)
	if err != nil {
		return err
	}
	defer conn.Close()
	r := &responder{work: o.Work}
	client := paho.NewClient(paho.ClientConfig{
		Conn: packets.NewThreadSafeConn(conn),
		OnPublishReceived: []func(paho.PublishReceived) (bool, error){func(received paho.PublishReceived) (bool, error) {
			r.relay(ctx, received.Client, received.Packet.Packet())
			return true, nil
		}},
	})
	// With no keep-alive, the broker does not drop a responder that is too busy to ping.
	properties := &paho.ConnectProperties{ReceiveMaximum: new(uint16(maxUnread)), RequestProblemInfo: true}
	if _, err := client.Connect(ctx, &paho.Connect{CleanStart: true, Properties: properties}); err != nil {
		return err
	}
	var topics paho.Subscribe
	for call := range api.Unary {
		topics.Subscriptions = append(topics.Subscriptions, paho.SubscribeOptions{Topic: call, QoS: 1, NoLocal: true})
	}
	if _, err := client.Subscribe(ctx, &topics); err != nil {
		return err
	}
	o.Ready(address)
	select {
	case <-client.Done():
		return errors.New("the broker ended the responder's connection")
	case <-ctx.Done():
		return ctx.Err()
	}
}

// relay answers a request that came through the broker.
func (r *responder) relay(ctx context.Context, broker *paho.Client, request *packets.Publish) {
	// The broker would hang up on a response that breaks its rules, and so end every other call.
	topic := request.Properties.ResponseTopic
	if topic == "" || strings.ContainsAny(topic, "+#") || strings.Count(topic, "/") >= maxTopicLevels {
		return
	}
	async := paho.PublishOptions{Method: paho.PublishMethod_AsyncSend}
	respond := func(response *packets.Publish) {
		response.QoS = request.QoS
		// If it fails, the requester counts the call as lost.
		_, _ = broker.PublishWithOptions(ctx, paho.PublishFromPacketPublish(response), async)
	}
	if err := r.begin(ctx, request, respond); err != nil {
		respond(responseTo(request, nil, err))
	}
}

type responder struct {
	work            *handler.Work
	requests, bytes atomic.Int64 // pending
}

// begin gives a request a goroutine, which calls respond. It fails at once if the server is overloaded.
func (r *responder) begin(ctx context.Context, p *packets.Publish, respond func(*packets.Publish)) error {
	size := int64(len(p.Payload))
	if r.requests.Load() >= maxPendingRequests || r.bytes.Load()+size > maxPendingBytes {
		return handler.ErrOverloaded
	}
	if err := r.work.Admit(); err != nil {
		return err
	}
	r.requests.Add(1)
	r.bytes.Add(size)
	go func() {
		defer r.requests.Add(-1)
		defer r.bytes.Add(-size)
		payload, err := r.answer(ctx, p)
		respond(responseTo(p, payload, err))
	}()
	return nil
}

// answer needs a request that was admitted.
func (r *responder) answer(ctx context.Context, p *packets.Publish) ([]byte, error) {
	defer r.work.Release()
	request := api.Unary[p.Topic]()
	if err := json.Unmarshal(p.Payload, request); err != nil {
		return nil, fmt.Errorf("decoding the request: %w", err)
	}
	if err := r.work.DoAdmitted(ctx); err != nil {
		return nil, err
	}
	return json.Marshal(request.Answer())
}

// responseTo puts a failure in the user property "error", as MQTT has no status for a response.
func responseTo(request *packets.Publish, payload []byte, failure error) *packets.Publish {
	if len(payload) > maxResponseBytes {
		payload = nil
		failure = errors.New("the response passes the broker's limit on a packet")
	}
	properties := &packets.Properties{CorrelationData: request.Properties.CorrelationData}
	if failure != nil {
		properties.User = []packets.User{{Key: "error", Value: fmt.Sprintf("%.200s", failure)}}
	}
	return &packets.Publish{Topic: request.Properties.ResponseTopic, Payload: payload, Properties: properties}
}
