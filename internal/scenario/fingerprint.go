package scenario

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/crypto/argon2"

	"rpclab/internal/base/secret"
	"rpclab/internal/spec"
)

// A fingerprint is stored, and a body or a header that went into it may hold a short secret under any name. So
// each guess at one is made dear, and the fingerprint is too short to confirm a guess among very many. Two
// scenarios that differ have the same one time in a million. The work is that of OWASP's settings for passwords,
// in more passes over less memory, as that memory would be the generator's peak.
const (
	argonPasses       = 35
	argonKiB          = 1 << 10
	fingerprintDigits = 5
)

// Content returns a digest of what a file holds, and not of its name.
type Content func(Need) string

// Fingerprint returns a digest of all that shapes what is measured, by which trials that belong together are
// known. It leaves out files' names, certificates, and what is certainly a credential, as those may be renewed.
func (s *Scenario) Fingerprint(salt string, content Content) (string, error) {
	return s.fingerprint(salt, content, func(*Target) {})
}

// ShardFingerprint is a Fingerprint that is the same on every machine, whichever way it reaches the server.
func (s *Scenario) ShardFingerprint(content Content) (string, error) {
	return s.fingerprint("shards at "+s.StartAt.String(), content, func(t *Target) {
		for i := range t.Groups {
			g := &t.Groups[i]
			g.Addresses = nil
			g.Sources = nil
			g.SkipVerify = false
		}
	})
}

func (s *Scenario) fingerprint(salt string, content Content, leaveOut func(*Target)) (string, error) {
	parts := []any{s.Mode, s.Unwatched, s.Profile}
	if s.given["seed"] != nil && s.Sharded() { // elsewhere it is in the stored scenario
		parts = append(parts, s.Seed)
	}
	for _, name := range slices.Sorted(maps.Keys(s.Feeds)) {
		parts = append(parts, name, s.Feeds[name].Order, content(Need{Kind: NeedFeed, Name: s.Feeds[name].File, Feed: name}))
	}
	for i := range s.Targets {
		t, err := s.Resolve(i, madeUpPorts()) // afresh, as a stack's data follows a seed that may have been adopted
		if err != nil {
			return "", err
		}
		leaveOut(t)
		parts = append(parts, t.shape(s.input.Executable, content))
	}
	text, err := json.Marshal(parts)
	key := argon2.IDKey(text, []byte(salt), argonPasses, argonKiB, 1, sha256.Size)
	return hex.EncodeToString(key)[:fingerprintDigits], err
}

// shape strips a target of what does not shape its measurement. So a new field counts unless it is named here.
func (t *Target) shape(executable string, content Content) *Target {
	// A target's own commands may write its files, and so those may differ from before the first trial.
	if t.Build.Args != nil || t.BeforeTrial.Args != nil {
		content = func(Need) string { return "" }
	}
	t.replaceFiles(0, func(_ string, need Need) string {
		if need.Kind == NeedToken || need.Kind == NeedCertificate || need.Kind == NeedKey {
			return ""
		}
		return content(need)
	})
	c := cleaner{t.Secrets.Certain(), executable, content}
	t = t.clone()
	t.Name = ""
	t.Secrets = nil
	t.PID = 0
	t.Program = nil
	c.process(&t.Process)
	c.command(&t.BeforeTrial)
	for i := range t.Services {
		c.process(&t.Services[i].Process)
	}
	for i := range t.Replicas {
		c.process(&t.Replicas[i].Process)
	}
	for i := range t.Events {
		c.command(&t.Events[i].Run)
	}
	for i := range t.Groups {
		g := &t.Groups[i]
		g.Known, g.ReflectHeader = nil, nil
		for j := range g.Calls {
			c.call(&g.Calls[j])
		}
	}
	return t
}

// cleaner takes the credentials and this machine's paths out of a target's parts.
type cleaner struct {
	credentials secret.Set
	executable  string
	content     Content
}

func (c cleaner) text(text string) string { return secret.WithoutCertain(c.credentials.Hide(text)) }

func (c cleaner) texts(texts []string) (clean []string) {
	for _, text := range texts {
		clean = append(clean, c.text(text))
	}
	return clean
}

// codeFile matches an argument that a runtime runs. Any other file may be one that the server writes, such as its log.
var codeFile = regexp.MustCompile(`(?i)\.(py|[cm]?[jt]s|jar|war|dll|rb|php|sh|pl|lua|go|wasm)$`)

func (c cleaner) command(command *Command) {
	args := c.texts(command.Args)
	for i, arg := range command.Args {
		isOwnProgram := i == 0 && strings.ContainsAny(arg, `/\`) // and not one on the PATH
		switch {
		case arg == c.executable:
			args[i] = ""
		case isOwnProgram || codeFile.MatchString(arg):
			args[i] += c.content(Need{Kind: NeedData, Name: command.locate(arg)})
		}
	}
	*command = Command{Args: args}
}

func (c cleaner) process(p *Process) {
	if p.Build.Args != nil {
		c.content = func(Need) string { return "" }
	}
	c.command(&p.Build)
	c.command(&p.Start)
	p.Env, p.Config.Text = c.texts(p.Env), c.text(p.Config.Text)
	p.Ready = Ready{}
	p.Pprof = ""
	p.Metrics = ""
}

func (c cleaner) call(call *spec.Call) {
	call.URL, call.Dir = "", ""
	call.Path, call.Query = c.text(call.Path), c.text(call.Query)
	call.ExpectText, call.ExpectField = c.texts(call.ExpectText), c.texts(call.ExpectField)
	data := sha256.Sum256([]byte(c.text(string(call.Data))))
	call.Data = data[:]
	call.Header = slices.Clone(call.Header)
	for i, h := range call.Header {
		call.Header[i].Value = c.text(h.Value)
		if secret.Certain(h.Name) {
			call.Header[i].Value = ""
		}
	}
}

// commonSeed stands in for a drawn seed, so that shards which start together have the same one.
func (s *Scenario) commonSeed() uint64 {
	digest := sha256.Sum256([]byte(s.StartAt.String()))
	return uint64(binary.BigEndian.Uint32(digest[:])) // as short as a drawn one
}
