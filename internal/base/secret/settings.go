package secret

import (
	"os"
	"path/filepath"
	"strings"
	"sync"

	"rpclab/internal/base/lazy"
)

// isCredential is tellsOf for a setting, whose name may as well be that of a switch or of the file that holds one.
func isCredential(name, value string) bool {
	if !tellsOf(name, value) || strings.EqualFold(value, "false") {
		return false
	}
	if !Certain(name) {
		return !isPath(value)
	}
	_, missing := os.Stat(value)
	return missing != nil || !isPath(value)
}

// AddVariable adds what ${env.NAME} stands for. Unless it is a credential, that text takes its place.
func (s *Set) AddVariable(name, value string) {
	value = strings.TrimSpace(value)
	if isCredential(name, value) {
		s.addTelling(name, value)
	} else if isPrivate(value) {
		s.addForms(value, private, "${env."+name+"}")
	}
	s.addInside(value)
}

// AddSetting adds an argument or a variable of a command. A file's name is left out, as its errors need that.
func (s *Set) AddSetting(name, value string) {
	switch {
	case isCredential(name, value):
		s.addTelling(name, value)
	case isPath(value):
		return
	case fileName().MatchString(value) && !strings.ContainsAny(value, " @="):
		return
	case !strings.ContainsAny(value, " /"):
		s.AddValue(strings.TrimLeft(name, "-"), value)
	}
	s.addInside(value)
}

// AddArguments adds the arguments that follow a command's program.
func (s *Set) AddArguments(args []string) {
	var option string
	for _, arg := range args {
		name, value, joined := strings.Cut(arg, "=")
		switch {
		case joined && optionName().MatchString(name) && strings.Trim(value, "=") != "":
			s.AddSetting(name, value)
			option = ""
		case strings.HasPrefix(arg, "--"):
			option = arg
		case strings.HasPrefix(arg, "-"):
			option = arg
			s.AddSetting("", arg[min(len(arg), len("-p")):]) // as in mysql -pPASSWORD
		default:
			s.AddSetting(option, arg)
			option = ""
		}
	}
}

var (
	fileName   = lazy.Regexp(`\.[a-z]{1,5}$`)
	optionName = lazy.Regexp(`^[\w.-]+$`)
)

// addInside adds the secret parts of a value that may be a URL, a script or a connection string.
func (s *Set) addInside(value string) {
	s.AddNamed(value)
	for part := range strings.FieldsSeq(value[:min(len(value), maxParsed)]) {
		if _, rest, isURL := strings.Cut(part, "://"); isURL {
			s.AddURL(part)
			_, path, _ := strings.Cut(rest[LoginLength(rest):], "/")
			s.addWords(path, "")
		} else if !isPath(part) && !fileName().MatchString(part) && !strings.HasPrefix(part, "--") {
			s.addWords(part, value)
		}
	}
}

// isPath reports whether a value, or the first of a list, leads into a folder of this machine. Base64 may begin with a slash too.
func isPath(value string) bool {
	if strings.HasPrefix(value, "./") || strings.HasPrefix(value, "../") {
		return true
	}
	first := append(filepath.SplitList(value), "")[0]
	if !filepath.IsAbs(first) {
		return false
	}
	root := filepath.VolumeName(first) + string(filepath.Separator)
	top, _, _ := strings.Cut(filepath.ToSlash(first[min(len(root), len(first)):]), "/")
	_, err := os.Stat(root + top)
	return err == nil
}

// inherited has the secrets of rpclab's own environment, which every command that it starts can print.
var inherited = sync.OnceValue(func() Set { return environmentSecrets(os.Environ()) })

// environmentSecrets takes only what looks made up, as most of an environment is names and settings.
func environmentSecrets(environment []string) (s Set) {
	for _, variable := range environment {
		name, value, _ := strings.Cut(variable, "=")
		switch {
		case isCredential(name, value) && (Certain(name) || len(value) >= minOpaque):
			s.addTelling(name, value)
			s.addInside(value)
		case isPath(value) || strings.HasPrefix(name, "LC_") || name == "LANG":
		case strings.Contains(value, "://"):
			s.addInside(value)
		case len(value) >= minMixedCase && isOpaque(value) && !strings.Contains(value, " "):
			s.addForms(value, private, "")
		default:
			s.AddNamed(value)
		}
	}
	return s.Compact()
}
