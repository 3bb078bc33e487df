package protocol

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"syscall"
	"testing"

	"rpclab/result"
)

func TestBroken(t *testing.T) {
	reading := func(err error) error {
		return &net.OpError{Op: "read", Net: "tcp", Source: &net.TCPAddr{Port: 54321}, Err: os.NewSyscallError("read", err)}
	}
	for _, test := range []struct {
		cause        error
		begun        bool
		status, text string
		sign         Sign
	}{
		{io.EOF, false, result.StatusClosed, "without a response", MaybeTLS},
		{io.EOF, true, result.StatusTruncated, "in the middle of a response", NoSign},
		{io.ErrUnexpectedEOF, true, result.StatusTruncated, "in the middle of a response", NoSign},
		{syscall.EPIPE, false, result.StatusReset, "reset the connection", MaybeTLS},
		{reading(syscall.ECONNRESET), false, result.StatusReset, "reset the connection", MaybeTLS},
		{reading(syscall.ETIMEDOUT), false, result.StatusReset, "timed out", NoSign},
		{&net.OpError{Op: "remote error", Err: errors.New("tls: certificate required")}, false, result.StatusTLS, "certificate required", WrongProtocol},
		{tls.RecordHeaderError{Msg: "oversized record"}, true, result.StatusTLS, "oversized record", WrongProtocol},
		{fmt.Errorf("wrapped: %w", &Fault{Status: result.StatusMalformed, Text: "not ours", Sign: WrongCall}), true, result.StatusMalformed, "not ours", WrongCall},
	} {
		got := Broken(test.cause, test.begun)
		if got.Status != test.status || got.Sign != test.sign || !strings.Contains(got.Error, test.text) || strings.Contains(got.Error, "54321") {
			t.Errorf("%v: got %+v", test.cause, got)
		}
	}
}
