package mqtt

import (
	"crypto/rand"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/eclipse/paho.golang/packets"

	"rpclab/internal/protocol"
)

// keepAlive is in seconds, and holds unless the broker sets another.
const keepAlive = 60

// newClientID returns an id of the 23 letters and digits that every broker must accept.
func newClientID() string { return "rpclab" + rand.Text()[:17] }

// connect opens a clean session, and returns how many calls it may carry at once.
func (s *session) connect() (calls int, _ error) {
	hello := &packets.Connect{
		ProtocolName: "MQTT", ProtocolVersion: 5, ClientID: s.id, CleanStart: true, KeepAlive: keepAlive,
		Username: s.login.User, UsernameFlag: s.login.User != "",
		Password: []byte(s.login.Password), PasswordFlag: s.login.HasPassword && s.login.User+s.login.Password != "",
		// It is the standard's default, but some brokers have a lower one.
		Properties: &packets.Properties{ReceiveMaximum: new(uint16(math.MaxUint16))},
	}
	if _, err := hello.WriteTo(s); err != nil {
		return 0, err
	}
	first, err := s.ReadByte()
	if err != nil || first != packets.CONNACK<<4 {
		return 0, errNotMQTT
	}
	if err := s.readBody(); err != nil {
		return 0, err
	}
	if len(s.body) == 2 {
		return 0, protocol.Malformed("the broker speaks only MQTT 3, and rpclab needs MQTT 5")
	}
	welcome := packets.Connack{Properties: &packets.Properties{}}
	if err := s.unpack(&welcome); err != nil {
		return 0, err
	}
	if welcome.ReasonCode != packets.ConnackSuccess {
		return 0, s.refusal("the broker refused the connection", welcome.ReasonCode, welcome.Properties.ReasonString)
	}
	s.connected = true
	return s.obey(welcome.Properties)
}

// obey takes on the broker's limits.
func (s *session) obey(limits *packets.Properties) (calls int, _ error) {
	if maximum := limits.MaximumQOS; maximum != nil && *maximum < s.qos {
		return 0, lowerQoS(*maximum, s.qos)
	}
	if maximum := limits.MaximumPacketSize; maximum != nil {
		s.maxPacket = min(s.maxPacket, int64(*maximum))
	}
	seconds := time.Duration(keepAlive)
	if limits.ServerKeepAlive != nil {
		seconds = time.Duration(*limits.ServerKeepAlive)
	}
	if seconds > 0 {
		s.Conn.Every(seconds*time.Second/2, func() error {
			s.send(packets.PINGREQ<<4, 0)
			return nil
		})
	}
	switch maximum := limits.ReceiveMaximum; {
	case s.qos == 0:
		return protocol.NoLimit, nil
	case maximum == nil:
		return math.MaxUint16, nil
	case *maximum == 0:
		return 0, protocol.Malformed("the broker's Receive Maximum is 0")
	default:
		return int(*maximum), nil
	}
}

func lowerQoS(granted, asked byte) error {
	return &protocol.Fault{
		Status: reasonName(packets.ConnackQoSNotSupported),
		Text:   fmt.Sprintf("the broker allows at most QoS %d, not %d: lower qos", granted, asked),
	}
}

// ownLevel ends the topic of a kind of call. No two are the same, so subscriptions never overlap.
func (s *session) ownLevel(kind int) string {
	if len(s.kinds) == 1 {
		return "/" + s.id
	}
	return "/" + s.id + "-" + strconv.Itoa(kind+1)
}

func (s *session) subscribe() error {
	request := &packets.Subscribe{PacketID: 1}
	for i, k := range s.kinds {
		request.Subscriptions = append(request.Subscriptions, packets.SubOptions{
			Topic: strings.Join(k.filter, "/") + s.ownLevel(i), QoS: k.qos, RetainHandling: packets.RetainDoNotSend,
		})
	}
	if _, err := request.WriteTo(s); err != nil {
		return err
	}
	for {
		first, err := s.readPacket()
		if err == nil && first == packets.SUBACK<<4 {
			break
		}
		if err == nil {
			err = s.handle(first)
		}
		if err != nil {
			return err
		}
	}
	answer := packets.Suback{Properties: &packets.Properties{}}
	if err := s.unpack(&answer); err != nil || len(answer.Reasons) != len(s.kinds) {
		return errNotMQTT
	}
	for i, code := range answer.Reasons {
		if asked := s.kinds[i].qos; code >= firstRefusal {
			return s.refusal("the broker refused the subscription", code, answer.Properties.ReasonString)
		} else if code < asked {
			return lowerQoS(code, asked)
		}
	}
	return nil
}
