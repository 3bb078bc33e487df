// Package pagetest has what the page's tests and its benchmark share: made-up results, and a real Chromium to open them in.
package pagetest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// patience bounds each answer of the browser's.
const patience = 90 * time.Second

// Browser is a headless Chromium with one tab, driven by the DevTools protocol over a pipe, so with no port.
type Browser struct {
	// Complaints are the console's messages and uncaught errors, and Requests the URLs asked for, since Open.
	Complaints, Requests []string

	process             *exec.Cmd
	profile             string
	commands, responses *os.File
	decoder             *json.Decoder
	session             string
	sent                int
}

// Find returns the path of Chromium or Chrome, or "".
func Find() string {
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	return ""
}

// Start starts a browser, which the caller must close.
func Start(ctx context.Context, program string) (_ *Browser, err error) {
	b := &Browser{}
	defer func() {
		if err != nil {
			b.Close()
		}
	}()
	b.profile, err = os.MkdirTemp("", "rpclab-chromium")
	if err != nil {
		return nil, err
	}
	flags := []string{
		"--headless", "--remote-debugging-pipe", "--user-data-dir=" + b.profile, "--disable-gpu", "--disable-quic", "--no-first-run",
		"--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-dev-shm-usage",
		"--host-resolver-rules=MAP * ~NOTFOUND",
	}
	if os.Geteuid() == 0 {
		flags = append(flags, "--no-sandbox") // without which it will not start as root
	}
	var reads, writes *os.File
	reads, b.commands, err = os.Pipe()
	if err != nil {
		return nil, err
	}
	defer reads.Close()
	b.responses, writes, err = os.Pipe()
	if err != nil {
		return nil, err
	}
	b.process = exec.CommandContext(ctx, program, append(flags, "about:blank")...)
	b.process.ExtraFiles = []*os.File{reads, writes}
	b.decoder = json.NewDecoder(unframed{b.responses})
	if err = errors.Join(b.process.Start(), writes.Close()); err != nil {
		return nil, err
	}
	var tab struct{ TargetID, SessionID string }
	if err = b.Call("Target.createTarget", Params{"url": "about:blank"}, &tab); err != nil {
		return nil, err
	}
	err = b.Call("Target.attachToTarget", Params{"targetId": tab.TargetID, "flatten": true}, &tab)
	b.session = tab.SessionID
	for _, domain := range []string{"Page", "Runtime", "Log", "Network"} {
		err = errors.Join(err, b.Call(domain+".enable", nil, nil))
	}
	return b, err
}

// unframed turns the zero byte that ends each message into a space.
type unframed struct{ pipe *os.File }

func (u unframed) Read(p []byte) (int, error) {
	n, err := u.pipe.Read(p)
	for i := range p[:n] {
		if p[i] == 0 {
			p[i] = ' '
		}
	}
	return n, err
}

// Close ends the browser, which quits when its pipe closes.
func (b *Browser) Close() {
	b.commands.Close()
	b.responses.Close()
	if b.process != nil && b.process.Process != nil {
		overdue := time.AfterFunc(10*time.Second, func() { _ = b.process.Process.Kill() })
		_ = b.process.Wait()
		overdue.Stop()
	}
	os.RemoveAll(b.profile)
}

// Params are those of a method of the DevTools protocol.
type Params = map[string]any

// Call calls a method, and decodes its result into response unless that is nil.
func (b *Browser) Call(method string, params Params, response any) error {
	b.sent++
	command, err := json.Marshal(struct {
		ID      int    `json:"id"`
		Method  string `json:"method"`
		Params  Params `json:"params,omitempty"`
		Session string `json:"sessionId,omitempty"`
	}{b.sent, method, params, b.session})
	if err == nil {
		_, err = b.commands.Write(append(command, 0))
	}
	for err = errors.Join(err, b.responses.SetReadDeadline(time.Now().Add(patience))); err == nil; {
		var m struct {
			ID                    int
			Method                string
			Params, Result, Error json.RawMessage
		}
		err = b.decoder.Decode(&m)
		switch {
		case slices.Contains([]string{"Runtime.consoleAPICalled", "Runtime.exceptionThrown", "Log.entryAdded"}, m.Method):
			b.Complaints = append(b.Complaints, string(m.Params))
		case m.Method == "Network.requestWillBeSent":
			var event struct{ Request struct{ URL string } }
			err = json.Unmarshal(m.Params, &event)
			b.Requests = append(b.Requests, event.Request.URL)
		case m.ID != b.sent:
		case m.Error != nil:
			err = errors.New(string(m.Error))
		case response == nil:
			return nil
		default:
			return json.Unmarshal(m.Result, response)
		}
	}
	return fmt.Errorf("%s: %w", method, err)
}

// Eval decodes the value of a JavaScript expression, or of the promise that it gives.
func (b *Browser) Eval(expression string, value any) error {
	var response struct {
		Result           struct{ Value json.RawMessage }
		ExceptionDetails json.RawMessage
	}
	switch err := b.Call("Runtime.evaluate", Params{"expression": expression, "awaitPromise": true, "returnByValue": true}, &response); {
	case err != nil || value == nil && response.ExceptionDetails == nil:
		return err
	case response.ExceptionDetails != nil:
		return errors.New(string(response.ExceptionDetails))
	}
	return json.Unmarshal(response.Result.Value, value)
}

type Screen struct {
	Width, Height  int
	Dark, NoScript bool
}

var (
	Laptop = Screen{Width: 1366, Height: 768}
	Phone  = Screen{Width: 375, Height: 812}
)

// Open loads a file. It returns the time from the start of that until every chart has been drawn and shown.
func (b *Browser) Open(path string, s Screen) (time.Duration, error) {
	scheme := "light"
	if s.Dark {
		scheme = "dark"
	}
	address := url.URL{Scheme: "file", Path: filepath.ToSlash(path)}
	err := errors.Join(
		b.Call("Page.navigate", Params{"url": "about:blank"}, nil),
		b.Call("Emulation.setDeviceMetricsOverride",
			Params{"width": s.Width, "height": s.Height, "deviceScaleFactor": 1, "mobile": false}, nil),
		b.Call("Emulation.setEmulatedMedia", Params{"features": []Params{{"name": "prefers-color-scheme", "value": scheme}}}, nil),
		b.Call("Emulation.setScriptExecutionDisabled", Params{"value": s.NoScript}, nil),
	)
	b.Complaints = nil
	b.Requests = nil
	if err = errors.Join(err, b.Call("Page.navigate", Params{"url": address.String()}, nil)); err != nil {
		return 0, err
	}
	ready := `document.documentElement?.classList.contains("drawn") === true`
	if s.NoScript {
		ready = `location.protocol === "file:" && document.readyState === "complete"`
	}
	for done, began := false, time.Now(); !done; time.Sleep(10 * time.Millisecond) {
		err = b.Eval(ready, &done)
		if !done && (b.Complaints != nil || time.Since(began) > patience) {
			return 0, errors.Join(fmt.Errorf("the page did not draw: %s", strings.Join(b.Complaints, "\n")), err)
		}
	}
	var ms float64
	if !s.NoScript {
		err = b.Eval(`new Promise(done => requestAnimationFrame(() => setTimeout(() => done(performance.now()))))`, &ms)
	}
	return time.Duration(ms * float64(time.Millisecond)), err
}
