package kafka

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/internal/hostinfo"
)

// loginModule is one entry of a JAAS configuration: class flag name=value ... ;
type loginModule struct {
	class   string
	options map[string]string
}

// jaasParser reads JAAS. Its errors quote nothing, since any word may be a password.
type jaasParser struct {
	text       string
	at         int
	properties map[string]string
	err        error
}

// parseLoginModule reads the value of sasl.jaas.config.
func parseLoginModule(text string, properties map[string]string) (loginModule, error) {
	p := jaasParser{text: text, properties: properties}
	module := p.module()
	if p.skipSpace(); p.at < len(text) {
		p.fail("nothing after the login module's semicolon")
	}
	return module, p.err
}

// parseLoginFile returns the first module of a section of a JAAS file.
func parseLoginFile(text, section string, properties map[string]string) (loginModule, error) {
	p := jaasParser{text: strings.TrimPrefix(text, "\ufeff"), properties: properties}
	for p.skipSpace(); p.err == nil && p.at < len(p.text); p.skipSpace() {
		name := p.value("a section's name")
		if !p.take('{') {
			p.fail("{")
		}
		for p.err == nil && !p.take('}') {
			if module := p.module(); name == section {
				return module, p.err
			}
		}
		p.take(';')
	}
	return loginModule{}, cmp.Or(p.err, fmt.Errorf("there is no login module in a section %s; add one", section))
}

func (p *jaasParser) module() loginModule {
	module := loginModule{class: p.value("a login module's class"), options: map[string]string{}}
	const flags = "required, requisite, sufficient or optional"
	if !slices.Contains([]string{"required", "requisite", "sufficient", "optional"}, strings.ToLower(p.value(flags))) {
		p.fail(flags)
	}
	for p.err == nil && !p.take(';') && p.at < len(p.text) {
		name := p.value("an option's name, or ;")
		if !p.take('=') {
			p.fail("=")
		}
		if module.options[name] = p.value("a value in double quotes"); name != "password" {
			module.options[name] = p.expand(module.options[name])
		}
	}
	return module
}

// expand fills in ${property}.
func (p *jaasParser) expand(text string) string {
	var expanded strings.Builder
	for {
		before, rest, _ := strings.Cut(text, "${")
		name, after, closed := strings.Cut(rest, "}")
		if !closed {
			return expanded.String() + text
		}
		value, known := hostinfo.Property(component.Process{Properties: p.properties}, name)
		if !known {
			value = "${" + name + "}"
		}
		expanded.WriteString(before + value)
		text = after
	}
}

func (p *jaasParser) fail(expected string) {
	if p.err == nil {
		before := p.text[:p.at]
		p.err = fmt.Errorf("the JAAS settings need %s at line %d, column %d", expected,
			1+strings.Count(before, "\n"), len(before)-strings.LastIndexByte(before, '\n'))
	}
}

func (p *jaasParser) skipSpace() {
	for {
		rest := strings.TrimLeft(p.text[p.at:], " \t\r\n")
		p.at = len(p.text) - len(rest)
		switch {
		case strings.HasPrefix(rest, "//"):
			_, rest, _ = strings.Cut(rest, "\n")
		case strings.HasPrefix(rest, "/*"):
			_, rest, _ = strings.Cut(rest[2:], "*/")
		default:
			return
		}
		p.at = len(p.text) - len(rest)
	}
}

func (p *jaasParser) take(symbol byte) bool {
	if p.skipSpace(); p.at < len(p.text) && p.text[p.at] == symbol {
		p.at++
		return true
	}
	return false
}

// value reads a word or a quoted text.
func (p *jaasParser) value(expected string) string {
	for _, quote := range []byte{'"', '\''} {
		if p.take(quote) {
			return p.quoted(quote)
		}
	}
	start := p.at
	for p.at < len(p.text) && strings.IndexByte(" \t\r\n{};=\"'", p.text[p.at]) < 0 {
		p.at++
	}
	if p.at == start {
		p.fail(expected)
	}
	return p.text[start:p.at]
}

func (p *jaasParser) quoted(quote byte) string {
	var text []byte
	for ; p.at < len(p.text) && p.text[p.at] != '\n'; p.at++ {
		c := p.text[p.at]
		if c == quote {
			p.at++
			return string(text)
		}
		if c == '\\' && p.at+1 < len(p.text) {
			p.at++
			if c = p.text[p.at]; strings.IndexByte("abfnrtv", c) >= 0 {
				c = "\a\b\f\n\r\t\v"[strings.IndexByte("abfnrtv", c)]
			}
		}
		text = append(text, c)
	}
	p.fail("a closing quote")
	return ""
}
