package scenario

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"golang.org/x/crypto/argon2"

	"rpclab/internal/base/lazy"
	"rpclab/internal/base/secret"
	"rpclab/internal/keys"
	"rpclab/internal/spec"
)

func isTop(k *keys.Key) bool { return k.Scope == keys.TopScope }

// Stored returns the keys as they were given, for the result file, without anything that may be a credential.
func (s *Scenario) Stored() map[string]any {
	secrets := s.Secrets().Credentials()
	several := len(s.input.Targets)+len(s.input.Documents) > 1 // a file's top is then that of only some targets
	stored := map[string]any{}
	for _, l := range s.top {
		l = l.InnerUnder(s.flags)
		if l.Where != "" && several {
			l = l.Only(isTop)
			l.Inner = nil
		}
		l.Store(stored, secrets)
	}
	targets := map[string]any{}
	for _, src := range s.sources {
		target := map[string]any{}
		if src.inFile && several {
			for _, l := range src.outer[1:] {
				l = l.Only(func(k *keys.Key) bool { return !isTop(k) })
				l.Store(target, secrets)
			}
		}
		targets[src.name] = src.own.Store(target, secrets)
	}
	stored[keys.Targets] = targets
	for _, key := range s.table.Where(func(k *keys.Key) bool { return k.Is(keys.Recorded) }) {
		stored[key.Name] = s.planValue(key)
	}
	if s.Sequential {
		delete(stored, roundsKey.Name)
	}
	if s.ShortWarmups { // the command's usual default does not apply
		delete(stored, "warmup")
	}
	return stored
}

// planValue returns the value that a key of the plan has come to.
func (s *Scenario) planValue(key *keys.Key) any {
	plan := s.Plan
	if plan.Sequential { // its number of rounds is no choice of the user's, and depends on the budget
		plan.Rounds = 0
	}
	return (&options{plan: planOptions{Plan: plan}}).value(key).Interface()
}

// value returns the field of one of the scenario's own keys, or the value of a protocol's, which is not valid if there is none.
func (o *options) value(key *keys.Key) reflect.Value {
	if b, own := key.Type.Binding.(binding); own {
		return reflect.ValueOf(b.field(o)).Elem()
	}
	return reflect.ValueOf(o.valuesOf(key).Of(key))
}

// CommandLine returns the command that repeats the scenario, with the same values masked as in Stored.
func (s *Scenario) CommandLine() []string {
	secrets := s.Secrets().Credentials()
	words := []string{"rpclab", s.Mode.command().String()}
	for _, argument := range s.input.Targets {
		if strings.Contains(argument, "://") {
			argument = secrets.HideInURL(secret.URL(argument))
		}
		words = append(words, argument)
	}
	for _, flag := range s.flags.Settings {
		if flag.Key.Is(keys.Unrepeated) {
			continue
		}
		for _, value := range keys.AsList(flag.Stored(secrets)) {
			words = append(words, fmt.Sprintf("--%s=%s", flag.Key.FlagName(), value))
		}
	}
	return append(words, fmt.Sprint("--seed=", s.Seed))
}

// A fingerprint is stored, and a body or a header that went into it may hold a short secret under any name. So
// each guess at one is made dear, and the fingerprint is too short to confirm a guess among very many. Two
// scenarios that differ have the same one time in a million. The work is that of OWASP's settings for passwords,
// in more passes over less memory, as that memory would be the generator's peak.
const (
	argonKiB          = 1 << 10
	fingerprintDigits = 5
)

var argonPasses uint32 = 35 // tests make do with one

// Content returns a digest of what a file holds, and not of its name.
type Content func(Need) string

// Fingerprint returns a digest of all that shapes what is measured, by which trials that belong together are
// known. It leaves out files' names, certificates, and what is certainly a credential, as those may be renewed.
func (s *Scenario) Fingerprint(salt string, content Content) (string, error) {
	return s.fingerprint(salt, content, keys.Routes)
}

// ShardFingerprint is a Fingerprint that is the same on every machine, whichever way it reaches the server.
func (s *Scenario) ShardFingerprint(content Content) (string, error) {
	return s.fingerprint("shards at "+s.StartAt.String(), content, keys.Shapes)
}

// fingerprint leaves out the keys whose effect is weaker than that.
func (s *Scenario) fingerprint(salt string, content Content, weakest keys.Effect) (string, error) {
	parts := []any{s.Mode}
	for _, key := range s.table.Where(func(k *keys.Key) bool { return isTop(k) && k.Effect <= weakest }) {
		parts = append(parts, s.planValue(key))
	}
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
		parts = append(parts, s.shape(t, content, weakest))
	}
	text, err := json.Marshal(parts)
	key := argon2.IDKey(text, []byte(salt), argonPasses, argonKiB, 1, sha256.Size)
	return hex.EncodeToString(key)[:fingerprintDigits], err
}

// shape strips a target of what does not shape its measurement. So a new field counts unless its key says otherwise.
func (s *Scenario) shape(t *Target, content Content, weakest keys.Effect) *Target {
	// A target's own commands may write its files, and so those may differ from before the first trial.
	if t.Build.Args != nil || t.BeforeTrial.Args != nil {
		content = func(Need) string { return "" }
	}
	t = t.clone()
	t.replaceFiles(s.table, 0, func(_ string, need Need) string {
		if need.renewable {
			return ""
		}
		return content(need)
	})
	c := cleaner{t.Secrets.Certain(), s.input.Executable, content, map[*Command]bool{}}
	for _, p := range t.processes() {
		c.built[&p.Build] = p.Build.Args != nil
		c.built[&p.Start] = p.Build.Args != nil
	}
	for _, key := range s.table {
		t.changeValues(key, func(field any) {
			if key.Effect > weakest {
				reflect.ValueOf(field).Elem().SetZero()
			} else if key.Masks() {
				c.clean(field)
			}
		})
	}

	// No key ends in these.
	t.Name = ""
	t.Secrets = nil
	t.Program = nil
	for _, g := range t.groups() {
		g.Bundled = spec.Bundled{}
		g.Schemas = spec.Schemas{}
	}
	for _, call := range t.calls() {
		call.URL, call.Dir = "", ""
	}
	return t
}

// changeValues passes a pointer to each value that the target has of a key.
func (t *Target) changeValues(key *keys.Key, change func(field any)) {
	if b, own := key.Type.Binding.(binding); own && b.change != nil {
		b.change(t, change)
	}
	for _, values := range t.values() {
		if value := reflect.ValueOf(values.Of(key)); value.IsValid() {
			changed := reflect.New(value.Type())
			changed.Elem().Set(value)
			change(changed.Interface())
			*values = values.With(key, changed.Elem().Interface())
		}
	}
}

// cleaner takes the credentials and this machine's paths out of a target's parts.
type cleaner struct {
	credentials secret.Set
	executable  string
	content     Content
	// built is true of the commands whose files a build may write.
	built map[*Command]bool
}

func (c cleaner) text(text string) string { return secret.WithoutCertain(c.credentials.Hide(text)) }

func (c cleaner) texts(texts []string) (clean []string) {
	for _, text := range texts {
		clean = append(clean, c.text(text))
	}
	return clean
}

// codeFile matches an argument that a runtime runs. Any other file may be one that the server writes, such as its log.
var codeFile = lazy.Regexp(`(?i)\.(py|[cm]?[jt]s|jar|war|dll|rb|php|sh|pl|lua|go|wasm)$`)

func (c cleaner) command(command *Command) {
	args := c.texts(command.Args)
	for i, arg := range command.Args {
		isOwnProgram := i == 0 && strings.ContainsAny(arg, `/\`) // and not one on the PATH
		switch {
		case arg == c.executable:
			args[i] = ""
		case !c.built[command] && (isOwnProgram || codeFile().MatchString(arg)):
			args[i] += c.content(Need{Kind: NeedData, Name: command.locate(arg)})
		}
	}
	*command = Command{Args: args}
}

// clean takes a pointer to the value of a key that is masked.
func (c cleaner) clean(field any) {
	switch field := field.(type) {
	case *string:
		*field = c.text(*field)
	case *[]string:
		*field = c.texts(*field)
	case *[]byte:
		*field = new(sha256.Sum256([]byte(c.text(string(*field)))))[:]
	case *Command:
		c.command(field)
	case *[]Event:
		for i := range *field {
			c.command(&(*field)[i].Run)
		}
	case *[]spec.Header:
		*field = slices.Clone(*field)
		for i, h := range *field {
			(*field)[i].Value = c.text(h.Value)
			if secret.Certain(h.Name) {
				(*field)[i].Value = ""
			}
		}
	}
}

// commonSeed stands in for a drawn seed, so that shards which start together have the same one.
func (s *Scenario) commonSeed() uint64 {
	digest := sha256.Sum256([]byte(s.StartAt.String()))
	return uint64(binary.BigEndian.Uint32(digest[:])) // as short as a drawn one
}
