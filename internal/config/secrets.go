package config

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/millrace-dev/millrace/component"
)

// Hidden stands in for a secret.
const Hidden = "(hidden)"

// Setting is a key that is in effect. Its value may be shown: secrets are hidden.
type Setting struct {
	component.Position
	Key, Value string
}

// secretName reports whether the name of a key or variable suggests a secret.
func secretName(name string) bool {
	name = strings.ToLower(name)
	return slices.ContainsFunc(
		[]string{"passw", "passphrase", "secret", "token", "jaas.config", "authorization", "apikey", "api_key", "api-key"},
		func(word string) bool { return strings.Contains(name, word) })
}

// embeddedSecret matches a password in a URL, a query or a command line. The first
// group that took part is the text before it.
var embeddedSecret = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)(://[^/@:\s]*:)[^@\s]+(@)|((?:passw(?:or)?d|secret|token|api[-_]?key)["']?\s*[=:]\s*)(?:"[^"]*"|'[^']*'|[^\s&;]+)`)
})

func (l *line) isSecret() bool {
	return l.declaration != nil && l.declaration.Secret || secretName(l.Key[min(len(l.Key), l.nameEnd()):])
}

// nameEnd returns where the key goes on after the component's name, which may be any word.
func (l *line) nameEnd() int {
	at := l.address()
	return len(at.agent) + len(at.kind) + len(at.name) + len("..")
}

// shown returns the value without its secrets.
func (l *line) shown() string {
	if l.isSecret() {
		return Hidden
	}
	return hideEmbedded(hide(l.Value, l.secrets))
}

func hideEmbedded(text string) string {
	if !strings.ContainsAny(text, "@=:") {
		return text
	}
	return embeddedSecret().ReplaceAllString(text, "${1}${3}"+Hidden+"${2}")
}

func hide(text string, secrets []string) string {
	for _, secret := range slices.SortedFunc(slices.Values(secrets), func(a, b string) int { return cmp.Compare(len(b), len(a)) }) {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, Hidden)
		}
	}
	return text
}

// hideSecrets removes from each message the secrets of the key that it is about.
func hideSecrets(problems []component.Problem, lines []*line) []component.Problem {
	secrets := map[string][]string{}
	for _, l := range lines {
		secrets[l.Key] = l.secrets
		if l.isSecret() {
			secrets[l.Key] = append(slices.Clip(l.secrets), strconv.Quote(l.Value))
		}
	}
	for i, problem := range problems {
		problems[i].Message = hide(problem.Message, secrets[problem.Key])
	}
	return problems
}

func effective(lines []*line) []Setting {
	var settings []Setting
	for _, l := range lines {
		if l.declaration != nil && !l.declaration.NoEffect {
			settings = append(settings, Setting{Position: l.Position, Key: l.Key, Value: l.shown()})
		}
	}
	return settings
}
