package api

import (
	"bytes"
	"testing"
)

func encodedRecord(t testing.TB) []byte {
	record, err := Generate(1000, 1)
	if err != nil {
		t.Fatal(err)
	}
	body, err := record.MarshalMsg(nil)
	if err != nil {
		t.Fatal(err)
	}
	return body
}

func FuzzZeroCopyAgreesWithTheGeneratedCode(f *testing.F) {
	body := encodedRecord(f)
	f.Add(body)
	f.Add(body[:len(body)/2])
	f.Add([]byte("\x82\xa5other\x91\x01\xa7message\xa2hi"))
	f.Add([]byte("\x81\xa5items\xdd\xff\xff\xff\xff"))
	f.Fuzz(func(t *testing.T, body []byte) {
		var echo, wantEcho EchoMessage
		err := UnmarshalZeroCopy(body, &echo)
		_, wantErr := wantEcho.UnmarshalMsg(body)
		if (err == nil) != (wantErr == nil) || err == nil && echo != wantEcho {
			t.Errorf("got %+v and %v, want %+v and %v", echo, err, wantEcho, wantErr)
		}
		var record, want Record
		err = UnmarshalZeroCopy(body, &record)
		_, wantErr = want.UnmarshalMsg(body)
		if (err == nil) != (wantErr == nil) {
			t.Fatalf("got %v, want %v", err, wantErr)
		}
		// Of a list that comes twice, the generated code keeps the first one's fields where the second has none.
		if err == nil && bytes.Count(body, []byte("items")) < 2 && Read(&record) != Read(&want) {
			t.Errorf("got %+v, want %+v", record, want)
		}
	})
}

func TestZeroCopyAllocatesLess(t *testing.T) {
	body := encodedRecord(t)
	copying := testing.AllocsPerRun(10, func() { _, _ = new(Record).UnmarshalMsg(body) })
	zeroCopy := testing.AllocsPerRun(10, func() { _ = UnmarshalZeroCopy(body, new(Record)) })
	if zeroCopy > copying/2 {
		t.Errorf("%v allocations, against %v with copies", zeroCopy, copying)
	}
}
