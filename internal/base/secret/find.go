package secret

import (
	"cmp"
	"net/url"
	"strings"

	"rpclab/internal/base/action"
	"rpclab/internal/base/lazy"
)

var (
	// A certain name ends in a word for a credential. A suggestive one names a cache's key, a setting or a count as often.
	certain = lazy.Regexp(`(?i:(authorization|bearer|token|secret|password|passwd|passphrase|passcode|pwd|credentials?|jwt|assertion|` +
		`(api|access|private|secret)[-_]?key|(^|[-_.]|require)(pass|pw))[-_]?\d*$)|[a-z]Pass$`)
	suggestive = lazy.Regexp(`[a-z](Key|Pin)$|(?i:auth($|[^o]|oriz)|cookie|session|sessid|token($|[^i])|secret|passw|credential|jwt|` +
		`sig($|nature)|(api|access|private)[-_]?key|(^|[-_.])(pass[-_]|(key|pin|otp|cvv)$))`)
	// A cursor and a language model's count are called tokens too.
	cursor = lazy.Regexp(`(?i)(page|next|continuation|sync)[-_]?token`)
	amount = lazy.Regexp(`(?i)tokens|token[-_]?(count|limit)`)
)

// Named reports whether a field of that name is likely to hold a credential.
func Named(name string) bool { return Certain(name) || suggestive().MatchString(name) }

// Certain reports whether a field of that name can hold nothing else.
func Certain(name string) bool { return certain().MatchString(name) && !cursor().MatchString(name) }

// tellsOf reports whether the name shows that value to be a credential.
func tellsOf(name, value string) bool {
	if name == "" || isNumber(value) && amount().MatchString(name) {
		return false
	}
	return Certain(name) || Named(name) && !isPlain(value)
}

var (
	// A name is followed by a value as an option is, or as in a query, JSON, XML, a header or a sentence.
	nameBeforeValue = lazy.Regexp(`\B(-[\w.-]+)\s+|<([\w.:-]+)[^<>]{0,200}>\s*|([\w.-]+)(?:=>?|\\?["']\s*(?::|=>)\s*|: *| = )`)
	valueAfterName  = lazy.Regexp(`^(?:\\"((?:[^"\\]|\\[^"])*)|"((?:[^"\\]|\\.)*)(?:"|$)|'([^']*)'|` +
		`\[([^\]]*)|(?i:bearer +|basic +)?([^&\s"'{<][^&\s"<]*))`)
)

// namedValue is a value that has a telling name.
type namedValue struct {
	span
	name string
	// inProse is true if only a space, or a colon and a space, join the two, as they do a sentence's words.
	inProse bool
}

func namedValues(text string) (found []namedValue) {
	done := 0
	for _, match := range nameBeforeValue().FindAllStringSubmatchIndex(text, -1) {
		at, from := group(match), match[1]
		name, joint := text[at.from:at.to], text[at.to:from]
		if from < done || !Named(name) {
			continue
		}
		rest := text[from:]
		if joint == ":" && !strings.HasPrefix(strings.TrimPrefix(rest, `\`), `"`) { // such as a host's port, or a key in Redis
			continue
		}
		value := valueAfterName().FindStringSubmatchIndex(rest)
		isOption := match[2] >= 0
		if value == nil || isOption && rest[0] == '-' || strings.HasPrefix(rest, Mask) {
			continue
		}
		at = group(value)
		isBare := value[10] >= 0
		if isBare && strings.ContainsAny(joint, `"'`) { // in JSON: a number, or a word such as null
			at.to = at.from + len(rest[at.from:]) - len(strings.TrimLeft(rest[at.from:], "0123456789"))
			if at.to-at.from < minCredential {
				continue
			}
		}
		done = from + at.to
		if at.to > at.from && !strings.Contains(rest[at.from:at.to], "{{") {
			inProse := isBare && at.from == 0 && (isOption || strings.TrimSpace(joint) == ":")
			found = append(found, namedValue{span{from: from + at.from, to: done}, name, inProse})
		}
	}
	return found
}

var (
	// tokenForms are those of a bearer token, a JSON Web Token and a private key.
	tokenForms = lazy.Regexp(`(?i:\bbearer) +([\w.~+/=-]+)|\b(eyJ[\w-]{8,}\.[\w.-]*)|(?s:PRIVATE KEY-----(.+?)(?:-----END|$))`)
	// A diagnosis is a sentence, or one of the words that servers have for what is wrong with a field.
	diagnosis = lazy.Regexp(`^["']?([A-Za-z][a-z']*( +[\w',.()-]{1,15})+(["'].*)?$|` +
		`(?i:[a-z_]{0,20}(required|missing|expired|invalid|revoked|incorrect|wrong|empty|blank|denied|unknown|malformed|` +
		`null|none|true|false)[a-z_]{0,20}(["'].*)?$))`)
	filePlace = lazy.Regexp(`\.[a-z]{1,5}(:\d+)*$`)
)

// issued finds the credentials that a text from outside gives away by itself. A server's words about
// one, as in "token: expired" or "password": "is too short", stay.
func issued(text string) []span {
	var found []span
	for _, at := range logins(text) {
		login := text[at.from : at.to-len("@")]
		found = append(found, span{from: at.to - len("@") - len(password(login)), to: at.to - len("@")})
	}
	for _, v := range namedValues(text) {
		if isChallenge(v.name) {
			continue
		}
		value := strings.TrimSuffix(text[v.from:v.to], Cut)
		if v.inProse {
			value = strings.TrimRight(value, ".,;:)")
		}
		isMadeUp := isOpaque(value) && !isPath(value) && !filePlace().MatchString(value)
		if v.inProse && !isMadeUp || diagnosis().MatchString(value) || len(value) < minCredential || !tellsOf(v.name, value) {
			continue
		}
		found = append(found, span{from: v.from, to: v.from + len(value)})
	}
	for _, match := range tokenForms().FindAllStringSubmatchIndex(text, -1) {
		if at := group(match); isOpaque(text[at.from:at.to]) {
			found = append(found, at)
		}
	}
	return found
}

// group returns the first group that took part in a match.
func group(match []int) span {
	for match = match[2:]; match[0] < 0; {
		match = match[2:]
	}
	return span{from: match[0], to: match[1]}
}

var (
	hostAndPort  = lazy.Regexp(`^(\[[^\]]*\]|[^:]*)(:(\d+|\$\{[^}]*\}))?$`)
	atAndAddress = lazy.Regexp(`@[\w.-]+:\d+($|[/?#])`)
)

// LoginLength returns the length of the "USER:PASSWORD@" with which a URL begins after its scheme.
// People leave a password's / ? # and @ unencoded, so it looks past the end of the authority when
// that is not a host and a port, or when one follows.
func LoginLength(rest string) int {
	end := strings.IndexAny(rest+"/", "/?#")
	n := strings.LastIndexByte(rest[:end], '@') + 1
	if strings.Contains(rest[:end], ":") && (!hostAndPort().MatchString(rest[n:end]) || atAndAddress().MatchString(rest[end:])) {
		return strings.LastIndexByte(rest, '@') + 1
	}
	return n
}

// The second form is a database's, or a URL without its scheme.
var location = lazy.Regexp(`://([^\s"]+)|(?:^|[\s="'])([\w.-]+:[^\s"/][^\s"]*@[^\s"]+)`)

// logins finds each "USER:PASSWORD@" in a text.
func logins(text string) (found []span) {
	for _, match := range location().FindAllStringSubmatchIndex(text, -1) {
		from := group(match).from
		for rest := range strings.SplitAfterSeq(text[from:match[1]], "://") { // a list of URLs
			if n := LoginLength(rest); n > 0 {
				found = append(found, span{from: from, to: from + n})
			}
			from += len(rest)
		}
	}
	return found
}

var (
	scheme        = lazy.Regexp(`^([\w+.-]*:)?//`)
	parameterName = lazy.Regexp(`[?&;#](?:([^?&;#=]*)=)?`)
)

// parameters finds the values of a URL's query, its fragment and its path's parameters. One may lack a name.
func parameters(text string) (found []namedValue) {
	done := 0
	for _, match := range parameterName().FindAllStringSubmatchIndex(text, -1) {
		if match[0] < done {
			continue
		}
		var name string
		if match[2] >= 0 {
			written := text[match[2]:match[3]]
			name, _ = url.QueryUnescape(written)
			name = cmp.Or(name, written)
		}
		ends := "&"
		if text[match[0]] == ';' && !strings.Contains(text[:match[0]], "?") {
			ends = "&?"
		}
		done = match[1] + strings.IndexAny(text[match[1]:]+"&", ends)
		found = append(found, namedValue{span: span{from: match[1], to: done}, name: name})
	}
	return found
}

// tellsInQuery is true of OAuth's code too, which anywhere else names an error.
func tellsInQuery(name, value string) bool {
	return tellsOf(name, value) || Named(name) && !amount().MatchString(name) || name == "code" && len(value) >= minCredential
}

var placeholder = lazy.Regexp(action.Pattern.String() + `|\$\{[^}]*\}`)

// URL returns a URL, or a path with its query, without its user, its password and its query's values. A value
// stays if it has no telling name and, apart from its templates and variables, is short or plain words. The URL need not be valid.
func URL(text string) string {
	if prefix := scheme().FindString(text); prefix != "" || !strings.HasPrefix(text, "/") {
		text = prefix + text[len(prefix)+LoginLength(text[len(prefix):]):]
	}
	var values []span
	for _, p := range parameters(text) {
		literal := placeholder().ReplaceAllLiteralString(text[p.from:p.to], "")
		if isDistinctive(literal) || literal != "" && tellsInQuery(p.name, literal) {
			values = append(values, p.span)
		}
	}
	return replace(text, values, Mask)
}

// Argument returns a setting, or a command's argument, without a URL's login and the values that have telling names.
func Argument(text string) string { return withoutNamed(text, tellsOf) }

// WithoutCertain is Argument for the names that are certain. A large text is searched only at its start.
func WithoutCertain(text string) string {
	end := min(len(text), maxParsed)
	return withoutNamed(text[:end], func(name, value string) bool { return Certain(name) && tellsOf(name, value) }) + text[end:]
}

func withoutNamed(text string, match func(name, value string) bool) string {
	text = replace(text, logins(text), "")
	var values []span
	for _, v := range namedValues(text) {
		if match(v.name, text[v.from:v.to]) {
			values = append(values, v.span)
		}
	}
	return replace(text, values, Mask)
}
