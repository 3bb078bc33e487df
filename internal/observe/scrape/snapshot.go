package scrape

import (
	"bytes"
	"compress/gzip"
	"context"
	"io"
	"net/http"
	"net/url"
	"slices"

	"github.com/google/pprof/profile"
)

const (
	errNotProfile fault = "is not in pprof's format; give the address at which the server serves /debug/pprof/"
	errRestarted  fault = "fell between the window's ends; profile one process that does not restart, and not a balancer"
)

// A snapshot is a profile at one time, as it was sent and parsed.
type snapshot struct {
	file    []byte
	profile *profile.Profile
	err     error
}

func takeSnapshot(ctx context.Context, client *http.Client, u *url.URL) snapshot {
	file, _, err := fetch(ctx, client, u)
	return parseSnapshot(file, err)
}

// parseSnapshot passes on the error with which the file was fetched.
func parseSnapshot(file []byte, err error) snapshot {
	if err != nil {
		return snapshot{err: err}
	}
	plain := file
	if packed, err := gzip.NewReader(bytes.NewReader(file)); err == nil {
		plain, err = readAtMost(packed, maxPageBytes, errHuge)
		if err != nil {
			return snapshot{err: faultOf(context.Background(), err, errNotProfile)}
		}
	}
	p, err := profile.ParseUncompressed(plain)
	if err != nil || p.CheckValid() != nil || len(p.SampleType) == 0 {
		return snapshot{err: errNotProfile}
	}
	return snapshot{file: file, profile: p}
}

// difference returns the file of what a cumulative profile gained. Its first column counts events in
// every kind, and a sample without any is left out. It uses up before.
func difference(before, after snapshot, defaultType string) ([]byte, error) {
	if before.err != nil {
		return nil, before.err
	}
	if after.err != nil {
		return nil, after.err
	}
	before.profile.Scale(-1)
	gain, err := profile.Merge([]*profile.Profile{before.profile, after.profile})
	if err != nil {
		return nil, errNotProfile
	}
	var events int64
	for _, s := range gain.Sample {
		events += s.Value[0]
	}
	if events < 0 {
		return nil, errRestarted
	}
	gain.Sample = slices.DeleteFunc(gain.Sample, func(s *profile.Sample) bool { return s.Value[0] == 0 })
	gain.DefaultSampleType = defaultType
	gain.TimeNanos = before.profile.TimeNanos
	gain.DurationNanos = after.profile.TimeNanos - before.profile.TimeNanos
	var file bytes.Buffer
	if gain.Compact().Write(&file) != nil {
		return nil, errNotProfile
	}
	return file.Bytes(), nil
}

// mutexOff reads the sampling period at the head of mutex?debug=1.
func mutexOff(ctx context.Context, client *http.Client, u *url.URL) (bool, error) {
	response, err := open(ctx, client, u)
	if err != nil {
		return false, err
	}
	defer response.Body.Close()
	head, err := io.ReadAll(io.LimitReader(response.Body, 128))
	if err != nil {
		return false, faultOf(ctx, err, errCutShort)
	}
	_, period, found := bytes.Cut(head, []byte("\nsampling period="))
	if !found {
		return false, errNotPprof
	}
	return bytes.HasPrefix(period, []byte("0\n")), nil
}
