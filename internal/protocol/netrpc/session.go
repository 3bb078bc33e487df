package netrpc

import (
	"bufio"
	"bytes"
	"encoding/gob"
	"encoding/json"
	"fmt"
	"net/http"
	"net/rpc"
	"reflect"
	"slices"
	"strings"

	"rpclab/internal/protocol"
	"rpclab/internal/protocol/driver"
	"rpclab/internal/protocol/socket"
	"rpclab/internal/wire"
	"rpclab/result"
)

// worker holds what the sessions of one engine worker share.
type worker struct {
	*client
	shared           socket.Worker
	handshakeBuilder *driver.Builder
	out              bytes.Buffer
	header           rpc.Request
	arguments        []argument   // by kind
	json             bytes.Buffer // the latest response that was decoded
}

type session struct {
	*socket.Link
	*worker
	handshake *socket.Handshake // nil over plain TCP
	encoder   *gob.Encoder
	defined   []bool // by kind: the server has the argument's type
	responses responses
}

func (w *worker) Open(conn protocol.Conn) protocol.Session {
	s := &session{Link: w.shared.Link(conn), worker: w, encoder: gob.NewEncoder(&w.out), defined: make([]bool, len(w.kinds))}
	s.responses.start(s.Link, w.decodes)
	s.Run(s.converse)
	return s
}

func (s *session) Start(call *protocol.Call) {
	f := s.Begin(call)
	if f == nil {
		return
	}
	if s.handshake != nil {
		s.handshake.ShareSecrets(f)
	}
	if err := s.send(f); err != nil {
		s.Finish(f, wire.Unbuilt(f.Call, err))
	}
}

func (s *session) send(f *socket.Pending) error {
	k := s.kinds[f.Kind]
	argument := k.argument
	if k.encoded == nil {
		data, _, err := f.Body(0)
		if err == nil {
			argument, err = s.arguments[f.Kind].from(data)
		}
		if err != nil {
			return err
		}
	}
	s.out.Reset()
	s.header = rpc.Request{ServiceMethod: k.method, Seq: uint64(f.Handle)}
	err := s.encoder.Encode(&s.header)
	ready := k.encoded != nil && s.defined[f.Kind]
	if err == nil && !ready {
		err = s.encoder.EncodeValue(argument)
	}
	if err != nil { // the encoder now counts on definitions that the server will never get
		s.Conn.Retire()
		return err
	}
	s.defined[f.Kind] = true
	s.Put(s.out.Bytes(), false)
	if ready {
		s.Put(k.encoded, true)
	}
	return nil
}

func (s *session) converse() error {
	if s.handshakeBuilder != nil {
		if err := s.tunnel(); err != nil {
			return err
		}
	}
	s.Conn.Allow(protocol.NoLimit)
	for {
		s.Between()
		header, err := s.responses.next()
		if err != nil {
			return err
		}
		if header.Seq == 0 || header.Seq > uint64(s.Latest()) {
			return protocol.Malformed("the server answered a call that was never made")
		}
		f := s.Find(uint32(header.Seq))
		var value reflect.Value
		if f != nil && header.Error == "" && s.kinds[f.Kind].response != nil {
			value = reflect.New(s.kinds[f.Kind].response)
		}
		err = s.responses.decode(value)
		if f != nil {
			s.Finish(f, s.judge(f, header.Error, value, err))
		}
	}
}

func (s *session) tunnel() (err error) {
	if s.handshake, err = s.Handshake(s.handshakeBuilder); err != nil {
		return err
	}
	var request bytes.Buffer
	fmt.Fprintf(&request, "CONNECT %s HTTP/1.0\r\nHost: %s\r\n", s.handshake.Path, s.handshakeBuilder.Head.Authority)
	_ = s.handshake.Header.Write(&request) // a bytes.Buffer does not fail
	s.Put(append(request.Bytes(), "\r\n"...), true)
	response, err := http.ReadResponse(bufio.NewReader(s.handshake), nil)
	if err != nil {
		return s.handshake.Failure(err)
	}
	s.handshake.KeepCookies(response.Header)
	switch {
	case response.StatusCode != http.StatusOK:
		return s.handshake.Refusal(response.StatusCode, response.Header, "CONNECT to its RPC path")
	case response.Status != "200 Connected to Go RPC": // as net/rpc's own client demands
		return protocol.Malformed("the server accepted the CONNECT, but not as net/rpc does: check the path before the method")
	}
	return nil
}

// How the errors of net/rpc's server begin for a method that it lacks, and for an argument of another type.
var (
	noMethod = []string{"rpc: can't find service", "rpc: can't find method"}
	misfit   = []string{"gob: type mismatch", "gob: wrong type", "gob: decoding into local type"}
)

func describe(f *socket.Pending, failure string) *protocol.Outcome {
	outcome := f.Judge(statusError, []byte(failure))
	begins := func(start string) bool { return outcome.Error != "" && strings.HasPrefix(failure, start) }
	if slices.ContainsFunc(misfit, begins) {
		outcome.Error += "; check arg-type"
		outcome.Sign = protocol.WrongCall
	} else if slices.ContainsFunc(noMethod, begins) {
		outcome.Sign = protocol.WrongCall
	}
	return outcome
}

func (s *session) judge(f *socket.Pending, failure string, value reflect.Value, unfit error) *protocol.Outcome {
	if failure != "" {
		return f.Repeated([]byte(failure), func() *protocol.Outcome { return describe(f, failure) })
	}
	if !value.IsValid() {
		outcome := f.Judge(socket.OK, nil)
		s.kinds[f.Kind].ShowField("reply", "not shown without reply-type")
		return outcome
	}
	s.json.Reset()
	if unfit == nil {
		encoder := json.NewEncoder(&s.json)
		encoder.SetEscapeHTML(false)
		unfit = encoder.Encode(value.Interface())
	}
	if unfit != nil {
		return &protocol.Outcome{
			Status: result.StatusCheck, Error: "the response cannot be read as reply-type: " + f.Quote([]byte(unfit.Error())),
		}
	}
	return f.Accept(s.json.Bytes())
}
