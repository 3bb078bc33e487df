package driver

import (
	"errors"
	"fmt"

	"rpclab/internal/protocol"
	"rpclab/internal/spec"
)

// AdmitStream refuses the keys of a stream that can have no effect on a call of that shape.
func AdmitStream(call *spec.Call, flow protocol.Flow) error {
	repeats := call.Messages > 0 || call.MessageRate > 0 && call.Hold > 0
	endless := call.MessageRate > 0 && call.Messages == 0 && call.Hold == 0
	switch {
	case endless && flow.Messages <= 1:
		return errors.New("message-rate needs hold or messages, to say when the stream ends")
	case call.OneWay() && !flow.ClientStreams:
		return errors.New("streams: client has no effect here: it needs a stream on which we send messages")
	case call.MaxUnanswered > 0 && (!flow.ClientStreams || !flow.ServerStreams || call.OneWay()):
		return errors.New("max-unanswered has no effect here: it needs a stream on which both sides send messages")
	case !flow.ClientStreams:
	case repeats && flow.Messages == 0:
		return errors.New("messages and message-rate have nothing to send, as the data is an empty list")
	case repeats:
	case call.MaxUnanswered > 0 && call.MaxUnanswered >= flow.Messages:
		return fmt.Errorf("max-unanswered has no effect here: a stream sends its data once, and so never more than %d; "+
			"to repeat it, give messages or message-rate", flow.Messages)
	}
	return nil
}
