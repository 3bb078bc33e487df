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

// firstRefusal is the lowest reason code that reports a failure.
const firstRefusal = 0x80

// reasonNames are from section 2.4 of the MQTT 5.0 standard. The codec has only descriptions.
var reasonNames = map[byte]string{
	0x00: "NORMAL_DISCONNECTION", packets.PubackNoMatchingSubscribers: "NO_MATCHING_SUBSCRIBERS",
	0x80: "UNSPECIFIED_ERROR", 0x81: "MALFORMED_PACKET", 0x82: "PROTOCOL_ERROR", 0x83: "IMPLEMENTATION_SPECIFIC_ERROR",
	0x84: "UNSUPPORTED_PROTOCOL_VERSION", 0x85: "CLIENT_IDENTIFIER_NOT_VALID", 0x86: "BAD_USER_NAME_OR_PASSWORD",
	0x87: "NOT_AUTHORIZED", 0x88: "SERVER_UNAVAILABLE", 0x89: "SERVER_BUSY", 0x8A: "BANNED", 0x8B: "SERVER_SHUTTING_DOWN",
	0x8C: "BAD_AUTHENTICATION_METHOD", 0x8D: "KEEP_ALIVE_TIMEOUT", 0x8E: "SESSION_TAKEN_OVER", 0x8F: "TOPIC_FILTER_INVALID",
	0x90: "TOPIC_NAME_INVALID", 0x91: "PACKET_IDENTIFIER_IN_USE", 0x92: "PACKET_IDENTIFIER_NOT_FOUND",
	0x93: "RECEIVE_MAXIMUM_EXCEEDED", 0x94: "TOPIC_ALIAS_INVALID", 0x95: "PACKET_TOO_LARGE", 0x96: "MESSAGE_RATE_TOO_HIGH",
	0x97: "QUOTA_EXCEEDED", 0x98: "ADMINISTRATIVE_ACTION", 0x99: "PAYLOAD_FORMAT_INVALID", 0x9A: "RETAIN_NOT_SUPPORTED",
	0x9B: "QOS_NOT_SUPPORTED", 0x9C: "USE_ANOTHER_SERVER", 0x9D: "SERVER_MOVED", 0x9E: "SHARED_SUBSCRIPTIONS_NOT_SUPPORTED",
	0x9F: "CONNECTION_RATE_EXCEEDED", 0xA0: "MAXIMUM_CONNECT_TIME", 0xA1: "SUBSCRIPTION_IDENTIFIERS_NOT_SUPPORTED",
	0xA2: "WILDCARD_SUBSCRIPTIONS_NOT_SUPPORTED",
}

func reasonName(code byte) string {
	if name, ok := reasonNames[code]; ok {
		return name
	}
	return fmt.Sprintf("REASON_0x%02X", code)
}
