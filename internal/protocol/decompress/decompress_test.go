package decompress_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"rpclab/internal/protocol"
	"rpclab/internal/protocol/decompress"
	"rpclab/internal/testserver"
	"rpclab/result"
)

var text = []byte(`{"greeting": "hello, hello, hello"}`)

func TestEachCodingIsUndone(t *testing.T) {
	cases := map[string][]byte{
		"":         text,
		"identity": text,
		"X-Gzip":   testserver.Compress("gzip", text),
		"Deflate":  testserver.Compress("bare", text),
		"gzip, br": testserver.Compress("br", testserver.Compress("gzip", text)),
	}
	for _, coding := range testserver.Codings {
		cases[coding] = testserver.Compress(coding, text)
	}
	var d decompress.Decoder
	for range 2 { // the second time with readers that have been used
		for encoding, data := range cases {
			if got, failure := d.Expand(encoding, data); failure != nil || !bytes.Equal(got, text) {
				t.Errorf("%q: got %q, %+v", encoding, got, failure)
			}
		}
	}
}

func TestBadDataFails(t *testing.T) {
	var d decompress.Decoder
	for _, coding := range testserver.Codings {
		whole := testserver.Compress(coding, text)
		if _, failure := d.Expand(coding, whole[:len(whole)-3]); failure == nil || failure.Status != result.StatusMalformed {
			t.Errorf("%s, cut short: %+v", coding, failure)
		}
		if got, failure := d.Expand(coding, whole); failure != nil || !bytes.Equal(got, text) {
			t.Errorf("%s, after a failure: %q, %+v", coding, got, failure)
		}
	}
	for encoding, want := range map[string]string{"snappy": `"snappy": rpclab reads only`, strings.Repeat("br,", 6): "more than 5"} {
		if _, failure := d.Expand(encoding, text); failure == nil || !strings.Contains(failure.Error, want) {
			t.Errorf("%s: %+v", encoding, failure)
		}
	}
}

func TestExpandedSizeIsBounded(t *testing.T) {
	if testing.Short() {
		t.Skip("it compresses 64 MiB in each coding")
	}
	var d decompress.Decoder
	zeros := make([]byte, protocol.MaxKept+1)
	for _, coding := range testserver.Codings {
		if _, failure := d.Expand(coding, testserver.Compress(coding, zeros)); failure == nil || failure.Status != result.StatusTooLarge {
			t.Errorf("%s: %+v", coding, failure)
		}
	}
}

func TestStartReadsWhatIsThere(t *testing.T) {
	var long []byte
	for i := range 100_000 {
		long = fmt.Appendf(long, "line %d\n", i*i)
	}
	var d decompress.Decoder
	for _, coding := range testserver.Codings {
		data := testserver.Compress(coding, long)
		if got := d.Start(coding, data[:len(data)/2], 100); !bytes.Equal(got, long[:100]) {
			t.Errorf("%s: got %q", coding, got)
		}
	}
	if got := d.Start("gzip", text, 100); !bytes.Equal(got, text) {
		t.Errorf("text that is not compressed: got %q", got)
	}
}

func FuzzExpand(f *testing.F) {
	for _, coding := range testserver.Codings {
		f.Add(coding, testserver.Compress(coding, text))
	}
	var d decompress.Decoder
	f.Fuzz(func(t *testing.T, encoding string, data []byte) {
		start := bytes.Clone(d.Start(encoding, data, 10))
		if whole, failure := d.Expand(encoding, data); failure == nil && !bytes.HasPrefix(whole, start) {
			t.Errorf("%q does not start with %q", whole, start)
		}
	})
}
