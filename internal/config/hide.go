package config

import (
	"net/url"
	"slices"
)

// Hiding a value shorter than this would garble any text, and so give the value away.
const shortestSecret = 4

// Hide returns text without the configuration's secrets, and without passwords in URLs.
func (c *Config) Hide(text string) string { return hideEmbedded(hide(text, c.secrets)) }

func secretsOf(lines []*line) (secrets []string) {
	for _, l := range lines {
		secrets = append(secrets, l.secrets...)
		if l.isSecret() {
			secrets = append(secrets, l.Value, url.QueryEscape(l.Value))
		}
	}
	return slices.DeleteFunc(secrets, func(secret string) bool { return len(secret) < shortestSecret })
}
