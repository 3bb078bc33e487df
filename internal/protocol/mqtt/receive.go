package mqtt

import (
	"bytes"
	"encoding/binary"

	"github.com/eclipse/paho.golang/packets"

	"rpclab/internal/protocol"
	"rpclab/internal/protocol/socket"
	"rpclab/internal/wire"
	"rpclab/result"
)

// release is the first byte of a PUBREL, whose flags are fixed.
const release = packets.PUBREL<<4 | 2

var (
	errNotMQTT  = protocol.Malformed("the response is not a valid MQTT 5 packet")
	errTooLarge = protocol.NewFault(result.StatusTooLarge, "the broker sent a packet far larger than any that was published")
)

func (s *session) converse() error {
	calls, err := s.connect()
	if err == nil {
		err = s.subscribe()
	}
	if err == nil {
		s.Conn.Allow(calls)
	}
	for err == nil {
		var first byte
		if first, err = s.readPacket(); err == nil {
			err = s.handle(first)
		}
	}
	return err
}

// readPacket returns a packet's type and flags, and leaves the rest in s.body. The codec's own
// reader would allocate what the length says.
func (s *session) readPacket() (first byte, err error) {
	s.Between()
	if first, err = s.ReadByte(); err != nil {
		return 0, err
	}
	return first, s.readBody()
}

func (s *session) readBody() error {
	length, err := binary.ReadUvarint(s)
	switch {
	case err != nil:
		return errNotMQTT
	case length > uint64(s.longest+wire.MaxHead) && (!s.responder || !s.connected): // a response has a length of its own
		return errTooLarge
	}
	s.body, err = s.Take(s.body[:0], length, true)
	return err
}

// rest returns the latest packet's body for the codec, and clears the shared properties.
func (s *session) rest() *bytes.Buffer {
	s.source = *bytes.NewBuffer(s.body)
	s.properties = packets.Properties{}
	return &s.source
}

func (s *session) unpack(packet packets.Packet) error {
	if packet.Unpack(s.rest()) != nil {
		return errNotMQTT
	}
	return nil
}

func (s *session) handle(first byte) error {
	switch first {
	case packets.PUBACK << 4, packets.PUBREC << 4, packets.PUBCOMP << 4, release:
		s.ack = packets.Puback{Properties: &s.properties} // all four have one layout
		if err := s.unpack(&s.ack); err != nil {
			return err
		}
		if first == release {
			s.released(s.ack.PacketID)
		} else {
			s.acknowledged(first, s.ack.PacketID, s.ack.ReasonCode)
		}
		return nil
	case packets.PINGRESP << 4:
		return nil
	case packets.DISCONNECT << 4:
		farewell := packets.Disconnect{Properties: &packets.Properties{}}
		if len(s.body) > 0 && s.unpack(&farewell) != nil {
			return errNotMQTT
		}
		s.connected = false
		return s.refusal("the broker ended the connection", farewell.ReasonCode, farewell.Properties.ReasonString)
	}
	if qos := first >> 1 & 3; first>>4 == packets.PUBLISH && qos < 3 {
		return s.delivered(qos)
	}
	return errNotMQTT
}

func (s *session) answer(first byte, id uint16) { s.send(first, 2, byte(id>>8), byte(id)) }

// acknowledged takes a step in the flow of one of our publishes.
func (s *session) acknowledged(first byte, id uint16, code byte) {
	goesOn := first == packets.PUBREC<<4 && code < firstRefusal
	if goesOn {
		s.answer(release, id)
	}
	handle, ok := s.outgoing[id]
	if !ok {
		return // its call has ended
	}
	p := s.progress[handle]
	if !goesOn {
		delete(s.outgoing, id)
		p.packetID = 0
	}
	if code >= firstRefusal || code == packets.PubackNoMatchingSubscribers && s.kinds[s.Find(handle).Kind].responder {
		p.released = true
		p.verdict = s.Find(handle).Judge(reasonName(code), []byte(s.properties.ReasonString))
	}
	s.advance(handle, p)
}

// delivered takes a message. Publish.Unpack would copy its topic and its payload.
func (s *session) delivered(qos byte) error {
	rest, idSize := s.rest(), 2*int(min(qos, 1))
	if rest.Len() < 2 {
		return errNotMQTT
	}
	rest.Next(int(binary.BigEndian.Uint16(rest.Next(2))))
	packetID := rest.Next(idSize)
	if len(packetID) < idSize || s.unpackProperties(rest) != nil {
		return errNotMQTT
	}
	var handle uint32
	if mark := s.properties.CorrelationData; len(mark) == 4 {
		handle = binary.BigEndian.Uint32(mark)
	}
	switch qos {
	case 1:
		s.answer(packets.PUBACK<<4, binary.BigEndian.Uint16(packetID))
	case 2:
		s.answer(packets.PUBREC<<4, binary.BigEndian.Uint16(packetID))
		s.incoming[binary.BigEndian.Uint16(packetID)] = handle
	}
	// Any other is late, a duplicate or a stranger's.
	if p, ok := s.progress[handle]; ok && p.verdict == nil {
		p.verdict, p.released = s.judge(s.Find(handle), rest.Bytes()), qos < 2
		s.advance(handle, p)
	}
	return nil
}

// onlyHandle begins the properties of a message that has none but the four bytes of our correlation data.
var onlyHandle = []byte{7, packets.PropCorrelationData, 0, 4}

// unpackProperties reads a message's. The usual ones are spared the codec, which allocates several times for them.
func (s *session) unpackProperties(rest *bytes.Buffer) error {
	if size := len(onlyHandle) + 4; rest.Len() >= size && bytes.HasPrefix(rest.Bytes(), onlyHandle) {
		s.properties.CorrelationData = rest.Next(size)[len(onlyHandle):]
		return nil
	}
	return s.properties.Unpack(rest, packets.PUBLISH)
}

// judge returns the outcome of the message that was just delivered.
func (s *session) judge(f *socket.Pending, payload []byte) *protocol.Outcome {
	if s.kinds[f.Kind].responder {
		for _, property := range s.properties.User {
			if property.Key == errorProperty {
				text := []byte(property.Value)
				return f.Repeated(text, func() *protocol.Outcome { return f.Judge(statusError, text) })
			}
		}
	}
	return f.Accept(payload)
}

// released ends the flow of a message that came at QoS 2.
func (s *session) released(id uint16) {
	s.answer(packets.PUBCOMP<<4, id)
	handle := s.incoming[id]
	delete(s.incoming, id)
	if p, ok := s.progress[handle]; ok && p.verdict != nil {
		p.released = true
		s.advance(handle, p)
	}
}
