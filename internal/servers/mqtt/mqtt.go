// Package mqtt serves the stacks on mosquitto.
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

// Responder answers each call on the topic of its name, through a broker.
func Responder(ctx context.Context, o *transport.Options) error {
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
	r.client = paho.NewClient(paho.ClientConfig{
		Conn: packets.NewThreadSafeConn(conn),
		OnPublishReceived: []func(paho.PublishReceived) (bool, error){func(received paho.PublishReceived) (bool, error) {
			r.receive(ctx, received.Packet)
			return true, nil
		}},
	})
	// With no keep-alive, the broker does not drop a responder that is too busy to ping.
	properties := &paho.ConnectProperties{ReceiveMaximum: new(uint16(maxUnread)), RequestProblemInfo: true}
	if _, err := r.client.Connect(ctx, &paho.Connect{CleanStart: true, Properties: properties}); err != nil {
		return err
	}
	var topics paho.Subscribe
	for call := range api.Unary {
		topics.Subscriptions = append(topics.Subscriptions, paho.SubscribeOptions{Topic: call, QoS: 1, NoLocal: true})
	}
	if _, err := r.client.Subscribe(ctx, &topics); err != nil {
		return err
	}
	o.Ready(address)
	select {
	case <-r.client.Done():
		return errors.New("the broker ended the responder's connection")
	case <-ctx.Done():
		return ctx.Err()
	}
}

type responder struct {
	client          *paho.Client
	work            *handler.Work
	requests, bytes atomic.Int64 // pending; only receive adds to them
}

// receive gives a request a goroutine, since paho delivers one message at a time.
func (r *responder) receive(ctx context.Context, p *paho.Publish) {
	if p.Properties.ResponseTopic == "" {
		return
	}
	size := int64(len(p.Payload))
	if r.requests.Load() >= maxPendingRequests || r.bytes.Load()+size > maxPendingBytes {
		r.respond(ctx, p, nil, handler.ErrOverloaded)
		return
	}
	r.requests.Add(1)
	r.bytes.Add(size)
	go func() {
		defer r.requests.Add(-1)
		defer r.bytes.Add(-size)
		payload, err := r.answer(ctx, p)
		r.respond(ctx, p, payload, err)
	}()
}

func (r *responder) answer(ctx context.Context, p *paho.Publish) ([]byte, error) {
	request := api.Unary[p.Topic]()
	if err := json.Unmarshal(p.Payload, request); err != nil {
		return nil, fmt.Errorf("decoding the request: %w", err)
	}
	if err := r.work.Do(ctx); err != nil {
		return nil, err
	}
	return json.Marshal(request.Answer())
}

// respond puts a failure in the user property "error", as MQTT has no status for a response.
func (r *responder) respond(ctx context.Context, to *paho.Publish, payload []byte, failure error) {
	// The broker would hang up on a response that breaks its rules, and so end every other call.
	if strings.ContainsAny(to.Properties.ResponseTopic, "+#") || strings.Count(to.Properties.ResponseTopic, "/") >= maxTopicLevels {
		return
	}
	if len(payload) > maxResponseBytes {
		payload = nil
		failure = errors.New("the response passes the broker's limit on a packet")
	}
	p := &paho.Publish{
		Topic: to.Properties.ResponseTopic, QoS: to.QoS, Payload: payload,
		Properties: &paho.PublishProperties{CorrelationData: to.Properties.CorrelationData},
	}
	if failure != nil {
		p.Properties.User.Add("error", fmt.Sprintf("%.200s", failure))
	}
	// If it fails, the requester counts the call as lost.
	_, _ = r.client.PublishWithOptions(ctx, p, paho.PublishOptions{Method: paho.PublishMethod_AsyncSend})
}
